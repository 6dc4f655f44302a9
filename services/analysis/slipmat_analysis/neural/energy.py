"""How hard a track drives, from 1 to 10. It is a rule of thumb, not a trained model: no labels exist for it."""

import numpy as np

from slipmat_analysis.neural.texture import BASS, TREBLE, Texture

_STEPS = (0.25, 0.42, 0.55, 0.62, 0.68, 0.73, 0.78, 0.83, 0.88)
"""The drive at which each of the levels from 2 to 10 begins. Club music all lies in the upper half, so most do too."""


def rate_energy(texture: Texture, bpm: float | None, loudness_lufs: float) -> int:
    """Judges the fuller half of the track, since a long intro does not make a peak-time track any gentler."""
    fullness = np.where(texture.audible, texture.levels.mean(axis=1), -np.inf)
    full = fullness >= np.median(fullness[texture.audible])
    levels = texture.levels[full].mean(axis=0)
    ingredients = (  # weight, value, and the values at which it counts for nothing and for all
        (0.28, levels[TREBLE].mean(), -44, -22),
        (0.07, levels[BASS].mean(), -20, -9),
        (0.20, texture.busyness[full].mean() if bpm else 0, 1.2, 2.3),
        (0.25, bpm or 0, 75, 165),
        (0.20, loudness_lufs, -20, -7),
    )
    drive = sum(weight * np.clip((value - low) / (high - low), 0, 1) for weight, value, low, high in ingredients)
    return 1 + int(np.searchsorted(_STEPS, drive))
