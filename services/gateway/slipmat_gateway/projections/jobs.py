"""Each track's current job. One row a track, so counts are always of tracks."""

from collections.abc import Iterator

from msgspec import Struct

from slipmat_gateway.folding import LatestOnly
from slipmat_gateway.read_models.store import Change, Drop, Is, Put, Table, Value
from slipmat_shared.contracts.jobs import Job, JobDismissed, JobDropped, JobEvent, JobsRequested, JobState
from slipmat_shared.contracts.libraries import LibraryEvent
from slipmat_shared.contracts.messages import Event, Record
from slipmat_shared.messaging import routes

_LISTED = (
    JobState.PROCESSING,
    JobState.RETRYING,
    JobState.FAILED,
    JobState.QUEUED,
    JobState.CANCELLED,
    JobState.COMPLETED,
)
_LONGER_THAN_ANY_CLOCK = 1e10


def place(state: JobState, seconds: float, priority: int = 0) -> float:
    """Where a job is listed: by state, then active ones in the order that they run and others from the latest."""
    return (_LISTED.index(state) * 4 + priority) * _LONGER_THAN_ANY_CLOCK + (seconds if state.active else -seconds)


def _values(job: Job) -> dict[str, Value]:
    listed = place(job.state, job.finished_at) if job.finished_at else place(job.state, job.requested_at, job.priority)
    return {"job_id": job.id, "state": job.state.value, "place": listed}


JOBS = Table("jobs", Job, ("job_id", "state", "place"), _values, indexes=(("job_id",), ("state", "place"), ("place",)))


class LatestEvent(Struct, frozen=True):
    stream: str
    version: int


QUEUE_CHANGES = Table("queue_changes", LatestEvent)
"""Each workspace's latest event, in each log, that can change its queue's counts. An open page watches these alone."""


def note_queue_change(record: Record[Event]) -> Iterator[Change]:
    latest = LatestEvent(record.originator_id, record.originator_version)
    yield Put(QUEUE_CHANGES, f"{record.source}/{record.workspace}", record.workspace, latest)


def project_job(record: Record[JobEvent]) -> Iterator[Change]:
    job = record.event.job
    yield from note_queue_change(record)
    if isinstance(record.event, JobDropped | JobDismissed):
        yield Drop(JOBS, [Is("id", job.track_id)])
    else:
        yield Put(JOBS, job.track_id, record.workspace, job)


TABLES = (JOBS, QUEUE_CHANGES)
ROUTES: routes.Table = {
    JobEvent: LatestOnly(project_job),
    JobsRequested: note_queue_change,
    LibraryEvent: note_queue_change,
}
