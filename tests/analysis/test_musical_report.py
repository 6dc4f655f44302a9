import msgspec
import numpy as np
import pytest
import soundfile

from slipmat.demo import DEMO_TRACKS, write_demo_tracks
from slipmat_analysis.native.measure import measure
from slipmat_analysis.neural.interpret import interpret
from slipmat_analysis.neural.vocals import STEP_SECONDS, passages
from slipmat_shared.contracts.reports import EMBEDDING_SIZE, MusicalReport
from slipmat_shared.music.keys import Key
from tests.support.audio import RATE, beat, write_audio


def analyse(path):
    native, features = measure(path)
    return interpret(features, native)


@pytest.fixture
def report_of(tmp_path):
    def report(samples, rate=RATE):
        soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
        return analyse(tmp_path / "a.wav")

    return report


@pytest.fixture(scope="module")
def demo_paths(tmp_path_factory):
    return write_demo_tracks(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def demo(demo_paths):
    return [analyse(path) for path in demo_paths]


def test_demo_tracks_are_heard_in_the_key_and_tempo_they_were_written_in(demo):
    assert [(report.summary.key, report.summary.bpm) for report in demo] == [(t.key, t.bpm) for t in DEMO_TRACKS]
    assert all(report.summary.key_runner_up != report.summary.key for report in demo)
    assert all(report.summary.vocal_score < 0.05 for report in demo)


def test_writing_the_demo_again_touches_nothing(demo_paths):
    before = [path.stat().st_mtime_ns for path in demo_paths]
    assert write_demo_tracks(demo_paths[0].parent) == sorted(demo_paths[0].parent.iterdir())
    assert [path.stat().st_mtime_ns for path in demo_paths] == before


def test_a_report_survives_being_stored(demo):
    assert msgspec.json.decode(msgspec.json.encode(demo[0]), type=MusicalReport) == demo[0]


def test_sections_and_cues_follow_the_arrangement_on_bar_lines(demo):
    bar_seconds = 240 / DEMO_TRACKS[0].bpm
    sections = demo[0].sections
    # At bar 40 a pad joins the second drop, on a cymbal.
    assert [section.kind for section in sections] == ["intro", "drop", "breakdown", "build", "drop", "drop", "outro"]
    assert [s.start_seconds / bar_seconds for s in sections] == pytest.approx([0, 8, 16, 24, 32, 40, 48], abs=0.02)
    assert [s.end_seconds for s in sections[:-1]] == [s.start_seconds for s in sections[1:]]
    names = ["Mix in", "Drop 1", "Breakdown", "Build", "Drop 2", "Drop 3", "Mix out"]
    assert [(cue.name, cue.seconds) for cue in demo[0].suggested_cues] == [
        (name, section.start_seconds) for name, section in zip(names, sections, strict=True)
    ]


def test_a_long_mix_gets_eight_cues_that_include_both_ends(demo_paths, report_of):
    samples, rate = soundfile.read(demo_paths[0], dtype="float32")
    bar = 240 / DEMO_TRACKS[0].bpm * rate
    middle = samples[round(8 * bar) : round(32 * bar)]
    cues = report_of(np.concatenate([samples[: round(8 * bar)], *[middle] * 3, samples[round(8 * bar) :]]), rate)
    names = [cue.name for cue in cues.suggested_cues]
    assert len(names) == 8
    assert (names[0], names[-1]) == ("Mix in", "Mix out")


def test_opposite_channels_are_heard_like_any_others(report_of):
    music = beat(124, 20)
    opposite, alike = (report_of(np.outer(music, (1, sign))).summary for sign in (-1, 1))
    assert opposite.bpm == 124
    assert opposite.key == alike.key


@pytest.mark.parametrize("bpm", [100, 124, 128])
def test_a_loop_that_never_changes_is_one_section(report_of, bpm):
    assert len(report_of(beat(bpm, 60)).sections) == 1


def test_energy_rises_from_a_pad_through_hip_hop_to_trance(demo, demo_paths, report_of):
    bar_frames = round(RATE * 240 / DEMO_TRACKS[0].bpm)
    pad = report_of(soundfile.read(demo_paths[0], start=17 * bar_frames, frames=6 * bar_frames)[0])
    assert 1 <= pad.summary.energy < demo[5].summary.energy < demo[3].summary.energy <= 10


def test_a_quiet_lossy_half_is_nearest_to_its_own_track(demo, demo_paths, tmp_path):
    for number in (0, 2):
        samples = soundfile.read(demo_paths[number], start=60 * RATE, frames=30 * RATE)[0].mean(axis=1)
        half = analyse(write_audio(tmp_path / "half.mp3", samples / 4, kbps=64)).embedding
        assert (len(half), np.linalg.norm(half)) == (EMBEDDING_SIZE, pytest.approx(1, abs=1e-3))
        assert np.argmax([np.dot(half, report.embedding) for report in demo]) == number


@pytest.mark.parametrize(("tonic_midi", "cents"), [(45, 0), (48, -32), (54, 20), (51, 40)])
def test_key_and_tuning_follow_a_transposition(report_of, tonic_midi, cents):
    summary = report_of(beat(seconds=15, tonic_midi=tonic_midi + cents / 100)).summary
    assert summary.key == Key.of(tonic_midi, minor=True)
    assert summary.tuning_cents == pytest.approx(cents, abs=6)


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (48_000, 6), (192_000, 2)])
def test_unusual_rates_and_layouts_give_the_same_key(report_of, rate, channels):
    assert report_of(np.outer(beat(seconds=8, rate=rate), np.ones(channels)), rate).summary.key == Key.A_MINOR


