"""Imported work is kept by source, and merged three ways."""

import pytest
from msgspec.structs import replace

from slipmat_shared.contracts.crates import ChangeCrate, CrateKind, ListCrates
from slipmat_shared.contracts.imports import ImportedList, ImportedTrack, ImportPlaylists, ImportWork
from slipmat_shared.contracts.track_commands import AddCue, ChangeCue, CueChanges, EditTrack, RemoveCue
from slipmat_shared.contracts.tracks import Cue, Details, Preparation, SourceWork, Tags
from slipmat_shared.music.grid import Grid, Segment

pytestmark = pytest.mark.parametrize("world", ["sqlite"], indirect=True)

GRID = {"bpm": 128, "grid": Grid((Segment(0.1, 128),))}
EIGHT = tuple(Cue(seconds=10 * pad, pad=pad) for pad in range(8))


def bring(world, track, source="rekordbox", details=None, **work):
    said = SourceWork(details=details or Details(), work=Preparation(**work))
    return world.ask(ImportWork(source, "Imported", [ImportedTrack(track, said)]))


def bring_playlist(world, track_ids, name="Set"):
    playlist = ImportedList(place="set", name=name, kind=CrateKind.CRATE, track_ids=tuple(track_ids))
    world.ask(ImportPlaylists("rekordbox", "Imported", [playlist]))
    return world.ask(ListCrates())[0]


def retag(world, track, **details):
    world.change_track(track, lambda entry: entry.observe(entry.state.file, Tags(details=Details(**details))))


def places(world, track):
    return [(cue.seconds, cue.pad) for cue in world.track(track).cues]


@pytest.mark.parametrize("imported", ["Titel", "Something else"])
def test_a_title_that_is_fixed_in_the_file_shows_and_stays_through_the_next_import(world, imported):
    track = world.add_track(title="Titel")
    bring(world, track, details=Details(title=imported))
    retag(world, track, title="Title")
    assert world.track(track).details.title == "Title"
    bring(world, track, details=Details(title=imported, rating=3))
    assert world.track(track).details.title == "Title"


def test_an_imported_tag_outlasts_a_change_to_another_in_the_file(world):
    track = world.add_track(title="Old")
    bring(world, track, details=Details(title="Imported"))
    retag(world, track, title="Old", genre="House")
    assert world.track(track).details.title == "Imported"


def test_revert_goes_back_to_the_file_or_where_that_is_silent_to_the_import(world):
    track = world.add_track(title="File")
    bring(world, track, details=Details(title="Imported", rating=4))
    world.ask(EditTrack(track, None, Details(rating=1)))
    assert world.ask(EditTrack(track, None, Details(), ("title", "rating"))).details == Details(title="File", rating=4)


@pytest.mark.parametrize("source", ["rekordbox", "serato"])
def test_a_tempo_without_a_grid_takes_the_earlier_grid_along(world, source):
    track = world.add_track()
    bring(world, track, **GRID)
    bring(world, track, source, bpm=64)
    assert world.track(track).shown == Preparation(bpm=64, grid=Grid((Segment(0.1, 64),)), cues=())


@pytest.mark.parametrize("source", ["rekordbox", "serato"])
def test_one_cue_without_a_grid_does_not_replace_eight(world, source):
    track = world.add_track()
    bring(world, track, **GRID, cues=EIGHT)
    for _ in range(2):
        bring(world, track, source, bpm=64, cues=(Cue(seconds=99, pad=0),))
    assert places(world, track) == [*((cue.seconds, cue.pad) for cue in EIGHT), (99, None)]


def test_additions_edits_and_removals_of_cues_on_both_sides_survive(world):
    track = world.add_track()
    bring(world, track, **GRID, cues=EIGHT[:4])
    first, second, *_ = world.track(track).cues
    world.ask(ChangeCue(track, first.id, CueChanges(name="Mine")))
    world.ask(RemoveCue(track, second.id))
    world.ask(AddCue(track, Cue(seconds=50)))
    outcome = bring(world, track, **GRID, cues=(replace(EIGHT[0], seconds=1), EIGHT[1], EIGHT[2], EIGHT[7]))
    assert places(world, track) == [(1, 0), (20, 2), (50, None), (70, 7)]
    assert world.track(track).cues[0].name == "Mine"
    assert outcome.left == []


def test_a_cue_that_was_moved_on_both_sides_stays_ours_and_is_named(world):
    track = world.add_track()
    bring(world, track, **GRID, cues=EIGHT[:1])
    (cue,) = world.track(track).cues
    world.ask(ChangeCue(track, cue.id, CueChanges(seconds=2)))
    (conflict,) = bring(world, track, **GRID, cues=(Cue(seconds=3, pad=0),)).left
    assert conflict.key == cue.id
    assert places(world, track) == [(2, 0)]


def test_our_own_cue_coming_back_is_not_doubled(world):
    track = world.add_track()
    world.ask(AddCue(track, Cue(seconds=1.2345, pad=0)))
    bring(world, track, **GRID, cues=(Cue(seconds=1.234, pad=0),))
    assert places(world, track) == [(1.2345, 0)]


def test_a_source_that_says_the_same_again_does_not_undo_anothers_change(world):
    track = world.add_track()
    for source, stars in (("rekordbox", 3), ("serato", 5), ("rekordbox", 3)):
        bring(world, track, source, Details(rating=stars))
    assert world.track(track).details.rating == 5


def test_tags_from_a_source_are_merged_with_those_given_here(world):
    track = world.add_track()
    bring(world, track, details=Details(labels=("old",)))
    world.ask(EditTrack(track, None, Details(), add_labels=("mine",)))
    bring(world, track, details=Details(labels=("new",)))
    assert world.track(track).details.labels == ("mine", "new")


def test_an_undone_import_leaves_no_trace_and_can_be_made_again(world):
    track = world.add_track(title="File")
    before = world.track(track)
    bring(world, track, details=Details(title="Imported"), **GRID, cues=EIGHT)
    world.undo_latest()
    assert replace(world.track(track), revision=1) == before
    assert len(bring(world, track, **GRID, cues=EIGHT).changed) == 1


def test_an_edited_crate_gains_and_loses_what_its_playlist_does(world):
    a, b, c, d = (world.add_track() for _ in "abcd")
    crate = bring_playlist(world, [a, b])
    world.ask(ChangeCrate(crate.id, track_ids=(c, b, a)))
    crate = bring_playlist(world, [b, d], name="Renamed there")
    assert crate.track_ids == (c, b, d)
    assert crate.name == "Renamed there"


def test_a_playlists_undone_change_comes_in_again_with_the_next_import(world):
    a, b = world.add_track(), world.add_track()
    bring_playlist(world, [a])
    bring_playlist(world, [a, b])
    world.undo_latest()
    assert world.ask(ListCrates())[0].track_ids == (a,)
    assert bring_playlist(world, [a, b]).track_ids == (a, b)
