from slipmat_analysis.ledger import dispatcher, stage_leases
from slipmat_shared.contracts.jobs import FinishStage, ReleaseStage, RenewLease, StageFailure, StartStage
from tests.support.tracks import stage_result

BUSY = StageFailure("storage", "The disk is busy.")


def let_pass(world, seconds):
    world.now += seconds
    stage_leases.expire_leases(world.ledger)


def test_a_lease_lasts_two_minutes(world):
    track = world.add_track()
    world.start(track)
    let_pass(world, 119)
    assert world.job(track).state == "processing"
    let_pass(world, 1)
    assert (world.job(track).state, world.job(track).reason) == ("retrying", "lease_expired")


def test_a_renewed_lease_lasts_until_the_thirty_minute_deadline_and_no_longer(world):
    track = world.add_track()
    work, token = world.start(track)
    for _ in range(17):
        let_pass(world, 100)
        assert world.ask(RenewLease(work, token))
    let_pass(world, 100)
    assert not world.ask(RenewLease(work, token))
    assert world.job(track).state == "retrying"


def test_a_nights_sleep_costs_a_running_stage_nothing(world, monkeypatch):
    track = world.add_track()
    work, token = world.start(track)
    monkeypatch.setattr(world.ledger.database, "seconds_asleep", lambda: 8 * 3600)
    let_pass(world, 8 * 3600)
    assert world.ask(RenewLease(work, token))
    let_pass(world, 100)
    assert world.ask(FinishStage(work, token, stage_result("native")))
    assert world.job(track).stages[0].attempts == 1


def test_a_stale_token_cannot_write(world):
    track = world.add_track()
    work, stale = world.start(track)
    let_pass(world, 120)
    world.start(track)
    assert not world.ask(RenewLease(work, stale))
    assert not world.ask(FinishStage(work, stale, stage_result("native")))
    world.ask(ReleaseStage(work, stale))
    assert (world.job(track).state, world.job(track).pending.attempts) == ("processing", 2)


def test_a_duplicate_delivery_cannot_take_a_running_lease(world):
    work, token = world.start(world.add_track())
    assert world.ask(StartStage(work, "another worker")) is None
    assert world.ask(StartStage(work, token)).job.pending.attempts == 1


def test_a_late_duplicate_cannot_start_a_finished_stage(world):
    track = world.add_track()
    work = world.work(track)
    world.run_stage(track)
    assert world.ask(StartStage(work, "late")) is None


def test_an_expired_lease_uses_an_attempt_and_the_third_fails_the_job(world):
    track, states = world.add_track(), []
    for _ in range(3):
        world.start(track)
        let_pass(world, 120)
        states.append((world.job(track).state, world.job(track).pending.attempts))
    assert states == [("retrying", 1), ("retrying", 2), ("failed", 3)]


def test_a_transient_failure_retries_after_thirty_seconds(world):
    track = world.add_track()
    world.run_stage(track, BUSY)
    assert (world.job(track).state, world.job(track).detail) == ("retrying", "The disk is busy.")
    world.now += 29
    assert world.ask(StartStage(world.work(track), "early")) is None
    world.now += 1
    assert world.ask(StartStage(world.work(track), "due")).job.pending.attempts == 2


def test_a_permanent_failure_fails_at_once_with_its_reason(world):
    track = world.add_track()
    world.run_stage(track, StageFailure("undecodable", "It is not audio.", permanent=True))
    job = world.job(track)
    assert (job.state, job.reason, job.detail, job.pending.attempts) == ("failed", "undecodable", "It is not audio.", 1)
    assert len(dispatcher.plan(world.ledger)[1]) == 1


def test_each_stage_has_its_own_three_attempts(world):
    track = world.add_track()
    for _ in range(3):
        for _ in range(2):
            world.run_stage(track, BUSY)
            world.now += 30
        world.run_stage(track)
    assert (world.job(track).state, [run.attempts for run in world.job(track).stages]) == ("completed", [3, 3, 3])


def test_recovery_starts_at_the_first_incomplete_stage_and_earlier_results_stay(world):
    track = world.add_track()
    world.run_stage(track)
    world.start(track)
    let_pass(world, 120)
    assert [offer.work.stage for offer in world.offers()] == ["neural"]
    assert world.track(track).native.loudness_lufs == -9


def test_taking_over_at_start_up_uses_no_attempt(world):
    running, offered = world.add_track(), world.add_track()
    world.offers()
    world.start(running)
    stage_leases.take_over(world.ledger)
    assert (world.job(running).state, world.job(running).pending.attempts) == ("queued", 0)
    assert [offer.work.track_id for offer in world.offers()] == [running, offered]


def test_a_worker_that_shuts_down_hands_its_attempt_back(world):
    track = world.add_track()
    world.ask(ReleaseStage(*world.start(track)))
    assert (world.job(track).state, world.job(track).pending.attempts) == ("queued", 0)


def test_the_index_stage_gets_the_report_that_its_job_wrote_before_an_upgrade(world):
    track = world.add_track()
    for _ in ("native", "neural"):
        world.run_stage(track)
    assert world.ask(StartStage(world.work(track), "token")).musical_pipeline == "neural-1"