KEYLESS = {
    "silence": lambda: np.zeros(10 * RATE),
    "noise": lambda: np.random.default_rng(0).normal(0, 0.1, 10 * RATE),
    "rumble": lambda: np.random.default_rng(0).normal(0, 1e-3, 10 * RATE).cumsum(),
    "drums": lambda: beat(harmony=False),
    "test tone": lambda: 0.5 * np.sin(2 * np.pi * 440 * np.arange(10 * RATE) / RATE),
    "half a second": lambda: beat(seconds=0.5),
    "one sample": lambda: np.ones(1),
}


@pytest.mark.parametrize("sound", KEYLESS)
def test_no_key_or_singer_is_invented(report_of, sound):
    report = report_of(KEYLESS[sound]())
    summary = report.summary
    assert (summary.key, summary.key_runner_up, summary.key_confidence, summary.tuning_cents) == (None,) * 4
    assert (report.vocals, summary.vocal_score) == ((), 0)
    assert np.linalg.norm(report.embedding) == pytest.approx(1, abs=1e-3)
    assert (summary.bpm is not None) == (sound == "drums")


def test_music_in_many_keys_is_flagged_for_review(report_of):
    wandering = report_of(np.concatenate([beat(seconds=7.5, tonic_midi=tonic) for tonic in range(45, 57, 2)])).summary
    settled = report_of(beat(seconds=30)).summary
    assert wandering.key_confidence < settled.key_confidence
    assert (wandering.needs_review, settled.needs_review) == (True, False)


def sung_vowels(seconds):
    """A voice that scoops up to its notes, with vibrato, on syllables of a hiss and a changing vowel."""
    time = np.arange(seconds * RATE) / RATE
    midi = np.array([57, 60, 64, 62, 60, 59])[(time / 0.7).astype(int) % 6] - 1.5 * np.exp(-12 * (time % 0.7))
    hz = 440 * 2 ** ((midi + 0.5 * np.sin(2 * np.pi * 5.5 * time) - 69) / 12)
    vowels = [(750, 300, 500), (1200, 2200, 900), (2700, 3000, 2600)]
    formants = [np.interp(time, (0, 0.45, 0.9), each, period=1.35) for each in vowels]
    phase = 2 * np.pi * hz.cumsum() / RATE
    voice = sum(
        np.sin(n * phase) / n**0.5 * sum(1 / (1 + ((n * hz - f) / 110) ** 2) for f in formants) for n in range(1, 20)
    )
    hiss = np.diff(np.random.default_rng(0).normal(0, 0.05, len(time) + 1))
    return voice * np.clip((time % 0.35 - 0.07) / 0.03, 0, 1) + hiss * (time % 0.7 < 0.07)


def test_a_sung_passage_is_found_where_it_is(report_of):
    report = report_of(beat(seconds=24) + 0.3 * np.pad(sung_vowels(8), 8 * RATE))
    assert (report.vocals[0][0], report.vocals[-1][1]) == pytest.approx((8, 16), abs=1)
    assert report.summary.vocal_score == pytest.approx(1 / 3, abs=0.08)


def test_passages_bridge_a_breath_and_drop_a_blip():
    logits = np.repeat([-5, 5, -5, 5, -5, 5, -5], [10, 20, 3, 20, 30, 4, 30])
    assert passages(logits, 99) == (pytest.approx((10 * STEP_SECONDS, 53 * STEP_SECONDS)),)
