import csv
import io
import unicodedata
import zipfile

import mediafile
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pyrekordbox.rbxml import RekordboxXml

from slipmat_formats.names import Names
from slipmat_shared.errors import Refusal
from slipmat_shared.settings import Settings
from tests.exchange.dj import Dj, files_in
from tests.support.audio import write_audio, write_tone
from tests.support.server import start_server

GRID = {
    "segments": [
        {"start_seconds": 0.012, "bpm": 127.9963, "beat_in_bar": 3, "beats_per_bar": 4},
        {"start_seconds": 1.418, "bpm": 140.0, "beat_in_bar": 2, "beats_per_bar": 3},
    ]
}
CUES = [
    {"seconds": 0.0, "end_seconds": None, "pad": 0, "name": 'Start & "go" <now>', "colour": "#28e214"},
    {"seconds": 0.481, "end_seconds": 1.418, "pad": None, "name": "Loop\nme", "colour": None},
    {"seconds": 1.5, "end_seconds": 1.929, "pad": 7, "name": "", "colour": "#ff0000"},
    {"seconds": 1.847, "end_seconds": None, "pad": None, "name": "ドロップ", "colour": None},
]
NAMES = ("Café #1 100%.mp3", "b.m4a", "c.flac", "d.ogg", "e.wav")


@pytest.fixture
def prepared(dj):
    for seed, name in enumerate(NAMES):
        write_tone(dj.music / name, seed, 2, artist="AC/DC", title=f"Song {seed}")
    dj.scan()
    for name in NAMES:
        dj.measure(name, duration_seconds=2)
        dj.prepare(name, grid=GRID, key="F# minor", cues=CUES)
        dj.change("PATCH", name, rating=4, colour="aqua", comment="Peak time")
    gigs = dj.crate("Gigs", kind="folder")
    dj.crate("Friday", *reversed(NAMES[:3]), parent_id=dj.crate("2027", kind="folder", parent_id=gigs))
    dj.crate("Empty", parent_id=gigs)
    dj.crate("Found", search="q=song 4")
    return dj


def test_a_new_library_that_scans_the_bundle_gets_everything_back(prepared, tmp_path):
    originals = files_in(prepared.music)
    prepared.export()
    assert files_in(prepared.music) == originals
    with start_server(Settings(data_dir=tmp_path / "new", port=0, workers=1)) as server:
        other = Dj(server, prepared.out, None)
        other.scan()
        report = other.bring_in((prepared.out / "rekordbox.xml").read_bytes())
        assert (report["summary"]["matched_by_path"], report["unmatched"], report["notes"]) == (5, [], [])
        assert other.crates() == prepared.crates()
        before = {track["title"]: track for track in map(prepared.track, prepared.ids)}
        for track in map(other.track, other.ids):
            assert track["grid"] == GRID
            assert [{name: cue[name] for name in CUES[0]} for cue in track["cues"]] == CUES
            for field in ("bpm", "key", "rating", "colour", "comment", "artist"):
                assert track[field] == before[track["title"]][field]


def test_pyrekordbox_reads_the_collection(prepared):
    prepared.export(base_path="C:\\Users\\Zoë\\Set\\")
    xml = RekordboxXml(prepared.out / "rekordbox.xml")
    track = xml.get_tracks()[0]
    assert xml.num_tracks == 5
    assert track.Location.replace("\\", "/") == "C:/Users/Zoë/Set/Contents/AC_DC/Café #1 100%.mp3"
    assert (track.Artist, track.Tonality, track.Rating, track.Colour) == ("AC/DC", "F#m", 4, "0x25FDE9")
    assert [(t.Inizio, t.Bpm, t.Metro, t.Battito) for t in track.tempos] == [
        (0.037, 127.9963, "4/4", 3),
        (1.443, 140, "3/4", 2),
    ]
    assert [(m.Type, m.Num) for m in track.marks] == [("cue", 0), ("loop", -1), ("loop", 7), ("cue", -1)]
    assert xml.get_playlist("Gigs", "2027", "Friday").get_tracks() == [3, 2, 1]


def test_one_crate_comes_with_its_folders_and_a_playlist(prepared):
    friday = next(crate for crate in prepared.server.items("/api/crates") if crate["name"] == "Friday")
    assert prepared.export(crate_id=friday["id"])["summary"]["tracks"] == 3
    (m3u,) = (prepared.out / "Playlists").iterdir()
    assert m3u.name == "Gigs - 2027 - Friday.m3u8"
    paths = [(m3u.parent / line).resolve() for line in m3u.read_text().splitlines() if not line.startswith("#")]
    assert paths == list(prepared.exported())
    assert [path.name for path in paths] == ["c.aiff", "b.m4a", NAMES[0]]
    assert (prepared.out / "readiness.txt").read_text().startswith("PLAYS")


