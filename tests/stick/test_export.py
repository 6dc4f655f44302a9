"""The first export to a stick."""

import io
import json
import zipfile

import mediafile
import numpy as np
import pytest
from PIL import Image

from slipmat_analysis.native.measure import measure
from slipmat_exchange.stick import analyses
from slipmat_formats.collection import walk
from slipmat_formats.stick.cues import StickCue
from slipmat_formats.stick.library import FileType
from slipmat_formats.stick.places import ONE_LIBRARY, PDB
from slipmat_formats.stick.sections import read_sections
from slipmat_formats.stick.verify.run import verify
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.report_store import ReportStore
from tests.stick.sticks import colliding_names, small_stick
from tests.support.audio import RATE, write_audio, write_tone
from tests.support.command import contents, slipmat
from tests.support.waiting import eventually


def test_a_stick_has_what_a_player_shows(dj, with_extra):
    cover = io.BytesIO()
    Image.new("RGB", (600, 400), "red").save(cover, "PNG")
    tags = {"title": "Don’t", "artist": "Rødhåd", "album": "A/B", "genre": "Dub", "label": "Night", "year": 2019}
    write_tone(dj.music / "01 dont.flac", 1, 3, images=[mediafile.Image(cover.getvalue())], **tags)
    dj.add("Harbour.wav")
    eventually(lambda: dj.track("01 dont.flac")["art_id"])
    dj.prepare("01 dont.flac", bpm=120, key="F# minor", grid={"segments": [{"start_seconds": 0.2, "bpm": 120}]})
    dj.prepare(
        "01 dont.flac", cues=[{"seconds": 0.7, "end_seconds": 1.7, "pad": 4, "name": "Roll", "colour": "#ff0000"}]
    )
    dj.change("PATCH", "01 dont.flac", rating=4, colour="aqua")
    folder = dj.server.post("/api/crates", {"name": "Gigs", "kind": "folder"})["id"]
    dj.crate("Friday", "Harbour.wav", "01 dont.flac", parent_id=folder)

    assert dj.write(player="cdj-3000x")["verification"]["counts"] == {}

    row, collection = dj.rows()["Don’t"], dj.collection()
    assert row.path == "/Contents/Rødhåd/A_B/01 dont.flac"
    assert dj.stick.file(row.path).read_bytes() == (dj.music / "01 dont.flac").read_bytes()
    assert (row.artist, row.album, row.genre, row.label, row.year) == ("Rødhåd", "A/B", "Dub", "Night", 2019)
    assert (row.key, row.bpm_x100, row.rating, row.colour_id, row.file_type) == ("F#m", 12_000, 4, 6, FileType.FLAC)
    assert collection.tracks[row.path[1:]].work.grid.segments[0].start_seconds == 0.2
    assert dj.cues_on_stick("Don’t") == (StickCue(700, 1700, 4, "Roll", 0xE62828),)
    assert [(node.name, len(node.paths)) for node in walk(collection.playlists)] == [("Gigs", 0), ("Friday", 2)]
    assert dj.rows(ONE_LIBRARY) == dj.rows(PDB)
    with Image.open(dj.stick.file(dj.library().artwork[row.artwork_id])) as picture:
        assert [picture.getpixel((40, y))[0] > 200 for y in (2, 40)] == [False, True]


@pytest.mark.parametrize(
    ("name", "options", "late_ms"),
    [("a.mp3", {}, 25), ("a.m4a", {}, 23), ("a.flac", {}, 0), ("a.ogg", {}, 0), ("a.mp3", {"rate": 32_000}, 0)],
)
def test_the_cue_the_beat_and_the_waveform_meet_on_the_sound(dj, name, options, late_ms):
    rate = options.get("rate", RATE)
    click = np.zeros((3 * rate, 2))
    click[rate + 10 : rate + 50] = 0.8
    write_audio(dj.music / name, click, title="a", **options)
    dj.scan()
    dj.prepare(name, bpm=120, grid={"segments": [{"start_seconds": 1, "bpm": 120}]}, cues=[{"seconds": 1}])
    dj.write()
    (track,) = dj.collection().tracks.values()
    ext = dj.stick.file(dj.rows()["a"].analysis_path).with_suffix(".EXT")
    heights = np.frombuffer(read_sections(ext, skip=())[1].body, np.uint8) & 31
    assert round(1000 * track.work.cues[0].seconds) == 1000 + late_ms
    assert round(1000 * track.work.grid.segments[0].start_seconds) == 1000 + late_ms
    assert heights.argmax() == (1000 + late_ms) * 150 // 1000


def test_an_analysed_track_is_not_decoded_again_and_gets_the_same_waveforms(dj, tmp_path, monkeypatch):
    dj.add("a.mp3")
    dj.write()
    decoded = next(dj.out.rglob("*.2EX")).read_bytes()
    reports = ReportStore(dj.server.app.exchange.settings.workspace_dir(EMBEDDED_WORKSPACE))
    measure(dj.music / "a.mp3", lambda _, columns: reports.keep_columns(dj.ids["a.mp3"], columns))
    dj.measure("a.mp3", duration_seconds=3)
    monkeypatch.delattr(analyses, "measure_columns")
    dj.out = tmp_path / "SECOND"
    dj.write()
    assert next(dj.out.rglob("*.2EX")).read_bytes() == decoded


