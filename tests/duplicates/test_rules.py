"""Grouping, ranking and carrying work over, as pure functions."""

import pytest
from msgspec.structs import replace

from slipmat_catalog.duplicates import carrying
from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.sounds import Likeness, Link, Links, Passage, Recording, Relation
from slipmat_shared.contracts.tracks import Cue, Details
from slipmat_shared.music.grid import Grid, Segment, grid_of
from slipmat_shared.sound import groups
from slipmat_shared.sound.quality import best_first
from tests.support.tracks import audio_file, new_track, stage_result

SAME, VERSION, BEGINNING = map(Likeness, (Relation.SAME, Relation.VERSION, Relation.BEGINNING))


def track(id, *, path=b"song.flac", kbps=None, measured=None, **details):
    native = replace(stage_result(Stage.NATIVE, "0" * 64).native, **{"cutoff_hz": 22_050} | (measured or {}))
    file = audio_file(path=path, bit_depth=None if kbps else 16, bitrate_kbps=kbps or 900)
    return replace(new_track(file=file, **details).state, id=id, native=native)


@pytest.mark.parametrize(
    ("one", "other", "copies"),
    [
        ({"title": "Bus (Clean)"}, {"title": "Bus (Dirty)"}, False),
        ({"path": b"bus_clean.mp3"}, {"mix_name": "Explicit"}, False),
        ({"title": "Dirty Diana (Clean Intro)"}, {"title": "Dirty Diana - Dirty"}, False),
        ({"title": "Dirty Diana (Clean)"}, {"title": "Dirty Diana"}, True),
        ({"title": "Bus (Clean)"}, {"title": "Track 1"}, True),
    ],
)
def test_names_that_say_clean_and_dirty_hold_apart_what_sounds_the_same(one, other, copies):
    assert groups.are_copies(track("a", **one), track("b", **other), SAME) is copies


def test_a_beginning_is_a_copy_only_if_its_file_is_cut_short():
    whole = track("whole")
    assert groups.are_copies(whole, track("cut", measured={"duration_seconds": 60, "truncated": True}), BEGINNING)
    assert not groups.are_copies(whole, track("edit", measured={"duration_seconds": 60}), BEGINNING)


def test_a_poor_file_that_passes_for_both_edits_does_not_join_them():
    ids = ["dirty", "poor", "clean"]
    links = Links([Recording([id], True) for id in ids], [Link(0, 1, SAME), Link(1, 2, SAME), Link(0, 2, VERSION)])
    found = groups.copies(links, {id: groups.Clues.of(track(id)) for id in ids})
    assert sorted(map(sorted, found)) == [["clean"], ["dirty", "poor"]]


def test_names_link_a_remix_only_once_it_is_known_not_to_be_a_copy():
    links = Links([Recording(["song"], True), Recording(["remix"], True), Recording(["new"], False)], [])
    assert sorted(map(sorted, groups.families(links, [["song", "remix", "new"]]))) == [["new"], ["remix", "song"]]


def test_the_best_copy_goes_by_what_was_measured():
    ranked = [
        track("lossless"),
        track("mp3 320", kbps=320, measured={"cutoff_hz": 20_000}),
        track("flac from the 320", measured={"cutoff_hz": 20_000}),
        track("mp3 128", kbps=128, measured={"cutoff_hz": 16_000}),
        track("320 from the 128", kbps=320, measured={"cutoff_hz": 16_000}),
        track("flac from the 128", measured={"cutoff_hz": 16_000}),
        track("mono", measured={"stereo_correlation": 1.0}),
        track("cut short", measured={"truncated": True}),
        replace(track("missing"), available=False),
    ]
    rated = best_first(ranked[::-1], {frozenset(("mp3 320", "flac from the 320"))})
    assert [each.track.id for each in rated] == [each.id for each in ranked]
    assert rated[0].faults == []
    assert rated[5].faults == ["Nothing above 16.0 kHz", "Made from a lossy file"]


@pytest.mark.parametrize("seconds", [1.2345, -0.3, -1.7, -9.1])
def test_a_shifted_grid_keeps_every_beat_and_its_place_in_the_bar(seconds):
    grid = Grid((Segment(0.25, 120, 2), Segment(8.25, 150, 2)))
    wanted = [(pytest.approx(at + seconds), place) for at, place in grid.beats(20) if at + seconds >= 0]
    assert list(grid_of(grid.segments, seconds, digits=6).beats(20 + seconds)) == wanted


def test_cues_keep_their_pads_where_they_can_and_none_is_lost_or_doubled():
    target = replace(track("a"), cues=(Cue(id="own", seconds=5, pad=0), Cue(id="twin", seconds=31.005, pad=7)))
    source = (Cue(seconds=10, pad=0), Cue(seconds=20, pad=1), Cue(seconds=30, pad=2, name="Drop"), Cue(seconds=20))
    cues, remarks = carrying.carried_cues(source, target, carrying.everywhere(1))
    found = {(cue.seconds, cue.pad, cue.name) for cue in cues}
    assert found == {(5, 0, ""), (11, 2, ""), (21, 1, ""), (21, None, ""), (31.005, 7, "Drop")}
    assert remarks == ["Cue A became Cue C, since its pad was taken"]
    assert carrying.carried_cues(source, replace(target, cues=cues), carrying.everywhere(1))[0] == cues


def test_a_loop_across_a_cut_is_not_carried():
    passages = [Passage(0, 20, 0), Passage(20, 60, 16)]
    cues, remarks = carrying.carried_cues((Cue(seconds=18, end_seconds=22), Cue(seconds=20)), track("a"), passages)
    assert [cue.seconds for cue in cues] == [36]
    assert remarks == ["Memory loop at 0:18 marks audio that the other track does not have"]


def test_details_fill_blanks_and_keep_corrections():
    copy = track("copy", title="Night Bus", artist="Moss", genre="Garage", comment="From the tag", rating=2)
    copy = replace(copy, edited_details=Details(genre="UK Garage", labels=("Peak", "warm")))
    kept = replace(
        track("kept", title="01", artist=None, genre="Other", comment="Mine", rating=4),
        edited_details=Details(labels=("peak",)),
    )
    wanted = Details(title="Night Bus", artist="Moss", genre="UK Garage", labels=("peak", "warm"))
    assert carrying.carried_details(copy, kept) == wanted
