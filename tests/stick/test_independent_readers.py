"""Other people's readers must find what was meant. The sizes are those at which pages and groups of rows overflow."""

import pytest
from pyrekordbox import AnlzFile, OneLibrary

from slipmat_formats.stick.one_library import write_one_library
from slipmat_formats.stick.pdb import write_pdb
from slipmat_formats.stick.verify.run import verify
from tests.stick.sticks import awkward_library, independent_reader


@pytest.fixture(scope="module", params=[1, 11, 17, 285, 5000])
def meant(request):
    return awkward_library(request.param)


@pytest.fixture(scope="module")
def pdb(meant, tmp_path_factory):
    path = tmp_path_factory.mktemp("pdb") / "export.pdb"
    path.write_bytes(write_pdb(meant))
    return path


def tracks_of(library):
    return {
        t.id: (t.title, t.artist, t.album, t.genre, t.label, t.key, t.comment, t.path, t.bpm_x100, t.rating, t.year)
        for t in library.tracks
    }


def playlists_of(library):
    return {p.id: (p.name, p.parent_id, p.is_folder, list(p.track_ids)) for p in library.playlists}


def test_the_database_breaks_no_rule(pdb):
    assert verify(pdb).faults == []


def test_cratedrop_reads_what_was_meant(meant, pdb):
    found = independent_reader("cratedrop._vendor.rekordbox_pdb").Database.from_file(pdb)
    tables = found.artists, found.albums, found.genres, found.labels, found.keys
    names = [{row.id: row.name for row in table} for table in tables]

    def linked(track):
        ids = track.artist_id, track.album_id, track.genre_id, track.label_id, track.key_id
        return (table[id] for table, id in zip(names, ids, strict=True))

    def listed(entries, id):
        return [entry.track_id for entry in sorted(entries, key=lambda e: e.entry_index) if entry.playlist_id == id]

    tracks = {t.id: (t.title, *linked(t), t.comment, t.file_path, t.tempo, t.rating, t.year) for t in found.tracks}
    lists = {
        p.id: (p.name, p.parent_id, p.is_folder, listed(found.playlist_entries, p.id)) for p in found.playlist_tree
    }
    assert tracks == tracks_of(meant)
    assert lists == playlists_of(meant)
    assert listed(found.history_entries, 1) == list(meant.histories[0].track_ids)


def test_rb2engine_reads_what_was_meant(meant, pdb):
    found = independent_reader("rb2engine.reader.pdb").parse_export_pdb(pdb, pdb.parent)
    tracks = {
        id: (
            *(t.title, t.artist, t.album, t.genre, t.label, t.key_name),
            *(t.comment, t.raw_path, round(100 * t.bpm), t.rating, t.year),
        )
        for id, t in found.tracks.items()
    }
    lists = {p.rb_id: (p.name, p.parent_rb_id, p.is_folder, p.track_rb_ids) for p in found.playlists}
    assert tracks == tracks_of(meant)
    assert lists == playlists_of(meant)


def test_pyrekordbox_reads_the_same_in_one_library(meant, tmp_path):
    (tmp_path / "exportLibrary.db").write_bytes(write_one_library(meant))
    with OneLibrary(tmp_path / "exportLibrary.db") as found:
        # Holding these rows spares a query for each track's links.
        tables = found.get_artist, found.get_album, found.get_genre, found.get_label, found.get_key
        _held = [table().all() for table in tables]
        tracks = {
            t.content_id: (
                *(t.title, t.artist.name, t.album.name, t.genre.name, t.label.name, t.key.name),
                *(t.djComment, t.path, t.bpmx100, t.rating, t.releaseYear),
            )
            for t in found.get_content()
        }
        entries = found.get_playlist_content(playlist_id=2).order_by("sequenceNo")
        assert tracks == tracks_of(meant)
        assert [entry.content_id for entry in entries] == list(meant.playlists[1].track_ids)
        assert found.get_property().one().numberOfContents == len(meant.tracks)


def test_pyrekordbox_reads_the_grid_and_every_waveform(stick, library):
    dat = stick.file(library.tracks[1].analysis_path)
    files = [AnlzFile.parse_file(dat.with_suffix(suffix)) for suffix in (".DAT", ".EXT", ".2EX")]
    places, tempos, times = files[0].get("beat_grid")
    assert [file.get("path") for file in files] == [library.tracks[1].path] * 3
    assert list(places) == [3, 4, 1, 2, 3, 4]
    assert set(tempos) == {120}
    assert list(times) == pytest.approx([0.123 + beat / 2 for beat in range(6)])
    assert {tag.type for file in files for tag in file.tags} >= {"PWAV", *(f"PWV{kind}" for kind in "234567C")}


def test_pyrekordbox_reads_the_cues_with_their_names_and_colours(stick, library):
    ext = AnlzFile.parse_file(stick.file(library.tracks[0].analysis_path).with_suffix(".EXT"))
    hot, memory = (tag.content.entries for tag in ext.getall_tags("PCO2"))
    assert [(cue.hot_cue, cue.time, cue.comment, cue.color_code) for cue in hot] == [
        (1, 250, "Intro’s end", 0x2A),
        (3, 1000, "", 0),
        (7, 1500, "", 0x01),
    ]
    assert [(cue.time, cue.comment, cue.color_id) for cue in memory] == [
        (500, "Bass in", 5),
        (1250, "", 0),
        (2000, "", 0),
    ]
    assert [(cue.loop_time, cue.loop_enumerator, cue.loop_denominator) for cue in (hot[1], memory[2])] == [
        (2000, 2, 1),
        (2250, 1, 2),
    ]


def test_rb2engine_reads_the_same_cues(stick, library):
    dat = stick.file(library.tracks[0].analysis_path)
    _, cues, *_ = independent_reader("rb2engine.reader.anlz").read_anlz(dat, dat.with_suffix(".EXT"), 1000)
    assert {(cue.hot_slot, cue.start_sample, cue.end_sample) for cue in cues} == {
        *((1, 250, None), (3, 1000, 2000), (7, 1500, None)),
        *((None, 500, None), (None, 1250, None), (None, 2000, 2250)),
    }
