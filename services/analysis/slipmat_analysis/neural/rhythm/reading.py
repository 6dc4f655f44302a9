"""One way to count a track: its beats, and what the networks make of them."""

from dataclasses import dataclass

import numpy as np

from slipmat_analysis.features import Features, Levels
from slipmat_analysis.neural.arithmetic import moving_mean
from slipmat_analysis.neural.rhythm.bars import Bars, find_bars
from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds
from slipmat_analysis.neural.rhythm.joining import join
from slipmat_analysis.neural.rhythm.judge import Judge
from slipmat_analysis.neural.rhythm.jumps import cut_at_jumps
from slipmat_analysis.neural.rhythm.layout import lay_out
from slipmat_analysis.neural.rhythm.pulse import Pulse
from slipmat_analysis.neural.rhythm.steady import settle
from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing, divide
from slipmat_analysis.neural.rhythm.tracking import follow_beats

PASSAGE_BEATS = 16
_CLEAR_PASSAGE = 0.3
_LONGEST_PIECE_SECONDS = 15 * 60
_FEWEST_CLEAR_BEATS, _LEAST_CLEAR_SHARE = 5, 0.15


@dataclass(frozen=True, eq=False)
class Reading:
    features: Features
    levelled_mel: Levels
    pulse: Pulse
    followed: np.ndarray
    """The beats as the pulse network heard them, before any grid was fitted."""
    stretches: list[Stretch]
    beats: np.ndarray
    periods: np.ndarray
    bars: Bars

    @property
    def bpm(self) -> float:
        return 60 / float(np.median(self.periods))


def read_beats(features: Features, levelled_mel: Levels, pulse: Pulse) -> Reading | None:
    """None where there is no beat."""
    followed = follow_beats(pulse)
    heard = pulse.beat_at(followed)
    if not _has_beat(heard) or not (stretches := divide(followed, heard)):
        return None
    judge = Judge(levelled_mel, features.pitch)
    joined = join([settle(stretch, pulse, features.attack, judge) for stretch in stretches], pulse, judge)
    stretches = [part for each in joined for part in cut_at_jumps(each, followed, pulse, features.attack, judge)]
    beats, periods = lay_out(stretches, features.duration_seconds)
    if len(beats) < 4:
        return None
    played = all(stretch.timing is not Timing.SEQUENCED for stretch in stretches)
    one_piece = len(stretches) == 1 and not played and features.duration_seconds < _LONGEST_PIECE_SECONDS
    sounds = BeatSounds.of(levelled_mel, features.pitch, beats)
    bars = find_bars(sounds, beats, pulse, played=played, keep_count=one_piece)
    return Reading(features, levelled_mel, pulse, followed, stretches, beats, periods, bars)


def _has_beat(heard: np.ndarray) -> bool:
    """`heard` is the network's probability at each followed beat. Speech and clatter line up only in snatches."""
    clear = (moving_mean(heard, PASSAGE_BEATS) > _CLEAR_PASSAGE) & (heard > _CLEAR_PASSAGE)
    return bool(clear.sum() >= max(_FEWEST_CLEAR_BEATS, _LEAST_CLEAR_SHARE * len(heard)))
