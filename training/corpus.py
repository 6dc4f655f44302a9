"""Training clips: features with their labels, stored one file each in a folder per source."""

import multiprocessing
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from slipmat_analysis.features import FeatureExtractor, Features
from slipmat_shared.settings import usable_cores

T = TypeVar("T")

RATE = 22_050
_JOBS: list[Callable[[], object]] = []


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


def load_clip(path: Path) -> Clip:
    with np.load(path) as stored:
        return Clip(path.stem, Features.load(stored), stored["beats"], stored["places"], str(stored["key"]))


def load_clips(folder: Path) -> list[Clip]:
    return [load_clip(path) for path in sorted(folder.glob("*.npz"))]


def map_clips(work: Callable[[Clip], T], folder: Path) -> list[T]:
    return on_every_core([lambda path=path: work(load_clip(path)) for path in sorted(folder.glob("*.npz"))])


def on_every_core(jobs: list[Callable[[], T]]) -> list[T]:
    """The workers are forked and so inherit the jobs, which need not pickle."""
    _JOBS[:] = jobs
    with multiprocessing.get_context("fork").Pool(usable_cores()) as pool:
        return pool.map(_run, range(len(jobs)), chunksize=1)


def _run(number: int) -> object:
    return _JOBS[number]()


def decode(path: Path, rate: int = RATE, max_seconds: float = 300) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-i", path, "-t", str(max_seconds), "-ac", "1", "-ar", str(rate)]
    return np.frombuffer(subprocess.check_output([*command, "-f", "f32le", "-"]), np.float32)


def extract(samples: np.ndarray, rate: int = RATE) -> Features:
    extractor = FeatureExtractor(rate)
    extractor.feed(samples)
    return extractor.finish()
