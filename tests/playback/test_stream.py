"""The compressed stream."""

import pytest

from slipmat_gateway.playback import samples
from slipmat_gateway.playback.source import Source
from tests.playback.sound import FORMATS, as_analysed, worst_error
from tests.support.audio import write_tone


@pytest.mark.parametrize("name", FORMATS)
def test_it_holds_the_whole_track_on_the_timeline_of_the_analysis(site, ids, records, tmp_path, name):
    (tmp_path / "stream.mp3").write_bytes(site.http.get(f"/api/tracks/{ids[name]}/stream").content)
    heard, expected = as_analysed(tmp_path / "stream.mp3"), as_analysed(records / name)
    assert worst_error(heard, expected) < 0.05
    assert len(heard) / 48_000 == pytest.approx(len(expected) / 48_000, abs=0.1)


@pytest.mark.parametrize("name", FORMATS)
def test_a_stretch_is_the_same_whether_it_is_reached_by_playing_or_by_a_jump(records, name):
    samples.read(Source(records / name, "played"), 0, 3)
    played, _ = samples.read(Source(records / name, "played"), 8.88, 3)
    jumped, _ = samples.read(Source(records / name, "jumped"), 8.88, 3)
    assert abs(played - jumped).max() < 1e-3


@pytest.mark.parametrize(("first", "last"), [(0, 1), (500, 700), (72_575, 72_576), (100_000, 300_000)])
def test_a_range_is_that_part_of_the_whole(site, ids, first, last):
    url = f"/api/tracks/{ids['plain.aiff']}/stream"
    part = site.http.get(url, headers={"Range": f"bytes={first}-{last}"})
    assert part.status_code == 206
    assert part.content == site.http.get(url).content[first : last + 1]


def test_a_range_past_the_end_is_refused(site, ids):
    response = site.http.get(f"/api/tracks/{ids['plain.aiff']}/stream", headers={"Range": "bytes=99999999-"})
    assert response.status_code == 416


@pytest.mark.parametrize("route", ["stream", "listen"])
def test_a_file_that_has_gone_or_is_no_longer_audio_says_so(site, music, route):
    file = write_tone(music / f"{route}.flac", seconds=1)
    (track,) = site.tracks(library_id=site.scan(music))
    file.write_bytes(b"not audio")
    assert site.http.get(f"/api/tracks/{track['id']}/{route}").json()["reason"] == "undecodable"
    file.unlink()
    assert site.http.get(f"/api/tracks/{track['id']}/{route}").json()["reason"] == "file_unavailable"