def test_awkward_and_clashing_names_all_get_a_file_of_their_own(dj):
    first, second = colliding_names("/Contents/UnknownArtist/UnknownAlbum/{}.wav")
    long = "A very long name that goes on well past what rekordbox keeps "
    names = [f"{first}.wav", f"{second}.wav", f"{long}1.wav", f"{long}2.wav", "x/CON.wav", "x/Same.wav", "y/same.wav"]
    for seed, name in enumerate(names):
        write_tone(dj.music / name, seed, 0.2)
    write_tone(dj.music / "z.mp3", 9, 0.2, artist="Z" + "\u0352" * 60, album="..", title="aжაதب" * 99)
    dj.scan()
    assert dj.write()["verification"]["counts"] == {}
    tracks = dj.library().tracks
    assert len({track.path.casefold() for track in tracks}) == 8
    assert sum(track.analysis_path.endswith("ANLZ0001.DAT") for track in tracks) == 1


def test_a_track_that_cannot_be_decoded_is_left_out_with_its_file(dj):
    dj.add("a.wav", "b.wav")
    (dj.music / "b.wav").write_bytes((dj.music / "b.wav").read_bytes()[:78])
    report = dj.write()
    assert [track["path"] for track in report["left_out"]] == ["b.wav"]
    assert [path.name for path in dj.out.rglob("*.wav")] == ["a.wav"]


@pytest.mark.parametrize("player", ["xdj-az", "any"])
def test_the_newest_players_are_refused_without_the_extra(dj, player):
    dj.add("a.wav")
    with pytest.raises(Refusal, match=r'pip install "\.\[rekordbox\]"'):
        dj.write(player=player)
    assert not dj.out.exists()


def test_someone_elses_stick_is_left_alone_until_asked_and_then_loses_nothing(dj):
    small_stick(dj.out)
    theirs = contents(dj.out)
    dj.add("Harbour.mp3")
    with pytest.raises(Refusal, match="2 tracks that another program put there"):
        dj.write()
    assert contents(dj.out) == theirs

    assert dj.write(replace=True)["summary"]["set_aside"] == 1
    theirs["Set aside/export.pdb"] = theirs.pop("PIONEER/rekordbox/export.pdb")
    assert theirs.items() <= contents(dj.out).items()
    assert [track.path for track in dj.library().tracks] == ["/Contents/Moss/Tides/Harbour (2).mp3"]


def test_a_stick_from_another_slipmat_is_someone_elses(dj):
    dj.add("a.wav")
    dj.write()
    journal = next(dj.out.glob(".slipmat*"))
    journal.write_text(journal.read_text().replace(dj.ids["a.wav"], "0" * 32))
    with pytest.raises(Refusal, match="another Slipmat"):
        dj.write()


def test_nothing_is_written_through_a_link(dj):
    dj.add("a.wav")
    dj.out.mkdir()
    elsewhere = dj.out.with_name("elsewhere")
    elsewhere.mkdir()
    (dj.out / "PIONEER").symlink_to(elsewhere)
    with pytest.raises(Refusal, match="is a link"):
        dj.write()
    assert list(elsewhere.iterdir()) == []


def test_a_zip_unpacks_to_a_stick_that_can_be_written_again(dj):
    dj.add("a.mp3", "b.flac")
    accepted = dj.server.post("/api/exports", {"to": "stick", "players": ["cdj-3000"]})
    dj.report("/api/exports", accepted)
    download = dj.server.http.get(f"/api/exports/{accepted['operation']}/bundle")
    zipfile.ZipFile(io.BytesIO(download.content)).extractall(dj.out)
    assert (verify(dj.out).tracks, verify(dj.out).counts) == (2, {})
    assert dj.write()["summary"]["unchanged"] == 2


def test_the_command_line_writes_a_stick_and_reads_it_back(tmp_path):
    data, music, stick = tmp_path / "data", tmp_path / "music", tmp_path / "GIG"
    write_tone(music / "a.mp3", title="Harbour")
    slipmat(data, "library", "add", music)
    slipmat(data, "library", "scan", "music")
    written = slipmat(data, "export", "--to", "stick", "--out", stick, "--player", "opus-quad").stdout
    summary = json.loads(slipmat(data, "import", stick, "--json").stdout)["summary"]
    assert "No player has read" in written
    assert (summary["source"], summary["own_copies"], summary["tracks_changed"]) == ("stick", 1, 0)


@pytest.mark.parametrize("name", ["cut.flac", "cut.wav"])
def test_a_file_that_is_shorter_than_its_header_says_gets_its_true_length(dj, name):
    path = write_tone(dj.music / name, 0, 10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 45 // 100])
    dj.scan()
    for _ in range(2):
        assert dj.write()["verification"]["faults"] == []
        assert [track.seconds for track in dj.library().tracks] == [4]