def test_conversion_keeps_every_sample_and_the_tags_and_art(dj):
    cover = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(cover, "JPEG")
    samples = np.random.default_rng(0).integers(-(2**23), 2**23, (48_000, 2), np.int32) << 8
    soundfile.write(dj.music / "a.flac", samples, 48_000, "PCM_24")
    tagged = mediafile.MediaFile(dj.music / "a.flac")
    tagged.update({"title": "Old", "album": "Ünï", "isrc": "GB1", "images": [mediafile.Image(cover.getvalue())]})
    tagged.save()
    dj.scan()
    dj.change("PATCH", "a.flac", title="New")
    dj.export("cdj-2000nxs")
    (path,) = dj.exported()
    assert path.read_bytes()[8:12] == b"AIFF"
    assert np.array_equal(soundfile.read(path, dtype="int32")[0], samples)
    tags = mediafile.MediaFile(path)
    assert (tags.title, tags.album, tags.isrc, tags.art) == ("New", "Ünï", "GB1", cover.getvalue())
    assert tags.mgfile.tags.version == (2, 3, 0)


def test_a_cover_that_was_set_is_in_copied_and_converted_files(dj):
    for seed, name in enumerate(("a.mp3", "b.ogg")):
        write_tone(dj.music / name, seed, seconds=1)
    dj.scan()
    cover = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(cover, "PNG")
    art = dj.server.call("POST", "/api/art", content=cover.getvalue())
    dj.server.finish(dj.server.post("/api/tracks/art", {"search": ""} | art))
    dj.export("cdj-2000nxs")
    shown = dj.server.http.get(f"/api/tracks/{dj.server.tracks()[0]['id']}/art").content
    assert [mediafile.MediaFile(path).art for path in dj.exported()] == [shown, shown]


@pytest.mark.parametrize(("player", "rate"), [("cdj-3000", 96_000), ("any", 48_000)])
def test_conversion_picks_the_best_rate_and_never_clips_a_float(dj, player, rate):
    time = np.arange(192_000) / 192_000
    write_audio(dj.music / "hot.wav", 2 * np.sin(2 * np.pi * 100 * time), 192_000, codec="pcm_f32le")
    dj.scan()
    dj.export(player)
    samples, found_rate = soundfile.read(*dj.exported())
    assert (found_rate, samples.shape) == (rate, (rate, 2))
    assert np.abs(samples[:, 1] - np.sin(2 * np.pi * 100 * np.arange(rate) / rate)).max() < 0.01


def test_the_track_list_holds_no_formula(dj):
    write_tone(dj.music / "a.mp3", title="=1+1", artist="@SUM(A1)", album="a;-2", genre="\t+1", comments="x\n=A1")
    dj.scan()
    dj.export()
    with (dj.out / "tracks.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["Title"], row["Artist"], row["Album"], row["Comment"]) == ("'=1+1", "'@SUM(A1)", "a;'-2", "x =A1")
    assert row["Genre"].startswith("'")


def test_a_zip_download_resumes(prepared):
    accepted = prepared.server.post("/api/exports", {"base_path": "/Users/me/Set"})
    prepared.report("/api/exports", accepted)
    http, route = prepared.server.http, f"/api/exports/{accepted['operation']}/bundle"
    first = http.get(route, headers={"Range": "bytes=0-999"})
    rest = http.get(route, headers={"Range": "bytes=1000-", "If-Range": first.headers["ETag"]})
    assert (first.status_code, rest.status_code) == (206, 206)
    archive = zipfile.ZipFile(io.BytesIO(first.content + rest.content))
    prepared.export(base_path="/Users/me/Set")
    in_folder = {name: content for name, content in files_in(prepared.out).items() if not name.startswith(".")}
    assert {name: archive.read(name) for name in archive.namelist()} == in_folder


@pytest.mark.parametrize("base_path", [None, "Set", "~/Set", "/" + "x" * 200])
def test_a_zip_needs_a_base_path_that_rekordbox_can_use(dj, base_path):
    write_tone(dj.music / "a.mp3", seconds=1)
    dj.scan()
    with pytest.raises(Refusal) as refused:
        dj.export(folder=None, base_path=base_path)
    assert refused.value.reason == "bad_base_path"


def test_whole_paths_stay_within_rekordboxs_limit(dj):
    for seed in range(2):
        write_tone(dj.music / f"{'long ' * 45}{seed}.mp3", seed, 1, artist="🎧" * 100)
    dj.scan()
    dj.export(base_path="/" + "x" * 179)
    assert [len(str(path).encode("utf-16-le")) <= 2 * 255 for path in dj.exported()] == [True, True]


AWKWARD = st.sampled_from(
    ["CON", "nul.x", "a", "A", "a.", "a ", "é", "e\u0301", "ß", "SS", "a (2)", "..", "x" * 99, "ı", "I"]
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(AWKWARD | st.text(), AWKWARD | st.text("/:*?\0\n 😀日.aA", max_size=120)), max_size=12))
def test_names_are_valid_on_fat32_and_never_collide(wanted):
    names = Names()
    paths = [names.claim([folder], stem, ".mp3") for folder, stem in wanted]
    assert len({unicodedata.normalize("NFC", path).upper() for path in paths}) == len(paths)
    folders = {path.partition("/")[0] for path in paths}
    assert len({folder.upper() for folder in folders}) == len(folders)
    for path in paths:
        folder, file = path.split("/")
        for part in (folder, file):
            assert 0 < len(part.encode()) <= 255
            assert not any(char in '"*:<>?\\|' or char < " " for char in part)
            assert part == part.strip(". ")
            assert part.partition(".")[0].upper() not in ("CON", "NUL")
