"""Copies and versions in a running server, from the scan to the undo of a merge. Each test leaves it as it was."""

import json
from types import SimpleNamespace
from unittest.mock import AsyncMock

import numpy as np
import pytest
from click.testing import CliRunner

from slipmat.main import main
from slipmat_gateway.api import duplicates as duplicates_api
from slipmat_gateway.workspace import Workspace
from slipmat_shared.media.decode import Decoder
from slipmat_shared.settings import Settings
from tests.catalog.desk import Desk
from tests.duplicates.songs import MUTED_AT, padded, song
from tests.support.audio import RATE, beat, write_audio
from tests.support.server import start_server

MP3_LEAD, INTRO_SECONDS = 1.2345, 8


def stereo(samples):
    return np.stack([samples, 0.7 * samples + 0.2 * np.roll(samples, 30)], axis=1)


@pytest.fixture(scope="module")
def dj(tmp_path_factory):
    folder = tmp_path_factory.mktemp("duplicates")
    music, names = folder / "music", {"artist": "Moss", "title": "Night Bus"}
    write_audio(music / "best.aiff", stereo(song()))
    write_audio(music / "old.mp3", stereo(padded(0.5 * song(), MP3_LEAD)), kbps=128, **names)
    with Decoder(music / "old.mp3") as decoder:
        write_audio(music / "fake.flac", np.concatenate([block.copy() for block in decoder.blocks()]))
    write_audio(music / "clean.wav", stereo(song(muted=[MUTED_AT])))
    # It has an intro, and lacks the song's seconds 12 to 16.
    edit = [0.7 * beat(120, INTRO_SECONDS, 5, harmony=False), song()[: 12 * RATE], song()[16 * RATE :]]
    write_audio(music / "edit.wav", stereo(np.concatenate(edit)))
    write_audio(music / "remix.wav", stereo(song(2, seconds=31)), artist="Moss", title="Night Bus (Fern Remix)")
    write_audio(music / "other.wav", stereo(song(1)))
    settings = Settings(data_dir=folder / "data", port=0, workers=1, watch=False)
    with start_server(settings, analyse=True) as server:
        server.scan(music)
        server.drain()
        desk = Desk(server)
        desk.ids = SimpleNamespace(**{track["path"].partition(".")[0]: track["id"] for track in server.tracks()})
        desk.music, desk.data_dir = music, settings.data_dir
        every = list(vars(desk.ids).values())
        for id in every:
            desk.edit(id, kind="track")
        yield desk


@pytest.fixture(autouse=True)
def undo_everything(dj):
    earlier = {action["id"] for action in dj.server.items("/api/activity")}
    yield
    for action in list(dj.server.items("/api/activity")):
        if action["id"] not in earlier and action["undoable"] and not action["undoes"]:
            dj.undo(action["id"])


def paths(dj, **parameters):
    return [[track["path"] for track in group["tracks"]] for group in dj.server.items("/api/duplicates", **parameters)]


def finished(dj, path, **body):
    action = dj.write("POST", path, **body)
    return action, dj.server.finish(dj.answer)


def test_copies_are_grouped_by_sound_and_an_mp3_saved_as_flac_loses(dj):
    (group,) = dj.get("/api/duplicates", kind="copies")["items"]
    assert group["keep"] == dj.ids.best
    assert group["track_ids"] == [dj.ids.best, dj.ids.old, dj.ids.fake]
    assert "Made from a lossy file" in group["tracks"][2]["faults"]
    assert dj.get("/api/duplicates/summary") == {"compared": 7, "waiting": 0, "not_analysed": 0}


def test_versions_are_linked_by_sound_and_a_remix_by_its_name(dj):
    (group,) = dj.get("/api/duplicates", kind="versions")["items"]
    tracks = {track["path"]: track for track in group["tracks"]}
    assert tracks.keys() == {"best.aiff", "old.mp3", "fake.flac", "clean.wav", "edit.wav", "remix.wav"}
    assert len({track["version"] for track in tracks.values()}) == 4
    assert tracks["clean.wav"]["differs_at"] == pytest.approx([MUTED_AT], abs=0.3)
    assert paths(dj, kind="versions", track_id=dj.ids.other) == []


def test_a_version_is_never_merged(dj):
    assert dj.refused("POST", "/duplicates/merge", keep=dj.ids.best, merge=[dj.ids.clean])["reason"] == "not_copies"
    _, ended = finished(dj, "/duplicates/merge", groups=[{"keep": dj.ids.best, "merge": [dj.ids.clean, dj.ids.fake]}])
    assert ended["result"]["merged"] == 1
    assert [left["track_id"] for left in ended["result"]["left"]] == [dj.ids.clean]
    assert dj.shown(dj.ids.clean)


def test_a_merge_that_is_sent_again_gets_its_first_answer_while_reads_are_behind(dj, monkeypatch):
    request = {"json": {"keep": dj.ids.best, "merge": [dj.ids.fake]}, "headers": {"Idempotency-Key": "once"}}
    first = dj.server.call("POST", "/api/duplicates/merge", **request)
    dj.server.finish(first)

    async def as_before(_workspace, _table, ids, _scope=None):
        return dict.fromkeys(ids)

    with monkeypatch.context() as patch:
        patch.setattr(duplicates_api, "find_groups", AsyncMock(return_value=SimpleNamespace(groups=[])))
        patch.setattr(Workspace, "rows", as_before)
        assert dj.server.call("POST", "/api/duplicates/merge", **request) == first


