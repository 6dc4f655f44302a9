"""Drum loops with nothing else, which have no key."""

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
        mix, step_seconds = np.zeros(_SECONDS * RATE, np.float32), 15 / rng.uniform(80, 178)
        for role, odds in (("kick", 0.9), ("snare", 0.7), ("hat", 0.8), ("open_hat", 0.4), ("percussion", 0.3)):
            if rng.random() < odds:
                sound, gain = instruments.drum(rng, packages, role), 1 if role == "kick" else rng.uniform(0.1, 0.8)
                pattern = pick(rng, rng.random(16) < rng.uniform(0.1, 0.5), np.arange(16) % pick(rng, 4, 4, 8) == 0)
                for step in np.flatnonzero(np.resize(pattern, int(_SECONDS / step_seconds))):
                    studio.add(mix, sound, step * step_seconds, gain)
        mix = studio.reverberated(rng, mix, pick(rng, 0, 0.1, 0.3))
        yield Clip(f"{number:04}_drums", extract(studio.mastered(rng, mix)))
