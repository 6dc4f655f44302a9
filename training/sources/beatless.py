"""Sound with no beat, so that the network learns to find none."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.corpus import RATE, Clip, extract
from training.sources import instruments, studio
from training.sources.harmony import pick
from training.sources.soundfont import SoundFont, installed_fonts

_SECONDS = 25


def sounds(packages: Path, rng: Generator, count: int) -> Iterator[Clip]:
    font = installed_fonts(packages)[0]
    for number in range(count):
        kind = pick(rng, "speech", "speech", "speech", "noise", "drone", "drone", "clatter")
        mix = _sound(rng, packages, font, kind)
        mix = mix / np.float32(studio.rms(mix)) + _noise(rng) * pick(rng, 0, 0.001, 0.01, 0.1)
        mix = studio.reverberated(rng, mix, pick(rng, 0, 0.1, 0.5))
        yield Clip(f"{number:04}_{kind}", extract(mix * np.float32(0.05)))


def _sound(rng: Generator, packages: Path, font: SoundFont, kind: str) -> np.ndarray:
    mix, time = np.zeros(_SECONDS * RATE, np.float32), 0.0
    match kind:
        case "noise":
            return _noise(rng)
        case "speech":
            while time < _SECONDS:
                words = studio.repitched(studio.voice(rng, packages), 2 ** rng.normal(0, 0.15))
                studio.add(mix, words, time)
                time += len(words) / RATE * rng.uniform(0.7, 1.1)
        case "drone":
            play = instruments.instrument(rng, font, pick(rng, "chords", "lead"), 1, wobbles=False)
            for start in (0, *rng.uniform(0, _SECONDS, pick(rng, 0, 2, 5))):
                studio.add(mix, play(int(rng.integers(30, 90)), _SECONDS), start)
        case _:
            for start in rng.uniform(0, _SECONDS, pick(rng, 3, 10, 40, 300)):
                studio.add(mix, instruments.drum(rng, packages, "percussion"), start, rng.random())
    return mix


def _noise(rng: Generator) -> np.ndarray:
    noise = studio.filtered(rng.standard_normal(_SECONDS * RATE), "low", 2 ** rng.uniform(6, 13.4))
    swell = np.interp(np.linspace(0, 9, len(noise)), np.arange(10), rng.uniform(pick(rng, 0.1, 1), 1, 10))
    return (noise * swell / studio.rms(noise)).astype(np.float32)
