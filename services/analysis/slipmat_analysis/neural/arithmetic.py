"""The little that the analysis would take from SciPy, whose import costs as much as analysing a track."""

from typing import Literal

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    odds: np.ndarray = 1 / (1 + np.exp(-np.clip(logits, -60, 60)))
    return odds


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: np.ndarray = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def moving_mean(rows: np.ndarray, length: int, beyond: Literal["symmetric", "constant"] = "symmetric") -> np.ndarray:
    """Centred on each row. `beyond` says how the rows go on past either end, in `numpy.pad`'s terms."""
    padding = [(length // 2 + 1, (length - 1) // 2)] + [(0, 0)] * (rows.ndim - 1)
    totals = np.pad(rows, padding, beyond).cumsum(axis=0, dtype=float)
    means: np.ndarray = (totals[length:] - totals[:-length]) / length
    return means
