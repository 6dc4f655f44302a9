"""Bars of five or seven beats, which the networks never learned. Such music shows itself by how it repeats."""

import numpy as np

from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds, unit

_REPEATS = {3: (3, 6, 12), 4: (4, 8, 16), 5: (5, 10, 15), 7: (7, 14, 21)}
"""For each meter, the numbers of beats after which its music comes round again, and the others' does not."""
_LONGEST_LAG = 22
_FEWEST_BEATS, _MOST_BEATS = 48, 2048
_CLEAR_LEAD = 0.05


def odd_meter(sounds: BeatSounds) -> int | None:
    """5 or 7, or None for music in three or four, and for a mix."""
    if not _FEWEST_BEATS <= len(sounds.seconds) <= _MOST_BEATS:
        return None
    views = sounds.patterns.reshape(len(sounds.patterns), -1), unit(sounds.notes)
    likeness = np.mean([_likeness(rows) for rows in views], axis=0)
    repeats = {meter: likeness[list(lags)].mean() for meter, lags in _REPEATS.items()}
    meter = max((5, 7), key=lambda meter: repeats[meter])
    return meter if repeats[meter] > max(repeats[3], repeats[4], 0) + _CLEAR_LEAD else None


def _likeness(rows: np.ndarray) -> np.ndarray:
    """For each lag, how much closer rows that far apart are than rows one more or one less apart, as a log ratio."""
    steps = (rows[lag:] - rows[: len(rows) - lag] for lag in range(_LONGEST_LAG + 1))
    distances = np.log([np.sqrt(np.einsum("ij,ij->i", step, step)).mean() + 1e-6 for step in steps])
    return np.append(0, (distances[2:] + distances[:-2]) / 2 - distances[1:-1])
