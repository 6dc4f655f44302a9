"""Who may run a stage. A started stage has a token, and nothing is accepted without it."""

from slipmat_analysis import identity
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared.contracts.jobs import (
    DEADLINE_SECONDS,
    LEASE_SECONDS,
    Assignment,
    FinishStage,
    ReleaseStage,
    RenewLease,
    StageFailure,
    StartStage,
)
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.messaging.routes import Table

_LAPSED = StageFailure("lease_expired", "The worker stopped answering, or ran out of time.")


def start_stage(ledger: Ledger, _caller: Caller, command: StartStage) -> Assignment | None:
    work, now = command.work, ledger.now()
    pipeline, track = ledger.find(Pipeline, work.track_id), ledger.track(work.workspace, work.track_id)
    if not (pipeline and track and pipeline.is_at(work)):
        return None
    if pipeline.waits_for_worker(now):
        pipeline.start(pipeline.job.pcm_id or track.pcm_id, now)
        ledger.save(pipeline)
        ledger.leases.grant(work.track_id, command.token, LEASE_SECONDS)
    elif not _held(ledger, command):  # the holder may be asking again because our answer was lost
        return None
    return Assignment(
        work=work,
        job=pipeline.job,
        library_id=track.library_id,
        path=track.path,
        stamp=track.stamp,
        musical_pipeline=identity.musical_pipeline(),
    )


def renew_lease(ledger: Ledger, _caller: Caller, command: RenewLease) -> bool:
    if not (pipeline := _held(ledger, command)):
        return False
    until_deadline = (pipeline.stage.started_at or 0) + DEADLINE_SECONDS - ledger.now()
    return ledger.leases.renew(pipeline.id, command.token, min(LEASE_SECONDS, until_deadline))


def finish_stage(ledger: Ledger, _caller: Caller, command: FinishStage) -> bool:
    if not (pipeline := _held(ledger, command)):
        return False
    if isinstance(outcome := command.outcome, StageFailure):
        pipeline.fail_stage(outcome, ledger.now())
    else:
        pipeline.finish(outcome, ledger.now())
        if outcome.stamp:
            update = "UPDATE tracks SET decoded_size = ?, decoded_modified_ns = ?, pcm_id = ? WHERE id = ?"
            ledger.database.execute(update, *outcome.stamp, outcome.pcm_id, pipeline.id)
    ledger.save(pipeline)
    return True


def release_stage(ledger: Ledger, _caller: Caller, command: ReleaseStage) -> None:
    if pipeline := _held(ledger, command):
        pipeline.hand_back()
        ledger.save(pipeline)


def expire_leases(ledger: Ledger) -> None:
    """A lapsed lease uses up its attempt. It has waited long enough already, so the retry is due at once."""
    if ledger.leases.lapsed():
        with ledger.transaction():
            for pipeline in _pipelines(ledger, ledger.leases.lapsed()):
                pipeline.fail_stage(_LAPSED, ledger.now(), wait_seconds=0)
                ledger.save(pipeline)


def take_over(ledger: Ledger) -> None:
    """For the sole process on a store: whoever held a lease or an offer is gone, through no fault of the job's."""
    with ledger.transaction():
        for pipeline in _pipelines(ledger, ledger.leases.names()):
            pipeline.hand_back()
            ledger.save(pipeline)
        ledger.database.execute("UPDATE waiting SET offered_at = NULL WHERE offered_at IS NOT NULL")
        ledger.database.execute("DELETE FROM workers")


def _held(ledger: Ledger, command: StartStage | RenewLease | FinishStage | ReleaseStage) -> Pipeline | None:
    if ledger.leases.holder(command.work.track_id) != command.token:
        return None
    return ledger.get(Pipeline, command.work.track_id, command.work.workspace)


def _pipelines(ledger: Ledger, track_ids: list[str]) -> list[Pipeline]:
    return [pipeline for id in track_ids if (pipeline := ledger.find(Pipeline, id))]


ROUTES: Table = {
    StartStage: start_stage,
    RenewLease: renew_lease,
    FinishStage: finish_stage,
    ReleaseStage: release_stage,
}
