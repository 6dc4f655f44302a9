"""Makes a steady stretch exact: its octave, a round tempo if it has one, and its phase to a millisecond or two."""

from dataclasses import replace

import numpy as np

from slipmat_analysis.features import ATTACK_FPS, Levels
from slipmat_analysis.neural.rhythm.judge import Judge
from slipmat_analysis.neural.rhythm.pulse import Pulse
from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing

_DJ_HABIT = ((45, 60, 72, 82, 110, 130, 215, 235, 260), (0.001, 0.1, 0.3, 0.4, 0.4, 1, 1, 0.3, 0.001))
"""Tempos, and how readily DJs count produced music at each."""
_LEAST_DOUBT, _HEEDED_DOUBT = 0.25, 0.3
"""Where the faster count leads by little, it loses if the bar network is nearly sure that it is too fast."""
_ROUNDING_DRIFT_SECONDS = 0.006
_ATTACK_REACH_FRAMES = 6


def settle(stretch: Stretch, pulse: Pulse, attack: Levels, judge: Judge) -> Stretch:
    if stretch.timing is Timing.SEQUENCED:
        stretch = _at_likeliest_octave(stretch, pulse, judge)
    return made_exact(stretch, attack)


def made_exact(stretch: Stretch, attack: Levels) -> Stretch:
    return stretch if stretch.timing is Timing.MOVING else _on_attack(_rounded(stretch), attack)


def _at_likeliest_octave(stretch: Stretch, pulse: Pulse, judge: Judge) -> Stretch:
    """One way of counting for the whole stretch, even if it has half-time or double-time passages."""
    slow = _on_strongest_phase(replace(stretch, period=2 * stretch.period), pulse)
    for _ in range(2):
        fast, beats = replace(slow, period=slow.period / 2), slow.beats()
        on, off = pulse.beat_at(beats) + 1e-4, pulse.beat_at(beats + fast.period)
        slow_belief, fast_belief = (on @ pulse.tempo_at(beats, 60 / s.period) + 1e-6 for s in (slow, fast))
        odds_of_fast = (2 * min(off.sum() / on.sum(), 1) + fast_belief / (slow_belief + fast_belief)) / 3
        slow_habit, fast_habit = np.interp([60 / slow.period, 60 / fast.period], *_DJ_HABIT)
        for_fast, for_slow = odds_of_fast * fast_habit, (1 - odds_of_fast) * slow_habit
        if _LEAST_DOUBT * for_fast < for_slow < for_fast:
            for_fast *= np.sqrt(min((1 - judge.too_fast(fast)) / _HEEDED_DOUBT, 1))
        if for_fast < for_slow:
            break
        slow = _on_strongest_phase(fast, pulse)
    return slow


def _on_strongest_phase(stretch: Stretch, pulse: Pulse) -> Stretch:
    options = [replace(stretch, anchor=stretch.anchor + eighth * stretch.period / 8) for eighth in range(8)]
    return max(options, key=lambda option: pulse.beat_at(option.beats()).sum())


def _rounded(stretch: Stretch) -> Stretch:
    """Producers choose round tempos. Take the roundest that moves the ends by less than can be measured."""
    beats, bpm = stretch.beats(), 60 / stretch.period
    for step, allowance in ((1, 1), (0.5, 0.5), (0.1, 0.2), (0.01, 0.5)):
        period = 60 / (round(bpm / step) * step)
        if abs(period - stretch.period) * len(beats) / 2 < _ROUNDING_DRIFT_SECONDS * allowance:
            return replace(stretch, anchor=beats[len(beats) // 2], period=period)
    return stretch


def _on_attack(stretch: Stretch, attack: Levels) -> Stretch:
    """Moves the grid to where the level rises fastest, averaged over all its beats, if there is such a place."""
    offsets = np.arange(-_ATTACK_REACH_FRAMES - 1, _ATTACK_REACH_FRAMES + 2)
    frames = np.rint(stretch.beats() * ATTACK_FPS).astype(int)[:, None] + offsets
    levels = attack[np.clip(frames, 0, len(attack) - 1)].astype(np.float32)
    rises = np.diff(np.maximum(levels, levels.max(axis=1, keepdims=True) - 60).mean(axis=0))
    steep = np.maximum(rises - rises.max() / 2, 0)
    if rises.max() < 1.5:
        return stretch
    return replace(stretch, anchor=stretch.anchor + steep @ (offsets[1:] - 0.25) / steep.sum() / ATTACK_FPS)
