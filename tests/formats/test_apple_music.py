import plistlib
from datetime import date, datetime

import pytest

from slipmat_formats.collection import Malformed
from tests.formats import samples

TRACKS = [
    {"Track ID": 1, "Location": "file:///Users/me/Caf%C3%A9%20%231.m4a", "Rating": 80, "Play Count": 3},
    {"Track ID": 2, "Location": "file://localhost/Z:/b.mp3", "Rating": 60, "Rating Computed": True},
    {"Track ID": 3, "Name": "Streamed", "Play Date UTC": datetime(2024, 1, 2)},
]
ITEMS = [{"Track ID": id} for id in (2, 3, 1)]
PLAYLISTS = [
    {"Name": "Library", "Master": True, "Playlist Items": ITEMS},
    {"Name": "Music", "Distinguished Kind": 4, "Playlist Items": ITEMS},
    {"Name": "Peak", "Playlist Persistent ID": "B", "Parent Persistent ID": "A", "Playlist Items": ITEMS},
    {"Name": "Gigs", "Playlist Persistent ID": "A", "Folder": True, "Playlist Items": ITEMS},
]


def write_library(folder):
    tracks = {str(track["Track ID"]): track | {"Date Added": datetime(2020, 5, 6)} for track in TRACKS}
    (folder / "Library.xml").write_bytes(plistlib.dumps({"Tracks": tracks, "Playlists": PLAYLISTS}, sort_keys=False))
    return folder / "Library.xml"


@pytest.fixture
def file(tmp_path):
    return write_library(tmp_path)


def test_a_track_has_its_own_rating_and_not_its_albums(file):
    tracks = samples.read(file).tracks
    assert {path: track.details.rating for path, track in tracks.items()} == {
        "/Users/me/Café #1.m4a": 4,
        "Z:/b.mp3": None,
    }
    assert tracks["Z:/b.mp3"].added_on == date(2020, 5, 6)


def test_playlists_leave_out_the_programs_own(file):
    assert samples.outline(samples.read(file).playlists) == [
        ("Gigs", [("Peak", ["Z:/b.mp3", "/Users/me/Café #1.m4a"])])
    ]


def test_a_track_without_a_file_is_named(file):
    assert [note.location for note in samples.read(file).notes] == ["Streamed"]


@pytest.mark.parametrize(
    ("old", "new"), [("</plist>", ""), (">80<", ">good<"), ("2020-05-06T", "May "), ("<key>Name</key>", "")]
)
def test_a_damaged_library_is_refused(file, old, new):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(Malformed, match="Apple Music library is damaged"):
        samples.read(file)
