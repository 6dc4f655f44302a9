"""A data folder of each released format must open whole in every later release.

`format_N.zip` holds the folder, without its caches, and what the API said about it. It is written once, as that format
is released, by `python -m tests.end_to_end.test_format_archives ARCHIVE`.
"""

import json
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from slipmat import archive, moving
from slipmat.data_folder import FORMAT, DataFolder
from slipmat_shared.settings import Settings
from tests.support.audio import write_tone
from tests.support.command import slipmat
from tests.support.server import start_server
from tests.support.snapshot import everything, fill, missing

STORED = sorted(Path(__file__).parent.glob("format_*.zip"))
ANSWERS = "answers.json"


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_opens_whole_and_can_be_worked_on(settings, path):
    with zipfile.ZipFile(path) as stored:
        stored.extractall(settings.data_dir)
    answers = json.loads((settings.data_dir / ANSWERS).read_text())
    if path.stem == "format_1":
        # That release gave the first track's corrected tempo the confidence of the one that its analysis had found.
        answers["tracks"][0][""]["confidence"] = None
    with start_server(replace(settings, reanalyse=False)) as server:
        assert list(missing(answers, everything(server))) == []
        (upload,) = server.tracks(q="upload")
        (original,) = settings.data_dir.glob("workspaces/*/uploads/**/*.mp3")
        assert server.http.get(f"/api/tracks/{upload['id']}/audio").content == original.read_bytes()
        review = {"expected_revision": upload["revision"], "bpm": 99}
        assert server.post(f"/api/tracks/{upload['id']}/review", review)["revision"] == upload["revision"] + 1


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_moves_to_another_server_with_the_work_on_files_that_are_not_there(server, music, tmp_path, path):
    with zipfile.ZipFile(path) as stored:
        answers = json.loads(stored.read(ANSWERS))
    (root,) = (library["path"] for library in answers["libraries"] if library["name"] != "Uploads")
    write_tone(music / "other.flac", seed=7, seconds=1)
    moved = moving.move(Path(shutil.copy(path, tmp_path)), server, [(root, str(music))], announce=lambda _: None)
    assert moved.not_found == ["one.flac", "two.wav"]
    for track in answers["tracks"]:
        work = {name: track[""][name] for name in ("bpm", "key", "cues", "rating", "labels")}
        assert list(missing(work, server.get(f"/api/tracks/{track['']['id']}"))) == []
    assert [server.get(f"/api/crates/{crate['id']}")["track_ids"] for crate in answers["crates"]] == [
        crate["track_ids"] for crate in answers["crates"]
    ]


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (tmp_path / "format").write_text(f"{FORMAT + 1}\n")
    refused = slipmat(tmp_path, "serve", "--port", 0, check=False)
    assert (refused.returncode, "Upgrade Slipmat" in refused.stderr) == (1, True)
    assert {path.name for path in tmp_path.iterdir()} <= {"format", "lock"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="slipmat-") as top:
        with start_server(Settings(data_dir=Path(top, "data"), port=0, watch=False), analyse=True) as server:
            fill(server, Path(top, "music"))
            said = everything(server)
        archive.write(DataFolder(Path(top, "data")), Path(sys.argv[1]))
    with zipfile.ZipFile(sys.argv[1], "a", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr(ANSWERS, json.dumps(said))
