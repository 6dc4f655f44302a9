"""The ledger's plain tables."""

from slipmat_shared.storage.migrations import Migration

_FIRST_TABLES = """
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

# A lane is one library's jobs, named `workspace/library`. Each can be held while its disk is away.
_LANES = """
ALTER TABLE waiting ADD COLUMN lane TEXT NOT NULL DEFAULT '';
UPDATE waiting SET lane = workspace || '/' || coalesce((SELECT library_id FROM tracks WHERE id = track_id), '');
DROP INDEX waiting_in_order;
CREATE INDEX waiting_in_order ON waiting (stage, lane, priority, requested_at);
CREATE TABLE offline_libraries (lane TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL);
"""

# The musical pipeline for which a track was last found to be current, or was queued.
_CHECKED_FOR = """
ALTER TABLE tracks ADD COLUMN checked_for TEXT NOT NULL DEFAULT '';
CREATE INDEX tracks_by_check ON tracks (checked_for, workspace);
"""

MIGRATIONS = (
    Migration("first_tables", _FIRST_TABLES),
    Migration("lanes", _LANES),
    Migration("dead_letters", "ALTER TABLE unburied RENAME TO dead_letters"),
    Migration("removed_tracks", "ALTER TABLE tracks ADD COLUMN removed BIGINT NOT NULL DEFAULT 0"),
    Migration("checked_for", _CHECKED_FOR),
)
