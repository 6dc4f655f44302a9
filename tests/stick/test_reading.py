"""Any stick as a collection."""

import pytest
from msgspec.structs import replace

from slipmat_formats import programs
from slipmat_formats.collection import Malformed, walk
from slipmat_formats.program import Source
from slipmat_formats.rekordbox import extra
from slipmat_formats.stick.library import History, StickPlaylist
from slipmat_formats.stick.one_library import write_one_library
from slipmat_formats.stick.pdb import write_pdb
from slipmat_formats.stick.places import ONE_LIBRARY, PDB
from slipmat_shared.errors import Refusal
from slipmat_shared.music.keys import Key
from tests.stick.sticks import CUES, peek, poke, section_at
from tests.support.command import contents

HARBOUR, DONT = "Contents/Moss/Tides/Harbour.mp3", "Contents/Rødhåd/Tides/Don’t.flac"


def read(path):
    return programs.read(Source(path))[1]


@pytest.mark.parametrize("part", ["", "PIONEER", "PIONEER/rekordbox", "PIONEER/rekordbox/export.pdb"])
def test_a_stick_is_found_from_any_of_its_folders(stick, part):
    collection = read(stick.root / part)
    assert collection.folder == str(stick.root)
    assert list(collection.tracks) == [HARBOUR, DONT]


def test_a_database_that_was_copied_off_its_stick_is_read_from_its_folder(stick, tmp_path):
    folder = stick.database(PDB).parent.rename(tmp_path / "Last summer")
    assert list(read(folder).tracks) == [HARBOUR, DONT]


def test_a_track_has_its_details_grid_and_cues(stick):
    harbour, dont = read(stick.root).tracks.values()
    assert (harbour.details.artist, harbour.details.album, harbour.details.rating) == ("Moss", "Tides", 4)
    assert (dont.details.title, dont.details.record_label, dont.details.colour) == ("Don’t", "Night", "red")
    assert harbour.work.key is Key.A_MINOR
    assert [(s.start_seconds, s.bpm, s.beat_in_bar) for s in harbour.work.grid.segments] == [(0.123, 120, 3)]
    assert list(harbour.work.cues) == sorted(CUES, key=lambda cue: cue.seconds)


def test_playlists_keep_their_folders_order_and_repeats(stick):
    assert [(node.name, node.paths) for node in walk(read(stick.root).playlists)] == [
        ("Fridays ☾", []),
        ("Warm-up ’26", [DONT, HARBOUR]),
        ("Twice", [HARBOUR, DONT, HARBOUR]),
    ]


def test_history_is_read_from_both_databases(stick, library):
    newer = replace(library, histories=[History(1, "HISTORY 001", (1,))])
    stick.database(ONE_LIBRARY).write_bytes(write_one_library(newer))
    before = contents(stick.root)
    collection = read(stick.root)
    assert [[play.path for play in gig.plays] for gig in collection.gigs] == [[DONT, HARBOUR], [HARBOUR]]
    assert len(collection.playlists) == 2
    assert contents(stick.root) == before


def test_a_stick_with_only_one_library_is_read_with_the_extra_and_refused_without(stick, library, monkeypatch):
    tracks = read(stick.root).tracks
    stick.database(ONE_LIBRARY).write_bytes(write_one_library(library))
    stick.database(PDB).unlink()
    assert read(stick.root).tracks == tracks
    monkeypatch.setattr(extra, "is_installed", lambda: False)
    with pytest.raises(Refusal, match=r"\[rekordbox\]"):
        read(stick.root)


def test_a_deleted_row_is_not_read(stick):
    pdb = stick.database(PDB)
    poke(pdb, 4096 * (peek(pdb, 0x24, "<I") + 2) - 4, "<H", 0b10)
    assert list(read(stick.root).tracks) == [DONT]


def test_a_cue_that_an_older_player_saved_in_the_plain_list_is_read(stick, library):
    dat = stick.file(library.tracks[0].analysis_path)
    poke(dat, section_at(dat, "PCOB") + 24 + 12, ">I", 2)
    assert {cue.pad for cue in read(stick.root).tracks[HARBOUR].work.cues} == {None, 0, 1, 2, 6}


def test_a_damaged_analysis_file_costs_only_its_own_grid_and_cues(stick, library):
    dat = stick.file(library.tracks[0].analysis_path)
    dat.write_bytes(dat.read_bytes()[:500])
    collection = read(stick.root)
    assert [bool(track.work.grid) for track in collection.tracks.values()] == [False, True]
    assert [note.location for note in collection.notes] == [HARBOUR]


def test_a_damaged_database_is_refused_by_name(stick):
    stick.database(PDB).write_bytes(stick.database(PDB).read_bytes()[:9000])
    with pytest.raises(Malformed, match=f"{PDB} is damaged"):
        read(stick.root)


def test_one_sound_database_is_enough(stick):
    stick.database(ONE_LIBRARY).write_bytes(bytes(9000))
    collection = read(stick.root)
    assert list(collection.tracks) == [HARBOUR, DONT]
    assert [note.location for note in collection.notes] == [ONE_LIBRARY]


def test_folders_that_hold_each_other_do_not_hang_the_reader(stick, library):
    circle = [StickPlaylist(id=id, name="Round", parent_id=3 - id, is_folder=True) for id in (1, 2)]
    stick.database(PDB).write_bytes(write_pdb(replace(library, playlists=circle)))
    assert read(stick.root).playlists == []
