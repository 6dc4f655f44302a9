"""The library service's plain tables, in the order in which they came."""

from slipmat_shared.storage.migrations import Migration

# A deletion has a row only while its next step is this service's to take.
# A folder has a row while it has files. Its digest is empty unless the index is known to match that listing.
_FIRST_TABLES = """
CREATE TABLE IF NOT EXISTS libraries (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, removed INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS libraries_by_workspace ON libraries (workspace);
CREATE TABLE IF NOT EXISTS deletions (id TEXT PRIMARY KEY, workspace TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS watches (
    library_id TEXT PRIMARY KEY, expires_at DOUBLE PRECISION NOT NULL, folders BYTEA NOT NULL
);
CREATE TABLE IF NOT EXISTS files (
    id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL, folder BYTEA NOT NULL, path BYTEA NOT NULL,
    state TEXT NOT NULL, fingerprint TEXT NOT NULL, size_bytes BIGINT NOT NULL,
    duration_seconds DOUBLE PRECISION NOT NULL, art_due INTEGER NOT NULL, entry BYTEA NOT NULL
);
CREATE INDEX IF NOT EXISTS files_by_folder ON files (library_id, folder, path, id);
CREATE INDEX IF NOT EXISTS files_by_state ON files (library_id, state, size_bytes, duration_seconds);
CREATE INDEX IF NOT EXISTS files_by_fingerprint ON files (fingerprint);
CREATE INDEX IF NOT EXISTS files_due_art ON files (art_due, library_id) WHERE art_due = 1;
CREATE TABLE IF NOT EXISTS folders (
    library_id TEXT NOT NULL, path BYTEA NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (library_id, path)
);
"""

_RETRIES = """
CREATE TABLE retries (
    library_id TEXT NOT NULL, work TEXT NOT NULL, due_at DOUBLE PRECISION NOT NULL, failures INTEGER NOT NULL,
    PRIMARY KEY (library_id, work)
);
"""

_TRASH = """
ALTER TABLE files ADD COLUMN removed_at DOUBLE PRECISION NOT NULL DEFAULT 0;
CREATE INDEX files_removed ON files (workspace, removed_at DESC, id) WHERE state IN ('excluded', 'trashed');
"""

# Covers are no entries of the file index, but they count towards the quota.
_UPLOADED_COVERS = """
CREATE TABLE uploaded_covers (
    workspace TEXT NOT NULL, folder BYTEA NOT NULL, path BYTEA NOT NULL, cover_id TEXT NOT NULL,
    size_bytes BIGINT NOT NULL, uploaded_at DOUBLE PRECISION NOT NULL, PRIMARY KEY (workspace, folder)
);
"""

# A write of tags has a row while its old tags are kept.
_TAG_WRITES = """
CREATE TABLE tag_writes (
    workspace TEXT NOT NULL, action TEXT NOT NULL, at DOUBLE PRECISION NOT NULL, PRIMARY KEY (workspace, action)
);
"""

MIGRATIONS = (
    Migration("first_tables", _FIRST_TABLES),
    Migration("retries", _RETRIES),
    Migration("trash", _TRASH),
    Migration("uploaded_covers", _UPLOADED_COVERS),
    Migration("tag_writes", _TAG_WRITES),
)
