"""The latest state of an aggregate with a long history, so that loading it replays only what came after.

A snapshot is only a shortcut. Each overwrites the last, and one whose type has since changed is ignored.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec

from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database, marks
from slipmat_shared.storage.migrations import Migration

A = TypeVar("A", bound=Aggregate)

MIGRATION = Migration(
    "runtime/snapshots",
    """
    CREATE TABLE snapshots (
        stream TEXT PRIMARY KEY, workspace TEXT NOT NULL, version BIGINT NOT NULL, shape TEXT NOT NULL,
        state BYTEA NOT NULL
    )
    """,
)


def save_if_due(database: Database, aggregate: Aggregate) -> None:
    """Call it while the aggregate still holds its unsaved events."""
    every, saved_version = aggregate.snapshot_every, aggregate.version - len(aggregate.unsaved)
    if every and aggregate.version // every > saved_version // every:
        database.execute(
            "INSERT INTO snapshots (stream, workspace, version, shape, state) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (stream) DO UPDATE "
            "SET version = excluded.version, shape = excluded.shape, state = excluded.state",
            aggregate.stream(aggregate.id),
            aggregate.workspace,
            aggregate.version,
            _shape(aggregate.state_type),
            msgspec.json.encode(aggregate.state),
        )


def load(database: Database, kind: type[A], ids: Sequence[str]) -> dict[str, A]:
    """By id, leaving out those that have no snapshot."""
    if not kind.snapshot_every:
        return {}
    rows = database.execute(
        f"SELECT stream, workspace, version, state FROM snapshots WHERE shape = ? AND stream IN ({marks(ids)})",
        _shape(kind.state_type),
        *map(kind.stream, ids),
    )
    found = {}
    for stream, workspace, version, state in rows:
        aggregate = kind(stream.partition("/")[2], workspace)
        aggregate.version = version
        aggregate.state = msgspec.json.decode(state, type=kind.state_type)
        found[aggregate.id] = aggregate
    return found


@cache
def _shape(state_type: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(msgspec.json.schema(state_type))).hexdigest()[:16]
