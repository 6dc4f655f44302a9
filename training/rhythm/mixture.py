"""How much each source counts in training, and which clips are kept out of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from training.corpus import Clip, map_clips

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
    Source("generated", 30, 34, stretch=0.04),
    Source("bands", 25, 22, stretch=0.12, spread_frames=1.1),
    Source("midi", 5, 7),
    Source("modules", 7, 10),
    Source("self-labelled", 26, 24, stretch=0.12),
    Source("self-labelled-songs", 4, 3, stretch=0.15),
    Source("beatless", 3, 0, stretch=0.2),
)
GTZAN = Source("gtzan", 42, 25, stretch=0.18, spread_frames=1.3, lag_seconds=0.012)
LABELLED_SETS = (GTZAN, Source("spcup", 18, 10, stretch=0.16, spread_frames=1.4))
"""Heard only in the finishing steps, which are short enough to repeat for each fold of a cross-validation."""


_FOLDS = 4


def folds(clips: Path) -> list[list[Path]]:
    labelled = [path for source in LABELLED_SETS for path in sorted((clips / source.name).glob("*.npz"))]
    return [labelled[first::_FOLDS] for first in range(_FOLDS)]


@dataclass(frozen=True)
class Diet:
    """What one run of training is fed."""

    clips: Path
    sources: tuple[Source, ...] = OPEN_SOURCES
    left_out: frozenset[str] = frozenset()


def _prepared(clips: Path, source: Source, prepare: Callable[[Clip], Example]) -> list[tuple[str, Example]]:
    folder = clips / source.name
    return _prepared_since(folder, folder.stat().st_mtime_ns, source.lag_seconds, prepare)


@cache
def _prepared_since(
    folder: Path, _changed_at: int, lag_seconds: float, prepare: Callable[[Clip], Example]
) -> list[tuple[str, Example]]:
    """Kept for the next run of training, unless the folder has been labelled anew."""
    return map_clips(lambda clip: (clip.name, prepare(replace(clip, beats=clip.beats - lag_seconds))), folder)


class Mixture(Generic[Example]):
    """Draws from those sources that have been prepared so far."""

    def __init__(self, diet: Diet, odds: Callable[[Source], float], prepare: Callable[[Clip], Example]) -> None:
        self._sources = [source for source in diet.sources if odds(source) and (diet.clips / source.name).is_dir()]
        self._odds = np.array([odds(source) for source in self._sources], float)
        self.examples = {
            source.name: [
                example for name, example in _prepared(diet.clips, source, prepare) if name not in diet.left_out
            ]
            for source in self._sources
        }

    def draw(self, rng: Generator) -> tuple[Source, Example]:
        source = self._sources[rng.choice(len(self._odds), p=self._odds / self._odds.sum())]
        examples = self.examples[source.name]
        return source, examples[rng.integers(len(examples))]
