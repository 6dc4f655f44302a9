"""Beats, bars and tempo: two networks, and the grid that best fits what they hear."""

from dataclasses import dataclass

from slipmat_analysis.features import Features, Levels
from slipmat_analysis.neural.rhythm import confidence
from slipmat_analysis.neural.rhythm.bars import find_bars
from slipmat_analysis.neural.rhythm.layout import lay_out, to_grid
from slipmat_analysis.neural.rhythm.pulse import Pulse, hear_pulse
from slipmat_analysis.neural.rhythm.steady import settle
from slipmat_analysis.neural.rhythm.stretches import divide
from slipmat_analysis.neural.rhythm.tracking import follow_beats
from slipmat_shared.music.grid import Grid

_SHORTEST_SECONDS = 3.0
_SURE_TEMPO, _SURE_GRID = 0.7, 0.5
_LONGEST_PIECE_SECONDS = 15 * 60


@dataclass(frozen=True)
class Rhythm:
    """Where there is no beat, everything is None or empty. Confidences run from 0 to 1."""

    grid: Grid | None = None
    bpm: float | None = None
    bpm_alternatives: tuple[float, ...] = ()
    tempo_confidence: float | None = None
    grid_confidence: float | None = None
    doubtful: bool = False


def track_rhythm(features: Features, levelled_mel: Levels) -> Rhythm:
    if features.duration_seconds < _SHORTEST_SECONDS:
        return Rhythm()
    return fit_rhythm(features, levelled_mel, hear_pulse(levelled_mel))


def fit_rhythm(features: Features, levelled_mel: Levels, pulse: Pulse) -> Rhythm:
    followed = follow_beats(pulse)
    heard = pulse.beat_at(followed)
    if not confidence.has_beat(heard) or not (stretches := divide(followed, heard)):
        return Rhythm()
    stretches = [settle(stretch, pulse, features.attack) for stretch in stretches]
    beats, periods = lay_out(stretches, features.duration_seconds)
    one_piece = len(stretches) == 1 and features.duration_seconds < _LONGEST_PIECE_SECONDS
    bars = find_bars(levelled_mel, features.pitch, beats, pulse, keep_count=one_piece)
    grid = to_grid(beats, periods, bars.places)
    bpm = grid.main_bpm(features.duration_seconds)
    tempo_confidence = confidence.tempo_confidence(pulse, beats, periods)
    grid_confidence = confidence.grid_confidence(tempo_confidence, followed, heard, beats, stretches, bars)
    return Rhythm(
        grid=grid,
        bpm=bpm,
        bpm_alternatives=confidence.alternatives(pulse, beats, periods, bpm),
        tempo_confidence=round(tempo_confidence, 2),
        grid_confidence=round(grid_confidence, 2),
        doubtful=tempo_confidence < _SURE_TEMPO or grid_confidence < _SURE_GRID,
    )
