"""Follows the beat through a track, wherever its tempo goes."""

import numpy as np

from slipmat_analysis.features import MEL_FPS
from slipmat_analysis.kernels import kernel
from slipmat_analysis.neural.arithmetic import moving_mean
from slipmat_analysis.neural.rhythm.pulse import TEMPO_BPMS, Pulse

_INTERVALS = np.arange(12, 61)
"""Frames from one beat to the next: 250 down to 50 BPM."""
_RING_FRAMES = 128  # longer than any interval
_DRIFT_FRAMES = 3
_DRIFT_COST = 18.0
_JUMP_COST = 14.0
_BEAT_FLOOR, _EVEN_ODDS = 0.02, 0.35
_TEMPO_WEIGHT = 0.3
_TEMPO_MEMORY_SECONDS = 41


def follow_beats(pulse: Pulse) -> np.ndarray:
    """The likeliest beat times, in seconds. They run on through silence, so some may have no support."""
    tempo = moving_mean(pulse.tempo, _TEMPO_MEMORY_SECONDS, beyond="constant")
    bins = np.interp(60 * MEL_FPS / _INTERVALS, TEMPO_BPMS, np.arange(len(TEMPO_BPMS))).round().astype(int)
    tempo_scores = _TEMPO_WEIGHT * np.log(tempo[:, bins] / tempo.max(axis=1, keepdims=True) + 0.02)
    drift = np.abs(np.log1p(np.arange(-_DRIFT_FRAMES, _DRIFT_FRAMES + 1)[:, None] / _INTERVALS))
    path = np.empty(len(pulse.beat) // _INTERVALS[0] + 1, np.int64)
    count = _best_path(
        np.log((pulse.beat + _BEAT_FLOOR) / _EVEN_ODDS).astype(np.float64),
        np.ascontiguousarray(tempo_scores * _INTERVALS / MEL_FPS),
        _DRIFT_COST * drift,
        np.zeros((_RING_FRAMES, len(_INTERVALS))),
        np.full(len(_INTERVALS) + 2 * _DRIFT_FRAMES, -np.inf),
        np.empty((len(pulse.beat), len(_INTERVALS)), np.uint8),
        path,
    )
    frames = path[:count][::-1]
    around = np.arange(-2, 3)
    weights = pulse.beat[np.clip(frames[:, None] + around, 0, len(pulse.beat) - 1)] ** 2 + 1e-4
    seconds: np.ndarray = (frames + weights @ around / weights.sum(axis=1)) / MEL_FPS
    return seconds


@kernel("i8(f8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1], u1[:, ::1], i8[::1])")
def _best_path(
    beat_scores: np.ndarray,
    tempo_scores: np.ndarray,
    drift_costs: np.ndarray,
    arriving: np.ndarray,
    scores: np.ndarray,
    came_from: np.ndarray,
    path: np.ndarray,
) -> int:
    """Viterbi search, where a state is a beat's frame and the interval that led to it.

    It fills `path` from the last beat backwards, and returns how many there are.
    """
    frames, intervals, reach = len(beat_scores), tempo_scores.shape[1], _DRIFT_FRAMES
    ring, shortest = _RING_FRAMES, _INTERVALS[0]
    last_frame, last_interval, last_score = 0, 0, -np.inf
    for frame in range(frames):
        second = min(frame // MEL_FPS, len(tempo_scores) - 1)
        best, best_score = 0, -np.inf
        for i in range(intervals):
            score = scores[reach + i] = arriving[frame % ring, i] + beat_scores[frame] + tempo_scores[second, i]
            if score > best_score:
                best, best_score = i, score
        for i in range(intervals):
            source, score = best, best_score - _JUMP_COST
            for k in range(2 * reach + 1):
                if scores[i + k] - drift_costs[k, i] > score:
                    source, score = i + k - reach, scores[i + k] - drift_costs[k, i]
            arriving[(frame + shortest + i) % ring, i] = score
            came_from[frame, i] = source
            if frame + shortest + i >= frames and score > last_score:
                last_frame, last_interval, last_score = frame, source, score
    count = 0
    while last_frame >= 0:
        path[count] = last_frame
        count += 1
        last_frame -= shortest + last_interval
        last_interval = came_from[max(last_frame, 0), last_interval]
    return count
