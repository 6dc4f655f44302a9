"""One workspace's cover art: JPEG thumbnails that Slipmat encoded itself, each named after its source picture."""

from pathlib import Path

FOLDER = "art"


def art_path(workspace_dir: Path, art_id: str) -> Path:
    return workspace_dir / FOLDER / art_id[:2] / f"{art_id}.jpg"
