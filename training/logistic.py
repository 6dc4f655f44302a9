"""Fits a model that chooses between outcomes by a weighted sum of each one's signs."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

Case = tuple[np.ndarray, int, float]
"""The signs for each outcome, the outcome that it was, and how much the case counts."""


def fit_logistic(cases: list[Case], ridge: float) -> np.ndarray:
    signs, outcomes, weights = map(np.array, zip(*cases, strict=True))

    def loss(fitted: np.ndarray) -> float:
        return ridge * fitted @ fitted / 2 - weights @ log_softmax(signs @ fitted, axis=1)[range(len(cases)), outcomes]

    return minimize(loss, np.zeros(signs.shape[2])).x
