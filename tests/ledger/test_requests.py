import pytest

from slipmat_shared.contracts.jobs import (
    CancelJobs,
    FinishStage,
    Mode,
    RequestJobs,
    RetryJobs,
    StageFailure,
    StartStage,
)
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE, WorkspaceDeleted
from slipmat_shared.errors import Refusal
from tests.support.tracks import stage_result

UNDECODABLE = StageFailure("undecodable", "It is not audio.", permanent=True)


def cancel(world, track_id, workspace=EMBEDDED_WORKSPACE):
    return world.ask(CancelJobs({track_id: world.job(track_id).id}), workspace)


def retry(world, track_id):
    return world.ask(RetryJobs({track_id: world.job(track_id).id}))


def test_a_new_track_gets_a_full_job(world):
    job = world.job(world.add_track())
    assert (job.state, job.input_revision) == ("queued", 1)
    assert [run.stage for run in job.stages] == ["native", "neural", "index"]


@pytest.mark.parametrize("mode", [Mode.NATIVE, Mode.NEURAL, Mode.INDEX])
def test_the_other_modes_run_one_stage(world, mode):
    track = world.analysed_track()
    world.request(track, mode=mode)
    world.run_stage(track)
    assert (world.job(track).state, [run.stage for run in world.job(track).stages]) == ("completed", [mode])


def test_an_equivalent_request_returns_the_stored_job(world):
    track = world.add_track()
    stored = world.job(track)
    assert [job.id for job in world.request(track).jobs] == [stored.id]


def test_a_track_has_one_active_job(world):
    track = world.add_track()
    queued = world.request(track, mode=Mode.INDEX)
    assert (queued.jobs, queued.busy, world.job(track).mode) == ([], [track], "full")


def test_only_the_callers_own_tracks_can_be_queued_or_cancelled(world):
    done, waiting = world.analysed_track(), world.add_track()
    assert world.request(done, workspace="other").jobs == []
    assert cancel(world, waiting, "other") == []
    assert (world.job(done).state, world.job(waiting).state) == ("completed", "queued")


def test_a_request_held_by_the_gateway_is_queued_once_under_the_id_that_was_shown(world):
    track = world.analysed_track()
    request = RequestJobs({track: 3}, Mode.NATIVE, False, "request")
    world.gateway.hold(EMBEDDED_WORKSPACE, request)
    world.settle()
    assert [job.id for job in world.gateway.held_jobs(EMBEDDED_WORKSPACE)] == [world.job(track).id]
    world.run_job(track)
    world.ask(request)
    assert world.job(track).state == "completed"


def test_a_second_opinion_is_refused_without_a_worker_that_can_give_one(world):
    with pytest.raises(Refusal, match="Essentia"):
        world.ask(RequestJobs({world.analysed_track(): 3}, Mode.NEURAL, True, "request"))


def test_queued_and_retrying_jobs_can_be_cancelled(world):
    queued, retrying = world.add_track(), world.add_track()
    world.run_stage(retrying, StageFailure("busy", "Later."))
    assert [job.state for track in (queued, retrying) for job in cancel(world, track)] == ["cancelled"] * 2
    world.now += 100
    assert world.offers() == []


def test_a_running_job_can_be_cancelled_and_its_result_is_refused(world):
    track = world.add_track()
    work, token = world.start(track)
    cancel(world, track)
    assert not world.ask(FinishStage(work, token, stage_result("native")))
    world.settle()
    assert (world.job(track).state, world.track(track).native) == ("cancelled", None)


@pytest.mark.parametrize("retry_before_the_catalog_answers", [True, False])
def test_a_job_cancelled_with_a_result_in_flight_can_be_retried(world, retry_before_the_catalog_answers):
    track = world.add_track()
    world.ask(FinishStage(*world.start(track), stage_result("native")))
    cancel(world, track)
    if not retry_before_the_catalog_answers:
        world.settle()
    retry(world, track)
    world.settle()
    assert world.work(track).stage == "neural"
    world.run_job(track)
    assert (world.job(track).state, world.track(track).revision) == ("completed", 3)


def test_a_retry_keeps_its_input_revision_and_starts_at_the_first_incomplete_stage(world):
    track = world.add_track()
    world.run_stage(track)
    world.run_stage(track, UNDECODABLE)
    (job,) = retry(world, track)
    assert (job.state, job.input_revision, job.current_revision, job.reason) == ("queued", 1, 2, None)
    assert (job.pending.stage, job.pending.attempts) == ("neural", 0)


def test_a_completed_job_is_neither_cancelled_nor_retried(world):
    track = world.analysed_track()
    assert cancel(world, track) == retry(world, track) == []


def test_a_message_for_a_deleted_workspace_starts_no_work_and_its_job_fails(world):
    doomed, spared = world.add_track("gone"), world.add_track()
    work = world.work(doomed)
    with world.gateway.transaction():
        world.gateway.announce("gone", WorkspaceDeleted())
    world.settle()
    assert world.ask(StartStage(work, "token"), "gone") is None
    assert (world.job(doomed).state, world.job(doomed).reason) == ("failed", "workspace_deleted")
    assert world.job(spared).state == "queued"
