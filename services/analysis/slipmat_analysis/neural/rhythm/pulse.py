"""What the pulse network hears in each frame: a beat, a bar line, a tempo."""

from dataclasses import dataclass

import numpy as np

from slipmat_analysis.features import DB_PER_LEVEL, MEL_FPS, Floats, Levels
from slipmat_analysis.neural.arithmetic import sigmoid
from slipmat_analysis.neural.network import run_network

TEMPO_BINS_PER_OCTAVE = 18
TEMPO_BPMS = 48 * 2 ** (np.arange(44) / TEMPO_BINS_PER_OCTAVE)
TEMPO_STRIDE = 4
"""The network gives a tempo for every fourth frame."""

LOUD_LEVEL = 160
CONTEXT_FRAMES = 280


@dataclass(frozen=True, eq=False)
class Pulse:
    beat: Floats
    """The probability that each frame is at a beat."""
    downbeat: Floats
    tempo: Floats
    """For each second, the probability of each of `TEMPO_BPMS`."""

    def beat_at(self, seconds: np.ndarray) -> np.ndarray:
        return _interpolate(self.beat, seconds * MEL_FPS)

    def downbeat_at(self, seconds: np.ndarray) -> np.ndarray:
        return _interpolate(self.downbeat, seconds * MEL_FPS)

    def tempo_at(self, seconds: np.ndarray, bpm: np.ndarray | float) -> np.ndarray:
        """The probability that the tempo is within about 8% of `bpm`."""
        nearest = np.rint(np.log2(bpm / TEMPO_BPMS[0]) * TEMPO_BINS_PER_OCTAVE).astype(int)
        bins = np.reshape(nearest, (-1, 1)) + np.arange(-2, 3)
        rows = np.clip(seconds.astype(int), 0, len(self.tempo) - 1)[:, None]
        near = self.tempo[rows, bins % len(TEMPO_BPMS)] * ((bins >= 0) & (bins < len(TEMPO_BPMS)))
        return np.asarray(near.sum(axis=1))


def _interpolate(curve: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Linear interpolation at fractional indices, in time that does not depend on the curve's length."""
    positions = np.clip(positions, 0, len(curve) - 1.001)
    below = positions.astype(np.intp)
    values: np.ndarray = curve[below] * (below + 1 - positions) + curve[below + 1] * (positions - below)
    return values


def levelled(mel: Levels, out: Levels | None = None) -> Levels:
    """With the track's loud passages at `LOUD_LEVEL`, so that its gain makes no difference."""
    loud = max(int(np.percentile(mel[::5].max(axis=1), 90)), int(50 / DB_PER_LEVEL))
    shift = LOUD_LEVEL - loud
    shifted = np.clip(mel, max(-shift, 0), min(255 - shift, 255), out=out)
    shifted += np.uint8(shift % 256)  # in place, since a long mix is large; wrapping round subtracts
    return shifted


def hear_pulse(levelled_mel: Levels) -> Pulse:
    events, tempo = run_network("pulse", levelled_mel, context=CONTEXT_FRAMES, chunk=6000, stride=TEMPO_STRIDE)
    seconds = np.arange(0, len(tempo), MEL_FPS / TEMPO_STRIDE).astype(int)
    tempo = np.add.reduceat(tempo, seconds)
    return Pulse(sigmoid(events[:, 0]), sigmoid(events[:, 1]), tempo / tempo.sum(axis=1, keepdims=True))
