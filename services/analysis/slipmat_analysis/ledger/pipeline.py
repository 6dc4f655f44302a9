"""One track's pipeline. It holds the track's current job, so there can never be two."""

from typing import Any

from msgspec.structs import replace

from slipmat_shared.contracts.jobs import (
    FILE_UNREADABLE,
    MAX_ATTEMPTS,
    RETRY_SECONDS,
    STALE,
    Job,
    JobCancelled,
    JobCompleted,
    JobDismissed,
    JobDropped,
    JobEvent,
    JobFailed,
    JobQueued,
    JobState,
    Mode,
    Priority,
    Stage,
    StageCompleted,
    StageFailed,
    StageFailure,
    StageMeasured,
    StageResult,
    StageRun,
    StageStarted,
    Work,
)
from slipmat_shared.storage.aggregate import Aggregate

_CLEAN = {"reason": None, "detail": None, "retry_at": None, "finished_at": None}


class Pipeline(Aggregate):
    kind = "job"
    events_carry_state = True

    job: Job

    def apply(self, event: JobEvent) -> None:
        self.job = event.job

    @property
    def active(self) -> bool:
        return self.version > 0 and self.job.state.active

    @property
    def stage(self) -> StageRun:
        assert self.job.pending
        return self.job.pending

    @property
    def awaits_catalog(self) -> bool:
        """The pending stage has a result, which the catalog has yet to apply or refuse."""
        return self.job.pending is not None and self.job.pending.pipeline is not None

    @property
    def running(self) -> bool:
        return self.job.state is JobState.PROCESSING and not self.awaits_catalog

    @property
    def has_abandoned_features(self) -> bool:
        """It ended after its native stage had begun to leave features, and before the neural one had used them."""
        if self.job.state.active or self.job.mode is not Mode.FULL:
            return False
        native, neural, _ = self.job.stages
        return native.attempts > 0 and neural.pipeline is None

    def is_at(self, work: Work) -> bool:
        return self.active and (self.workspace, self.job.id, self.stage.stage) == (
            work.workspace,
            work.job_id,
            work.stage,
        )

    def waits_for_worker(self, now: float) -> bool:
        return self.job.state in (JobState.QUEUED, JobState.RETRYING) and (self.job.retry_at or now) <= now

    def queue(self, job: Job) -> None:
        assert not self.active
        self.record(JobQueued(job))

    def move_ahead(self) -> None:
        if self.job.priority is not Priority.PICKED:
            self._change(JobQueued, priority=Priority.PICKED)

    def start(self, pcm_id: str | None, now: float) -> None:
        stages = self._stages(attempts=self.stage.attempts + 1, started_at=now)
        self._change(StageStarted, **_CLEAN, state=JobState.PROCESSING, stages=stages, pcm_id=pcm_id)

    def hand_back(self) -> None:
        """The worker stopped through no fault of the job's, so its attempt is returned."""
        self._change(
            JobQueued, state=JobState.QUEUED, stages=self._stages(attempts=self.stage.attempts - 1, started_at=None)
        )

    def finish(self, result: StageResult, now: float) -> None:
        job = replace(
            self.job, pcm_id=result.pcm_id, stages=self._stages(pipeline=result.pipeline, reused=result.reused)
        )
        if self.stage.stage is Stage.INDEX:
            self._complete_stage(job, now)
        else:
            self.record(StageMeasured(job, result))

    def confirm(self, revision: int, now: float) -> None:
        """The catalog applied the result. That stands even if the job has been cancelled meanwhile."""
        self._complete_stage(replace(self.job, current_revision=revision), now)

    def fail_stage(self, failure: StageFailure, now: float, *, wait_seconds: float = RETRY_SECONDS) -> None:
        if failure.permanent or self.stage.attempts >= MAX_ATTEMPTS:
            self.fail(failure.reason, failure.detail, now)
        else:
            retry_at = now + wait_seconds if wait_seconds else None
            self._change(
                StageFailed, state=JobState.RETRYING, retry_at=retry_at, reason=failure.reason, detail=failure.detail
            )

    def fail(self, reason: str, detail: str, now: float) -> None:
        self._change(JobFailed, state=JobState.FAILED, reason=reason, detail=detail, retry_at=None, finished_at=now)

    def go_stale(self, cause: str, now: float) -> None:
        self.fail(STALE, f"{cause} Queue a fresh job to analyse it as it is now.", now)

    def cancel(self, now: float) -> None:
        self._change(JobCancelled, **_CLEAN | {"finished_at": now}, state=JobState.CANCELLED)

    def cancel_for_missing_file(self, now: float) -> None:
        detail = "The file is missing. The track will be analysed when it is back."
        changes = _CLEAN | {"reason": FILE_UNREADABLE, "detail": detail, "finished_at": now}
        self._change(JobCancelled, **changes, state=JobState.CANCELLED)

    def dismiss(self) -> None:
        self._change(JobDismissed)

    @property
    def ended_early(self) -> bool:
        return self.job.state in (JobState.FAILED, JobState.CANCELLED)

    def can_retry(self, basis_revision: int) -> bool:
        return self.ended_early and self.job.reason != STALE and self.job.current_revision >= basis_revision

    def retry(self) -> None:
        """From the first incomplete stage, with the same input revision and a fresh set of attempts."""
        if self.awaits_catalog:
            self._change(JobQueued, **_CLEAN, state=JobState.PROCESSING)
        else:
            self._change(JobQueued, **_CLEAN, state=JobState.QUEUED, stages=self._stages(attempts=0, started_at=None))

    def drop(self, now: float) -> None:
        self._change(JobDropped, state=JobState.CANCELLED, reason=STALE, finished_at=now)

    def reinstate(self, now: float) -> None:
        """Its track is back, and the job had finished before it was dropped."""
        self._change(JobCompleted, **_CLEAN | {"finished_at": now}, state=JobState.COMPLETED)

    def _complete_stage(self, job: Job, now: float) -> None:
        stages = tuple(replace(run, finished_at=now) if run is job.pending else run for run in job.stages)
        job = replace(job, stages=stages)
        if job.pending is None:
            self.record(JobCompleted(replace(job, state=JobState.COMPLETED, finished_at=now)))
        else:
            self.record(StageCompleted(replace(job, state=JobState.QUEUED if job.state.active else job.state)))

    def _stages(self, **changes: Any) -> tuple[StageRun, ...]:
        return tuple(replace(run, **changes) if run is self.stage else run for run in self.job.stages)

    def _change(self, event: type[JobEvent], **changes: Any) -> None:
        self.record(event(replace(self.job, **changes)))
