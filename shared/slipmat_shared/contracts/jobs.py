"""The job ledger, and what its workers say to it."""

import hashlib
from enum import IntEnum, StrEnum

from msgspec import Struct

from slipmat_shared.contracts.messages import Command, Event, Query
from slipmat_shared.contracts.reports import MusicalSummary, NativeSummary, SecondOpinion

LEASE_SECONDS = 120
RENEW_SECONDS = 20
DEADLINE_SECONDS = 30 * 60
RETRY_SECONDS = 30
MAX_ATTEMPTS = 3

FileStamp = tuple[int, int]
"""A file's size in bytes and its modification time in nanoseconds."""


class Stage(StrEnum):
    NATIVE = "native"
    NEURAL = "neural"
    INDEX = "index"


class Mode(StrEnum):
    FULL = "full"
    NATIVE = "native"
    NEURAL = "neural"
    INDEX = "index"

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(Stage) if self is Mode.FULL else (Stage(self),)


class JobState(StrEnum):
    QUEUED = "queued"
    PROCESSING = "processing"
    RETRYING = "retrying"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def active(self) -> bool:
        return self in _ACTIVE


_ACTIVE = frozenset((JobState.QUEUED, JobState.PROCESSING, JobState.RETRYING))


class Priority(IntEnum):
    """Lower goes first."""

    PICKED = 0
    BACKLOG = 1
    REFRESH = 2
    """An upgrade has outdated the track's analysis."""


class StageRun(Struct, frozen=True, kw_only=True, omit_defaults=True):
    stage: Stage
    attempts: int = 0
    started_at: float | None = None
    finished_at: float | None = None
    pipeline: str | None = None
    """With the job's `pcm_id`, the address of the report that the stage wrote or used."""
    reused: bool = False


_NOT_BEGUN = {mode: tuple(StageRun(stage=stage) for stage in mode.stages) for mode in Mode}