def test_a_merge_carries_all_the_work_deletes_no_file_and_is_one_undo(dj):
    best, old = dj.ids.best, dj.ids.old
    dj.add_cue(old, seconds=MP3_LEAD + 4, pad=0, name="Drop")
    dj.add_cue(old, seconds=MP3_LEAD + 8, end_seconds=MP3_LEAD + 10)
    dj.review(old, grid={"segments": [{"start_seconds": 0.2445, "bpm": 120, "beat_in_bar": 3}]}, key="A minor")
    dj.edit(old, rating=4, labels=["peak"])
    dj.write("POST", "/crates", name="Friday", track_ids=[dj.ids.other, old, dj.ids.clean, dj.ids.fake])
    crate = f"/api/crates/{dj.answer['id']}/tracks"
    dj.write("POST", "/gigs", name="Friday", track_ids=[old])

    def state():
        tracks = [dj.shown(id) | {"revision": 0} for id in (best, old)]
        return tracks, [track["id"] for track in dj.server.items(crate)], paths(dj)

    before, files = state(), {path: path.read_bytes() for path in dj.music.iterdir()}
    action, ended = finished(dj, "/duplicates/merge", keep=best, merge=[old, dj.ids.fake])
    assert ended["result"] == {"merged": 2, "removed": 2, "cues": 2, "left": [], "left_total": 0, "notes": []}
    kept = dj.shown(best)
    assert [cue["seconds"] for cue in kept["cues"]] == pytest.approx([4, 8], abs=0.002)
    assert kept["cues"][1]["end_seconds"] == pytest.approx(10, abs=0.002)
    (segment,) = kept["grid"]["segments"]
    assert segment["start_seconds"] == pytest.approx(0.01, abs=0.002)
    assert segment["beat_in_bar"] == 1
    wanted = {
        "title": "Night Bus",
        "rating": 4,
        "labels": ["peak"],
        "key": "A minor",
        "review": "reviewed",
        "play_count": 1,
    }
    assert {name: kept[name] for name in wanted} == wanted
    assert [track["id"] for track in dj.server.items(crate)] == [dj.ids.other, best, dj.ids.clean]
    assert paths(dj) == []
    assert {path: path.read_bytes() for path in dj.music.iterdir()} == files

    undone = dj.undo(action)
    assert undone["left"] == []
    assert state() == before
    redone = dj.undo(undone["action"])
    assert dj.shown(best)["cues"] == kept["cues"]
    assert dj.server.http.get(f"/api/tracks/{old}").status_code == 404
    dj.undo(redone["action"])


def test_copies_that_are_wanted_side_by_side_leave_the_list(dj):
    dj.write("POST", "/duplicates/dismiss", track_ids=[dj.ids.best, dj.ids.old])
    assert len(paths(dj)) == 1
    action = dj.write("POST", "/duplicates/dismiss", track_ids=[dj.ids.fake])
    assert paths(dj) == []
    assert len(paths(dj, dismissed=True)) == 1
    dj.undo(action)
    assert len(paths(dj)) == 1


def test_cues_are_carried_to_a_version_where_its_audio_matches(dj):
    for seconds in (0, 6, 13, 16):
        dj.add_cue(dj.ids.old, seconds=MP3_LEAD + seconds)
    _, ended = finished(dj, "/duplicates/carry-cues", source_id=dj.ids.old, target_id=dj.ids.edit)
    carried = [cue["seconds"] for cue in dj.shown(dj.ids.edit)["cues"]]
    assert carried == pytest.approx([INTRO_SECONDS, INTRO_SECONDS + 6, INTRO_SECONDS + 12], abs=0.002)
    assert [note["what"] for note in ended["result"]["notes"]] == [
        "Memory cue at 0:14 marks audio that the other track does not have"
    ]
    _, ended = finished(dj, "/duplicates/carry-cues", source_id=dj.ids.old, target_id=dj.ids.other)
    assert ended["result"]["cues"] == 0


def test_what_to_play_next_leaves_out_this_song_and_names_another_once(dj):
    def following(id):
        return {track["path"] for track in dj.get(f"/api/tracks/{id}/next")["items"]}

    assert following(dj.ids.clean) <= {"other.wav", "remix.wav"}
    assert len(following(dj.ids.other) & {"best.aiff", "old.mp3", "fake.flac"}) == 1


def test_a_planned_set_takes_a_recording_once(dj):
    dj.write("POST", "/crates", name="Saturday")
    pool = {"track_ids": [dj.ids.best, dj.ids.fake, dj.ids.clean, dj.ids.other]}
    dj.write("POST", f"/crates/{dj.answer['id']}/plan", pool=pool, minutes=30)
    assert len(dj.answer["track_ids"]) == 2


def test_readiness_warns_of_a_copy_and_not_of_a_version(dj):
    chosen = [dj.ids.best, dj.ids.clean, dj.ids.old]
    _, ended = finished(dj, "/readiness", track_ids=chosen, players=["cdj-3000"])
    report = dj.get(f"/api/readiness/{ended['id']}")
    warned = [track["path"] for track in report["tracks"] if "duplicate" in (f["code"] for f in track["findings"])]
    assert warned == ["old.mp3"]


def test_the_command_lists_and_merges(dj):
    def run(*arguments):
        result = CliRunner().invoke(main, ["duplicates", *arguments], env={"SLIPMAT_DATA_DIR": str(dj.data_dir)})
        assert result.exit_code == 0, result.output
        return result.output

    assert f"keep  {dj.ids.best}" in run()
    assert json.loads(run("--json"))["items"][0]["keep"] == dj.ids.best
    assert "Tracks merged: 2." in run("merge", "--all", "--no-remove")
    assert dj.shown(dj.ids.best)["artist"] == "Moss"
    assert dj.shown(dj.ids.old)
