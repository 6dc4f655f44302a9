"""Analysis jobs."""

import asyncio
import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Struct

from slipmat_gateway.api.track_views import moment
from slipmat_gateway.paging import MAX_LIMIT, Page, Paging
from slipmat_gateway.projections.jobs import JOBS
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import Condition, In, Is, NotIn, Order
from slipmat_gateway.selection import Changed, Selection, in_batches
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.jobs import STALE, CancelJobs, Job, JobState, Mode, Queued, RequestJobs, RetryJobs, Stage
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.errors import Refusal, conflict, not_found

DELIVERY_SECONDS = 5

StageStatus = Literal["completed", "running", "waiting", "failed"]


class StageView(Struct):
    stage: Stage
    status: StageStatus
    attempts: int
    reused: bool
    pipeline: str | None
    started_at: datetime | None
    finished_at: datetime | None


class JobView(Struct, kw_only=True):
    id: str
    track_id: str
    title: str | None
    artist: str | None
    mode: Mode
    second_opinion: bool
    state: JobState
    stage: Stage | None
    """The first stage that is not complete."""
    stages: list[StageView]
    attempts: int
    input_revision: int
    current_revision: int
    reason: str | None
    """`stale` means that the track changed: ask for a fresh job, since a retry would be refused."""
    detail: str | None
    requested_at: datetime
    retry_at: datetime | None
    finished_at: datetime | None


class JobRequest(Selection, kw_only=True):
    mode: Mode = Mode.FULL
    second_opinion: bool = False


class QueuedJobs(Page[JobView]):
    """Lists the first 1,000 jobs. `busy` counts the tracks left out because they have an active job of another kind."""

    busy: int = 0


@get("/api/jobs")
async def list_jobs(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    wanted: Annotated[JobState | None, QueryParameter(name="state")] = None,
    track_id: FromQuery[str | None] = None,
) -> Page[JobView]:
    """Each track's current job: running ones first, then failures, then those that wait."""
    held = [job for job in await held_jobs(workspace) if track_id in (None, job.track_id)]
    where: list[Condition] = [workspace.own]
    where += [NotIn("id", [job.track_id for job in held])] if held else []
    where += [Is("state", wanted.value)] if wanted else []
    where += [Is("id", track_id)] if track_id else []
    page = await paging.rows(workspace.models, JOBS, where, Order("place"))
    if wanted in (None, JobState.QUEUED):
        page = Page(
            [*held[: 0 if paging.cursor else paging.limit], *page.items], page.total + len(held), page.next_cursor
        )
    return page.holding(await _views(workspace, page.items))


@post("/api/jobs", status_code=202)
async def request_jobs(workspace: NamedDependency[Workspace], data: JSONBody[JobRequest]) -> QueuedJobs:
    """A track that already has an equivalent active job keeps it."""
    request_id = workspace.idempotency_key or new_id()
    shown: list[Job] = []
    total, busy, reachable = 0, 0, True
    for ids in in_batches(await data.resolve(workspace)):
        revisions = dict(await workspace.models.select(TRACKS, ["id", "revision"], [In("id", ids), workspace.own]))
        name = hashlib.sha256(
            repr((workspace.id, request_id, data.mode, data.second_opinion, ids)).encode()
        ).hexdigest()
        request = RequestJobs(
            {id: revisions[id] for id in ids if id in revisions}, data.mode, data.second_opinion, name
        )
        queued = await _deliver(workspace, request) if reachable else None
        if queued is None:
            reachable, queued = False, await _hold(workspace, request)
        shown += queued.jobs[: MAX_LIMIT - len(shown)]
        total, busy = total + len(queued.jobs), busy + len(queued.busy)
    if busy and not total:
        raise conflict("job_active", "Another kind of job is active for that track. Wait for it, or cancel it.")
    return QueuedJobs(await _views(workspace, shown), total, busy=busy)


@get("/api/jobs/{id:str}")
async def get_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> JobView:
    return (await _views(workspace, [await _job(workspace, id)]))[0]


@post("/api/jobs/{id:str}/cancel", status_code=200)
async def cancel_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> JobView:
    await workspace.send(CancelJobs({(await _job(workspace, id)).track_id: id}))
    if (job := await _job(workspace, id)).state is not JobState.CANCELLED:
        raise conflict("job_ended", "The job has already ended.")
    return (await _views(workspace, [job]))[0]


