"""Each track's current job. One row a track, so counts are always of tracks."""

from collections.abc import Iterator

from slipmat_gateway.folding import LatestOnly
from slipmat_gateway.read_models.store import Change, Drop, Is, Put, Table, Value
from slipmat_shared.contracts.jobs import Job, JobDismissed, JobDropped, JobEvent, JobState
from slipmat_shared.contracts.messages import Record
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


def project_job(record: Record[JobEvent]) -> Iterator[Change]:
    job = record.event.job
    if isinstance(record.event, JobDropped | JobDismissed):
        yield Drop(JOBS, [Is("id", job.track_id)])
    else:
        yield Put(JOBS, job.track_id, record.workspace, job)


TABLES = (JOBS,)
ROUTES: routes.Table = {JobEvent: LatestOnly(project_job)}
