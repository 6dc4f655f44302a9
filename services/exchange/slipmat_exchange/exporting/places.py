"""Where an export may be written, and where it will lie on the DJ's computer."""

import os
from collections.abc import Iterable
from pathlib import Path

from slipmat_formats.locations import is_absolute, plain_path
from slipmat_formats.names import units
from slipmat_shared.contracts.club import ExportTracks
from slipmat_shared.errors import invalid
from slipmat_shared.paths import lies_in

AUDIO_FOLDER = "Contents"
MAX_BASE_PATH = 180


def base_path_of(command: ExportTracks) -> str:
    path = plain_path(command.base_path or command.folder or "")
    if not is_absolute(path):
        detail = "Give the whole path of the bundle's folder on the DJ's computer, such as /Users/me/Set or C:\\Set."
        raise invalid("bad_base_path", detail)
    if units(path) > MAX_BASE_PATH:
        detail = f"rekordbox refuses long paths, so the bundle's own can have at most {MAX_BASE_PATH} characters."
        raise invalid("bad_base_path", detail)
    return path.rstrip("/")


def refuse_data_folder(folder: Path, data_folder: Path) -> None:
    """Slipmat tidies its data folder, and a restore replaces it."""
    if lies_in(folder, data_folder) or lies_in(data_folder, folder / AUDIO_FOLDER):
        detail = f"An export cannot be written into Slipmat's data folder. Choose one outside {data_folder}."
        raise invalid("inside_data_folder", detail)


def refuse_libraries(folder: Path, roots: Iterable[bytes]) -> None:
    """Inside a library, the next scan would take the copies for originals, which a later export might remove."""
    for root in (Path(os.fsdecode(root)) for root in roots):
        if lies_in(folder, root) or lies_in(root, folder / AUDIO_FOLDER):
            detail = f"Copies cannot share a folder with a library. Choose one outside {root}."
            raise invalid("inside_library", detail)
