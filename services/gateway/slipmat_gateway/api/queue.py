"""How far analysis has got with the user's own tracks."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec
from litestar import get
from litestar.di import NamedDependency
from litestar.response import ServerSentEvent, ServerSentEventMessage
from msgspec import Struct

from slipmat_gateway.api.job_views import describe_capacity
from slipmat_gateway.api.jobs import held_jobs
from slipmat_gateway.api.libraries import backlog
from slipmat_gateway.projections.jobs import JOBS, QUEUE_CHANGES, place
from slipmat_gateway.read_models.store import Between, Condition, NotIn, Order
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.jobs import JobState, Stage

PACE_SECONDS = 120
PACE_JOBS = 200
LIVE_PERIOD_SECONDS = 1
LIVE_REFRESH_SECONDS = 15
STREAM_SECONDS = 300
"""The browser then reconnects by itself, and its sign-in is checked again."""


class Worker(Struct):
    stages: tuple[Stage, ...]
    slots: int
    second_opinion: bool
    seen_seconds_ago: int


class Queue(Struct):
    counts: dict[str, int]
    """Tracks, by the state of their current job."""
    remaining: int
    eta_seconds: int | None
    backlog: int
    """Files that have been inventoried and not imported. They are not jobs."""
    workers: list[Worker]
    waiting_for_files: int = 0
    """Of the remaining jobs, those that wait for a library whose disk is away."""


@get("/api/queue")
async def get_queue(workspace: NamedDependency[Workspace]) -> Queue:
    return await _queue(workspace)


@get("/api/events")
async def live_events(workspace: NamedDependency[Workspace]) -> ServerSentEvent:
    """Server-sent `queue` events: what `GET /api/queue` answers, whenever it changes."""

    async def events() -> AsyncIterator[ServerSentEventMessage]:
        sent, seen, due = None, None, 0.0
        for _ in range(STREAM_SECONDS // LIVE_PERIOD_SECONDS):
            changes = await workspace.models.find(QUEUE_CHANGES, [workspace.own])
            refresh = time.monotonic() > due
            if changes != seen or refresh:
                queue, seen = await _queue(workspace), changes
                shown = queue.counts, queue.backlog, queue.waiting_for_files
                if refresh or shown != sent:
                    yield ServerSentEventMessage(msgspec.json.encode(queue).decode(), event="queue")
                    sent, due = shown, time.monotonic() + LIVE_REFRESH_SECONDS
            await asyncio.sleep(LIVE_PERIOD_SECONDS)

    return ServerSentEvent(events(), retry_duration=1000)


async def _queue(workspace: Workspace) -> Queue:
    held = [job.track_id for job in await held_jobs(workspace)]
    where: list[Condition] = [workspace.own, NotIn("id", held)] if held else [workspace.own]
    groups = {group.value: group.size for group in await workspace.models.group(JOBS, "state", where)}
    counts = {state.value: groups.get(state, 0) for state in JobState}
    counts[JobState.QUEUED] += len(held)
    remaining = sum(counts[state] for state in JobState if state.active)
    capacity = await describe_capacity(workspace)
    workers = [Worker(w.stages, w.slots, w.second_opinion, round(seconds)) for w, seconds in capacity.workers]
    waiting = min(sum(capacity.waiting_for_libraries.values()), remaining)
    eta: int | None = 0
    if remaining:
        eta = None if waiting else await _eta_seconds(workspace, remaining)
    return Queue(counts, remaining, eta, await backlog(workspace), workers, waiting)


async def _eta_seconds(workspace: Workspace, remaining: int) -> int | None:
    """At the pace of the jobs that have just completed."""
    now = time.time()
    recent = Between(
        "place", place(JobState.COMPLETED, now + PACE_SECONDS), place(JobState.COMPLETED, now - PACE_SECONDS)
    )
    jobs = await workspace.models.find(JOBS, [workspace.own, recent], Order("place"), PACE_JOBS)
    if len(jobs) < 3:
        return None
    return round(remaining * max(now - (jobs[-1][1].finished_at or now), 0) / (len(jobs) - 1))


ROUTES = (get_queue, live_events)
