"""How likely a reading is to be right. Each probability is a logistic function of a few signs.

`training.calibration` fits their weights on music that the networks have not heard.
"""

from functools import cache

import numpy as np

from slipmat_analysis.neural import network
from slipmat_analysis.neural.arithmetic import moving_mean, sigmoid, softmax
from slipmat_analysis.neural.rhythm.bars import ASTRAY, RIGHT, TOO_FAST, TOO_SLOW
from slipmat_analysis.neural.rhythm.pulse import Pulse
from slipmat_analysis.neural.rhythm.reading import PASSAGE_BEATS, Reading
from slipmat_analysis.neural.rhythm.stretches import Timing, share_of

OCTAVES = (1, 1 / 2, 2)
_RELATED_TEMPOS = (2, 1 / 2, 3 / 2, 2 / 3, 4 / 3, 3 / 4, 3, 1 / 3)
_ALTERNATIVE_BPMS = (50, 260)
_ON_GRID_SECONDS = 0.025
_DISPUTED_SHARE, _MOVING_SHARE = 0.2, 0.05


def octave_is_right(reading: Reading) -> float:
    """That a DJ counts it at this tempo, and not at half or twice it."""
    return float(softmax(octave_signs(reading) @ weights()["octave"])[0])


def pulse_is_right(reading: Reading) -> float:
    """That its tempo is the music's, at some octave."""
    return float(sigmoid(pulse_signs(reading) @ weights()["pulse"]))


def grid_is_right(reading: Reading) -> float:
    """That its beats and bar lines need no correction, given that its tempo is right."""
    odds = float(sigmoid(grid_signs(reading) @ weights()["grid"]))
    beyond_the_fit = (
        reading.bars.disputed > _DISPUTED_SHARE  # of two counts of a whole passage, at most one is right
        or reading.bars.meters.max() > 4  # the networks never learned such bars
        or share_of(Timing.MOVING, reading.stretches) > _MOVING_SHARE  # it was fitted to taps, looser than a mix needs
    )
    return min(odds, 0.5) if beyond_the_fit else odds


def octave_signs(reading: Reading) -> np.ndarray:
    """A row for each of `OCTAVES`: what each network believes, and whether it is the count already chosen."""
    pulse, beats, periods = reading.pulse, reading.beats, reading.periods
    between, limp = _between_and_limp(pulse, beats, periods)
    heard = (1 - max(between, limp), limp, between)
    support = [_support(pulse, beats, periods / factor) for factor in OCTAVES]
    verdicts = _mean_verdicts(reading)[[RIGHT, TOO_FAST, TOO_SLOW]]
    return np.column_stack([np.log(np.array([heard, support, verdicts]).T + 0.02), np.equal(OCTAVES, 1)])


def pulse_signs(reading: Reading) -> np.ndarray:
    support = sum(_support(reading.pulse, reading.beats, reading.periods / factor) for factor in OCTAVES)
    heard = reading.pulse.beat_at(reading.followed).mean()
    return np.array([1, _rarity(1 - support), _rarity(_mean_verdicts(reading)[ASTRAY]), heard])


def grid_signs(reading: Reading) -> np.ndarray:
    followed, bars, stretches = reading.followed, reading.bars, reading.stretches
    halves = np.stack([reading.beats, reading.beats + reading.periods / 2], axis=1).ravel()
    nearest = halves[np.searchsorted((halves[1:] + halves[:-1]) / 2, followed)]
    off_grid = np.average(np.abs(followed - nearest) > _ON_GRID_SECONDS, weights=reading.pulse.beat_at(followed))
    return np.array(
        [
            1,
            _rarity(off_grid),
            _rarity(_mean_verdicts(reading)[ASTRAY]),
            share_of(Timing.SEQUENCED, stretches),
            len(stretches) == 1,
            np.clip(bars.margin, 0, 5),
            _rarity(bars.disputed),
        ]
    )


def clarity(pulse: Pulse, beats: np.ndarray, periods: np.ndarray) -> float:
    """Low when the pulse network believes in another tempo, or hears beats between these, or every other one."""
    return float(np.sqrt(_support(pulse, beats, periods) * (1 - max(_between_and_limp(pulse, beats, periods)))))


def alternatives(reading: Reading, bpm: float) -> tuple[float, ...]:
    """Other ways to count, likeliest first: always half and double where in range, and any other with support."""
    slowest, fastest = _ALTERNATIVE_BPMS
    in_range = [ratio for ratio in _RELATED_TEMPOS if slowest <= bpm * ratio <= fastest]
    support = {ratio: _support(reading.pulse, reading.beats, reading.periods / ratio) for ratio in in_range}
    ratios = sorted(support, key=lambda ratio: -support[ratio])
    return tuple(round(bpm * ratio, 2) for ratio in ratios if ratio in OCTAVES or support[ratio] > 0.08)


@cache
def weights() -> dict[str, np.ndarray]:
    with np.load(network.WEIGHTS / "confidence.npz") as stored:
        return dict(stored)


def _rarity(share: float) -> float:
    """From 0 for everywhere to 4 for nowhere."""
    return -float(np.log(max(share, 0) + 0.02))


def _mean_verdicts(reading: Reading) -> np.ndarray:
    means: np.ndarray = np.average(reading.bars.verdicts, axis=0, weights=reading.pulse.beat_at(reading.beats) + 0.05)
    return means


def _support(pulse: Pulse, beats: np.ndarray, periods: np.ndarray) -> float:
    """The pulse network's belief in these tempos, averaged over the beats that it heard."""
    return float(np.average(pulse.tempo_at(beats, 60 / periods), weights=pulse.beat_at(beats) + 1e-4))


def _between_and_limp(pulse: Pulse, beats: np.ndarray, periods: np.ndarray) -> tuple[float, float]:
    """From 0 to 1: how strongly it hears beats between these, and how much weaker every other one of these is."""
    heard = pulse.beat_at(beats) + 1e-4
    between = pulse.beat_at(beats + periods / 2).mean() / heard.mean()
    limp = np.abs(moving_mean(heard * (-1) ** np.arange(len(heard)), 2 * PASSAGE_BEATS)).mean() / heard.mean()
    return min(float(between), 1), min(float(2 * limp / (1 + limp)), 1)
