"""Training clips: features with their labels, stored one file each in a folder per source."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from slipmat_analysis.features import FeatureExtractor, Features

RATE = 22_050


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    features: Features
    beats: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """In seconds."""
    places: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Each beat's place in its bar: 1 is the downbeat, 0 is unknown."""
    key: str = ""

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{self.name}.partial"
        with partial.open("wb") as file:
            self.features.save(file, beats=self.beats, places=self.places, key=self.key)
        partial.rename(folder / f"{self.name}.npz")


def load_clips(folder: Path) -> list[Clip]:
    clips = []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as stored:
            clips.append(Clip(path.stem, Features.load(stored), stored["beats"], stored["places"], str(stored["key"])))
    return clips


def decode(path: Path, rate: int = RATE, max_seconds: float = 300) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-i", path, "-t", str(max_seconds), "-ac", "1", "-ar", str(rate)]
    return np.frombuffer(subprocess.check_output([*command, "-f", "f32le", "-"]), np.float32)


def extract(samples: np.ndarray, rate: int = RATE) -> Features:
    extractor = FeatureExtractor(rate)
    extractor.feed(samples)
    return extractor.finish()
