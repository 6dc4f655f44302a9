import json
import os
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from slipmat.commands import analyze as command
from tests.support import sabotage
from tests.support.audio import RATE, write_audio, write_beat


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)


def test_json_has_a_line_for_each_file_in_order_and_fails_if_one_does(tmp_path):
    write_beat("crate/a.FLAC", bpm=126, seconds=16)
    (tmp_path / "crate/b.mp3").write_text("Not music.")
    write_audio(b"crate/caf\xe9.wav", np.zeros(RATE))
    for junk in ("crate/._a.mp3", "crate/notes.txt"):
        (tmp_path / junk).write_text("Junk.")

    result = CliRunner().invoke(command.analyze, ["--json", "--jobs", "2", "crate", "./absent.mp3"])

    music, text, silence, absent = lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert [line["file"] for line in lines] == ["crate/a.FLAC", "crate/b.mp3", "crate/caf\udce9.wav", "./absent.mp3"]
    assert (music["bpm"], music["key"], music["camelot"], music["duration_seconds"]) == (126, "A minor", "8A", 16)
    assert np.diff(music["beats"]) == pytest.approx(60 / 126, abs=1e-3)
    assert set(music["downbeats"]) < set(music["beats"])
    assert [silence[name] for name in ("bpm", "key", "loudness_lufs", "beats", "vocals")] == [None, None, None, [], []]
    assert "not in a known audio format" in text["error"]
    assert "No such file" in absent["error"]


def test_the_table_shows_the_figures_and_no_control_characters():
    write_beat("a\x1b[2J.wav", bpm=126, seconds=16)
    result = CliRunner().invoke(command.analyze, ["."], color=True)
    assert result.exit_code == 0
    row = result.stdout.splitlines()[1].split()
    assert (row[:4], row[-1]) == (["126.00", "A", "minor", "8A"], "./a?[2J.wav")


def test_a_folder_without_audio_is_an_error():
    result = CliRunner().invoke(command.analyze, ["."])
    assert (result.exit_code, result.stderr) == (1, "Error: There are no audio files in those folders.\n")


def test_a_worker_that_dies_costs_only_the_file_it_held(monkeypatch):
    shutil.copy(write_beat("crash.wav", seconds=1), "b.wav")
    monkeypatch.setattr(command, "analyse_file", sabotage.analyse_file)
    result = CliRunner().invoke(command.analyze, ["--json", "--jobs", "1", "crash.wav", "b.wav"])
    crashed, next_file = map(json.loads, result.stdout.splitlines())
    assert crashed == {"file": "crash.wav", "error": "The decoder crashed on this file."}
    assert next_file["duration_seconds"] == 1
