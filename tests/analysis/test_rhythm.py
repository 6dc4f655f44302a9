from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter

from slipmat_analysis.features import FeatureExtractor
from slipmat_analysis.neural.network import run_network
from slipmat_analysis.neural.rhythm import Rhythm, track_rhythm
from slipmat_analysis.neural.rhythm.pulse import CONTEXT_FRAMES, TEMPO_STRIDE, levelled
from slipmat_shared.contracts.reports import is_doubtful

RATE = 22_050
HOUSE = {"kick": "x...x...x...x...", "snare": "....x.......x...", "hat": "..x...x...x...x."}
HIP_HOP = {"kick": "x......x..x.....", "snare": "....x.......x...", "hat": "x.x.x.x.x.x.x.x."}
BREAKS = {"kick": "x.........x.....", "snare": "....x.......x...", "hat": "x.x.x.x.x.x.x.x."}
HALF_TIME = {"kick": "x...............", "snare": "........x.......", "hat": "x.x.x.x.x.x.x.x."}
FIVES = HOUSE | {"tom": "x...."}
WALTZ = {"kick": "x...........", "snare": "....x...x..."}
NO_DRUMS = {}


def drum_kit():
    time = np.arange(RATE // 4) / RATE
    noise = np.random.default_rng(0).normal(0, 1, len(time))
    return {
        "kick": np.sin(2 * np.pi * (50 * time - 4 * np.exp(-time / 0.02))) * np.exp(-time / 0.06),
        "snare": (0.25 * noise + 0.3 * np.sin(2 * np.pi * 190 * time)) * np.exp(-time / 0.04),
        "hat": 0.05 * np.diff(noise, prepend=0) * np.exp(-time / 0.015),
        "tom": 0.6 * np.sin(2 * np.pi * 330 * time) * np.exp(-time / 0.05),
    }


def chord(root, seconds):
    time = np.arange(int(seconds * RATE)) / RATE
    notes = root + np.array([[-12], [12], [15], [19]])
    saws = (440 * 2 ** ((notes - 69) / 12) * time) % 1 - 0.5
    return 0.12 * lfilter([0.3], [1, -0.7], saws.sum(axis=0)) * np.exp(-time / 2)


def play(beats, pattern_at=lambda bar: HOUSE, beats_per_bar=4):
    """Drums on the given beat times, under a chord that changes with each bar."""
    mix, kit = np.zeros(int((beats[-1] + 5) * RATE)), drum_kit()

    def add(sound, seconds):
        mix[round(seconds * RATE) :][: len(sound)] += sound

    for step in range(4 * len(beats) - 4):
        for drum, pattern in pattern_at(step // (4 * beats_per_bar)).items():
            if pattern[step % len(pattern)] == "x":
                add(kit[drum], np.interp(step / 4, np.arange(len(beats)), beats))
    for bar, (start, stop) in enumerate(pairwise(beats[::beats_per_bar])):
        add(chord((45, 50, 43, 52)[bar % 4], stop - start), start)
    return 0.5 * mix[: int(beats[-1] * RATE)]


def steady(bpm, bars, start=0.3, beats_per_bar=4):
    return start + np.arange(bars * beats_per_bar + 1) * 60 / bpm


def analyse(samples):
    extractor = FeatureExtractor(RATE)
    extractor.feed(samples.astype(np.float32))
    features = extractor.finish()
    return track_rhythm(features, levelled(features.mel))


def assert_on_grid(rhythm, beats, within_seconds, beats_per_bar=4):
    found = np.array(list(rhythm.grid.beats(beats[-1] - 0.1)))
    found = found[found[:, 0] > beats[0] - 0.1]
    np.testing.assert_allclose(found[:, 0], beats[:-1], atol=within_seconds, rtol=0)
    np.testing.assert_array_equal(found[:, 1], np.arange(len(found)) % beats_per_bar + 1)


@pytest.mark.parametrize(
    ("bpm", "pattern"),
    [(80, HIP_HOP), (90, HIP_HOP), (124, HOUSE), (127.37, HOUSE), (132, FIVES), (174, BREAKS), (195, HOUSE)],
)
def test_a_produced_track_gets_one_exact_grid_counted_as_djs_count_it(bpm, pattern):
    beats = steady(bpm, 24)
    rhythm = analyse(play(beats, lambda bar: pattern))
    assert rhythm.bpm == bpm
    assert len(rhythm.grid.segments) == 1
    assert_on_grid(rhythm, beats, 0.004)


def test_a_track_that_can_be_counted_two_ways_is_right_or_flagged_with_the_other():
    rhythm = analyse(play(steady(72, 16), lambda bar: HIP_HOP))
    assert rhythm.bpm == 72 or (is_doubtful(rhythm.grid_confidence, None) and rhythm.bpm_alternatives[0] == 72)


def test_a_clear_track_is_trusted_and_offers_the_other_octaves():
    rhythm = analyse(play(steady(124, 24)))
    assert not is_doubtful(rhythm.grid_confidence, None)
    assert min(rhythm.tempo_confidence, rhythm.grid_confidence) > 0.8
    assert {62, 248} <= set(rhythm.bpm_alternatives)


@pytest.mark.parametrize("middle", [HALF_TIME, NO_DRUMS], ids=["half time", "breakdown"])
def test_the_grid_holds_through_a_quiet_middle(middle):
    beats = steady(140, 48)
    rhythm = analyse(play(beats, lambda bar: middle if 16 <= bar < 32 else HOUSE))
    assert (rhythm.bpm, len(rhythm.grid.segments)) == (140, 1)
    assert_on_grid(rhythm, beats, 0.004)


def test_a_track_cut_on_its_first_beat_keeps_that_beat():
    first = analyse(play(steady(128, 16, start=0))).grid.segments[0]
    assert first.start_seconds < 0.004
    assert first.beat_in_bar == 1


def test_a_waltz_is_counted_in_three():
    beats = steady(150, 32, beats_per_bar=3)
    assert_on_grid(analyse(play(beats, lambda bar: WALTZ, 3)), beats, 0.004, beats_per_bar=3)


@pytest.mark.parametrize("meter", [5, 7])
def test_a_track_in_five_or_seven_is_counted_so_and_flagged(meter):
    beats = steady(132, 16, beats_per_bar=meter)
    pattern = {"kick": "x..." * meter, "snare": "....x..." * (meter // 2) + "....", "hat": "..x."}
    rhythm = analyse(play(beats, lambda bar: pattern, meter))
    assert_on_grid(rhythm, beats, 0.004, beats_per_bar=meter)
    assert is_doubtful(rhythm.grid_confidence, None)


def test_the_grid_and_its_bars_follow_a_jump_of_half_a_beat():
    opening = steady(126, 20)
    cut = opening[-1] - 30 / 126
    rhythm = analyse(np.concatenate([play(opening)[: round(cut * RATE)], play(steady(126, 28, start=0))]))
    before, _broken_beat, after = rhythm.grid.segments
    assert before.bpm == after.bpm == 126
    lines = np.array(rhythm.grid.bar_lines(cut + 50))
    np.testing.assert_allclose(lines[lines < cut - 3], opening[:73:4], atol=0.005)
    np.testing.assert_allclose(lines[lines > cut + 3], steady(126, 26, cut)[8::4], atol=0.005)


def test_each_tempo_of_a_mix_gets_its_own_exact_segment():
    tempos = [122, 128, 140, 128, 126]
    beats = 0.3 + np.cumsum([0, *np.repeat(60 / np.array(tempos), 96)])
    rhythm = analyse(play(beats))
    lengths = np.diff([*(segment.start_seconds for segment in rhythm.grid.segments), beats[-1]])
    assert [s.bpm for s, seconds in zip(rhythm.grid.segments, lengths, strict=True) if seconds > 5] == tempos
    assert_on_grid(rhythm, beats, 0.025)


@pytest.mark.parametrize(("first", "second"), [(150, 200), (120, 90), (100, 150)])
def test_tempos_in_a_simple_ratio_are_told_apart(first, second):
    opening = steady(first, 16)
    beats = np.concatenate([opening[:-1], steady(second, 24, opening[-1])])
    segments = analyse(play(beats)).grid.segments
    assert [segments[0].bpm, segments[-1].bpm] == pytest.approx([first, second], abs=0.05)


def test_a_drummer_who_drifts_is_followed_and_flagged():
    beats = 0.3 + np.cumsum(0.5 + 0.02 * np.sin(np.arange(129) / 12))
    rhythm = analyse(play(beats))
    assert_on_grid(rhythm, beats, 0.035)
    assert is_doubtful(rhythm.grid_confidence, None)


def test_an_odd_bar_keeps_one_grid_and_is_flagged():
    opening = steady(126, 24)
    cut = round(opening[-3] * RATE)
    rhythm = analyse(np.concatenate([play(opening)[:cut], play(steady(126, 24, start=0))]))
    assert len(rhythm.grid.segments) == 1
    assert is_doubtful(rhythm.grid_confidence, None)


def test_the_bars_are_counted_from_after_a_short_intro_of_odd_length():
    intro = steady(126, 4)
    cut = round(intro[-3] * RATE)
    grid = analyse(np.concatenate([play(intro)[:cut], play(steady(126, 48, start=0))])).grid
    np.testing.assert_allclose(grid.bar_lines(intro[-3] + 20)[-11:], steady(126, 10, intro[-3])[::4], atol=0.005)


def test_gain_makes_no_difference():
    samples = play(steady(128, 12))
    loud, quiet = analyse(samples).grid.segments, analyse(samples / 100).grid.segments
    assert [(s.bpm, s.beat_in_bar) for s in quiet] == [(s.bpm, s.beat_in_bar) for s in loud]
    assert quiet[0].start_seconds == pytest.approx(loud[0].start_seconds, abs=0.001)


def test_a_bare_metronome_has_a_tempo():
    samples = np.zeros(10 * RATE)
    for start in (steady(120, 4) * RATE).astype(int):
        samples[start : start + 200] = np.sin(np.arange(200) / 3)
    assert analyse(samples).bpm == 120


def babble(rng):
    """Syllables of a gliding voice, at the uneven pace of speech."""
    syllables = []
    for _ in range(120):
        length = int(rng.lognormal(-1.7, 0.45) * RATE)
        voice = np.cumsum(np.linspace(*rng.uniform(100, 170, 2), length)) / RATE % 1 - 0.5
        formant = lfilter([0.05], [1, -1.9 * np.cos(rng.uniform(0.1, 0.5)), 0.9025], voice)
        syllables += [formant * np.hanning(length) ** 0.5, np.zeros(int(rng.exponential(0.07) * RATE))]
    return np.concatenate(syllables)


BEATLESS = {
    "nothing": lambda rng: np.zeros(0),
    "silence": lambda rng: np.zeros(20 * RATE),
    "half a second": lambda rng: play(steady(128, 1, start=0))[: RATE // 2],
    "hiss": lambda rng: rng.normal(0, 0.1, 30 * RATE),
    "rumble": lambda rng: lfilter([0.01], [1, -0.99], rng.normal(0, 1, 30 * RATE)),
    "tone": lambda rng: np.sin(2 * np.pi * 440 * np.arange(20 * RATE) / RATE),
    "drone": lambda rng: chord(45, 20) * np.exp(np.arange(20 * RATE) / RATE / 2),
    "speech": babble,
}


@pytest.mark.parametrize("kind", BEATLESS)
def test_no_beat_is_invented(kind):
    assert analyse(BEATLESS[kind](np.random.default_rng(1))) == Rhythm()


def test_running_a_network_in_chunks_changes_nothing():
    frames = np.random.default_rng(0).integers(60, 160, (1503, 80), dtype=np.uint8)
    whole = run_network("pulse", frames, stride=TEMPO_STRIDE)
    chunked = run_network("pulse", frames, context=CONTEXT_FRAMES, chunk=400, stride=TEMPO_STRIDE)
    assert [len(output) for output in chunked] == [1503, 376]
    for one, other in zip(whole, chunked, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)
