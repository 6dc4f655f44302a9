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


OPEN_SOURCES = (
    Source("generated", 26, 30, stretch=0.04),
    Source("bands", 27, 19, stretch=0.15, spread_frames=1.1),
    Source("midi", 6, 9),
    Source("modules", 9, 14),
    Source("self-labelled", 29, 26, stretch=0.15),
    Source("beatless", 3, 0, stretch=0.2),
)
LABELLED_SETS = (
    Source("gtzan", 42, 25, stretch=0.22, spread_frames=1.3, lag_seconds=0.012),
    Source("spcup", 18, 0, stretch=0.2, spread_frames=1.4),
)
"""Heard only in the finishing steps, which are short enough to repeat for each fold of a cross-validation."""


@dataclass(frozen=True)
class Diet:
    """What one run of training is fed."""

    clips: Path
    sources: tuple[Source, ...] = OPEN_SOURCES
    left_out: frozenset[str] = frozenset()


class Mixture(Generic[Example]):
    """Draws from those sources that have been prepared so far."""

    def __init__(self, diet: Diet, odds: Callable[[Source], float], prepare: Callable[[Clip], Example]) -> None:
        self._sources = [source for source in diet.sources if odds(source) and (diet.clips / source.name).is_dir()]
        self._odds = np.array([odds(source) for source in self._sources], float)
        self.examples = {
            source.name: [
                prepare(replace(clip, beats=clip.beats - source.lag_seconds))
                for clip in load_clips(diet.clips / source.name)
                if clip.name not in diet.left_out
            ]
            for source in self._sources
        }

    def draw(self, rng: Generator) -> tuple[Source, Example]:
        source = self._sources[rng.choice(len(self._odds), p=self._odds / self._odds.sum())]
        examples = self.examples[source.name]
        return source, examples[rng.integers(len(examples))]
