"""Where somebody sings or raps."""

import numpy as np

from slipmat_analysis.features import MEL_FPS, Levels
from slipmat_analysis.neural.network import run_network
from slipmat_shared.contracts.reports import Span

FRAMES_PER_STEP = 8
STEP_SECONDS = FRAMES_PER_STEP / MEL_FPS

_CONTEXT_STEPS = 16
_SMOOTHING = np.hanning(9) / np.hanning(9).sum()
_SHORTEST_PAUSE_SECONDS = 0.6
_SHORTEST_PASSAGE_SECONDS = 0.9


def find_vocals(levelled_mel: Levels, duration_seconds: float) -> tuple[Span, ...]:
    context = _CONTEXT_STEPS * FRAMES_PER_STEP
    (logits,) = run_network("vocals", levelled_mel, context=context, chunk=4096, stride=FRAMES_PER_STEP)
    return passages(logits[:, 0], duration_seconds)


def passages(logits: np.ndarray, duration_seconds: float) -> tuple[Span, ...]:
    """Joins steps into passages, across the pauses for breath, and drops what is too short to be a phrase."""
    sung = np.convolve(np.pad(logits, len(_SMOOTHING) // 2, "edge"), _SMOOTHING, "valid") > 0
    edges = np.flatnonzero(np.diff(sung, prepend=False, append=False)) * STEP_SECONDS
    spans: list[Span] = []
    for start, end in np.minimum(edges, duration_seconds).reshape(-1, 2).tolist():
        if spans and start - spans[-1][1] < _SHORTEST_PAUSE_SECONDS:
            start = spans.pop()[0]
        spans.append((start, end))
    return tuple((round(start, 2), round(end, 2)) for start, end in spans if end - start >= _SHORTEST_PASSAGE_SECONDS)
