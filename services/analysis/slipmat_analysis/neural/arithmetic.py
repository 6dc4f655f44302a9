"""Arithmetic that the musical analysis shares. SciPy has some, but its import costs as much as analysing a track."""

from typing import Literal

import numpy as np

from slipmat_analysis.kernels import kernel


def sigmoid(logits: np.ndarray) -> np.ndarray:
    odds: np.ndarray = 1 / (1 + np.exp(-np.clip(logits, -60, 60)))
    return odds


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: np.ndarray = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def means_between(rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of the rows from each edge to the next, or of one row where there are none between them. Edges are rounded."""
    means = np.zeros((len(edges) - 1, rows.shape[1]), np.float32)
    (_add_means_of_levels if rows.dtype == np.uint8 else _add_means_of_floats)(rows, edges, means)
    return means


def moving_mean(rows: np.ndarray, length: int, beyond: Literal["symmetric", "constant"] = "symmetric") -> np.ndarray:
    """Centred on each row. `beyond` says how the rows go on past either end, in `numpy.pad`'s terms."""
    padding = [(length // 2 + 1, (length - 1) // 2)] + [(0, 0)] * (rows.ndim - 1)
    totals = np.pad(rows, padding, beyond).cumsum(axis=0, dtype=float)
    means: np.ndarray = (totals[length:] - totals[:-length]) / length
    return means


@kernel("void(u1[:, ::1], f8[::1], f4[:, ::1])")
def _add_means_of_levels(rows: np.ndarray, edges: np.ndarray, means: np.ndarray) -> None:
    _add_means(rows, edges, means)


@kernel("void(f4[:, ::1], f8[::1], f4[:, ::1])")
def _add_means_of_floats(rows: np.ndarray, edges: np.ndarray, means: np.ndarray) -> None:
    _add_means(rows, edges, means)


@kernel()
def _add_means(rows: np.ndarray, edges: np.ndarray, means: np.ndarray) -> None:
    for mean in range(len(means)):
        first = min(max(int(edges[mean] + 0.5), 0), len(rows) - 1)
        stop = min(max(int(edges[mean + 1] + 0.5), first + 1), len(rows))
        share = np.float32(1 / (stop - first))
        for row in range(first, stop):
            for column in range(rows.shape[1]):
                means[mean, column] += share * np.float32(rows[row, column])
