"""The gateway's own log. It holds requests for jobs that were accepted while analysis could not be reached."""

import msgspec

from slipmat_shared.contracts.jobs import Job, JobsRequested, RequestJobs
from slipmat_shared.contracts.messages import Record, Source, decode_record
from slipmat_shared.contracts.operations import OperationPassed
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging.routes import Table
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service


def _announce_earlier_deletions(gateway: "Gateway") -> None:
    """The first release left deleted workspaces in the logs. Every service erases them when it hears of them again."""
    topic = WorkspaceDeleted.topic()
    stored = gateway.database.execute("SELECT state FROM stored_events WHERE topic = ?", topic)
    deletions = {record.workspace: record.event for record in (decode_record(topic, state) for (state,) in stored)}
    for workspace, event in deletions.items():
        gateway.announce(workspace, event)
        gateway.erasures.schedule(workspace)


class Gateway(Service):
    source = Source.GATEWAY
    unmoved_tables = ("accounts", "held_jobs")
    migrations = (
        Migration(
            "first_tables",
            """
            CREATE TABLE IF NOT EXISTS held_jobs (
                workspace TEXT NOT NULL, track_id TEXT NOT NULL, request_id TEXT NOT NULL, job BYTEA NOT NULL,
                PRIMARY KEY (workspace, track_id)
            );
            CREATE INDEX IF NOT EXISTS held_jobs_by_request ON held_jobs (request_id);
            CREATE TABLE IF NOT EXISTS accounts (
                user_id TEXT PRIMARY KEY, workspace TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
                created_at DOUBLE PRECISION NOT NULL, issuer TEXT NOT NULL, subject TEXT NOT NULL,
                UNIQUE (issuer, subject)
            );
            CREATE TABLE IF NOT EXISTS sessions (
                digest TEXT PRIMARY KEY, user_id TEXT NOT NULL, sealed TEXT NOT NULL,
                expires_at DOUBLE PRECISION NOT NULL
            );
            CREATE INDEX IF NOT EXISTS sessions_by_user ON sessions (user_id);
            CREATE INDEX IF NOT EXISTS sessions_by_age ON sessions (expires_at);
            CREATE TABLE IF NOT EXISTS allowances (
                name TEXT PRIMARY KEY, taken BIGINT NOT NULL, ends_at DOUBLE PRECISION NOT NULL
            );
            """,
        ),
        Migration("erase_earlier_deletions", _announce_earlier_deletions),
    )

    def hold(self, workspace: str, request: RequestJobs) -> None:
        """Analysis follows this log, so the request takes effect when it next hears from us."""
        with self.transaction():
            self.announce(workspace, JobsRequested(request))
            jobs = (request.job(track_id, self.now()) for track_id in request.revisions)
            self.database.execute_many(
                "INSERT INTO held_jobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(workspace, job.track_id, request.request_id, msgspec.json.encode(job)) for job in jobs],
            )

    def held_jobs(self, workspace: str) -> list[Job]:
        rows = self.database.execute("SELECT job FROM held_jobs WHERE workspace = ?", workspace)
        return [msgspec.json.decode(job, type=Job) for (job,) in rows]


def forget_held_jobs(gateway: Gateway, record: Record[OperationPassed]) -> None:
    gateway.database.execute("DELETE FROM held_jobs WHERE request_id = ?", record.event.operation_id)


ROUTES: Table = {OperationPassed: forget_held_jobs}
