"""The ledger's store. Saving a pipeline also updates what can be dispatched, in the same commit."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
import structlog

from slipmat_analysis.ledger.effects import DiscardHandover
from slipmat_analysis.ledger.migrations import MIGRATIONS
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared import logs
from slipmat_shared.contracts.jobs import FileStamp, JobFailed, JobState, Stage, Work
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.moves import Cell
from slipmat_shared.settings import Settings
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database, marks
from slipmat_shared.storage.service import Service

log = structlog.get_logger()

_PUT_WAITING = """
INSERT INTO waiting (track_id, workspace, job_id, stage, correlation_id, priority, requested_at, retry_at, lane)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, coalesce((SELECT workspace || '/' || library_id FROM tracks WHERE id = ?), ''))
ON CONFLICT (track_id) DO UPDATE SET
    stage = excluded.stage, correlation_id = excluded.correlation_id, priority = excluded.priority,
    requested_at = excluded.requested_at, retry_at = excluded.retry_at, job_id = excluded.job_id,
    offered_at = CASE WHEN waiting.job_id = excluded.job_id THEN waiting.offered_at END
"""


class KnownTrack(NamedTuple):
    """What the ledger has learnt of a track from the catalog's log."""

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
    migrations = MIGRATIONS
    unmoved_tables = ("offline_libraries",)

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database, settings)
        self.last_turns: dict[tuple[str, Stage], float] = {}
        """When this replica last offered each workspace's work. If each replica is fair, so are all together."""

    def pipeline(self, workspace: str, track_id: str) -> Pipeline:
        """A new one if the track has never had a job. Callers check the track's workspace with `track` first."""
        return self.find(Pipeline, track_id) or Pipeline(track_id, workspace)

    def track(self, workspace: str, id: str) -> KnownTrack | None:
        return self.tracks(workspace, [id]).get(id)

    def tracks(self, workspace: str, ids: Collection[str]) -> dict[str, KnownTrack]:
        """Leaves out those that are removed, or another workspace's."""
        return {id: KnownTrack(*values) for id, *values in self._track_rows(workspace, ids, KnownTrack._fields)}

    def revisions(self, workspace: str, ids: Collection[str]) -> dict[str, int]:
        """Of the same tracks, in a fraction of the time."""
        return {row[0]: row[1] for row in self._track_rows(workspace, ids, ["revision"])}

    def is_deleted(self, workspace: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM deleted_workspaces WHERE id = ?", workspace))

    def backlog(self) -> dict[Stage, int]:
        """How many jobs are ready for each stage, over all workspaces. It is for operators, never for users."""
        rows = self.database.execute(
            "SELECT stage, count(*) FROM waiting "
            "WHERE stage = ? OR lane NOT IN (SELECT lane FROM offline_libraries) GROUP BY stage",
            Stage.INDEX.value,
        )
        return dict.fromkeys(Stage, 0) | {Stage(stage): count for stage, count in rows}

    def moved_row(self, table: str, row: dict[str, Cell]) -> dict[str, Cell]:
        if table != "waiting":
            return row
        library_id = str(row["lane"]).partition("/")[2]
        return row | {"lane": lane_name(str(row["workspace"]), library_id), "offered_at": None}

    def save(self, *aggregates: Aggregate) -> None:
        changed = [pipeline for pipeline in aggregates if pipeline.unsaved and isinstance(pipeline, Pipeline)]
        self._update_waiting(changed)
        leased = set(self.leases.names()) if changed else set()
        for pipeline in changed:
            if pipeline.id in leased and not pipeline.running:
                self.leases.release(pipeline.id)
                self.leases.release(deadline_lease(pipeline.id))
            if pipeline.has_abandoned_features:
                self.effects.add(pipeline.workspace, DiscardHandover(pipeline.id))
            if isinstance(pipeline.unsaved[-1], JobFailed):
                self._add_dead_letter(pipeline)
        super().save(*aggregates)

    def _track_rows(self, workspace: str, ids: Collection[str], columns: Sequence[str]) -> list[Sequence[Any]]:
        # Joined to an empty text, the workspace cannot lead SQLite away from the primary key.
        wanted = f"id IN ({marks(ids)}) AND workspace || '' = ? AND removed = 0"
        query = f"SELECT id, {', '.join(columns)} FROM tracks WHERE {wanted}"
        return self.database.execute(query, *ids, workspace) if ids else []

    def _update_waiting(self, pipelines: list[Pipeline]) -> None:
        correlation_id = logs.current_cause()[0]
        waiting, others = [], []
        for pipeline in pipelines:
            job, workspace = pipeline.job, pipeline.workspace
            if job.state in (JobState.QUEUED, JobState.RETRYING):
                work = job.track_id, workspace, job.id, pipeline.stage.stage.value, correlation_id
                waiting.append((*work, int(job.priority), job.requested_at, job.retry_at, job.track_id))
            else:
                others.append((job.track_id,))
        if waiting:
            self.database.execute_many(_PUT_WAITING, waiting)
        if others:
            self.database.execute_many("DELETE FROM waiting WHERE track_id = ?", others)

    def _add_dead_letter(self, pipeline: Pipeline) -> None:
        job = pipeline.job
        log.warning("job_failed", job=job.id, track=job.track_id, reason=job.reason)
        work = Work(pipeline.workspace, job.track_id, job.id, pipeline.stage.stage, logs.current_cause()[0])
        self.database.execute("INSERT INTO dead_letters VALUES (?) ON CONFLICT DO NOTHING", msgspec.json.encode(work))


def lane_name(workspace: str, library_id: str) -> str:
    return f"{workspace}/{library_id}"


def deadline_lease(track_id: str) -> str:
    """A second lease, which is never renewed. As a lease, a stage's deadline moves on while a laptop sleeps."""
    return f"{track_id}/deadline"
