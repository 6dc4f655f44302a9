"""The grid fitter on made-up network output, which can be far stranger than any generated audio."""

import msgspec
import numpy as np
import pytest

from slipmat_analysis import features as front_end
from slipmat_analysis.features import MEL_FPS, Features
from slipmat_analysis.neural.rhythm import fit_rhythm
from slipmat_analysis.neural.rhythm.judge import Judge
from slipmat_analysis.neural.rhythm.pulse import TEMPO_BPMS, Pulse
from slipmat_shared.music.grid import Grid


def fit(beats, strengths, seconds, pitch=None):
    frames = np.arange(int(seconds * MEL_FPS) + 1)
    curve = np.full(len(frames), 0.002, np.float32)
    for frame, strength in zip(beats * MEL_FPS, np.broadcast_to(strengths, len(beats)), strict=True):
        near = frames[max(int(frame) - 4, 0) : int(frame) + 5]
        curve[near] = np.maximum(curve[near], strength * np.exp(-0.5 * (near - frame) ** 2))
    tempo = np.full((int(seconds) + 1, len(TEMPO_BPMS)), 1 / len(TEMPO_BPMS), np.float32)
    mel = np.zeros((len(frames), front_end.MEL_BANDS), np.uint8)
    pitch = silent_pitch(seconds) if pitch is None else pitch
    attack = np.zeros(int(seconds * front_end.ATTACK_FPS) + 1, np.uint8)
    return fit_rhythm(Features(seconds, mel, pitch, attack), mel, Pulse(curve, curve / 4, tempo))


def silent_pitch(seconds):
    return np.zeros((int(seconds * front_end.PITCH_FPS) + 1, front_end.PITCH_BINS), np.uint8)


def beat_times(rhythm, seconds):
    return np.array([time for time, _ in rhythm.grid.beats(seconds)])


def erratic_beats(rng):
    """Passages of any tempo, looseness, drift and clarity, with pauses between them."""
    periods, strengths = [], []
    for count in rng.integers(1, rng.choice([12, 40, 150]), rng.integers(1, 9)):
        wander = rng.normal(0, rng.choice([0, 0.02, 0.2]), count) + np.arange(count) * rng.choice([0, 0, 0.002])
        periods += [rng.choice([0.1, 0.4, 1, 7]), *(rng.uniform(0.2, 1.3) * np.exp(wander))]
        strengths += list(rng.uniform(rng.choice([0, 0.7]), 0.95, count + 1))
    return np.cumsum(periods), np.array(strengths)


def check_erratic(seed):
    rng = np.random.default_rng(seed)
    beats, strengths = erratic_beats(rng)
    seconds = max(beats[-1] + rng.choice([-0.01, 0.3, 20]), 3)
    rhythm = fit(beats, strengths, seconds)
    if rhythm.grid:
        assert msgspec.json.decode(msgspec.json.encode(rhythm.grid), type=Grid) == rhythm.grid
        gaps = np.diff(beat_times(rhythm, seconds))
        assert 0.08 < gaps.min() <= gaps.max() < 2.5
        assert 0 <= rhythm.grid_confidence <= rhythm.tempo_confidence <= 1
    return rhythm.grid is not None


@pytest.mark.filterwarnings("error")
def test_any_pulse_gives_a_valid_grid_or_none():
    assert sum(map(check_erratic, range(60))) > 40


def test_a_faint_misleading_passage_does_not_break_a_constant_grid():
    beats, strengths = 0.2 + np.arange(400) * 60 / 128, np.full(400, 0.9)
    beats[150:200] += np.linspace(0.05, 0.3, 50)
    strengths[150:200] = 0.4
    rhythm = fit(beats, strengths, 188)
    assert [segment.bpm for segment in rhythm.grid.segments] == [128]


def test_a_clear_change_of_tempo_near_the_end_is_kept():
    beats = 0.2 + np.cumsum([0, *[60 / 128] * 400, *[60 / 140] * 32])
    seconds = beats[-1] + 0.2
    np.testing.assert_allclose(beat_times(fit(beats, 0.9, seconds), seconds), beats, atol=0.045, rtol=0)


def test_a_long_track_just_off_a_round_tempo_is_not_rounded():
    beats = 0.2 + np.arange(1000) * 60 / 127.98
    assert [segment.bpm for segment in fit(beats, 0.9, beats[-1]).grid.segments] == [127.98]


def test_a_passage_heard_off_the_beat_does_not_break_a_grid_that_the_music_returns_to():
    beats = 0.2 + np.arange(400) * 60 / 134
    beats[150:200] += np.r_[np.linspace(0, 0.2, 25), np.linspace(0.2, 0, 25)]
    assert [segment.bpm for segment in fit(beats, 0.9, 180).grid.segments] == [134]


@pytest.mark.parametrize(("strength", "is_steady"), [(0.3, True), (0.9, False)])
def test_a_wandering_ending_moves_the_grid_only_if_it_is_clearly_heard(strength, is_steady):
    beats = 0.2 + np.cumsum([0, *[60 / 140] * 80, *np.linspace(0.5, 0.62, 30)])
    beats += np.random.default_rng(0).normal(0, 0.009, len(beats))
    rhythm = fit(beats, np.r_[[0.9] * 81, [strength] * 30], beats[-1] + 0.2)
    assert (len(rhythm.grid.segments) == 1) == is_steady


@pytest.mark.parametrize("first", range(4))
def test_players_bars_start_where_their_chords_change(first):
    beats = 0.2 + np.cumsum(np.random.default_rng(0).normal(0.5, 0.012, 64))
    pitch = silent_pitch(33)
    for bar, start in enumerate(beats[first::4]):
        notes = (9, 14, 7, 16)[bar % 4] + np.array([0, 24, 28, 31])
        pitch[round(start * front_end.PITCH_FPS) :] = 0
        pitch[round(start * front_end.PITCH_FPS) :, notes * front_end.PITCH_BINS_PER_SEMITONE + 1] = 180
    lines = np.array(fit(beats, 0.9, 33, pitch).grid.bar_lines(beats[-1] + 0.1))
    np.testing.assert_allclose(lines[lines > beats[0] - 0.1], beats[first::4], atol=0.05)


@pytest.mark.parametrize(("too_fast", "bpm"), [(0.5, 150), (0.98, 75)])
def test_habit_doubles_a_slow_track_unless_the_bar_network_is_sure_that_it_should_not(monkeypatch, too_fast, bpm):
    monkeypatch.setattr(Judge, "too_fast", lambda self, stretch: too_fast)
    assert fit(0.2 + np.arange(200) * 0.4, np.tile([0.9, 0.3], 100), 80).bpm == bpm


def test_a_passage_in_triplets_keeps_the_tempo_though_stray_beats_lead_into_it(monkeypatch):
    monkeypatch.setattr(Judge, "astray", lambda self, stretch: float(stretch.period < 0.35))
    beat = 60 / 140
    stray = 160 * beat + np.cumsum(np.linspace(0.6, 0.5, 12))
    beats = 0.2 + np.concatenate([np.arange(161) * beat, stray, (176 + np.arange(180) * 2 / 3) * beat])
    assert [segment.bpm for segment in fit(beats, 0.9, beats[-1]).grid.segments] == [140]
