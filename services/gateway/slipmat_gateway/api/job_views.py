"""How the API shows a job."""

from collections.abc import Container, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from slipmat_gateway.api.track_views import moment
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.jobs import Capacity, DescribeCapacity, Job, JobState, Mode, Stage, StageRun
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import Refusal

CAPACITY_TIMEOUT_SECONDS = 1
WAITING_FOR_FILE = "waiting_for_file", "Its library's disk is away. The job goes on by itself when the disk is back."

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
    """`stale` means that the track changed: ask for a fresh job, since a retry would be refused.
    A queued job with `waiting_for_file` waits for its library's disk."""
    detail: str | None
    requested_at: datetime
    retry_at: datetime | None
    finished_at: datetime | None


async def describe_capacity(workspace: Workspace) -> Capacity:
    try:
        return await workspace.send(DescribeCapacity(), timeout=CAPACITY_TIMEOUT_SECONDS)
    except Refusal:
        return Capacity([], "", "")  # with analysis out of reach, no worker can take anything


async def job_views(workspace: Workspace, jobs: Sequence[Job]) -> list[JobView]:
    tracks = await workspace.rows(TRACKS, [job.track_id for job in jobs])
    offline = (await describe_capacity(workspace)).waiting_for_libraries if any(job.needs_file for job in jobs) else {}
    return [_view(job, tracks.get(job.track_id), offline) for job in jobs]


def _view(job: Job, track: Track | None, offline_libraries: Container[str]) -> JobView:
    waits = job.needs_file and track is not None and track.file.library_id in offline_libraries
    reason, detail = WAITING_FOR_FILE if waits else (job.reason, job.detail)
    details = track.details if track else None
    return JobView(
        id=job.id,
        track_id=job.track_id,
        title=details.title if details else None,
        artist=details.artist if details else None,
        mode=job.mode,
        second_opinion=job.second_opinion,
        state=job.state,
        stage=job.pending.stage if job.pending else None,
        stages=[_stage_view(job, run) for run in job.stages],
        attempts=(job.pending or job.stages[-1]).attempts,
        input_revision=job.input_revision,
        current_revision=job.current_revision,
        reason=reason,
        detail=detail,
        requested_at=moment(job.requested_at),
        retry_at=_moment_if(job.retry_at),
        finished_at=_moment_if(job.finished_at),
    )


def _stage_view(job: Job, run: StageRun) -> StageView:
    status: StageStatus = "waiting"
    if run.finished_at:
        status = "completed"
    elif run is job.pending and job.state is JobState.PROCESSING:
        status = "running"
    elif run is job.pending and job.state is JobState.FAILED:
        status = "failed"
    started_at, finished_at = _moment_if(run.started_at), _moment_if(run.finished_at)
    return StageView(run.stage, status, run.attempts, run.reused, run.pipeline, started_at, finished_at)


def _moment_if(seconds: float | None) -> datetime | None:
    return None if seconds is None else moment(seconds)
