"""The one test of whether two files hold the same recording, two versions of one, or neither."""

import numpy as np

from slipmat_shared.contracts.sounds import PRINT_FPS, Likeness, Relation
from slipmat_shared.sound.overlay import STEP_FRAMES, Overlay
from slipmat_shared.sound.prints import Sound, best_lag, likely_lags

_SHORTEST_FRAMES = 3 * PRINT_FPS
_SAME_NOTES, _RELATED_NOTES = 0.9, 0.8
_START_REACH_FRAMES = 6
_NEARLY_ALL = 0.9
_MOST_DRIFT_FRAMES = 0.35
_LAGS_TRIED = 5
_EDGE_FRAMES = 8
"""Encoders treat a file's first and last moments as they like."""
_SAME_LENGTH_FRAMES = 2 * PRINT_FPS
_TONED_BANDS, _MOST_TONE_DB = 12, 9
_SAME_SAMPLES_DB = 0.015
_LEAST_SHARED = 0.3
"""Of the longer one, so that a mix is no version of the tracks in it."""
_DIFFERENCES_NAMED = 5


def compare(one: Sound, other: Sound) -> Likeness | None:
    """Its shift is good to a few milliseconds. `prints.exact_shift_seconds` makes it exact."""
    if one.notes @ other.notes < _RELATED_NOTES or min(len(one.audible), len(other.audible)) < _SHORTEST_FRAMES:
        return None
    # Copies start together. Trying that first also keeps a loop from being matched with its own next bar.
    lag = best_lag(one.onsets, other.onsets, other.audible.start - one.audible.start, _START_REACH_FRAMES)
    overlays = [(lag, _overlay(one, other, lag))]
    if likeness := _as_copies(one, other, *overlays[0]):
        return likeness
    # So does a Clean edit, which needs no search for another lag.
    if overlays[0][1].matching().mean() > _NEARLY_ALL and abs(len(one.audible) - len(other.audible)) < PRINT_FPS / 4:
        return _as_versions(one, other, overlays)
    for lag in likely_lags(one, other, _LAGS_TRIED):
        if abs(lag - overlays[0][0]) > 0.5:
            overlays.append((lag, _overlay(one, other, lag)))
            if likeness := _as_copies(one, other, *overlays[-1]):
                return likeness
        if likeness := _as_versions(one, other, overlays):
            return likeness
    return None


def _overlay(one: Sound, other: Sound, lag: float) -> Overlay:
    """From the first sound in either to the last."""
    start = min(one.audible.start, other.audible.start - round(lag))
    stop = max(one.audible.stop, other.audible.stop - round(lag))
    return Overlay(one, other, lag, range(start + _EDGE_FRAMES, stop - _EDGE_FRAMES))


def _as_copies(one: Sound, other: Sound, lag: float, overlay: Overlay) -> Likeness | None:
    if one.notes @ other.notes < _SAME_NOTES or np.abs(overlay.tone_db[:_TONED_BANDS]).max() > _MOST_TONE_DB:
        return None
    edited = overlay.edited()
    if not edited.any():
        if abs(_drift_frames(one, other, lag)) > _MOST_DRIFT_FRAMES:
            return None
        return Likeness(Relation.SAME, lag / PRINT_FPS, overlay.mean_db < _SAME_SAMPLES_DB)
    first_stop = min(one.audible.stop, other.audible.stop - round(lag))
    if overlay.frames[edited.argmax()] > first_stop - 3 * PRINT_FPS and first_stop < overlay.frames.stop - PRINT_FPS:
        both = range(overlay.frames.start, first_stop - _EDGE_FRAMES)
        if not Overlay(one, other, lag, both).edited().any():
            return Likeness(Relation.BEGINNING, lag / PRINT_FPS)
    return None


def _drift_frames(one: Sound, other: Sound, lag: float) -> float:
    """A file that runs a shade faster sounds the same, but no one shift would put its cues right."""
    start, stop = one.audible.start, one.audible.stop
    third = (stop - start) // 3
    early, late = (
        best_lag(one.onsets, other.onsets, lag, 2, range(first, first + third)) for first in (start, stop - third)
    )
    return late - early


def _as_versions(one: Sound, other: Sound, overlays: list[tuple[float, Overlay]]) -> Likeness | None:
    shared, counts = set[int](), []
    for lag, overlay in overlays:
        frames = overlay.frames_at(overlay.matching())
        start = max(one.audible.start, other.audible.start - lag)
        frames = frames[(frames >= start) & (frames < min(one.audible.stop, other.audible.stop - lag))]
        shared.update((frames // STEP_FRAMES).tolist())
        counts.append(len(frames))
    if STEP_FRAMES * len(shared) < _LEAST_SHARED * max(len(one.audible), len(other.audible)):
        return None
    lag, overlay = overlays[int(np.argmax(counts))]
    same_length = len(overlay.frames) * STEP_FRAMES < min(len(one.audible), len(other.audible)) + _SAME_LENGTH_FRAMES
    return Likeness(Relation.VERSION, lag / PRINT_FPS, differences=_first_edits(overlay) if same_length else ())


def _first_edits(overlay: Overlay) -> tuple[float, ...]:
    seconds = overlay.frames_at(overlay.edited()).clip(0) / PRINT_FPS
    starts = seconds[np.diff(seconds, prepend=-np.inf) > 1]
    return tuple(starts[:_DIFFERENCES_NAMED].round(1).tolist())
