"""Telling copies from versions, on real files of a made-up song."""

import zlib

import numpy as np
import pytest
from msgspec.structs import replace

from slipmat_analysis.native.measure import measure
from slipmat_analysis.sound_print import take_print
from slipmat_indexer.sounds.candidates import MOST_CANDIDATES, candidate_pairs
from slipmat_shared.contracts.sounds import PRINT_FPS, Relation
from slipmat_shared.sound.comparing import compare
from slipmat_shared.sound.prints import Sound, exact_shift_seconds
from tests.duplicates.songs import MUTED_AT, SECONDS, WORD_SECONDS, padded, song
from tests.support.audio import RATE, beat, write_audio


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")

    def print_of(samples, name="sound.wav", **options):
        return take_print(measure(write_audio(folder / name, samples, **options))[1])

    return print_of


@pytest.fixture(scope="module")
def original(heard):
    return heard(song())


@pytest.mark.parametrize(
    ("name", "kbps", "gain", "lead"),
    [("copy.mp3", 64, 0.3, 1.2345), ("copy.m4a", 96, 1, 0.021), ("copy.opus", 48, 0.1, 2.5), ("copy.wav", 0, 2, 0.013)],
)
def test_a_copy_is_found_and_placed_whatever_its_format_level_and_silence(heard, original, name, kbps, gain, lead):
    copy = heard(padded(song() * gain, lead), name, kbps=kbps)
    assert candidate_pairs([original.landmarks, copy.landmarks], [1]) == {(0, 1)}
    likeness = compare(Sound(original), Sound(copy))
    assert likeness.relation is Relation.SAME
    shift = exact_shift_seconds(Sound(original), Sound(copy), likeness.shift_seconds * PRINT_FPS)
    assert shift == pytest.approx(lead, abs=0.001)


def test_a_loop_is_not_matched_with_its_own_next_bar(heard):
    bar = beat(120, 2)
    one, other = Sound(heard(np.tile(bar, 10))), Sound(heard(padded(np.tile(bar, 10), 0.9)))
    assert compare(one, other).shift_seconds == pytest.approx(0.9, abs=0.01)


def test_one_word_dropped_from_the_voice_makes_a_version_and_is_pointed_out(heard, original):
    clean = heard(padded(song(muted=[MUTED_AT]), 0.5), "clean.mp3", kbps=128)
    likeness = compare(Sound(original), Sound(clean))
    assert likeness.relation is Relation.VERSION
    assert likeness.differences == pytest.approx([MUTED_AT], abs=WORD_SECONDS)


def test_an_edit_that_drops_very_many_words_does_not_pass_for_a_noisy_copy(heard, original):
    clean = heard(song(muted=np.arange(0, SECONDS, 4 * WORD_SECONDS)))
    assert compare(Sound(original), Sound(clean)).relation is Relation.VERSION


def test_an_intro_or_a_cut_makes_a_version(heard, original):
    with_intro = np.concatenate([beat(120, 8, harmony=False), song()])
    shorter = np.delete(song(), slice(8 * RATE, 12 * RATE))
    for edit in (with_intro, shorter):
        assert compare(Sound(original), Sound(heard(edit))).relation is Relation.VERSION


def test_a_file_that_stops_early_is_known_as_the_beginning(heard, original):
    assert compare(Sound(original), Sound(heard(song()[: 15 * RATE]))).relation is Relation.BEGINNING


def test_another_song_on_the_same_drums_is_unrelated(heard, original):
    assert compare(Sound(original), Sound(heard(song(seed=1)))) is None


@pytest.mark.parametrize("samples", [np.zeros(5 * RATE), np.ones(10), beat(120, 1)], ids=["silence", "click", "hit"])
def test_what_is_too_short_or_silent_has_no_landmarks(heard, samples):
    assert heard(samples).landmarks == b""


def test_candidates_share_several_landmarks_and_are_limited_in_number():
    def marks(*hashes):
        return np.array(hashes, "<u4").tobytes()

    assert candidate_pairs([marks(1, 2, 3), b"", marks(3, 4), marks(2, 3, 9), marks(3, 4)], [0, 1]) == {(0, 3)}
    assert len(candidate_pairs([marks(1, 2)] * 50, [7])) == MOST_CANDIDATES


def test_a_file_that_runs_a_shade_faster_is_no_copy(heard):
    assert compare(Sound(heard(beat(128, 30))), Sound(heard(beat(128.1, 30)))).relation is Relation.VERSION


def test_any_two_prints_can_be_compared(original):
    """One pair that raised would hold up every comparison after it."""
    chance, whole = np.random.default_rng(0), Sound(original).levels

    def mangled():
        start, frames = chance.integers(whole.shape[1]), chance.choice([1, 2, 76, 80, 120, 600])
        levels = whole[:, start : start + frames].copy()
        levels[:, chance.integers(levels.shape[1]) :][:, : chance.integers(200)] = chance.choice([0, 255])
        attack = zlib.compress(bytes(levels.shape[1] * 14))
        return Sound(replace(original, bands=zlib.compress(levels.tobytes()), attack=attack))

    for _ in range(200):
        one, other = mangled(), mangled()
        if likeness := compare(one, other):
            assert np.isfinite(exact_shift_seconds(one, other, likeness.shift_seconds * PRINT_FPS))
