from datetime import UTC, datetime

import pytest

from slipmat_formats.collection import Malformed
from slipmat_shared.contracts.tracks import Cue, Details
from tests.formats import samples

DATABASE = """<?xml version="1.0" encoding="UTF-8"?>
<VirtualDJ_Database Version="8.5">
 <Song FilePath="D:\\Music\\a.mp3">
  <Tags Author="Moss" Title="Bus" Remix="Dub" TrackNumber="5/14" Stars="4" Bpm="0.51" />
  <Infos SongLength="200" PlayCount="3" UserColor="4294901760" />
  <Comment>Warm &amp; late</Comment>
  <Scan Bpm="0.5" Key="Dm" />
  <Poi Pos="8.25" Type="beatgrid" />
  <Poi Pos="2.4" Type="automix" Point="realStart" />
  <Poi Name="Start" Num="1" />
  <Poi Type="loop" Pos="100" Num="3" Size="8" Color="4278255360" />
 </Song>
 <Song FilePath="D:/Music/b.mp3"><Scan Bpm="0.4" Phase="0.1" /></Song>
</VirtualDJ_Database>"""
FILES = {
    "database.xml": DATABASE,
    "MyLists/Gigs.vdjfolder": "<VirtualFolder/>",
    "MyLists/Gigs.subfolders/Peak.vdjfolder": (
        '<VirtualFolder><song path="/m/b.mp3" idx="1"/><song path="/m/a.mp3" idx="0"/></VirtualFolder>'
    ),
    "Folders/New.vdjfolder": '<FilterFolder filter="days since first seen &lt; 7"/>',
    "Playlists/Old.m3u": "\ufeff#EXTVDJ:<title>Bus</title>\n/m/a.mp3\n",
    "History/2023/11/2023-11-14.m3u": "#EXTVDJ:<time>23:13</time><lastplaytime>1700000000</lastplaytime>\n/m/é.mp3\n",
}


def write_library(folder):
    for name, text in FILES.items():
        file = folder / "VirtualDJ" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", newline="\r\n")
    return folder


@pytest.fixture
def drive(tmp_path):
    return write_library(tmp_path)


def test_a_song_has_its_details_grid_and_cues(drive):
    track = samples.read(drive).tracks[f"{drive}/Music/a.mp3"]
    assert track.details == Details(
        title="Bus", artist="Moss", mix_name="Dub", comment="Warm & late", track_number=5, rating=4, colour="red"
    )
    assert list(track.work.grid.beats(1)) == [(0.25, 1), (0.75, 2)]
    assert track.work.cues == (
        Cue(seconds=0, pad=0, name="Start"),
        Cue(seconds=100, end_seconds=104, pad=2, colour="#00ff00"),
    )


def test_a_newer_file_has_its_first_beat_in_the_scan(drive):
    assert next(samples.read(drive).tracks[f"{drive}/Music/b.mp3"].work.grid.beats(1)) == (0.1, 1)


def test_drive_letters_stay_in_the_home_folders_database(drive):
    assert "D:/Music/a.mp3" in samples.read(drive / "VirtualDJ", r"C:\Users\me\Documents\VirtualDJ").tracks


def test_lists_keep_their_order_and_their_folders(drive):
    peak = ("Peak", ["/m/a.mp3", "/m/b.mp3"])
    assert sorted(samples.outline(samples.read(drive).playlists)) == [("Gigs", [peak]), ("Old", ["/m/a.mp3"])]


def test_a_day_of_history_is_a_gig(drive):
    (gig,) = samples.read(drive).gigs
    assert gig.plays[0].path == "/m/é.mp3"
    assert gig.started_at == datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)


def test_a_damaged_list_is_refused_by_name(drive):
    (drive / "VirtualDJ/MyLists/Gigs.vdjfolder").write_text("<VirtualFolder><song")
    with pytest.raises(Malformed, match=r"Gigs\.vdjfolder: This is not well-formed XML"):
        samples.read(drive)
