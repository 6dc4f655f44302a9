"""Analysis jobs."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from slipmat_gateway.api.job_views import JobView, job_views
from slipmat_gateway.paging import MAX_LIMIT, Page, Paging
from slipmat_gateway.projections.jobs import JOBS
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import Condition, In, Is, NotIn, Order
from slipmat_gateway.selection import TRACKS_PER_COMMAND, Changed, Selection
from slipmat_gateway.workspace import Workspace
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.jobs import (
    STALE,
    CancelJobs,
    DismissJobs,
    Job,
    JobState,
    Mode,
    Queued,
    RequestJobs,
    RetryJobs,
)
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.errors import Refusal, conflict, not_found

DELIVERY_SECONDS = 5
ENDED_EARLY = (JobState.FAILED, JobState.CANCELLED)

EndedEarly = Annotated[Literal["failed", "cancelled"] | None, QueryParameter(name="state")]


class JobRequest(Selection, kw_only=True):
    mode: Mode = Mode.FULL
    second_opinion: bool = False


class QueuedJobs(Page[JobView]):
    """Lists the first 1,000 jobs."""

    busy: int = 0
    """Tracks left out because they have an active job of another kind."""
    missing: int = 0
    """Tracks left out because their file is missing."""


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
    return page.holding(await job_views(workspace, page.items))


@post("/api/jobs", status_code=202)
async def request_jobs(workspace: NamedDependency[Workspace], data: JSONBody[JobRequest]) -> QueuedJobs:
    """A track that already has an equivalent active job keeps it."""
    request_id = workspace.idempotency_key or new_id()
    shown: list[Job] = []
    total, busy, missing, reachable = 0, 0, 0, True
    batches = [*in_batches(_top_first(await data.resolve(workspace)), TRACKS_PER_COMMAND)]
    for ids in batches:
        rows = await workspace.models.select(TRACKS, ["id", "revision", "available"], [In("id", ids), workspace.own])
        revisions = {id: revision for id, revision, available in rows if available or data.mode is Mode.INDEX}
        missing += len(rows) - len(revisions)
        name = hashlib.sha256(
            repr((workspace.id, request_id, data.mode, data.second_opinion, ids)).encode()
        ).hexdigest()
        request = RequestJobs(
            {id: revisions[id] for id in ids if id in revisions}, data.mode, data.second_opinion, name
        )
        queued = await _deliver(workspace, request, last=ids is batches[-1]) if reachable else None
        if queued is None:
            reachable, queued = False, await _hold(workspace, request)
        shown += queued.jobs[: MAX_LIMIT - len(shown)]
        total, busy = total + len(queued.jobs), busy + len(queued.busy)
    if busy and not total:
        raise conflict("job_active", "Another kind of job is active for that track. Wait for it, or cancel it.")
    if missing and not total:
        raise _file_missing()
    return QueuedJobs(await job_views(workspace, shown), total, busy=busy, missing=missing)


@get("/api/jobs/{id:str}")
async def get_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> JobView:
    return (await job_views(workspace, [await _job(workspace, id)]))[0]


@post("/api/jobs/{id:str}/cancel", status_code=200)
async def cancel_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> JobView:
    await workspace.send(CancelJobs({(await _job(workspace, id)).track_id: id}))
    if (job := await _job(workspace, id)).state is not JobState.CANCELLED:
        raise conflict("job_ended", "The job has already ended.")
    return (await job_views(workspace, [job]))[0]


@post("/api/jobs/{id:str}/retry", status_code=200)
async def retry_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> JobView:
    job = await _job(workspace, id)
    if await _missing_among(workspace, [job.track_id]):
        raise _file_missing()
    if retried := await workspace.send(RetryJobs({job.track_id: id})):
        return (await job_views(workspace, retried))[0]
    if job.reason == STALE or job.state in ENDED_EARLY:
        raise conflict(STALE, "The track has changed since this job began. Queue a fresh job.", track_id=job.track_id)
    raise conflict("not_retryable", "Only a failed or cancelled job can be retried.")


@post("/api/jobs/cancel", status_code=200)
async def cancel_all_jobs(workspace: NamedDependency[Workspace]) -> Changed:
    return await _change_all(workspace, CancelJobs, [state for state in JobState if state.active])


@post("/api/jobs/retry", status_code=200)
async def retry_all_jobs(workspace: NamedDependency[Workspace], wanted: EndedEarly = None) -> Changed:
    """Every failed and cancelled job, or those in one state. Stale ones, and those of missing files, are left."""
    return await _change_all(workspace, RetryJobs, [wanted] if wanted else ENDED_EARLY)


@post("/api/jobs/{id:str}/dismiss", status_code=200)
async def dismiss_job(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Changed:
    """Takes a failed or cancelled job off the list and out of the counts. Its track can still be queued."""
    if not await workspace.send(DismissJobs({(await _job(workspace, id)).track_id: id})):
        raise conflict("not_dismissable", "Only a failed or cancelled job can be dismissed.")
    return Changed(1)


@post("/api/jobs/dismiss", status_code=200)
async def dismiss_all_jobs(workspace: NamedDependency[Workspace], wanted: EndedEarly = None) -> Changed:
    """Every failed and cancelled job, or those in one state."""
    return await _change_all(workspace, DismissJobs, [wanted] if wanted else ENDED_EARLY)


async def held_jobs(workspace: Workspace) -> list[Job]:
    """Those that the gateway has accepted and analysis has not heard of. They are shown as queued."""
    if not (held := await asyncio.to_thread(workspace.backend.gateway.held_jobs, workspace.id)):
        return []
    known = await workspace.rows(JOBS, [job.track_id for job in held])
    return [
        job for job in held if not (other := known.get(job.track_id)) or not (other.state.active or other.id == job.id)
    ]


def _top_first(track_ids: list[str]) -> list[str]:
    """The top of a selection is analysed first. The rest goes by id, in which order the ledger's pages lie."""
    return [*track_ids[:TRACKS_PER_COMMAND], *sorted(track_ids[TRACKS_PER_COMMAND:])]


async def _deliver(workspace: Workspace, request: RequestJobs, *, last: bool) -> Queued | None:
    try:
        return await workspace.send(request, timeout=DELIVERY_SECONDS, last=last)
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


async def _change_all(
    workspace: Workspace, command: type[CancelJobs | RetryJobs | DismissJobs], states: Sequence[str]
) -> Changed:
    rows = await workspace.models.select(JOBS, ["id", "job_id"], [workspace.own, In("state", states)])
    changed = 0
    batches = [*in_batches(rows, TRACKS_PER_COMMAND)]
    for batch in batches:
        missing = await _missing_among(workspace, [id for id, _ in batch]) if command is RetryJobs else set()
        job_ids = {track_id: job_id for track_id, job_id in batch if track_id not in missing}
        changed += len(await workspace.send(command(job_ids), last=batch is batches[-1]))
    return Changed(changed)


async def _missing_among(workspace: Workspace, track_ids: Sequence[str]) -> set[str]:
    rows = await workspace.models.select(TRACKS, ["id", "available"], [In("id", track_ids), workspace.own])
    return {id for id, available in rows if not available}


def _file_missing() -> Refusal:
    return conflict("file_missing", "The track's file is missing, so it cannot be analysed. Put it back, and scan.")


ROUTES = (
    *(list_jobs, request_jobs, get_job),
    *(cancel_job, retry_job, dismiss_job),
    *(cancel_all_jobs, retry_all_jobs, dismiss_all_jobs),
)
