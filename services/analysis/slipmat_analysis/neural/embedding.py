"""A vector for how a track sounds: its tone, its grooves and its harmony, in a learned projection."""

from functools import cache

import numpy as np

from slipmat_analysis.features import MEL_FPS
from slipmat_analysis.neural.key import Notes
from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.texture import Texture

_GROOVE_FRAMES = 256
_GROOVE_CENTRES = np.geomspace(0.8, 16, 36) * _GROOVE_FRAMES / MEL_FPS
_MOST_STEPS = 1500


def embed(texture: Texture, notes: Notes) -> tuple[float, ...]:
    mean, projection = _projection()
    vector = (describe(texture, notes) - mean) @ projection
    return tuple((vector / np.linalg.norm(vector)).round(5).tolist())


def describe(texture: Texture, notes: Notes) -> np.ndarray:
    """Statistics over the whole track, which the projection weighs by how little they vary within one track."""
    steps = np.flatnonzero(texture.audible)
    steps = steps[:: -(-len(steps) // _MOST_STEPS)]
    levels = texture.levels[steps]
    tone = np.sort(levels.T)[:, [len(steps) // 5, len(steps) // 2, len(steps) * 9 // 10]]
    movement = np.abs(levels - texture.levels[steps - 1]).mean(axis=0)
    prominence, between, _ = notes.measures.mean(axis=0, dtype=np.float64).T.reshape(3, -1, 12)
    harmony = [prominence[:2].mean(axis=0), prominence[2:].mean(axis=0), prominence.mean(axis=1), between.mean(axis=1)]
    return np.concatenate(
        [tone.ravel(), np.log(movement + 0.3), _grooves(texture).ravel(), np.sqrt(np.hstack(harmony))]
    )


def _grooves(texture: Texture) -> np.ndarray:
    """How strongly each register pulses at each rate from 0.8 to 16 Hz."""
    spectrum = np.array([_mean_spectrum(rises) for rises in texture.rises.T])
    distances = np.abs(np.arange(spectrum.shape[1]) - _GROOVE_CENTRES[:, None])
    bank = np.maximum(1 - distances / np.maximum(np.gradient(_GROOVE_CENTRES), 1)[:, None], 0)
    grooves: np.ndarray = np.log(spectrum @ (bank / bank.sum(axis=1, keepdims=True)).T + 1)
    return grooves


def _mean_spectrum(rises: np.ndarray) -> np.ndarray:
    windows = np.pad(rises, (0, -len(rises) % _GROOVE_FRAMES)).reshape(-1, _GROOVE_FRAMES)
    windows = (windows - windows.mean(axis=1, keepdims=True)) * np.hanning(_GROOVE_FRAMES).astype(np.float32)
    spectrum: np.ndarray = np.abs(np.fft.rfft(windows)).mean(axis=0)
    return spectrum


@cache
def _projection() -> tuple[np.ndarray, np.ndarray]:
    with np.load(WEIGHTS / "embedding.npz") as weights:
        return weights["mean"], weights["projection"]
