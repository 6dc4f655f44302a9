"""Writing a stick again."""

import shutil

import pytest
from msgspec.structs import replace

from slipmat_formats.rekordbox import extra
from slipmat_formats.stick.cues import StickCue
from slipmat_formats.stick.library import StickPlaylist, StickTrack
from slipmat_formats.stick.places import JOURNAL, ONE_LIBRARY, PDB
from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone

GRID = {"segments": [{"start_seconds": 0.1, "bpm": 124.567}]}


def stamps(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != JOURNAL)
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def rewritten(dj, *paths):
    before = stamps(dj.out)
    dj.write(*paths)
    return sorted(path.name for path, stamp in stamps(dj.out).items() if before.get(path) != stamp)


def test_only_what_changed_is_written(dj, with_extra):
    dj.add("a.mp3", "b.ogg")
    dj.write()
    assert rewritten(dj) == []
    dj.change("PATCH", "b.ogg", rating=5, title="New")
    assert rewritten(dj) == [PDB, ONE_LIBRARY]
    dj.prepare("a.mp3", cues=[{"seconds": 1}])
    assert rewritten(dj) == ["ANLZ0000.2EX", "ANLZ0000.DAT", "ANLZ0000.EXT"]


def test_tracks_keep_their_ids_and_those_that_leave_take_only_their_own_files(dj):
    dj.add("a.wav", "b.wav", "c.wav")
    dj.write("a.wav", "b.wav")
    ids = {title: row.id for title, row in dj.rows().items()}
    (dj.out / "Contents/Moss/Tides/notes.txt").write_text("mine")
    assert dj.write("c.wav", "b.wav")["summary"]["removed"] == 1
    assert sorted(path.name for path in dj.out.glob("Contents/*/*/*")) == ["b.wav", "c.wav", "notes.txt"]
    assert len(list(dj.out.rglob("ANLZ*"))) == 6
    dj.write("c.wav", "b.wav", "a.wav")
    assert {title: row.id for title, row in dj.rows().items()} == ids | {"c": 3}


def test_new_audio_replaces_the_old_under_the_same_id(dj):
    dj.add("a.wav")
    dj.write()
    write_tone(dj.music / "a.wav", 5, 2, title="a", artist="Moss", album="Tides")
    dj.scan()
    dj.write()
    assert [path.read_bytes() for path in dj.out.rglob("*.wav")] == [(dj.music / "a.wav").read_bytes()]
    assert dj.rows()["a"].id == 1


def test_files_that_were_lost_or_damaged_are_put_back(dj):
    dj.add("a.wav", "b.wav", "c.wav")
    dj.write()
    dj.stick.file(dj.rows()["a"].path).unlink()
    dj.stick.file(dj.rows()["b"].analysis_path).write_bytes(b"PMAI")
    dj.stick.database(PDB).write_bytes(b"damaged")
    report = dj.write()
    assert (report["summary"]["copied"], report["verification"]["counts"]) == (1, {})
    assert (dj.out / "Set aside" / PDB).read_bytes() == b"damaged"


def test_cues_from_the_decks_outlive_a_damaged_database(dj):
    dj.add("a.mp3", "b.wav")
    dj.change("PATCH", "a.mp3", rating=4, comment="Warm")
    for path in dj.ids:
        dj.prepare(path, bpm=124.567, grid=GRID, cues=[{"seconds": 0.5, "pad": 0, "name": "In"}])
    dj.crate("Friday", "a.mp3", "b.wav")
    dj.write()
    before, untouched = dj.track("a.mp3"), dj.track("b.wav")
    dj.save_cues("a", [*dj.cues_on_stick("a"), StickCue(2525, pad=2)])
    dj.stick.database(PDB).write_bytes(b"damaged")
    dj.write()
    after = dj.track("a.mp3")
    assert dj.cues("a.mp3") == [(0, 0.5, "In"), (2, 2.5, "")]
    assert len(dj.cues_on_stick("a")) == 2
    assert all(after[field] == before[field] for field in ("title", "rating", "comment", "bpm", "grid"))
    assert dj.track("b.wav")["cues"] == untouched["cues"]
    assert dj.crates() == {"Friday": ["a", "b"]}


