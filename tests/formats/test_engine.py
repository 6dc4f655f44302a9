import sqlite3
import struct
import zlib
from contextlib import closing

import pytest

from slipmat_formats.collection import Malformed
from slipmat_shared.contracts.tracks import Cue
from slipmat_shared.music.keys import Key
from tests.formats import samples

RATE = 48_000
SCHEMA = """
CREATE TABLE Information (uuid, schemaVersionMajor);
CREATE TABLE Track (id, path, title, key, rating, length, originDatabaseUuid, originTrackId);
CREATE TABLE PerformanceData (trackId, trackData, beatData, quickCues, loops);
CREATE TABLE Playlist (id, title, parentListId, nextListId);
CREATE TABLE PlaylistEntity (id, listId, trackId, databaseUuid, nextEntityId);
INSERT INTO Information VALUES ('here', 3);
"""
CONTENT = """
INSERT INTO Track VALUES (1, '../Music/a.mp3', 'A', 23, 80, 300, 'here', 1), (2, 'b.mp3', NULL, NULL, 0, 9, 'here', 2);
INSERT INTO Playlist VALUES (1, 'Last', 0, 0), (2, 'First', 0, 1), (3, 'Inner', 2, 0);
INSERT INTO PlaylistEntity VALUES (1, 2, 1, 'here', 0), (2, 2, 2, 'here', 1), (3, 3, 1, 'other', 0);
"""
HISTORY = """
CREATE TABLE Historylist (id, title, startTime, isDeleted);
CREATE TABLE HistorylistEntity (id, listId, trackId, startTime);
INSERT INTO Track (id, path, originDatabaseUuid, originTrackId) VALUES (7, '../x/a.mp3#history#1.mp3', 'here', 1);
INSERT INTO Historylist VALUES (1, NULL, 1700000000, 0), (2, 'Gone', 1700090000, 1);
INSERT INTO HistorylistEntity VALUES (1, 1, 7, 1700000005), (2, 2, 7, 1700090005);
"""


def packed(data):
    return len(data).to_bytes(4) + zlib.compress(data)


def grid(*points):
    return struct.pack(">q", len(points)) + b"".join(struct.pack("<dqii", s * RATE, beat, 0, 0) for s, beat in points)


def change(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def write_library(folder):
    file = folder / "Engine Library/Database2/m.db"
    file.parent.mkdir(parents=True)
    beats = struct.pack(">ddB", RATE, 300 * RATE, 1) + grid((0, 0), (1, 1)) + grid((-1.9, -4), (8.1, 16), (18.1, 41))
    empty = b"\0" + struct.pack(">dI", -1, 0)
    cues = struct.pack(">q", 2) + empty + b"\4Drop" + struct.pack(">dId?d", 2 * RATE, 0xFFF4D338, 5, False, 5)
    loops = struct.pack("<q", 1) + b"\3Out" + struct.pack("<dd??", 4 * RATE, 6 * RATE, True, True) + b"\xff\0\0\xff"
    blobs = ", ".join(f"x'{b.hex()}'" for b in (packed(struct.pack(">d", RATE)), packed(beats), packed(cues), loops))
    change(file, f"{SCHEMA}{CONTENT} INSERT INTO PerformanceData VALUES (1, {blobs})")
    change(file.with_name("hm.db"), SCHEMA + HISTORY)
    return file


@pytest.fixture
def database(tmp_path):
    return write_library(tmp_path)


@pytest.mark.parametrize("named", ["", "Engine Library", "Engine Library/Database2", "Engine Library/Database2/m.db"])
def test_the_library_is_found_from_any_of_its_folders(database, tmp_path, named):
    read = samples.read(tmp_path / named)
    assert read.folder == f"{tmp_path}/Engine Library"
    assert list(read.tracks) == ["../Music/a.mp3", "b.mp3"]


def test_a_track_has_the_adjusted_grid_its_cues_and_its_loops(database):
    track = samples.read(database).tracks["../Music/a.mp3"]
    assert [(s.start_seconds, round(s.bpm, 6), s.beat_in_bar) for s in track.work.grid.segments] == [
        (0.1, 120, 1),
        (8.1, 150, 1),
    ]
    assert track.work.cues == (
        Cue(seconds=2, pad=1, name="Drop", colour="#f4d338"),
        Cue(seconds=4, end_seconds=6, name="Out", colour="#0000ff"),
    )
    assert track.work.key is Key.D_MINOR
    assert track.details.rating == 4


def test_playlists_follow_their_links(database):
    read = samples.read(database)
    first = [("First", ["b.mp3", "../Music/a.mp3"]), ("Inner", [])]
    assert samples.outline(read.playlists) == [("First", first), ("Last", [])]
    assert [note.reason for note in read.notes] == ["1 of its tracks are in the library of another drive."]


def test_links_that_run_in_a_circle_lose_no_entry(database):
    change(database, "UPDATE PlaylistEntity SET nextEntityId = 2 WHERE id = 1")
    assert len(samples.read(database).playlists[0].children[0].paths) == 2


@pytest.mark.parametrize(("named", "path"), [("", "../Music/a.mp3"), ("hm.db", "../x/a.mp3")])
def test_history_leaves_out_deleted_sessions(database, named, path):
    (gig,) = samples.read(database.parent / named).gigs
    assert [play.path for play in gig.plays] == [path]


def test_a_running_programs_latest_change_is_read_and_its_folder_is_left_alone(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as running:
        running.execute("PRAGMA journal_mode = WAL")
        running.execute("UPDATE Track SET title = 'New'")
        before = {file.name: file.stat().st_mtime_ns for file in database.parent.iterdir()}
        assert samples.read(database).tracks["b.mp3"].details.title == "New"
        assert {file.name: file.stat().st_mtime_ns for file in database.parent.iterdir()} == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE Information SET schemaVersionMajor = 1", "Engine Prime 1"),
        ("UPDATE PerformanceData SET quickCues = x'0000000912'", r"grid of \.\./Music/a\.mp3 are damaged"),
        ("UPDATE Track SET rating = 'high'", r"m\.db is damaged"),
        (
            "DROP TABLE Playlist; CREATE VIEW Playlist AS"
            " WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n)"
            " SELECT id, '' AS title, 0 AS parentListId, 0 AS nextListId FROM n WHERE id < 0",
            r"m\.db is damaged",
        ),
    ],
)
def test_a_damaged_library_is_refused_by_name(database, damage, cause):
    change(database, damage)
    with pytest.raises(Malformed, match=cause):
        samples.read(database)
