import numpy as np
import pytest

from slipmat_analysis import second_opinion
from slipmat_shared.music.keys import Key
from tests.support.audio import RATE, write_audio, write_beat

pytestmark = pytest.mark.skipif(not second_opinion.available(), reason="Essentia is not installed")


def test_essentia_hears_the_key_and_tempo_at_any_sample_rate(tmp_path):
    opinion = second_opinion.ask(write_beat(tmp_path / "a.flac", bpm=126, seconds=16, rate=48_000), "id")
    assert (opinion.pcm_id, opinion.key, opinion.bpm) == ("id", Key.A_MINOR, pytest.approx(126, abs=1))
    assert opinion.analyser.startswith("Essentia 2.")


def test_essentia_is_not_asked_to_invent_figures_for_silence(tmp_path):
    opinion = second_opinion.ask(write_audio(tmp_path / "a.wav", np.zeros(5 * RATE)), "id")
    assert (opinion.bpm, opinion.key, opinion.key_strength) == (None, None, None)


def test_a_job_adds_the_opinion_to_the_report_and_changes_no_value(analysing_server, music):
    server = analysing_server
    write_beat(music / "a.flac", bpm=126, seconds=16)
    server.scan(music)
    server.drain()
    report = f"/api/tracks/{server.tracks()[0]['id']}/report"
    before = server.get(report)
    server.post("/api/jobs", {"search": "", "mode": "neural", "second_opinion": True})
    assert server.drain()["completed"] == 1
    after = server.get(report)
    assert (after["second_opinion"]["key"], after["musical"]) == ("A minor", before["musical"])
