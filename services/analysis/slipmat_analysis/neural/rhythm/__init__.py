"""Beats, bars and tempo: two networks, and the grid that best fits what they hear.

`reading` runs the steps in order. `tracking` follows the beats that `pulse` hears, and `stretches` divides them by
tempo. `steady` makes each stretch exact, `joining` and `jumps` mend their edges, and `layout` lays beats on them.
`bars` then counts those, and `confidence` says how likely it all is to be right.
"""

from dataclasses import dataclass

from slipmat_analysis.features import Features, Levels
from slipmat_analysis.neural.rhythm import confidence
from slipmat_analysis.neural.rhythm.layout import to_grid
from slipmat_analysis.neural.rhythm.pulse import Pulse, hear_pulse
from slipmat_analysis.neural.rhythm.reading import read_beats
from slipmat_shared.music.grid import Grid

_SHORTEST_SECONDS = 3.0


@dataclass(frozen=True)
class Rhythm:
    """Where there is no beat, everything is None or empty. Confidences are probabilities."""

    grid: Grid | None = None
    bpm: float | None = None
    bpm_alternatives: tuple[float, ...] = ()
    octave_confidence: float = 1.0
    tempo_confidence: float | None = None
    grid_confidence: float | None = None


def track_rhythm(features: Features, levelled_mel: Levels) -> Rhythm:
    if features.duration_seconds < _SHORTEST_SECONDS:
        return Rhythm()
    return fit_rhythm(features, levelled_mel, hear_pulse(levelled_mel))


def fit_rhythm(features: Features, levelled_mel: Levels, pulse: Pulse) -> Rhythm:
    if not (reading := read_beats(features, levelled_mel, pulse)):
        return Rhythm()
    octave_confidence = confidence.octave_is_right(reading)
    grid = to_grid(reading.beats, reading.periods, reading.bars)
    bpm = grid.main_bpm(features.duration_seconds)
    tempo_confidence = octave_confidence * confidence.pulse_is_right(reading)
    return Rhythm(
        grid=grid,
        bpm=bpm,
        bpm_alternatives=confidence.alternatives(reading, bpm),
        octave_confidence=max(round(octave_confidence, 2), 0.01),
        tempo_confidence=round(tempo_confidence, 2),
        grid_confidence=round(tempo_confidence * confidence.grid_is_right(reading), 2),
    )