def test_a_track_whose_original_is_out_of_reach_stays_playable(dj):
    dj.add("a.wav", "b.wav")
    dj.write()
    (dj.music / "a.wav").unlink()
    assert dj.write("a.wav", "b.wav")["verification"]["tracks"] == 2


@pytest.mark.parametrize("suffixes", [(".DAT", ".EXT"), (".DAT",)])
def test_cues_from_the_decks_are_merged_with_those_from_home(dj, suffixes):
    dj.add("a.mp3")
    cues = [{"seconds": 0.5, "pad": 0, "name": "In", "colour": "#123456"}, {"seconds": 1, "pad": 1}]
    dj.prepare(
        "a.mp3", bpm=124.567, grid=GRID, cues=[*cues, {"seconds": 1.5, "name": "Old"}, {"seconds": 2, "pad": 12}]
    )
    dj.write()
    first, _, memory = dj.cues_on_stick("a")
    dj.save_cues("a", [first, StickCue(2525, pad=2), memory], suffixes)
    before = dj.track("a.mp3")
    old = next(cue for cue in before["cues"] if cue["name"] == "Old")
    dj.server.call("PATCH", f"/api/tracks/{before['id']}/cues/{old['id']}", json={"seconds": 1.75})

    assert dj.write()["taken_in"]["conflicts"] == 0

    assert dj.cues("a.mp3") == [(0, 0.5, "In"), (None, 1.75, "Old"), (12, 2, ""), (2, 2.5, "")]
    assert dj.track("a.mp3")["cues"][0]["colour"] == "#123456"
    assert dj.track("a.mp3")["grid"] == before["grid"]
    assert [(cue.pad, cue.milliseconds) for cue in dj.cues_on_stick("a")] == [(0, 525), (2, 2525), (None, 1775)]
    assert dj.write()["taken_in"] is None


def test_a_cue_that_was_added_last_week_can_be_deleted_on_the_decks(dj):
    dj.add("a.wav")
    for cues in ([{"seconds": 1, "pad": 0}], [{"seconds": 1, "pad": 0}, {"seconds": 2, "pad": 1}]):
        dj.prepare("a.wav", cues=cues)
        dj.write()
    dj.save_cues("a", dj.cues_on_stick("a")[:1])
    dj.write()
    assert dj.cues("a.wav") == [(0, 1, "")]


def test_a_copy_of_a_stick_that_was_played_later_takes_nothing_away(dj):
    dj.add("a.wav")
    dj.change("PATCH", "a.wav", rating=1)
    dj.prepare("a.wav", cues=[{"seconds": 1, "pad": 0}])
    dj.write()
    spare = shutil.copytree(dj.out, dj.out.with_name("SPARE"))
    dj.save_cues("a", [*dj.cues_on_stick("a"), StickCue(2000, pad=1)])
    dj.change("PATCH", "a.wav", rating=5)
    dj.write()
    dj.out = spare
    dj.play("a")
    dj.write()
    assert dj.cues("a.wav") == [(0, 1, ""), (1, 2, "")]
    assert dj.track("a.wav")["rating"] == 5
    assert dj.track("a.wav")["play_count"] == 1


def test_an_older_stick_does_not_undo_later_work(dj):
    dj.add("a.mp3")
    dj.prepare("a.mp3", cues=[{"seconds": 1, "pad": 0}])
    dj.write()
    spare = dj.out.rename(dj.out.with_name("SPARE"))
    dj.prepare("a.mp3", cues=[{"seconds": 2, "pad": 0}])
    dj.change("PATCH", "a.mp3", title="New")
    dj.write()
    shutil.rmtree(dj.out)
    spare.rename(dj.out)
    dj.play("a")
    dj.write()
    assert dj.cues("a.mp3") == [(0, 2, "")]
    assert list(dj.rows()) == ["New"]


