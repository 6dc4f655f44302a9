"""How hard a track drives, from 1 to 10. It is a rule of thumb, not a trained model: no labels exist for it."""

import numpy as np

from slipmat_analysis.neural.rhythm import Rhythm
from slipmat_analysis.neural.texture import BASS, TREBLE, Texture


def rate_energy(texture: Texture, rhythm: Rhythm, loudness_lufs: float) -> int:
    """Judges the fuller half of the track, since a long intro does not make a peak-time track any gentler."""
    fullness = np.where(texture.audible, texture.levels.mean(axis=1), -np.inf)
    full = fullness >= np.median(fullness[texture.audible])
    levels = texture.levels[full].mean(axis=0)
    beat = (rhythm.grid_confidence or 0) ** 0.5
    ingredients = (  # weight, value, and the values at which it counts for nothing and for all
        (0.28, levels[TREBLE].mean(), -48, -14),
        (0.10, levels[BASS].mean(), -24, -6),
        (0.22, beat * texture.busyness[full].mean(), 0.8, 2.4),
        (0.22, beat * (rhythm.bpm or 0), 60, 160),
        (0.18, loudness_lufs, -20, -6),
    )
    drive = sum(weight * np.clip((value - low) / (high - low), 0, 1) for weight, value, low, high in ingredients)
    return 1 + round(9 * float(drive))
