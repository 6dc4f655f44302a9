"""Beats, bars and tempo: two networks, and the grid that best fits what they hear."""

from dataclasses import dataclass, replace

import numpy as np

from slipmat_analysis.features import Features
from slipmat_analysis.neural.rhythm.bars import PLACES, find_bars
from slipmat_analysis.neural.rhythm.pulse import hear_pulse, levelled
from slipmat_analysis.neural.rhythm.steady import settle
from slipmat_analysis.neural.rhythm.stretches import Stretch, divide
from slipmat_analysis.neural.rhythm.tracking import follow_beats
from slipmat_shared.music.grid import Grid, Segment

_SHORTEST_SECONDS = 3.0
_FEWEST_BEATS = 6


@dataclass(frozen=True)
class Rhythm:
    """Where there is no beat, everything is None or empty. Confidences run from 0 to 1."""

    grid: Grid | None = None
    bpm: float | None = None
    bpm_alternatives: tuple[float, ...] = ()
    tempo_confidence: float | None = None
    grid_confidence: float | None = None
    doubtful: bool = False


def track_rhythm(features: Features) -> Rhythm:
    if features.duration_seconds < _SHORTEST_SECONDS:
        return Rhythm()
    mel = levelled(features.mel)
    pulse = hear_pulse(mel)
    followed = follow_beats(pulse)
    weights = pulse.beat_at(followed) + 1e-4
    if np.count_nonzero(weights > 0.3) < _FEWEST_BEATS:
        return Rhythm()
    stretches = [settle(s, pulse, features.attack) if s.steady else s for s in divide(followed, weights)]
    beats, bpms = _lay_out(stretches, features.duration_seconds)
    downbeat = np.minimum(pulse.downbeat_at(beats) / (pulse.beat_at(beats) + 0.02), 1)
    bars = find_bars(mel, features.pitch, beats, downbeat)
    grid = _grid(beats, bpms, bars.places)
    bpm = grid.main_bpm(features.duration_seconds)
    confidence = round(float(weights.mean()), 2)
    return Rhythm(grid, bpm, (), confidence, confidence, confidence < 0.5)


def _lay_out(stretches: list[Stretch], duration_seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Every beat from the start of the track to its end, and the tempo at each."""
    stretches[0] = replace(stretches[0], start=-0.02)
    stretches[-1] = replace(stretches[-1], stop=duration_seconds)
    beats: list[float] = []
    bpms: list[float] = []
    for stretch in stretches:
        times = stretch.beats()
        times = times[times > beats[-1] + 0.5 * 60 / bpms[-1]] if beats else times
        beats += times.tolist()
        bpms += [60 / stretch.period] * len(times)
    return np.array(beats), np.array(bpms)


def _grid(beats: np.ndarray, bpms: np.ndarray, places: np.ndarray) -> Grid:
    """A new segment starts wherever the last one would not have predicted the beat."""
    segments: list[Segment] = []
    expected = (0.0, 0.0, 0, 0)
    for time, bpm, index in zip(beats.tolist(), bpms.tolist(), places.tolist(), strict=True):
        place, meter = PLACES[index]
        if time < 0:
            continue
        if abs(time - expected[0]) > 1e-6 or (bpm, place, meter) != expected[1:]:
            segments.append(Segment(round(time, 4), round(bpm, 4), place, meter))
        expected = (time + 60 / bpm, bpm, place % meter + 1, meter)
    return Grid(tuple(segments))
