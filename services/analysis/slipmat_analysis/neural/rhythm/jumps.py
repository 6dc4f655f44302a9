"""Cuts a steady stretch where the music jumps by half a beat, as after a bar of seven quavers or an edit.

A grid is slow to give way to off-beats, since they often drown the beats for a while. Here it gives way where, for a
long time, nothing at all is heard on its beats and the bar network agrees that they are astray.
"""

from dataclasses import replace

import numpy as np

from slipmat_analysis.features import Levels
from slipmat_analysis.neural.arithmetic import moving_mean
from slipmat_analysis.neural.rhythm.judge import Judge
from slipmat_analysis.neural.rhythm.pulse import Pulse
from slipmat_analysis.neural.rhythm.steady import made_exact
from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing, refitted, runs

_SMOOTHING_BEATS, _FEWEST_BEATS = 13, 48
_SILENT, _CLEAR = 0.08, 0.6
_SURELY_ASTRAY = 0.8
_SHORTEST_END_BEATS = 8


def cut_at_jumps(stretch: Stretch, followed: np.ndarray, pulse: Pulse, attack: Levels, judge: Judge) -> list[Stretch]:
    """The stretch itself if it has no jump. Otherwise its parts, each fitted to the `followed` beats."""
    beats = stretch.beats()
    if stretch.timing is not Timing.SEQUENCED or len(beats) < 2 * _FEWEST_BEATS:
        return [stretch]
    on, off = pulse.beat_at(beats), pulse.beat_at(beats + stretch.period / 2)
    edges = np.r_[stretch.start, beats[1:] - stretch.period / 4, stretch.stop]
    jumped = moving_mean(off - on, _SMOOTHING_BEATS) > 0

    def part(first: int, stop: int) -> Stretch:
        return replace(stretch, start=edges[first], stop=edges[stop])

    for first, stop in runs(jumped):
        heard_off = stop - first >= _FEWEST_BEATS and on[first:stop].mean() < _SILENT < _CLEAR < off[first:stop].mean()
        jumped[first:stop] = heard_off and judge.astray(part(first, stop)) > _SURELY_ASTRAY
    jumped[:_SHORTEST_END_BEATS] = jumped[_SHORTEST_END_BEATS]
    jumped[-_SHORTEST_END_BEATS:] = jumped[-_SHORTEST_END_BEATS - 1]
    if not jumped.any():
        return [stretch]
    parts = [
        replace(part(first, stop), anchor=stretch.anchor + jumped[first] * stretch.period / 2)
        for first, stop in runs(jumped)
    ]
    return [made_exact(refitted(each, followed, pulse.beat_at(followed)), attack) for each in parts]
