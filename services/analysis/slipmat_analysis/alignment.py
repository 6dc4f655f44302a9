"""Finds the passages that two versions of a track share, from their sound prints."""

import math
from itertools import pairwise

import numpy as np
from librosa.sequence import dtw, transition_loop, viterbi

from slipmat_shared.contracts.sounds import PRINT_BANDS, PRINT_FPS, Passage
from slipmat_shared.sound.overlay import STEP_FRAMES, Overlay
from slipmat_shared.sound.prints import Floats, Sound, best_lag, decibels, exact_shift_seconds

_LEAST_STEP_FRAMES = 4
_MOST_CELLS = 4_000_000
_CONTEXT_STEPS = 6
_QUIET = 1e-4
_SHORTEST_FRAMES = 4 * PRINT_FPS
_SLACK_FRAMES = 10 * PRINT_FPS
_MOST_RUNS = 40
_LEAST_NOTES = 0.5
_UNRELATED_DB, _FAR_DB = 0.9, 2.0
_CHANCE_OF_A_CUT = 0.002


def shared_passages(one: Sound, other: Sound) -> list[Passage]:
    """In order of time. Dynamic time warping proposes them, and each is then measured exactly and checked."""
    step = max(math.ceil(math.sqrt(one.frames * other.frames / _MOST_CELLS)), _LEAST_STEP_FRAMES)
    too_short = min(one.frames, other.frames) < max(_SHORTEST_FRAMES, 2 * step * _CONTEXT_STEPS)
    if too_short or one.notes @ other.notes < _LEAST_NOTES:
        return []
    _, path = dtw(C=1 - _moves(one, step) @ _moves(other, step).T)
    runs = _straight_runs(path[::-1] * step, step)[:_MOST_RUNS]
    if not runs:
        return []
    lags = [best_lag(one.onsets, other.onsets, rough_lag, step, frames) for frames, rough_lag in runs]
    chosen = _best_runs(one, other, [frames for frames, _ in runs], lags)
    changes = np.flatnonzero(np.diff(chosen, prepend=-1, append=-1))
    passages = []
    for start, stop in pairwise((changes * STEP_FRAMES).tolist()):
        run, frames = chosen[start // STEP_FRAMES], range(start, stop)
        if run < len(runs) and len(frames) >= _SHORTEST_FRAMES:
            lag = best_lag(one.onsets, other.onsets, lags[run], 1, frames)
            passages.append(Passage(start / PRINT_FPS, stop / PRINT_FPS, exact_shift_seconds(one, other, lag, frames)))
    return passages


def _moves(sound: Sound, step: int) -> Floats:
    """For each step, a unit vector of how the bands move around it. Level and tone cancel out."""
    power = sound.power(slice(sound.frames // step * step)).reshape(PRINT_BANDS, -1, step).mean(axis=2)
    levels = decibels(power[:, 1:] + power[:, :-1] + _QUIET)
    levels = np.pad(levels, ((0, 0), (_CONTEXT_STEPS // 2, _CONTEXT_STEPS // 2)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(levels, _CONTEXT_STEPS + 1, axis=1).transpose(1, 0, 2)
    moves = (windows - windows.mean(axis=2, keepdims=True)).reshape(len(windows), -1)
    unit: Floats = moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-3)
    return unit


def _straight_runs(path: np.ndarray, step: int) -> list[tuple[range, float]]:
    """Where the path keeps to one lag, as frames of the first sound, longest first."""
    lags, runs, first = path[:, 1] - path[:, 0], [], 0
    for place in range(1, len(path) + 1):
        if place == len(path) or abs(lags[place] - lags[first]) > 2 * step:
            frames = range(path[first, 0], path[place - 1, 0])
            if len(frames) >= _SHORTEST_FRAMES:
                runs.append((frames, float(np.median(lags[first:place]))))
            first = place
    return sorted(runs, key=lambda run: -len(run[0]))


def _best_runs(one: Sound, other: Sound, runs: list[range], lags: list[float]) -> np.ndarray:
    """For each step of the first sound, the run whose lag fits it, or one past the last if none does.

    Warping finds a path through any two tracks, and is vague at a cut. This places each cut to a tenth of a second,
    and a change costs enough that a muted word is not taken for one.
    """
    steps = math.ceil(one.frames / STEP_FRAMES)
    distances = np.full((len(runs) + 1, steps), _FAR_DB)
    distances[-1] = _UNRELATED_DB
    for row, frames, lag in zip(distances, runs, lags, strict=False):
        start = max(frames.start - _SLACK_FRAMES, 0) // STEP_FRAMES
        stop = min((frames.stop + _SLACK_FRAMES) // STEP_FRAMES, steps)
        overlay = Overlay(one, other, lag, range(start * STEP_FRAMES, stop * STEP_FRAMES))
        row[start:stop] = np.minimum(overlay.shape_distances(), _FAR_DB)
    chosen: np.ndarray = viterbi(np.exp(-distances), transition_loop(len(distances), 1 - _CHANCE_OF_A_CUT))
    return chosen.astype(int)
