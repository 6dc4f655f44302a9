"""Asks the bar network about beats that a grid might have, before one is chosen."""

from dataclasses import dataclass

import numpy as np

from slipmat_analysis.features import Levels
from slipmat_analysis.neural.rhythm.bars import ASTRAY, TOO_FAST, judge_beats
from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds
from slipmat_analysis.neural.rhythm.stretches import Stretch


@dataclass(frozen=True, eq=False)
class Judge:
    levelled_mel: Levels
    pitch: Levels

    def astray(self, stretch: Stretch) -> float:
        """The probability that its beats are not the music's at any octave."""
        return float(self._verdicts(stretch)[ASTRAY])

    def too_fast(self, stretch: Stretch) -> float:
        """The probability that it has twice as many beats as the music."""
        return float(self._verdicts(stretch)[TOO_FAST])

    def _verdicts(self, stretch: Stretch) -> np.ndarray:
        _, verdicts = judge_beats(BeatSounds.of(self.levelled_mel, self.pitch, stretch.beats()))
        means: np.ndarray = verdicts.mean(axis=0)
        return means
