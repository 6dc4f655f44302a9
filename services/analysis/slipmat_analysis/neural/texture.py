"""A small summary of the mel spectrogram, which energy, structure and the embedding all work from."""

from dataclasses import dataclass

import numpy as np

from slipmat_analysis.features import DB_PER_LEVEL, MEL_BANDS, MEL_FPS, Floats, Levels
from slipmat_analysis.kernels import kernel
from slipmat_analysis.neural.rhythm.pulse import LOUD_LEVEL

FRAMES_PER_STEP = 5
STEPS_PER_SECOND = MEL_FPS // FRAMES_PER_STEP
BANDS = 20
BASS, TREBLE = slice(0, 1), slice(13, BANDS)
"""Of the `BANDS`: below about 200 Hz, and above about 3 kHz."""

_FLOOR_LEVEL = LOUD_LEVEL - 130
_AUDIBLE_DB = -45
_REGISTER_EDGES = (0, 4, 24, 52, MEL_BANDS)  # mel bands: about 200 Hz, 1 kHz and 3 kHz


@dataclass(frozen=True, eq=False)
class Texture:
    """In decibels, where 0 is the strongest band of the track's loud passages."""

    levels: Floats
    """Shaped (steps, BANDS)."""
    rises: Floats
    """Shaped (mel frames, 4): how far each register has risen since the frame before."""
    audible: np.ndarray
    """Which steps are not a pause. In a silent track, all of them."""

    @classmethod
    def of(cls, levelled_mel: Levels) -> "Texture":
        steps = -(-len(levelled_mel) // FRAMES_PER_STEP)
        levels, rises = np.empty((steps, BANDS), np.float32), np.empty((steps * FRAMES_PER_STEP, 4), np.float32)
        before = np.maximum(levelled_mel[0], _FLOOR_LEVEL).astype(np.int16)
        _summarise(levelled_mel, before, np.empty_like(before), np.empty_like(before), levels, rises)
        audible = levels.max(axis=1) > _AUDIBLE_DB
        return cls(levels, rises, audible if audible.any() else ~audible)

    @property
    def busyness(self) -> Floats:
        """The mean rise in each register over each step."""
        rises: Floats = self.rises.reshape(len(self.levels), FRAMES_PER_STEP, -1).sum(axis=1) / FRAMES_PER_STEP
        return rises


@kernel(forceinline=True)
def _total(values: np.ndarray) -> int:
    total = 0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel("void(u1[:, ::1], i2[::1], i2[::1], i2[::1], f4[:, ::1], f4[:, ::1])", fastmath=True)
def _summarise(
    mel: Levels, before: np.ndarray, sums: np.ndarray, risen: np.ndarray, levels: Floats, rises: Floats
) -> None:
    """Fills `levels` and `rises`. `before` starts as the first frame, and `sums` and `risen` are room to work in."""
    group = MEL_BANDS // BANDS
    for step in range(len(levels)):
        sums[:] = 0
        for frame in range(step * FRAMES_PER_STEP, (step + 1) * FRAMES_PER_STEP):
            row = mel[min(frame, len(mel) - 1)]
            for i in range(MEL_BANDS):
                level = np.int16(max(row[i], _FLOOR_LEVEL))
                risen[i], before[i] = max(level - before[i], 0), level
                sums[i] += level
            for register in range(4):
                low, high = _REGISTER_EDGES[register], _REGISTER_EDGES[register + 1]
                rises[frame, register] = _total(risen[low:high]) * DB_PER_LEVEL / (high - low)
        for band in range(BANDS):
            mean = _total(sums[band * group : (band + 1) * group]) / (group * FRAMES_PER_STEP)
            levels[step, band] = (mean - LOUD_LEVEL) * DB_PER_LEVEL
