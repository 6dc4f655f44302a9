import os
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest
from msgspec.structs import replace

from slipmat_formats import mixxx, serato
from slipmat_formats.offsets import read_start
from slipmat_formats.timeline import lead_in_seconds, shifted, with_bars_of
from slipmat_shared.contracts.tracks import Cue
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key
from tests.formats import samples
from tests.support.audio import write_tone
from tests.support.programs import required_program
from tests.support.waiting import eventually

RATE = 44_100
LIBRARY = """
CREATE TABLE library (id, location, title, year, key_id, samplerate, duration, mixxx_deleted, beats, beats_version);
CREATE TABLE track_locations (id, location);
CREATE TABLE cues (id, track_id, type, position, length, hotcue, label, color);
CREATE TABLE Playlists (id, name, position, hidden, date_created);
CREATE TABLE PlaylistTracks (playlist_id, track_id, position, pl_datetime_added);
CREATE TABLE crates (id, name);
CREATE TABLE crate_tracks (crate_id, track_id);
INSERT INTO track_locations VALUES (5, '/m/a.mp3'), (6, '/m/b.mp3'), (7, '/m/hidden.mp3');
INSERT INTO library VALUES (1, 5, 'A', '2001-05-01', 22, 44100, 9, 0, x'{grid}', 'BeatGrid-2.0'),
    (2, 6, 'B', '', 0, 44100, 4, 0, x'{beats}', 'BeatMap-1.0'), (3, 7, 'C', '', 0, 44100, 9, 1, NULL, NULL);
INSERT INTO cues VALUES (1, 1, 8, 882, 800000, -1, '', 0), (2, 1, 2, 882, 0, -1, '', 0),
    (3, 1, 6, 882, 175518, -1, '', 0), (4, 1, 7, -1, 800882, -1, '', 0),
    (5, 1, 1, 88200, 0, 2, 'Drop', 255), (6, 1, 4, 264600, 88200, -1, '', 0);
INSERT INTO Playlists VALUES (1, 'Auto DJ', 1, 1, ''), (2, 'Set', 2, 0, ''),
    (3, '2024-03-01', 3, 2, '2024-03-01 22:00:00'), (4, '2024-03-02', 4, 2, '2024-03-02 10:00:00');
INSERT INTO PlaylistTracks VALUES (1, 1, 1, ''), (2, 1, 3, ''), (2, 3, 2, ''), (2, 2, 1, ''),
    (3, 2, 1, '2024-03-01 22:05:00');
INSERT INTO crates VALUES (1, 'Set');
INSERT INTO crate_tracks VALUES (1, 1);
"""


def beat(field, seconds):
    frame = round(seconds * RATE)
    return bytes([field << 3 | 2, 4, 8, frame & 127 | 128, frame >> 7 & 127 | 128, frame >> 14])


def write_library(folder):
    grid = b"\x0a\x09\x09" + struct.pack("<d", 120) + beat(2, 0.25)
    beats = b"".join(beat(1, seconds) for seconds in (0.5, 1, 1.5, 2, 2.4, 2.8, 3.2, 3.6))
    with closing(sqlite3.connect(folder / "mixxxdb.sqlite")) as connection:
        connection.executescript(LIBRARY.format(grid=grid.hex(), beats=beats.hex()))
    return folder


@pytest.fixture
def library(tmp_path):
    return samples.read(write_library(tmp_path))


def test_a_track_has_its_grid_and_key(library):
    track = library.tracks["/m/a.mp3"]
    assert track.work.grid == Grid((Segment(0.25, 120),))
    assert track.work.key is Key.A_MINOR
    assert track.details.year == 2001


def test_markers_that_mixxx_placed_by_itself_are_left_out(library):
    assert library.tracks["/m/a.mp3"].work.cues == (
        Cue(seconds=1, pad=2, name="Drop", colour="#0000ff"),
        Cue(seconds=2, name="Intro end"),
        Cue(seconds=3, end_seconds=4),
    )


