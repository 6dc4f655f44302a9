"""The reports and features that the ledger removes."""

import pytest
from msgspec.structs import replace

from slipmat_shared.contracts.jobs import CancelJobs
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.tracks import Tags
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from tests.support.audio import write_tone
from tests.support.waiting import eventually


@pytest.fixture
def report(settings):
    """Where the report of a workspace's analysed tracks lies."""

    def path(workspace):
        folder = settings.workspace_dir(workspace) / "reports" / "pc"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / "pcm.native-1.native"

    return path


def replace_audio(world, track):
    world.change_track(track, lambda entry: entry.observe(replace(entry.state.file, fingerprint="new"), Tags()))
    world.hosts[Source.ANALYSIS].run_effects()


def test_a_report_goes_with_the_last_track_that_has_its_audio(world, report):
    first, second = world.analysed_track("ada"), world.analysed_track("ada")
    report("ada").touch()
    replace_audio(world, first)
    assert report("ada").exists()
    replace_audio(world, second)
    assert not report("ada").exists()


def test_a_report_that_cannot_be_unlinked_stops_nobody(world, report):
    track = world.analysed_track("ada")
    report("ada").mkdir()
    replace_audio(world, track)
    assert world.job(world.add_track("bo")).state == "queued"
    assert world.job(world.add_track("ada")).state == "queued"
    assert [parked.topic for parked in world.ledger.effects.failures("ada").values()] == ["analysis.discard_reports.v1"]


def test_a_deleted_workspaces_reports_are_removed_after_the_commit(world, report):
    world.analysed_track("ada")
    (path := report("ada")).touch()
    with world.gateway.transaction():
        world.gateway.announce("ada", WorkspaceDeleted())
    world.settle()
    assert path.exists()
    world.hosts[Source.ANALYSIS].run_effects()
    assert not path.exists()


def test_a_cancelled_job_leaves_no_features_behind(world, settings):
    track = world.add_track("ada")
    world.run_stage(track)
    features = settings.workspace_dir("ada") / "cache" / "features" / track
    features.parent.mkdir(parents=True)
    features.touch()
    world.ask(CancelJobs({track: world.job(track).id}), "ada")
    world.hosts[Source.ANALYSIS].run_effects()
    assert not features.exists()


def test_a_removed_track_keeps_its_reports_until_the_trash_is_emptied(analysing_server, music, settings):
    server = analysing_server
    write_tone(music / "tone.flac", seconds=1)
    server.scan(music)
    server.drain()
    (track,) = server.tracks()
    removal = {"track_ids": [track["id"]], "delete_files": True, "trash": True}

    server.finish(server.post("/api/deletions", removal))
    server.finish(server.post("/api/trash/restore", {"all": True}))
    assert server.get(f"/api/tracks/{track['id']}/report")["musical"]
    assert server.get("/api/queue")["remaining"] == 0

    server.finish(server.post("/api/deletions", removal))
    server.finish(server.post("/api/trash/empty", {"ids": [track["id"]]}))
    assert eventually(lambda: not list(settings.data_dir.glob("workspaces/*/reports/*/*")))
