"""Whether there is a beat at all, and how far its tempo and grid can be trusted."""

import numpy as np

from slipmat_analysis.neural.arithmetic import moving_mean
from slipmat_analysis.neural.rhythm.bars import Bars
from slipmat_analysis.neural.rhythm.pulse import Pulse
from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing

_PASSAGE_BEATS = 16
_CLEAR_PASSAGE = 0.3
_FEWEST_CLEAR_BEATS, _LEAST_CLEAR_SHARE = 5, 0.15
_RELATED_TEMPOS = (2, 1 / 2, 3 / 2, 2 / 3, 4 / 3, 3 / 4, 3, 1 / 3)
_ALTERNATIVE_BPMS = (50, 260)
_ON_GRID_SECONDS = 0.03
_TRUST = {Timing.SEQUENCED: 1.0, Timing.PLAYED: 0.9, Timing.MOVING: 0.75}
_TRUST_BY_BAR_MARGIN = ((0, 2, 4), (0.3, 0.7, 1))
_TRUST_IN_ODD_BARS = 0.45


def has_beat(heard: np.ndarray) -> bool:
    """`heard` is the network's probability at each followed beat. Speech and clatter line up only in snatches."""
    clear = (moving_mean(heard, _PASSAGE_BEATS) > _CLEAR_PASSAGE) & (heard > _CLEAR_PASSAGE)
    return bool(clear.sum() >= max(_FEWEST_CLEAR_BEATS, _LEAST_CLEAR_SHARE * len(heard)))


def _support(pulse: Pulse, beats: np.ndarray, periods: np.ndarray) -> float:
    """The network's belief in these tempos, averaged over the beats that it heard."""
    return float(np.average(pulse.tempo_at(beats, 60 / periods), weights=pulse.beat_at(beats) + 1e-4))


def alternatives(pulse: Pulse, beats: np.ndarray, periods: np.ndarray, bpm: float) -> tuple[float, ...]:
    """Other ways to count, likeliest first: always half and double where in range, and any other with support."""
    slowest, fastest = _ALTERNATIVE_BPMS
    support = {r: _support(pulse, beats, periods / r) for r in _RELATED_TEMPOS if slowest <= bpm * r <= fastest}
    ratios = sorted(support, key=lambda ratio: -support[ratio])
    return tuple(round(bpm * ratio, 2) for ratio in ratios if ratio in (2, 1 / 2) or support[ratio] > 0.08)


def tempo_confidence(pulse: Pulse, beats: np.ndarray, periods: np.ndarray) -> float:
    """Low when the network believes in another tempo, or hears beats between these, or only every other one."""
    heard = pulse.beat_at(beats)
    between = pulse.beat_at(beats + periods / 2).mean() / heard.mean()
    limp = np.abs(moving_mean(heard * (-1) ** np.arange(len(heard)), 2 * _PASSAGE_BEATS)).mean() / heard.mean()
    return float(np.sqrt(_support(pulse, beats, periods) * np.clip(1 - max(between, 2 * limp / (1 + limp)), 0, 1)))


def grid_confidence(
    tempo: float, followed: np.ndarray, heard: np.ndarray, beats: np.ndarray, stretches: list[Stretch], bars: Bars
) -> float:
    """The tempo's confidence, less for heard beats that the grid misses, for loose timing and for unsure bars."""
    nearest = beats[np.searchsorted((beats[1:] + beats[:-1]) / 2, followed)]
    on_grid = np.average(np.abs(followed - nearest) < _ON_GRID_SECONDS, weights=heard)
    lengths = [stretch.stop - stretch.start for stretch in stretches]
    timing = np.average([_TRUST[stretch.timing] for stretch in stretches], weights=lengths)
    sure_of_bars = np.interp(bars.margin, *_TRUST_BY_BAR_MARGIN) * (1 if bars.agreement == 1 else _TRUST_IN_ODD_BARS)
    return float(tempo * np.sqrt(on_grid) * timing * sure_of_bars)
