"""Follows the beat through a track, wherever its tempo goes."""

import numba
import numpy as np
from scipy.ndimage import uniform_filter1d

from slipmat_analysis.features import MEL_FPS
from slipmat_analysis.neural.rhythm.pulse import TEMPO_BPMS, Pulse

_INTERVALS = np.arange(12, 61)
"""Frames from one beat to the next: 250 down to 50 BPM."""
_DRIFT_FRAMES = 3
_DRIFT_COST = 18.0
_JUMP_COST = 14.0
_BEAT_FLOOR, _EVEN_ODDS = 0.02, 0.35
_TEMPO_WEIGHT = 0.3
_TEMPO_MEMORY_SECONDS = 41


def follow_beats(pulse: Pulse) -> np.ndarray:
    """The likeliest beat times, in seconds. They run on through silence, so some may have no support."""
    tempo = uniform_filter1d(pulse.tempo, _TEMPO_MEMORY_SECONDS, axis=0, mode="constant")
    bins = np.interp(60 * MEL_FPS / _INTERVALS, TEMPO_BPMS, np.arange(len(TEMPO_BPMS))).round().astype(int)
    tempo_scores = np.log(tempo[:, bins] / tempo.max(axis=1, keepdims=True) + 0.02)
    tempo_scores = _TEMPO_WEIGHT * tempo_scores
    drift = np.abs(np.log1p(np.arange(-_DRIFT_FRAMES, _DRIFT_FRAMES + 1)[:, None] / _INTERVALS))
    frames = _best_path(
        np.log((pulse.beat + _BEAT_FLOOR) / _EVEN_ODDS).astype(np.float64),
        np.ascontiguousarray(tempo_scores * _INTERVALS / MEL_FPS),
        _DRIFT_COST * drift,
        _JUMP_COST,
        _INTERVALS[0],
    )
    around = np.arange(-2, 3)
    weights = pulse.beat[np.clip(frames[:, None] + around, 0, len(pulse.beat) - 1)] ** 2 + 1e-4
    seconds: np.ndarray = (frames + weights @ around / weights.sum(axis=1)) / MEL_FPS
    return seconds


@numba.njit(cache=True, nogil=True)
def _best_path(
    beat_scores: np.ndarray, tempo_scores: np.ndarray, drift_costs: np.ndarray, jump_cost: float, shortest: int
) -> np.ndarray:
    """Viterbi search, where a state is a beat's frame and the interval that led to it."""
    frames, intervals, reach = len(beat_scores), tempo_scores.shape[1], len(drift_costs) // 2
    ring = 128  # longer than any interval
    arriving = np.zeros((ring, intervals))
    scores = np.full(intervals + 2 * reach, -np.inf)
    came_from = np.empty((frames, intervals), np.uint8)
    last_frame, last_interval, last_score = 0, 0, -np.inf
    for frame in range(frames):
        second = min(frame // MEL_FPS, len(tempo_scores) - 1)
        best, best_score = 0, -np.inf
        for i in range(intervals):
            score = scores[reach + i] = arriving[frame % ring, i] + beat_scores[frame] + tempo_scores[second, i]
            if score > best_score:
                best, best_score = i, score
        for i in range(intervals):
            source, score = best, best_score - jump_cost
            for k in range(2 * reach + 1):
                if scores[i + k] - drift_costs[k, i] > score:
                    source, score = i + k - reach, scores[i + k] - drift_costs[k, i]
            arriving[(frame + shortest + i) % ring, i] = score
            came_from[frame, i] = source
            if frame + shortest + i >= frames and score > last_score:
                last_frame, last_interval, last_score = frame, source, score
    path = np.empty(frames // shortest + 1, np.int64)
    count = 0
    while last_frame >= 0:
        path[count] = last_frame
        count += 1
        last_frame -= shortest + last_interval
        last_interval = came_from[max(last_frame, 0), last_interval]
    return path[:count][::-1]