def test_a_list_of_beats_becomes_stretches_of_one_tempo(library):
    grid = library.tracks["/m/b.mp3"].work.grid
    assert [(segment.start_seconds, round(segment.bpm)) for segment in grid.segments] == [(0.5, 120), (2.4, 150)]


def test_playlists_crates_and_history_leave_out_what_mixxx_hides(library):
    assert samples.outline(library.playlists) == [("Set", ["/m/b.mp3", "/m/a.mp3"]), ("Set", ["/m/a.mp3"])]
    assert [(gig.name, len(gig.plays)) for gig in library.gigs] == [("2024-03-01", 1)]


def test_a_grid_without_bars_takes_them_from_another():
    ours = Grid((Segment(0.26, 120, 3),))
    assert with_bars_of(Grid((Segment(0.25, 120),)), ours, 60) == Grid((Segment(0.25, 120, 3),))


def offset_seconds(program, file):
    with file.open("rb") as stream:
        start = read_start(stream, {".mp3": "mp3", ".m4a": "mp4"}.get(file.suffix, ""))
    return lead_in_seconds(program.lead_in(start), RATE)


def scan_with_mixxx(settings, music, count):
    def query(statement):
        with closing(sqlite3.connect(settings / "mixxxdb.sqlite", isolation_level=None, timeout=30)) as connection:
            return connection.execute(statement).fetchall()

    def run_until(statement):
        command = [required_program("mixxx"), "--safeMode", "--settingsPath", settings]
        environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(settings)}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(
                    lambda: query("SELECT 1 FROM sqlite_master WHERE name = 'directories'") and query(statement), 120
                )
            finally:
                process.kill()

    settings.mkdir()
    (settings / "mixxx.cfg").write_text("[Config]\nVersion 2.3.3\n[Library]\nRescanOnStartup 1\n")
    run_until("SELECT 1 FROM settings WHERE name LIKE 'mixxx.db.model.%'")
    query(f"INSERT INTO directories VALUES ('{music}')")
    run_until(f"SELECT 1 WHERE (SELECT count(DISTINCT track_id) FROM cues) = {count}")


@pytest.mark.servers
def test_real_mixxx_finds_our_serato_cues_and_grids_where_we_meant_them(tmp_path):
    options = {"a.mp3": {}, "bare.mp3": {"muxer": {"write_xing": "0"}}, "a.aiff": {}, "a.flac": {}, "a.m4a": {}}
    files = [write_tone(tmp_path / "music" / name, title=name, **more) for name, more in options.items()]
    cues = (Cue(seconds=1, pad=0, name="One"), Cue(seconds=2.5, pad=6, name="Séven"))
    # Mixxx 2.3 lays beats only up to the last marker.
    grid = Grid((Segment(0.3, 125), Segment(2.22, 100)))
    for file in files:
        track = samples.track(file.name, grid, cues)
        track = replace(track, work=shifted(track.work, offset_seconds(serato.PROGRAM, file)))
        serato.PROGRAM.write_audio_tags(file, track)
    scan_with_mixxx(tmp_path / "mixxx", tmp_path / "music", len(files))
    library = samples.read(tmp_path / "mixxx")
    for file in files:
        found = shifted(library.tracks[str(file)].work, -offset_seconds(mixxx.PROGRAM, file))
        assert [(cue.pad, cue.name) for cue in found.cues] == [(0, "One"), (6, "Séven")], file.name
        assert [cue.seconds for cue in found.cues] == pytest.approx([1, 2.5], abs=0.0011), file.name
        beats = [seconds for seconds, _ in found.grid.beats(2.3)]
        assert beats == pytest.approx([0.3, 0.78, 1.26, 1.74, 2.22], abs=0.0011), file.name


def test_a_length_that_no_track_can_have_counts_as_unknown(tmp_path):
    with closing(sqlite3.connect(write_library(tmp_path) / "mixxxdb.sqlite")) as connection, connection:
        connection.execute("UPDATE library SET duration = 1e999 WHERE id = 1")
    assert [track.seconds for track in samples.read(tmp_path).tracks.values()][:2] == [None, 4]
