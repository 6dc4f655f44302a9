"""Random but idiomatic chord progressions and tunes."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.random import Generator

from slipmat_shared.music.keys import Key

T = TypeVar("T")

_MAJOR, _MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)
_DEGREE_ODDS = {False: (0.24, 0.1, 0.08, 0.2, 0.2, 0.17, 0.01), True: (0.27, 0.02, 0.13, 0.13, 0.1, 0.18, 0.17)}


def pick(rng: Generator, *options: T) -> T:
    return options[rng.integers(len(options))]


@dataclass(frozen=True)
class Scale:
    tonic: int
    minor: bool

    @classmethod
    def random(cls, rng: Generator, minor_odds: float) -> Self:
        return cls(int(rng.integers(12)), bool(rng.random() < minor_odds))

    @property
    def key(self) -> Key:
        return Key.of(self.tonic, minor=self.minor)

    def semitones(self, degree: int) -> int:
        """Above C, for a degree counted from 0 that may run past the octave."""
        return self.tonic + (_MINOR if self.minor else _MAJOR)[degree % 7] + 12 * (degree // 7)

    def progression(self, rng: Generator, chords: int) -> list[int]:
        degrees = [int(degree) for degree in rng.choice(7, chords, p=_DEGREE_ODDS[self.minor])]
        return [0, *degrees[1:]] if rng.random() < 0.75 else degrees


def rhythm(rng: Generator, steps_per_beat: int, beats: int, density: float, syncopation: float) -> np.ndarray:
    """The steps on which notes start. Strong steps are likelier, unless `syncopation` is near 1."""
    steps = np.arange(steps_per_beat * beats)
    strength = np.where(steps % steps_per_beat == 0, 1, np.where(2 * steps % steps_per_beat == 0, 0.6, 0.2))
    odds = density * (strength * (1 - syncopation) + 0.55 * syncopation)
    odds[0] += 0.6 * (1 - syncopation)
    chosen = steps[rng.random(len(steps)) < odds]
    return chosen if len(chosen) else steps[:1]


def contour(rng: Generator, notes: int) -> np.ndarray:
    """Scale degrees that mostly move by step."""
    moves = rng.choice([-4, -2, -1, 0, 1, 2, 4], notes, p=[0.05, 0.13, 0.24, 0.2, 0.22, 0.11, 0.05])
    return np.abs((np.cumsum(moves) + pick(rng, 0, 2, 4, 7) + 10) % 20 - 10)
