"""How much each source counts in training, and which clips are kept out of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from training.corpus import Clip, load_clips

Example = TypeVar("Example")


@dataclass(frozen=True)
class Source:
    name: str
    pulse_odds: float
    bar_odds: float
    stretch: float = 0.1
    """The largest change of log tempo. It is small where tempo is part of a style's identity."""
    spread_frames: float = 1.0
    """How loosely the labels are timed."""
    lag_seconds: float = 0.0
    """How far the labels trail the onsets."""


SOURCES = (
    Source("generated", 24, 30, stretch=0.04),
    Source("bands", 21, 17, stretch=0.15, spread_frames=1.1),
    Source("midi", 5, 9),
    Source("modules", 9, 14),
    Source("self-labelled", 22, 22, stretch=0.15),
    Source("gtzan", 12, 8, stretch=0.28, spread_frames=1.3, lag_seconds=0.012),
    Source("spcup", 6, 0, stretch=0.2, spread_frames=1.4),
    Source("beatless", 3, 0, stretch=0.2),
)
_LABELLED_SETS = ("gtzan-", "spcup-")


def is_held_out(name: str) -> bool:
    """Every third clip of the labelled sets is for scoring alone."""
    return name.startswith(_LABELLED_SETS) and int(name[-3:]) % 3 == 0


def is_trained_on(name: str) -> bool:
    return name.startswith(_LABELLED_SETS) and not is_held_out(name)


class Mixture(Generic[Example]):
    """Draws from those sources that have been prepared so far."""

    def __init__(self, clips: Path, odds: Callable[[Source], float], prepare: Callable[[Clip], Example]) -> None:
        self._sources = [source for source in SOURCES if odds(source) and (clips / source.name).is_dir()]
        self._odds = np.array([odds(source) for source in self._sources], float)
        self.examples = {
            source.name: [
                prepare(replace(clip, beats=clip.beats - source.lag_seconds))
                for clip in load_clips(clips / source.name)
                if not is_held_out(clip.name)
            ]
            for source in self._sources
        }

    def draw(self, rng: Generator) -> tuple[Source, Example]:
        source = self._sources[rng.choice(len(self._odds), p=self._odds / self._odds.sum())]
        examples = self.examples[source.name]
        return source, examples[rng.integers(len(examples))]