class Job(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    track_id: str
    mode: Mode
    second_opinion: bool = False
    priority: Priority
    state: JobState
    input_revision: int
    current_revision: int
    """The input revision, raised by each of this job's results that the catalog has applied."""
    pcm_id: str | None = None
    stages: tuple[StageRun, ...]
    requested_at: float
    retry_at: float | None = None
    finished_at: float | None = None
    reason: str | None = None
    detail: str | None = None

    @property
    def pending(self) -> StageRun | None:
        """The first stage that is not complete."""
        return next((run for run in self.stages if run.finished_at is None), None)

    @property
    def needs_file(self) -> bool:
        """It waits for a stage that reads the track's file."""
        waiting = self.state in (JobState.QUEUED, JobState.RETRYING)
        return waiting and self.pending is not None and self.pending.stage is not Stage.INDEX


STALE = "stale"
"""The reason of a job that a review or new audio overtook. Only a fresh job can replace it."""
FILE_UNREADABLE = "file_unreadable"
"""The reason of a job whose file was away. The track is queued again when a scan next sees it."""
LIBRARY_OFFLINE = "library_offline"
"""The reason of a stage that found its library's disk away. It costs no attempt, and the library's jobs wait."""


class StageResult(Struct, tag="result", frozen=True, kw_only=True, omit_defaults=True):
    pcm_id: str
    pipeline: str
    reused: bool = False
    stamp: FileStamp | None = None
    """The file as it was when it decoded to this `pcm_id`."""
    native: NativeSummary | None = None
    native_pipeline: str | None = None
    musical: MusicalSummary | None = None
    second_opinion: SecondOpinion | None = None


class JobEvent(Event, frozen=True):
    job: Job


class JobQueued(JobEvent, tag="analysis.job_queued.v1", frozen=True):
    """New, retried, moved ahead, or handed back after a restart."""


class StageStarted(JobEvent, tag="analysis.stage_started.v1", frozen=True): ...


class StageMeasured(JobEvent, tag="analysis.stage_measured.v1", frozen=True):
    """A result awaits the catalog, which applies it if `job.current_revision` still stands."""

    result: StageResult


class StageCompleted(JobEvent, tag="analysis.stage_completed.v1", frozen=True):
    """The next stage can be dispatched."""


class StageFailed(JobEvent, tag="analysis.stage_failed.v1", frozen=True):
    """It will be tried again."""


class JobCompleted(JobEvent, tag="analysis.job_completed.v1", frozen=True): ...


class JobFailed(JobEvent, tag="analysis.job_failed.v1", frozen=True): ...


class JobCancelled(JobEvent, tag="analysis.job_cancelled.v1", frozen=True): ...


class JobDropped(JobEvent, tag="analysis.job_dropped.v1", frozen=True):
    """Its track was deleted."""


class JobDismissed(JobEvent, tag="analysis.job_dismissed.v1", frozen=True):
    """It failed or was cancelled, and its user no longer wants it listed."""


class Queued(Struct, frozen=True):
    jobs: list[Job]
    busy: list[str]
    """Tracks that already have an active job of another kind."""


class RequestJobs(Command[Queued], tag="analysis.request_jobs", frozen=True):
    revisions: dict[str, int]
    """Each track's id, and the revision that the caller saw."""
    mode: Mode
    second_opinion: bool
    request_id: str
    """Makes it safe to repeat a request whose reply was lost."""

    def job(self, track_id: str, at: float, priority: Priority = Priority.PICKED) -> Job:
        """The job that this asks for. The gateway and the ledger arrive at the same id."""
        digest = hashlib.blake2b(f"{self.request_id}/{track_id}".encode(), digest_size=8).hexdigest()
        return Job(
            id=track_id[:16] + digest,  # an index of jobs' ids then lies in the same order as those of their tracks
            track_id=track_id,
            mode=self.mode,
            second_opinion=self.second_opinion,
            priority=priority,
            state=JobState.QUEUED,
            input_revision=self.revisions[track_id],
            current_revision=self.revisions[track_id],
            stages=_NOT_BEGUN[self.mode],
            requested_at=at,
        )

    def asks_for(self, job: Job) -> bool:
        return job.mode is self.mode and job.second_opinion >= self.second_opinion


class JobsRequested(Event, tag="gateway.jobs_requested.v1", frozen=True):
    """The gateway accepted a request that it could not deliver."""

    request: RequestJobs


class CancelJobs(Command[list[Job]], tag="analysis.cancel_jobs", frozen=True):
    """Answers with the jobs that were cancelled. Those that had ended are left alone."""

    job_ids: dict[str, str]
    """By track id."""


class RetryJobs(Command[list[Job]], tag="analysis.retry_jobs", frozen=True):
    """Answers with the jobs that were queued again: those failed or cancelled, unless stale."""

    job_ids: dict[str, str]
    """By track id."""


class DismissJobs(Command[list[Job]], tag="analysis.dismiss_jobs", frozen=True):
    """Answers with the jobs that were dismissed: those failed or cancelled."""

    job_ids: dict[str, str]
    """By track id."""


class Work(Struct, frozen=True):
    """A stage that is ready to run. Anyone may hold a copy: only the ledger decides who runs it."""

    workspace: str
    track_id: str
    job_id: str
    stage: Stage
    correlation_id: str


class Assignment(Struct, frozen=True, kw_only=True):
    work: Work
    job: Job
    library_id: str
    path: bytes
    stamp: FileStamp | None
    """While the file still has this stamp, it decodes to the job's `pcm_id`."""
    musical_pipeline: str
    """The identity that a current musical report has."""


class StartStage(Command[Assignment | None], tag="analysis.start_stage", frozen=True):
    """None if the work is no longer wanted, or somebody else has it."""

    work: Work
    token: str


class RenewLease(Command[bool], tag="analysis.renew_lease", frozen=True):
    work: Work
    token: str


class StageFailure(Struct, tag="failure", frozen=True):
    reason: str
    detail: str
    permanent: bool = False


class FinishStage(Command[bool], tag="analysis.finish_stage", frozen=True):
    """False if the token no longer holds the lease, and the outcome was refused."""

    work: Work
    token: str
    outcome: StageResult | StageFailure


class ReleaseStage(Command[None], tag="analysis.release_stage", frozen=True):
    """A worker that is shutting down hands its stage back, without using up an attempt."""

    work: Work
    token: str


class Presence(Struct, frozen=True):
    stages: tuple[Stage, ...]
    slots: int
    second_opinion: bool = False


class ReportPresence(Command[None], tag="analysis.report_presence", frozen=True):
    worker_id: str
    presence: Presence


class Capacity(Struct, frozen=True):
    workers: list[tuple[Presence, float]]
    """Each worker heard from lately, and how many seconds ago."""
    native_pipeline: str
    musical_pipeline: str
    waiting_for_libraries: dict[str, int] = {}
    """How many of the caller's jobs wait for each library whose disk is away."""


class DescribeCapacity(Query[Capacity], tag="analysis.describe_capacity", frozen=True): ...
