"""What users ask of the ledger."""

from collections.abc import Iterator

from msgspec.structs import replace

from slipmat_analysis.ledger.application import KnownTrack, Ledger
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_analysis.ledger.presence import present_workers
from slipmat_shared.contracts.jobs import CancelJobs, DismissJobs, Job, JobsRequested, Queued, RequestJobs, RetryJobs
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.operations import OperationPassed
from slipmat_shared.errors import invalid
from slipmat_shared.messaging.routes import Table


def request_jobs(ledger: Ledger, caller: Caller, command: RequestJobs) -> Queued:
    if command.second_opinion and not any(presence.second_opinion for presence, _ in present_workers(ledger)):
        raise invalid("essentia_missing", "No worker has Essentia installed, so none can give a second opinion.")
    return _queue(ledger, caller.workspace, command)


def take_held_request(ledger: Ledger, record: Record[JobsRequested]) -> None:
    _queue(ledger, record.workspace, record.event.request)
    ledger.announce(record.workspace, OperationPassed(record.event.request.request_id))


def cancel_jobs(ledger: Ledger, caller: Caller, command: CancelJobs) -> list[Job]:
    cancelled = [pipeline for pipeline, _ in _named(ledger, caller, command.job_ids) if pipeline.active]
    for pipeline in cancelled:
        pipeline.cancel(ledger.now())
    ledger.save(*cancelled)
    return [pipeline.job for pipeline in cancelled]


def retry_jobs(ledger: Ledger, caller: Caller, command: RetryJobs) -> list[Job]:
    named = _named(ledger, caller, command.job_ids)
    retried = [pipeline for pipeline, track in named if pipeline.can_retry(track.basis_revision)]
    for pipeline in retried:
        pipeline.retry()
    ledger.save(*retried)
    return [pipeline.job for pipeline in retried]


def dismiss_jobs(ledger: Ledger, caller: Caller, command: DismissJobs) -> list[Job]:
    dismissed = [pipeline for pipeline, _ in _named(ledger, caller, command.job_ids) if pipeline.ended_early]
    for pipeline in dismissed:
        pipeline.dismiss()
    ledger.save(*dismissed)
    return [pipeline.job for pipeline in dismissed]


def _queue(ledger: Ledger, workspace: str, request: RequestJobs) -> Queued:
    taken = "INSERT INTO taken_requests VALUES (?) ON CONFLICT DO NOTHING RETURNING id"
    is_new = bool(ledger.database.execute(taken, request.request_id))
    revisions = {} if ledger.is_deleted(workspace) else ledger.revisions(workspace, request.revisions)
    pipelines = ledger.find_many(Pipeline, revisions)
    queued = Queued([], [])
    for track_id, seen_revision in request.revisions.items():
        if track_id not in revisions:
            continue
        pipeline = pipelines.setdefault(track_id, Pipeline(track_id, workspace))
        if is_new and not pipeline.active:
            # Either of us may be the one who is behind in the catalog's log.
            revision = max(revisions[track_id], seen_revision)
            job = request.job(track_id, ledger.now())
            pipeline.queue(replace(job, input_revision=revision, current_revision=revision))
        elif is_new and request.asks_for(pipeline.job):
            pipeline.move_ahead()
        if request.asks_for(pipeline.job):
            queued.jobs.append(pipeline.job)
        else:
            queued.busy.append(track_id)
    ledger.save(*pipelines.values())
    return queued


def _named(ledger: Ledger, caller: Caller, job_ids: dict[str, str]) -> Iterator[tuple[Pipeline, KnownTrack]]:
    tracks = ledger.tracks(caller.workspace, job_ids)
    for track_id, pipeline in ledger.find_many(Pipeline, (id for id in job_ids if id in tracks)).items():
        if pipeline.job.id == job_ids[track_id]:
            yield pipeline, tracks[track_id]


ROUTES: Table = {
    RequestJobs: request_jobs,
    JobsRequested: take_held_request,
    CancelJobs: cancel_jobs,
    RetryJobs: retry_jobs,
    DismissJobs: dismiss_jobs,
}
