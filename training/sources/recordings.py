"""Recorded audio: sets that come with beat labels, and game music that comes with none."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from training.corpus import Clip, decode, extract

_RATE = 48_000  # as in use, recordings pass through the front end's resampler
_SMALLEST_PIECE_BYTES = 500_000
_MAX_SECONDS = 200


def labelled_set(folder: Path) -> Iterator[Clip]:
    """Reads `manifest.jsonl`, whose rows name an audio `file` and may name a file of `beats`."""
    for line in (folder / "manifest.jsonl").read_text().splitlines():
        row = json.loads(line)
        features = extract(decode(folder / row["file"], _RATE), _RATE)
        labels = np.loadtxt(folder / row["beats"], ndmin=2) if "beats" in row else np.zeros((0, 2))
        yield Clip(row["id"], features, labels[:, 0], labels[:, 1].astype(int), row.get("key") or "")


def game_music(packages: Path) -> Iterator[Clip]:
    for path in find(packages, ".ogg", ".mp3", ".opus"):
        if path.stat().st_size > _SMALLEST_PIECE_BYTES and not path.is_relative_to(packages / "lmms-common"):
            with soundfile.SoundFile(path) as file:
                mono = file.read(_MAX_SECONDS * file.samplerate, "float32", always_2d=True).mean(axis=1)
                yield Clip(clip_name(packages, path), extract(mono, file.samplerate))


def find(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes and not path.is_symlink())


def clip_name(packages: Path, path: Path) -> str:
    return f"{path.relative_to(packages).parts[0]}_{path.parent.name}_{path.stem}"
