"""Sounds with pitch but no key: drum loops with nothing else, and test tones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.corpus import RATE, Clip, extract
from training.sources import instruments, studio
from training.sources.harmony import pick

_SECONDS = 16


def drums_alone(packages: Path, rng: Generator, count: int) -> Iterator[Clip]:
    for number in range(count):
        mix = drum_loop(rng, packages, 15 / rng.uniform(80, 178), _SECONDS)
        mix = studio.reverberated(rng, mix, pick(rng, 0, 0.1, 0.3))
        yield Clip(f"{number:04}_drums", extract(studio.mastered(rng, mix)))


def drum_loop(rng: Generator, packages: Path, step_seconds: float, seconds: int) -> np.ndarray:
    mix = np.zeros(seconds * RATE, np.float32)
    for role, odds in (("kick", 0.9), ("snare", 0.7), ("hat", 0.8), ("open_hat", 0.4), ("percussion", 0.3)):
        if rng.random() < odds:
            sound, gain = instruments.drum(rng, packages, role), 1 if role == "kick" else rng.uniform(0.1, 0.8)
            pattern = pick(rng, rng.random(16) < rng.uniform(0.1, 0.5), np.arange(16) % pick(rng, 4, 4, 8) == 0)
            for step in np.flatnonzero(np.resize(pattern, int(seconds / step_seconds))):
                studio.add(mix, sound, step * step_seconds, gain)
    return mix


def plain_tones(rng: Generator, count: int) -> Iterator[Clip]:
    """Sines that hold still, sweep or beep like a metronome."""
    time = np.arange(_SECONDS * RATE) / RATE
    for number in range(count):
        hz = np.geomspace(start := 2 ** rng.uniform(5, 11), pick(rng, start, start, 2 ** rng.uniform(5, 13)), len(time))
        envelope = np.exp(-(time % rng.uniform(0.3, 1)) * pick(rng, 0, 0, 30, 100))
        sound = np.sin(2 * np.pi * np.cumsum(hz) / RATE) * envelope + rng.normal(0, pick(rng, 1e-5, 1e-2), len(time))
        yield Clip(f"{number:04}_tone", extract((0.3 * sound).astype(np.float32)))
