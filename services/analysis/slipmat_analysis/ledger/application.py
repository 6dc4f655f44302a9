"""The ledger's store. Saving a pipeline also updates what can be dispatched, in the same commit."""

from typing import NamedTuple

import msgspec
import structlog

from slipmat_analysis.handover import Handover
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared import logs
from slipmat_shared.contracts.jobs import FileStamp, JobFailed, JobState, Stage, Work
from slipmat_shared.contracts.messages import Source
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.service import Service

log = structlog.get_logger()


class KnownTrack(NamedTuple):
    """What the ledger has learnt of a track from the catalog's log."""

    revision: int
    basis_revision: int
    pcm_id: str | None
    library_id: str
    path: bytes
    decoded_size: int | None
    decoded_modified_ns: int | None

    @property
    def stamp(self) -> FileStamp | None:
        return None if self.decoded_size is None else (self.decoded_size, self.decoded_modified_ns or 0)


class Ledger(Service):
    source = Source.ANALYSIS
    schema = """
    CREATE TABLE IF NOT EXISTS tracks (
        id TEXT PRIMARY KEY, workspace TEXT NOT NULL, revision BIGINT NOT NULL, basis_revision BIGINT NOT NULL,
        pcm_id TEXT, library_id TEXT NOT NULL, path BYTEA NOT NULL, decoded_size BIGINT, decoded_modified_ns BIGINT
    );
    CREATE INDEX IF NOT EXISTS tracks_by_audio ON tracks (workspace, pcm_id);
    CREATE TABLE IF NOT EXISTS waiting (
        track_id TEXT PRIMARY KEY, workspace TEXT NOT NULL, job_id TEXT NOT NULL, stage TEXT NOT NULL,
        correlation_id TEXT NOT NULL, priority BIGINT NOT NULL, requested_at DOUBLE PRECISION NOT NULL,
        retry_at DOUBLE PRECISION, offered_at DOUBLE PRECISION
    );
    CREATE INDEX IF NOT EXISTS waiting_in_order ON waiting (stage, workspace, priority, requested_at);
    CREATE INDEX IF NOT EXISTS waiting_offered ON waiting (offered_at) WHERE offered_at IS NOT NULL;
    CREATE INDEX IF NOT EXISTS waiting_retries ON waiting (retry_at) WHERE retry_at IS NOT NULL;
    CREATE TABLE IF NOT EXISTS unburied (work BYTEA PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS taken_requests (id TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS deleted_workspaces (id TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS workers (
        id TEXT PRIMARY KEY, presence BYTEA NOT NULL, seen_at DOUBLE PRECISION NOT NULL
    );
    """

    def pipeline(self, workspace: str, track_id: str) -> Pipeline:
        """A new one if the track has never had a job. Callers check the track's workspace with `track` first."""
        return self.find(Pipeline, track_id) or Pipeline(track_id, workspace)

    def track(self, workspace: str, id: str) -> KnownTrack | None:
        columns = ", ".join(KnownTrack._fields)
        rows = self.database.execute(f"SELECT {columns} FROM tracks WHERE id = ? AND workspace = ?", id, workspace)
        return KnownTrack(*rows[0]) if rows else None

    def is_deleted(self, workspace: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM deleted_workspaces WHERE id = ?", workspace))

    def backlog(self) -> dict[Stage, int]:
        """How many jobs wait for each stage, over all workspaces. It is for operators, never for users."""
        rows = self.database.execute("SELECT stage, count(*) FROM waiting GROUP BY stage")
        return dict.fromkeys(Stage, 0) | {Stage(stage): count for stage, count in rows}

    def save(self, *aggregates: Aggregate) -> None:
        for pipeline in aggregates:
            if pipeline.unsaved and isinstance(pipeline, Pipeline):
                self._keep_in_step(pipeline)
        super().save(*aggregates)

    def _keep_in_step(self, pipeline: Pipeline) -> None:
        job, correlation_id = pipeline.job, logs.current_cause()[0]
        if job.state in (JobState.QUEUED, JobState.RETRYING):
            self.database.execute(
                "INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (track_id) DO UPDATE SET "
                "stage = excluded.stage, correlation_id = excluded.correlation_id, priority = excluded.priority, "
                "requested_at = excluded.requested_at, retry_at = excluded.retry_at, job_id = excluded.job_id, "
                "offered_at = CASE WHEN waiting.job_id = excluded.job_id THEN waiting.offered_at END",
                *(job.track_id, pipeline.workspace, job.id, pipeline.stage.stage.value, correlation_id),
                *(int(job.priority), job.requested_at, job.retry_at),
            )
        else:
            self.database.execute("DELETE FROM waiting WHERE track_id = ?", job.track_id)
        if not pipeline.running:
            self.leases.release(job.track_id)
        if not job.state.active:
            Handover(self.settings.workspace_dir(pipeline.workspace), job.track_id).discard()
        if isinstance(pipeline.unsaved[-1], JobFailed):
            log.warning("job_failed", job=job.id, track=job.track_id, reason=job.reason)
            work = Work(pipeline.workspace, job.track_id, job.id, pipeline.stage.stage, correlation_id)
            self.database.execute("INSERT INTO unburied VALUES (?) ON CONFLICT DO NOTHING", msgspec.json.encode(work))
