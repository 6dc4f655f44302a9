"""A folder of music becomes a searchable, analysed library: real files, real workers, real HTTP."""

import base64
import io

import pytest
import soundfile

from slipmat_shared.settings import Settings
from tests.support.audio import write_beat, write_tone
from tests.support.server import start_server

TEMPOS = {"house.mp3": 124, "techno.aiff": 130, "breaks.m4a": 140}


@pytest.fixture(scope="module")
def music(tmp_path_factory):
    folder = tmp_path_factory.mktemp("music")
    for seed, (name, bpm) in enumerate(TEMPOS.items()):
        write_beat(folder / name, bpm=bpm, seconds=32, seed=seed, title=name)
    (folder / "notes.mp3").write_text("Not audio.")
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, music):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("data"), port=0, workers=2), analyse=True) as running:
        running.scan(music)
        assert running.drain()["completed"] == 3
        yield running


def track(server, title):
    (found,) = server.tracks(q=title)
    return server.get(f"/api/tracks/{found['id']}")


def run_job(server, track_id, mode):
    (job,) = server.post("/api/jobs", {"track_ids": [track_id], "mode": mode})["items"]
    server.drain()
    return server.get(f"/api/jobs/{job['id']}")


def test_every_track_gains_a_tempo_grid_key_loudness_and_waveform(server):
    for name, bpm in TEMPOS.items():
        found = track(server, name)
        assert found["bpm"] == found["grid"]["segments"][0]["bpm"] == pytest.approx(bpm, abs=0.05)
        assert -30 < found["loudness_lufs"] < 0
        assert found["id"] in [match["id"] for match in server.tracks(key=found["camelot"], bpm_min=bpm - 1)]
        assert max(base64.b64decode(server.get(f"/api/tracks/{found['id']}/waveform")["low"])) > 0


def test_a_report_names_what_made_it(server):
    report = server.get(f"/api/tracks/{track(server, 'house')['id']}/report")
    assert report["musical"]["pcm_id"] == report["native"]["pcm_id"]
    assert any(name.endswith(".onnx") for name in report["musical"]["versions"])
    assert report["musical"]["versions"].keys() >= {"slipmat", "onnxruntime"}


def test_each_track_has_similar_tracks_and_the_closest_tempo_is_offered_next(server):
    house = track(server, "house")["id"]
    assert {match["title"] for match in server.get(f"/api/tracks/{house}/similar")["items"]} >= {"techno.aiff"}
    reasons = {match["title"]: match["reasons"] for match in server.get(f"/api/tracks/{house}/next")["items"]}
    assert "4.8% faster" in reasons["techno.aiff"]


def test_audio_is_served_as_it_is_and_honours_ranges(server, music):
    url, content = f"/api/tracks/{track(server, 'house')['id']}/audio", (music / "house.mp3").read_bytes()
    assert server.http.get(url).content == content
    for wanted, expected in {"10-19": content[10:20], "-5": content[-5:], "100-": content[100:]}.items():
        response = server.http.get(url, headers={"Range": f"bytes={wanted}"})
        assert (response.status_code, response.content) == (206, expected)
    assert server.http.get(url, headers={"Range": f"bytes={len(content)}-"}).status_code == 416
    assert server.http.get(url, headers={"Range": "bytes=0-1", "If-Range": '"older"'}).status_code == 200


@pytest.mark.parametrize("name", TEMPOS)
def test_the_listening_copy_is_on_the_timeline_of_the_analysis(server, name):
    found = track(server, name)
    wav = soundfile.info(io.BytesIO(server.http.get(f"/api/tracks/{found['id']}/listen").content))
    assert wav.duration == found["native"]["duration_seconds"]


def test_measurements_and_reports_are_reused_when_the_pcm_matches(server):
    job = run_job(server, track(server, "techno")["id"], "full")
    assert [stage["reused"] for stage in job["stages"]] == [True, True, False]


def test_index_only_never_opens_the_file(server, music):
    (music / "breaks.m4a").rename(music / "away")
    try:
        assert run_job(server, track(server, "breaks")["id"], "index")["state"] == "completed"
    finally:
        (music / "away").rename(music / "breaks.m4a")


def test_a_damaged_report_is_named_fails_index_only_and_is_mended_by_analysing_again(server):
    found = track(server, "breaks")
    for report in server.app.ledger.settings.data_dir.rglob(f"{found['pcm_id']}.*"):
        report.write_bytes(report.read_bytes()[:-1] + b"!")
    assert server.http.get(f"/api/tracks/{found['id']}/report").json()["reason"] == "report_damaged"
    job = run_job(server, found["id"], "index")
    assert (job["state"], job["reason"], job["attempts"]) == ("failed", "no_current_report", 1)
    assert run_job(server, found["id"], "neural")["state"] == "completed"
    assert server.get(f"/api/tracks/{found['id']}/report")["musical"]["summary"]["bpm"] == found["bpm"]


def test_tracks_are_out_of_date_when_the_pipeline_changes(server, monkeypatch):
    assert server.tracks(outdated=True) == []
    monkeypatch.setattr("slipmat_analysis.identity.musical_pipeline", lambda: "newer")
    assert len(server.tracks(outdated=True)) == len(server.tracks())


def test_a_file_changed_behind_our_back_is_noticed_by_each_stage(server, tmp_path):
    file = write_tone(tmp_path / "changing.wav", seed=1, title="changing")
    server.scan(tmp_path)
    server.drain()
    changing = track(server, "changing")["id"]
    write_tone(file, seed=2, seconds=4)
    assert run_job(server, changing, "neural")["reason"] == "stale"
    file.write_text("No longer audio.")
    job = run_job(server, changing, "full")
    assert (job["state"], job["reason"], job["attempts"]) == ("failed", "undecodable", 1)


def test_no_features_are_left_behind(server):
    assert list(server.app.ledger.settings.data_dir.glob("workspaces/*/cache/features/*")) == []
