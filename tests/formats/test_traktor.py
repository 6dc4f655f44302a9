from datetime import datetime
from xml.etree import ElementTree

import pytest

from slipmat_formats import traktor
from slipmat_formats.collection import Malformed
from slipmat_shared.music.keys import Key
from tests.formats import samples

HISTORY = """<NML VERSION="19"><COLLECTION ENTRIES="0"/><PLAYLISTS><NODE TYPE="FOLDER" NAME="$ROOT"><SUBNODES>
<NODE TYPE="PLAYLIST" NAME="HISTORY"><PLAYLIST TYPE="PROTOCOL" UUID="f00d">
<ENTRY><PRIMARYKEY KEY="D:/:a.mp3"/><EXTENDEDDATA DURATION="200" PLAYEDPUBLIC="1" STARTDATE="132647967" STARTTIME="82800"/></ENTRY>
<ENTRY><PRIMARYKEY KEY="D:/:b.mp3"/><EXTENDEDDATA PLAYEDPUBLIC="0"/></ENTRY>
</PLAYLIST></NODE></SUBNODES></NODE></PLAYLISTS></NML>"""  # noqa: E501


def written(folder, collection):
    traktor.PROGRAM.write(collection, folder)
    return folder / "slipmat.nml"


def read_entry(folder, inside):
    location = '<LOCATION VOLUME="D:" DIR="/:" FILE="a.mp3"/>'
    (folder / "a.nml").write_text(f"<NML><COLLECTION>\n<ENTRY>{location}{inside}</ENTRY></COLLECTION></NML>")
    return samples.read(folder / "a.nml").tracks["D:/a.mp3"]


def test_a_collection_reads_back(tmp_path):
    meant = samples.collection("/Users/me/a.mp3", "C:/Music/é.flac", "/Volumes/NAS/b.wav", "//nas/music/c.aiff")
    read = samples.read(written(tmp_path, meant))
    assert samples.outline(read.playlists) == samples.outline(meant.playlists)
    assert list(read.tracks) == list(meant.tracks)
    got, expected = read.tracks["C:/Music/é.flac"], meant.tracks["C:/Music/é.flac"]
    assert got.details == expected.details
    assert got.work.cues == samples.CUES
    assert got.work.key is Key.F_SHARP_MINOR


@pytest.mark.parametrize(("grid", "version"), [(samples.STEADY, "19"), (samples.CHANGING, "20")])
def test_every_beat_and_bar_comes_back(tmp_path, grid, version):
    meant = samples.collection("/a.mp3")
    meant.tracks["/a.mp3"] = samples.track("/a.mp3", grid)
    file = written(tmp_path, meant)
    read = samples.read(file).tracks["/a.mp3"].work.grid
    assert ElementTree.parse(file).getroot().get("VERSION") == version
    assert samples.beat_error_seconds(read, grid) < 0.001
    assert set(map(round, samples.downbeats(grid))) <= set(map(round, samples.downbeats(read)))


def test_a_path_is_spelled_as_traktor_spells_it(tmp_path):
    root = ElementTree.parse(written(tmp_path, samples.collection("/Volumes/NAS/House/a.mp3")))
    assert root.find(".//LOCATION").attrib == {"VOLUME": "NAS", "DIR": "/:House/:", "FILE": "a.mp3"}
    assert root.find(".//PRIMARYKEY").get("KEY") == "NAS/:House/:a.mp3"


def test_a_late_grid_marker_reaches_back_to_the_start(tmp_path):
    work = read_entry(tmp_path, '<TEMPO BPM="120"/><CUE_V2 TYPE="4" START="10750" HOTCUE="-1"/>').work
    assert list(work.grid.beats(1.5)) == [(0.25, 4), (0.75, 1), (1.25, 2)]
    assert work.cues is None


def test_the_analysed_key_outranks_the_free_text(tmp_path):
    track = read_entry(tmp_path, '<INFO KEY="1d" RANKING="204" MIX="Dub"/><MUSICAL_KEY VALUE="21"/>')
    assert track.work.key is Key.A_MINOR
    assert track.details.rating == 4
    assert track.details.mix_name == "Dub"


def test_a_value_that_is_no_number_is_refused_with_its_line(tmp_path):
    with pytest.raises(Malformed, match="Line 2: BPM is “fast”"):
        read_entry(tmp_path, '<TEMPO BPM="fast"/>')


def test_traktors_folder_brings_its_history(tmp_path):
    written(tmp_path, samples.collection("D:/a.mp3")).rename(tmp_path / "collection.nml")
    (tmp_path / "History").mkdir()
    (tmp_path / "History/history_2024y12m31d.nml").write_text(HISTORY)
    read = samples.read(tmp_path)
    (gig,) = read.gigs
    assert gig.started_at == datetime(2024, 12, 31, 23)
    assert [(play.path, play.heard) for play in gig.plays] == [("D:/a.mp3", True), ("D:/b.mp3", False)]
    assert [node.name for node in read.playlists] == ["Gigs", "Empty"]