@post("/api/jobs/{id:str}/retry", status_code=200)
async def retry_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> JobView:
    job = await _job(workspace, id)
    if retried := await workspace.send(RetryJobs({job.track_id: id})):
        return (await _views(workspace, retried))[0]
    if job.reason == STALE or job.state in (JobState.FAILED, JobState.CANCELLED):
        raise conflict(STALE, "The track has changed since this job began. Queue a fresh job.", track_id=job.track_id)
    raise conflict("not_retryable", "Only a failed or cancelled job can be retried.")


@post("/api/jobs/cancel", status_code=200)
async def cancel_all_jobs(workspace: NamedDependency[Workspace]) -> Changed:
    return await _change_all(workspace, CancelJobs, [state for state in JobState if state.active])


@post("/api/jobs/retry", status_code=200)
async def retry_all_jobs(
    workspace: NamedDependency[Workspace],
    wanted: Annotated[Literal["failed", "cancelled"] | None, QueryParameter(name="state")] = None,
) -> Changed:
    """Every failed and cancelled job, or those in one state. Stale ones are left as they are."""
    return await _change_all(workspace, RetryJobs, [wanted] if wanted else [JobState.FAILED, JobState.CANCELLED])


async def held_jobs(workspace: Workspace) -> list[Job]:
    """Those that the gateway has accepted and analysis has not heard of. They are shown as queued."""
    if not (held := await asyncio.to_thread(workspace.backend.gateway.held_jobs, workspace.id)):
        return []
    known = await workspace.rows(JOBS, [job.track_id for job in held])
    return [
        job for job in held if not (other := known.get(job.track_id)) or not (other.state.active or other.id == job.id)
    ]


async def _deliver(workspace: Workspace, request: RequestJobs) -> Queued | None:
    try:
        return await workspace.send(request, timeout=DELIVERY_SECONDS)
    except Refusal as refusal:
        if refusal.status != 503:
            raise
        return None


async def _hold(workspace: Workspace, request: RequestJobs) -> Queued:
    await asyncio.to_thread(workspace.backend.gateway.hold, workspace.id, request)
    current = await workspace.rows(JOBS, list(request.revisions)) | {
        job.track_id: job for job in await held_jobs(workspace)
    }
    jobs = [current[id] for id in request.revisions if id in current]
    return Queued([job for job in jobs if request.asks_for(job)], [j.track_id for j in jobs if not request.asks_for(j)])


async def _job(workspace: Workspace, id: str) -> Job:
    # In the order that a job travels, so that it cannot slip between the two reads.
    if held := next((job for job in await held_jobs(workspace) if job.id == id), None):
        return held
    if found := await workspace.models.find(JOBS, [Is("job_id", id), workspace.own]):
        return found[0][1]
    raise not_found("job")


async def _change_all(workspace: Workspace, command: type[CancelJobs | RetryJobs], states: Sequence[str]) -> Changed:
    jobs = await workspace.models.select(JOBS, ["id", "job_id"], [workspace.own, In("state", states)])
    return Changed(sum([len(await workspace.send(command(dict(batch)))) for batch in in_batches(jobs)]))


async def _views(workspace: Workspace, jobs: Sequence[Job]) -> list[JobView]:
    tracks = await workspace.rows(TRACKS, [job.track_id for job in jobs])
    names = {id: track.details for id, track in tracks.items()}
    return [
        JobView(
            id=job.id,
            track_id=job.track_id,
            title=names[job.track_id].title if job.track_id in names else None,
            artist=names[job.track_id].artist if job.track_id in names else None,
            mode=job.mode,
            second_opinion=job.second_opinion,
            state=job.state,
            stage=job.pending.stage if job.pending else None,
            stages=_stage_views(job),
            attempts=(job.pending or job.stages[-1]).attempts,
            input_revision=job.input_revision,
            current_revision=job.current_revision,
            reason=job.reason,
            detail=job.detail,
            requested_at=moment(job.requested_at),
            retry_at=_moment_if(job.retry_at),
            finished_at=_moment_if(job.finished_at),
        )
        for job in jobs
    ]


def _stage_views(job: Job) -> list[StageView]:
    current: dict[JobState, StageStatus] = {JobState.PROCESSING: "running", JobState.FAILED: "failed"}
    return [
        StageView(
            run.stage,
            "completed" if run.finished_at else current.get(job.state, "waiting") if run is job.pending else "waiting",
            run.attempts,
            run.reused,
            run.pipeline,
            _moment_if(run.started_at),
            _moment_if(run.finished_at),
        )
        for run in job.stages
    ]


def _moment_if(seconds: float | None) -> datetime | None:
    return None if seconds is None else moment(seconds)


ROUTES = (list_jobs, request_jobs, get_job, cancel_job, retry_job, cancel_all_jobs, retry_all_jobs)
