import io
import zipfile

import pytest

from slipmat_gateway import zip_uploads
from slipmat_shared.settings import Settings
from tests.library.pictures import picture
from tests.library.rig import noise
from tests.support.server import start_server
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("zips") / "data", port=0, workers=1, watch=False)
    with start_server(settings) as running:
        yield running
        assert not list(settings.workspace_dir("default").glob("incoming/*"))


@pytest.fixture
def song(tmp_path, request):
    return lambda seed=0: noise(tmp_path / "song.wav", f"{request.node.name} {seed}").read_bytes()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def upload(server, content, name="album.zip"):
    return server.call("POST", "/api/uploads", files={"files": (name, content)})["items"]


def verdicts(results):
    return {result["name"]: result["reason"] or result["status"] for result in results}


def paths(server, results):
    return [server.get(f"/api/tracks/{result['track_id']}")["path"] for result in results if result["track_id"]]


def test_an_album_becomes_its_tracks_with_their_cover(server, song):
    members = {"01.wav": song(1), "02.wav": song(2)[:3000], "cover.jpg": picture("red"), "notes.txt": b"Thanks"}
    results = upload(server, zipped(members | {"__MACOSX/._01.wav": b"junk", "extras/": b""}), "Moss - Blue.zip")
    assert [(result["name"], result["status"], result["damage"]) for result in results] == [
        ("Moss - Blue.zip/01.wav", "imported", None),
        ("Moss - Blue.zip/02.wav", "imported", "cut_short"),
        ("Moss - Blue.zip/cover.jpg", "cover", None),
        ("Moss - Blue.zip/notes.txt", "skipped", None),
    ]
    assert {result["archive"] for result in results} == {"Moss - Blue.zip"}
    assert paths(server, results) == ["Moss - Blue/01.wav", "Moss - Blue/02.wav"]
    url = f"/api/tracks/{results[1]['track_id']}"
    assert server.get(url)["damage"] == "cut_short"
    assert eventually(lambda: server.get(url)["art_id"])


def test_a_zip_is_known_by_its_content_and_keeps_its_own_folder(server, song):
    assert paths(server, upload(server, zipped({"Pack/x/a.wav": song()}), "download.mp3")) == ["Pack/x/a.wav"]


def test_no_name_leads_out_of_the_uploads(server, song):
    results = upload(server, zipped({"../../up.wav": song(1), "/root.wav": song(2), "a\\b.wav": song(3)}), "odd.zip")
    assert paths(server, results) == ["odd/up.wav", "odd/root.wav", "odd/a/b.wav"]


def test_names_in_utf8_that_do_not_say_so_are_read_as_utf8(server, song):
    packed = zipped({"CafXX.wav": song()}).replace(b"CafXX", "Café".encode())
    assert paths(server, upload(server, packed, "mac.zip")) == ["mac/Café.wav"]


def test_zips_may_be_nested_once(server, song):
    inner = zipped({"b.wav": song(2), "deeper.zip": zipped({"c.wav": song(3)})})
    assert verdicts(upload(server, zipped({"a.wav": song(1), "inner.zip": inner}))) == {
        "album.zip/a.wav": "imported",
        "album.zip/inner.zip/b.wav": "imported",
        "album.zip/inner.zip/deeper.zip": "too_large",
    }


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_MEMBERS", 1), ("MAX_UNPACKED_BYTES", 5000), ("_MAX_DIRECTORY_BYTES", 60)]
)
def test_a_zip_past_a_limit_is_refused_whole(server, song, monkeypatch, limit, value):
    monkeypatch.setattr(zip_uploads, limit, value)
    assert verdicts(upload(server, zipped({"a.wav": song(1), "b.wav": song(2)}))) == {"album.zip": "too_large"}


def test_a_zip_that_cannot_be_used_says_why(server, song):
    assert verdicts(upload(server, zipped({"a.wav": song()})[:2000])) == {"album.zip": "bad_archive"}
    assert verdicts(upload(server, zipped({"notes.txt": b"Hello"}))) == {"album.zip": "not_audio"}
    assert verdicts(upload(server, zipped({"a.wav": song()}, zipfile.ZIP_LZMA))) == {"album.zip/a.wav": "bad_archive"}


def test_one_damaged_file_does_not_cost_the_others(server, song):
    packed = bytearray(zipped({"a.wav": song(1), "b.wav": song(2)}, zipfile.ZIP_STORED))
    packed[1000] ^= 0xFF
    assert list(verdicts(upload(server, bytes(packed))).values()) == ["bad_archive", "imported"]
