from datetime import datetime

import pytest

from slipmat_formats.collection import Malformed
from slipmat_formats.stick.beats import write_grid
from slipmat_formats.stick.sections import write_file
from slipmat_shared.contracts.tracks import Cue, Details
from tests.formats import samples

pyrekordbox = pytest.importorskip("pyrekordbox")

ANALYSIS = "/PIONEER/USBANLZ/b47/65/ANLZ0000.DAT"
ROWS = {
    "djmdArtist": [{"ID": "1", "Name": "Moss"}],
    "djmdContent": [
        {"ID": "1", "FolderPath": "C:/a.mp3", "Title": "A", "ArtistID": "1", "Rating": 4, "ColorID": "2"},
        {"ID": "2", "FolderPath": "C:/b.mp3", "BPM": 12799, "Length": 300, "AnalysisDataPath": ANALYSIS},
        {"ID": "3", "FolderPath": "C:/gone.mp3", "rb_local_deleted": 1},
        {"ID": "4", "FolderPath": "tidal:tracks:4", "Title": "Streamed"},
        {"ID": "5", "FolderPath": "C:/c.mp3", "AnalysisDataPath": "/../master.db"},
    ],
    "djmdCue": [
        {"ID": "1", "ContentID": "1", "InMsec": 1500, "OutMsec": -1, "Kind": 5, "ColorTableIndex": 42},
        {"ID": "2", "ContentID": "1", "InMsec": 4000, "OutMsec": 6000, "Kind": 0, "Comment": "Out"},
    ],
    "djmdMyTag": [{"ID": "1", "Name": "Peak"}],
    "djmdSongMyTag": [{"ID": "1", "MyTagID": "1", "ContentID": "1"}],
    "djmdPlaylist": [
        {"ID": "2", "Seq": 1, "Name": "Set", "Attribute": 0, "ParentID": "1"},
        {"ID": "1", "Seq": 2, "Name": "Gigs", "Attribute": 1, "ParentID": "root"},
    ],
    "djmdSongPlaylist": [{"ID": id, "PlaylistID": "2", "ContentID": id, "TrackNo": -int(id)} for id in "123"],
    "djmdHistory": [{"ID": "1", "Name": "HISTORY 2024-03-01", "DateCreated": "2024-03-01 22:00:00"}],
    "djmdSongHistory": [{"ID": "1", "HistoryID": "1", "ContentID": "2", "TrackNo": 1}],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tables are pyrekordbox's, which it took from rekordbox."""
    folder = tmp_path_factory.mktemp("rekordbox")
    (folder / "master.db").touch()
    with pyrekordbox.MasterDatabase(folder / "master.db") as master, master.engine.begin() as connection:
        for name, table in pyrekordbox.masterdb.DjmdContent.metadata.tables.items():
            connection.exec_driver_sql(f"CREATE TABLE {name} ({', '.join(f'`{c.name}`' for c in table.columns)})")
            for row in ROWS.get(name, ()):
                marks = ", ".join("?" * len(row))
                connection.exec_driver_sql(f"INSERT INTO {name} ({', '.join(row)}) VALUES ({marks})", (*row.values(),))
    analysis = folder / f"share{ANALYSIS}"
    analysis.parent.mkdir(parents=True)
    analysis.write_bytes(write_file(write_grid(samples.STEADY, samples.SECONDS)[:1]))
    return folder


@pytest.fixture(scope="module")
def library(folder):
    return samples.read(folder)


def test_a_track_has_its_details_tags_and_cues(library):
    track = library.tracks["C:/a.mp3"]
    assert track.details == Details(title="A", artist="Moss", rating=4, colour="red", labels=("Peak",))
    assert track.work.cues == (Cue(seconds=1.5, pad=3, colour="#e62828"), Cue(seconds=4, end_seconds=6, name="Out"))


def test_a_grid_comes_from_the_share_folder_and_from_nowhere_else(library):
    assert samples.beat_error_seconds(library.tracks["C:/b.mp3"].work.grid, samples.STEADY) < 0.002
    assert any(note.location == "C:/c.mp3" and "not in the `share` folder" in note.reason for note in library.notes)


def test_deleted_and_streamed_tracks_are_left_out(library):
    assert list(library.tracks) == ["C:/a.mp3", "C:/b.mp3", "C:/c.mp3"]
    assert samples.outline(library.playlists) == [("Gigs", [("Set", ["C:/b.mp3", "C:/a.mp3"])])]


def test_history_is_a_gig(library):
    (gig,) = library.gigs
    assert gig.started_at == datetime(2024, 3, 1, 22)
    assert [play.path for play in gig.plays] == ["C:/b.mp3"]


def test_a_damaged_database_is_refused_by_name(folder, tmp_path):
    (tmp_path / "master.db").write_bytes((folder / "master.db").read_bytes()[100:])
    with pytest.raises(Malformed, match=r"master\.db is damaged"):
        samples.read(tmp_path / "master.db")