def test_a_rating_and_a_playlist_from_the_decks_are_taken_in(dj):
    dj.add("a.wav", "b.wav")
    dj.crate("Friday", "a.wav", "b.wav")
    dj.write()
    library = dj.library()
    tagged = StickPlaylist(id=9, name="TAG LIST 001", position=1, track_ids=(dj.rows()["b"].id,))
    dj.on_the_decks(tracks=[replace(t, rating=3) for t in library.tracks], playlists=[*library.playlists, tagged])
    dj.write()
    assert dj.crates() == {"Friday": ["a", "b"], "TAG LIST 001": ["b"]}
    assert [row.rating for row in dj.rows().values()] == [3, 3]


def test_history_outlives_the_tracks_that_were_played(dj):
    dj.add("a.wav", "b.wav")
    dj.write()
    dj.play("b", "a", "b")
    (gig,) = dj.collection().gigs
    dj.write("a.wav")
    assert [history.track_ids for history in dj.library().histories] == [(dj.rows()["a"].id,)]
    dj.play("a")
    dj.write()
    assert dj.gigs() == [["Moss - b", "Moss - a", "Moss - b"], ["Moss - a"]]
    assert dj.collection().gigs[0].id == gig.id
    assert [len(history.track_ids) for history in dj.library().histories] == [3, 1]


def test_history_that_was_deleted_on_a_player_is_kept_and_not_put_back(dj):
    dj.add("a.wav", "b.wav")
    dj.write()
    dj.play("a")
    dj.write()
    dj.on_the_decks(histories=[])
    dj.play("b")
    dj.write()
    assert dj.gigs() == [["Moss - a"], ["Moss - b"]]
    assert len(dj.library().histories) == 1


def test_the_newest_players_history_is_carried_over_or_else_set_aside(dj, with_extra, monkeypatch):
    dj.add("a.wav")
    dj.write()
    dj.play("a", database=ONE_LIBRARY)
    dj.write()
    assert [history.track_ids for history in dj.library(ONE_LIBRARY).histories] == [(1,)]
    dj.play("a", "a", database=ONE_LIBRARY)
    played = dj.stick.database(ONE_LIBRARY).read_bytes()
    monkeypatch.setattr(extra, "is_installed", lambda: False)
    dj.write()
    assert not dj.stick.database(ONE_LIBRARY).exists()
    assert (dj.out / "Set aside" / ONE_LIBRARY).read_bytes() == played


def test_our_stick_is_not_written_once_rekordbox_has_added_to_it(dj):
    dj.add("a.wav")
    dj.write()
    dj.on_the_decks(tracks=[*dj.library().tracks, StickTrack(id=2, path="/Contents/Theirs.mp3")])
    with pytest.raises(Refusal, match="1 track that another program put there"):
        dj.write()


def test_a_journal_cannot_make_an_export_remove_a_file_outside_the_stick(dj):
    dj.add("a.wav", "b.wav")
    dj.write("a.wav")
    journal = dj.out / JOURNAL
    line = journal.read_text().splitlines()[0]
    journal.write_text(journal.read_text() + line.replace("/Contents/Moss/Tides/", f"/Contents/../../{dj.music.name}/"))
    dj.write("b.wav")
    assert (dj.music / "a.wav").exists()


def test_a_copy_whose_name_a_mac_has_respelled_is_removed_when_its_track_leaves(dj):
    dj.add("a.wav", "caf\u00e9.wav")
    dj.write()
    (copy,) = dj.out.rglob("caf*.wav")
    copy.rename(copy.with_name("cafe\u0301.wav"))
    dj.write("a.wav")
    assert [path.name for path in dj.out.rglob("*.wav")] == ["a.wav"]
