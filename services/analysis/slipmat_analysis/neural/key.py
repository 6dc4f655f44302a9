"""The key and the tuning."""

from dataclasses import dataclass

import numpy as np

from slipmat_analysis.features import PITCH_BINS, PITCH_BINS_PER_SEMITONE, PITCH_FPS, Floats, Levels
from slipmat_analysis.kernels import kernel
from slipmat_analysis.neural.arithmetic import sigmoid, softmax
from slipmat_analysis.neural.network import run_network
from slipmat_shared.music.keys import Key

NOTES = PITCH_BINS // PITCH_BINS_PER_SEMITONE
NOTE_MEASURES = 3
FRAMES_PER_STEP = 5
"""The network takes a step every half second."""

_BACKGROUND_BINS = 6
_RANGE_LEVELS = 110
_QUIETEST_LEVEL = 60
_SHORTEST_SECONDS = 2.5
_CONTEXT_STEPS = 16
_STEPS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Notes:
    measures: Floats
    """Shaped (steps, NOTES, NOTE_MEASURES): how far each note stands out, the same between notes, and its level."""
    tuning_cents: float


@dataclass(frozen=True, kw_only=True)
class KeyEstimate:
    key: Key
    runner_up: Key
    confidence: float


def hear_notes(pitch: Levels) -> Notes:
    """Independent of the track's gain and tuning."""
    floor = max(int(np.percentile(pitch[::3].max(axis=1), 90)) - _RANGE_LEVELS, _QUIETEST_LEVEL)
    prominence, level = (np.zeros((-(-len(pitch) // FRAMES_PER_STEP), PITCH_BINS), np.float32) for _ in range(2))
    _add_prominence(pitch, floor, np.empty(PITCH_BINS + 2 * _BACKGROUND_BINS, np.int16), prominence, level)
    # Each bin lies at a known fraction of a semitone, so the peaks' mean direction round the semitone is the tuning.
    turns = (np.arange(PITCH_BINS) - 1) / PITCH_BINS_PER_SEMITONE
    resolved = slice(PITCH_BINS // 3, None)  # the bass is too coarse to tell
    semitones = float(
        np.angle(np.einsum("ij,ij->j", prominence, level)[resolved] @ np.exp(2j * np.pi * turns[resolved])) / 2 / np.pi
    )
    centres = np.arange(1, PITCH_BINS, PITCH_BINS_PER_SEMITONE) + semitones * PITCH_BINS_PER_SEMITONE
    between = centres + PITCH_BINS_PER_SEMITONE / 2
    measures = prominence.reshape(-1, NOTES, NOTE_MEASURES)  # they take its place, since a long mix's are large
    for start in range(0, len(measures), _STEPS_AT_ONCE):
        some = slice(start, start + _STEPS_AT_ONCE)
        read = _read(prominence[some], centres), _read(prominence[some], between), _read(level[some], centres)
        measures[some] = np.stack(read, axis=2)
    return Notes(measures, round(100 * semitones, 1))


def estimate_key(notes: Notes) -> KeyEstimate | None:
    """None where nothing is in a key: silence, noise, speech, drums alone."""
    if len(notes.measures) * FRAMES_PER_STEP < _SHORTEST_SECONDS * PITCH_FPS or not notes.measures.any():
        return None
    (steps,) = run_network("key", notes.measures, context=_CONTEXT_STEPS, chunk=512)
    return weigh_steps(steps)


def weigh_steps(steps: Floats) -> KeyEstimate | None:
    """Each step has a logit for every key, one for being in a key at all, and one for how much it should count."""
    pooled = softmax(steps[:, -1]) @ steps[:, :-1]
    if pooled[-1] < 0:
        return None
    odds = softmax(pooled[:-1])
    best, second = np.argsort(-odds)[:2]
    return KeyEstimate(
        key=list(Key)[best],
        runner_up=list(Key)[second],
        confidence=round(float(odds[best] * sigmoid(pooled[-1])), 3),
    )


def _read(bins: Floats, positions: np.ndarray) -> Floats:
    positions = np.clip(positions, 0, PITCH_BINS - 1.001)
    below = positions.astype(np.intp)
    share = (positions - below).astype(np.float32)
    between: Floats = bins[:, below] * (1 - share) + bins[:, below + 1] * share
    return between


@kernel("void(u1[:, ::1], i8, i2[::1], f4[:, ::1], f4[:, ::1])", fastmath=True)
def _add_prominence(pitch: Levels, floor: int, padded: np.ndarray, prominence: Floats, level: Floats) -> None:
    """Means over each step of every bin's height above its neighbours, and above the floor. Both are near 0 to 1."""
    width = 2 * _BACKGROUND_BINS + 1
    for frame in range(len(pitch)):
        source, peaks, heights = pitch[frame], prominence[frame // FRAMES_PER_STEP], level[frame // FRAMES_PER_STEP]
        for i in range(PITCH_BINS):
            padded[i + _BACKGROUND_BINS] = max(np.int16(source[i]) - np.int16(floor), np.int16(0))
        padded[:_BACKGROUND_BINS], padded[-_BACKGROUND_BINS:] = padded[_BACKGROUND_BINS], padded[-_BACKGROUND_BINS - 1]
        for i in range(PITCH_BINS):
            around = np.int16(0)
            for j in range(width):
                around = np.int16(around + padded[i + j])
            height = np.float32(padded[i + _BACKGROUND_BINS])
            peaks[i] += max(height - np.float32(around) * np.float32(1 / width), np.float32(0)) * np.float32(
                0.05 / FRAMES_PER_STEP
            )
            heights[i] += height * np.float32(1 / _RANGE_LEVELS / FRAMES_PER_STEP)
