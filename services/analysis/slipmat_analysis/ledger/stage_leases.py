"""Who may run a stage. A started stage has a token, and nothing is accepted without it."""

from slipmat_analysis import identity
from slipmat_analysis.ledger import lanes, offline_libraries
from slipmat_analysis.ledger.application import Ledger, deadline_lease
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared.contracts.jobs import (
    DEADLINE_SECONDS,
    LEASE_SECONDS,
    LIBRARY_OFFLINE,
    Assignment,
    FinishStage,
    ReleaseStage,
    RenewLease,
    Stage,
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
    is_held = pipeline.job.needs_file and offline_libraries.is_held(ledger, work.workspace, track.library_id)
    if is_held or lanes.must_give_way(ledger, work):
        ledger.database.execute("UPDATE waiting SET offered_at = NULL WHERE track_id = ?", work.track_id)
        ledger.call_after_commit(ledger.on_commit)  # the dispatcher can offer another library's job instead
        return None
    if pipeline.waits_for_worker(now):
        pipeline.start(pipeline.job.pcm_id or track.pcm_id, now)
        ledger.save(pipeline)
        ledger.leases.grant(work.track_id, command.token, LEASE_SECONDS)
        ledger.leases.grant(deadline_lease(work.track_id), command.token, DEADLINE_SECONDS)
    elif not _leased_pipeline(ledger, command):  # the holder may be asking again because our answer was lost
        return None
    # An upgrade can come between a job's neural stage and its index stage, which must still find the job's report.
    written = next((run.pipeline for run in pipeline.job.stages if run.stage is Stage.NEURAL), None)
    return Assignment(
        work=work,
        job=pipeline.job,
        library_id=track.library_id,
        path=track.path,
        stamp=track.stamp,
        musical_pipeline=written or identity.musical_pipeline(),
    )


def renew_lease(ledger: Ledger, _caller: Caller, command: RenewLease) -> bool:
    return ledger.leases.renew(command.work.track_id, command.token, LEASE_SECONDS)


def finish_stage(ledger: Ledger, _caller: Caller, command: FinishStage) -> bool:
    if not (pipeline := _leased_pipeline(ledger, command)):
        return False
    outcome = command.outcome
    if isinstance(outcome, StageFailure) and outcome.reason == LIBRARY_OFFLINE:
        pipeline.hand_back()
        if track := ledger.track(pipeline.workspace, pipeline.id):
            offline_libraries.hold(ledger, pipeline.workspace, track.library_id)
    elif isinstance(outcome, StageFailure):
        pipeline.fail_stage(outcome, ledger.now())
    else:
        pipeline.finish(outcome, ledger.now())
        if outcome.stamp:
            update = "UPDATE tracks SET decoded_size = ?, decoded_modified_ns = ?, pcm_id = ? WHERE id = ?"
            ledger.database.execute(update, *outcome.stamp, outcome.pcm_id, pipeline.id)
    ledger.save(pipeline)
    return True


def release_stage(ledger: Ledger, _caller: Caller, command: ReleaseStage) -> None:
    if pipeline := _leased_pipeline(ledger, command):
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


def _leased_pipeline(ledger: Ledger, command: StartStage | FinishStage | ReleaseStage) -> Pipeline | None:
    if ledger.leases.holder(command.work.track_id) != command.token:
        return None
    return ledger.get(Pipeline, command.work.track_id, command.work.workspace)


def _pipelines(ledger: Ledger, lease_names: list[str]) -> list[Pipeline]:
    track_ids = [name.partition("/")[0] for name in lease_names]
    return list(ledger.find_many(Pipeline, track_ids).values())


ROUTES: Table = {
    StartStage: start_stage,
    RenewLease: renew_lease,
    FinishStage: finish_stage,
    ReleaseStage: release_stage,
}
