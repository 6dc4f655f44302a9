from msgspec.structs import replace

from slipmat_shared.contracts.jobs import FILE_UNREADABLE, FinishStage, Mode, RetryJobs, StageFailure, StageMeasured
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.track_commands import EditTrack, ReviewTrack
from slipmat_shared.contracts.tracks import Details, Tags
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from tests.support.tracks import audio_file, stage_result


def test_the_ledger_records_revisions_stages_results_attempts_and_times(world):
    job = world.job(world.analysed_track())
    assert (job.state, job.input_revision, job.current_revision, job.pcm_id) == ("completed", 1, 3, "pcm")
    assert [(run.pipeline, run.attempts) for run in job.stages] == [("native-1", 1), ("neural-1", 1), ("index-1", 1)]
    assert all(job.requested_at < run.started_at <= run.finished_at <= job.finished_at for run in job.stages)


def test_finishing_a_stage_and_making_the_next_dispatchable_is_one_commit(world):
    track = world.add_track()
    world.ask(FinishStage(*world.start(track), stage_result("native")))
    world.deliver(Source.CATALOG, Source.ANALYSIS)
    assert world.offers() == []
    commits = []
    world.ledger.on_commit.append(lambda: commits.append(world.job(track).pending.stage))
    world.deliver(Source.ANALYSIS, Source.CATALOG)
    assert commits == ["neural"]
    assert [offer.work.stage for offer in world.offers()] == ["neural"]


def test_replaying_a_result_does_not_raise_the_revision_again(world):
    track = world.add_track()
    work, token = world.start(track)
    world.ask(FinishStage(work, token, stage_result("native")))
    measured = StageMeasured(world.job(track), stage_result("native"))
    assert not world.ask(FinishStage(work, token, stage_result("native")))
    with world.ledger.transaction():
        world.ledger.announce(EMBEDDED_WORKSPACE, measured)
    world.settle()
    world.hosts[Source.CATALOG].consume(world.ledger.read_log(0))
    assert (world.track(track).revision, world.job(track).current_revision) == (2, 2)


def test_a_review_during_analysis_makes_the_job_stale_and_only_a_fresh_one_can_follow(world):
    track = world.add_track()
    work, token = world.start(track)
    world.ask(ReviewTrack(track, 1, bpm=100))
    world.settle()
    job = world.job(track)
    assert (job.state, job.reason) == ("failed", "stale")
    assert "fresh job" in job.detail
    assert not world.ask(FinishStage(work, token, stage_result("native")))
    assert world.ask(RetryJobs({track: job.id})) == []
    world.request(track)
    world.run_job(track)
    assert (world.job(track).state, world.job(track).input_revision, world.track(track).shown.bpm) == (
        "completed",
        2,
        100,
    )


def test_the_catalog_refuses_a_result_that_crossed_with_a_review(world):
    track = world.add_track()
    world.ask(FinishStage(*world.start(track), stage_result("native")))
    world.ask(ReviewTrack(track, 1, bpm=100))
    world.settle()
    assert (world.job(track).reason, world.track(track).native, world.track(track).revision) == ("stale", None, 2)


def test_a_job_asked_for_just_after_a_review_is_not_stale(world):
    track = world.analysed_track()
    world.ask(ReviewTrack(track, 3))
    world.request(track)
    world.settle()
    assert world.job(track).state == "queued"


def test_editing_tags_during_analysis_leaves_the_job_alone(world):
    track = world.add_track()
    world.run_stage(track)
    world.ask(EditTrack(track, None, Details(rating=5)))
    world.run_job(track)
    assert (world.job(track).state, world.track(track).details.rating) == ("completed", 5)


def test_a_changed_file_during_analysis_replaces_the_job_with_a_fresh_one(world):
    track = world.add_track()
    work, token = world.start(track)
    world.change_track(track, lambda entry: entry.observe(audio_file(), Tags()))
    assert not world.ask(FinishStage(work, token, stage_result("native")))
    fresh, stale = (
        record.event.job for record in world.ledger.history(type(world.ledger.pipeline("", track)), track, 2)
    )
    assert (stale.id, stale.reason, fresh.state, fresh.input_revision) == (work.job_id, "stale", "queued", 2)


def test_a_stage_checks_the_pcm_identity(world):
    track = world.analysed_track()
    world.request(track, mode=Mode.NEURAL)
    world.run_stage(track, pcm_id="other audio", bpm=90.0)
    assert (world.job(track).reason, world.track(track).shown.bpm) == ("stale", 128)


def test_a_prediction_is_never_marked_as_reviewed(world):
    sure, doubtful = world.analysed_track(), world.analysed_track(needs_review=True)
    assert (world.track(sure).review, world.track(doubtful).review) == ("unreviewed", "needs_review")


def test_a_track_whose_file_was_away_is_queued_when_it_is_seen_again(world):
    track = world.add_track()
    world.run_stage(track, StageFailure(FILE_UNREADABLE, "Gone.", permanent=True))
    world.change_track(track, lambda entry: entry.observe(replace(entry.state.file, path=b"moved.flac"), Tags()))
    assert world.job(track).state == "queued"


def test_a_deleted_track_takes_its_job_with_it_and_a_restored_one_gets_another(world):
    track = world.add_track()
    world.change_track(track, lambda entry: entry.delete())
    assert world.offers() == []
    world.change_track(track, lambda entry: entry.restore())
    assert [offer.work.track_id for offer in world.offers()] == [track]
