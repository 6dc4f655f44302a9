"""How much each beat sounds like the start of a bar, by a linear model.

It has so few weights that a small set of recordings can teach it, and it hears played music better than the networks.
`training.bar_starts` fits it.
"""

from functools import cache

import numpy as np

from slipmat_analysis.neural import network
from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds, bass_and_treble, unit

_SPANS = (1, 2, 4)
_ABOVE_THE_BASS = (0, 3, 4, 5, 7, 10)
"""In semitones. A bar tends to start with the root of its chord in the bass."""
_CHORD_BEATS = 3


def bar_start_scores(sounds: BeatSounds) -> np.ndarray:
    """Their mean over the first beats of the bars is the log odds of that way to count, against the others."""
    scores: np.ndarray = bar_start_signs(sounds) @ _weights()
    return scores


def bar_start_signs(sounds: BeatSounds) -> np.ndarray:
    """For each beat: the notes that arrive, the chord over its bass note, and its accents. Each is standardised."""
    bass, treble = bass_and_treble(sounds.clear_notes)
    arrivals = [_arrival(notes, span) for notes in (bass, treble, sounds.clear_notes) for span in _SPANS]
    root, chord = unit(bass**2), unit(_totals(treble, _CHORD_BEATS)[_CHORD_BEATS:])
    intervals = [(np.roll(root, semitones, axis=1) * chord).sum(axis=1) for semitones in _ABOVE_THE_BASS]
    registers = sounds.patterns.reshape(*sounds.patterns.shape[:2], 4, -1).mean(axis=3)
    signs = np.column_stack([*arrivals, *intervals, registers[:, 0], registers[:, 1:].mean(axis=1)])
    standardised: np.ndarray = (signs - signs.mean(axis=0)) / (signs.std(axis=0) + 1e-3)
    return standardised


def _arrival(notes: np.ndarray, span: int) -> np.ndarray:
    """How much sounds in the `span` beats from each one that did not in as many before it."""
    totals = _totals(notes, span)
    new: np.ndarray = np.maximum(totals[span:] - totals[:-span], 0).sum(axis=1)
    return new


def _totals(rows: np.ndarray, span: int) -> np.ndarray:
    """Row `i` is the sum of the `span` rows before row `i`. There are `span` more rows than were given."""
    padded = np.pad(rows, ((span, span - 1), (0, 0)), "edge")
    return sum((padded[first:][: len(rows) + span] for first in range(1, span)), padded[: len(rows) + span])


@cache
def _weights() -> np.ndarray:
    with np.load(network.WEIGHTS / "bar_starts.npz") as stored:
        return np.asarray(stored["weights"])
