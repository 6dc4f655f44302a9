"""Conflicts that wait for an answer. A linked source is read with nobody watching, so they outlive the report."""

from collections.abc import Sequence

import msgspec

from slipmat_exchange.application import Exchange
from slipmat_shared.contracts.links import Conflict, ForgetConflicts, ListConflicts
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.messaging.routes import Table

MAX_LISTED = 10_000
"""What one message can carry. Any more appear as these are answered."""


def add(exchange: Exchange, workspace: str, conflicts: Sequence[Conflict]) -> None:
    """A later conflict over the same thing replaces the earlier one."""
    exchange.database.execute_many(
        "INSERT INTO conflicts (id, workspace, found_at, state) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET state = excluded.state",
        [(conflict.id, workspace, exchange.now(), msgspec.json.encode(conflict)) for conflict in conflicts],
    )


def list_conflicts(exchange: Exchange, caller: Caller, query: ListConflicts) -> list[Conflict]:
    statement = "SELECT state FROM conflicts WHERE workspace = ? ORDER BY found_at, id LIMIT ?"
    rows = exchange.database.execute(statement, caller.workspace, MAX_LISTED)
    return [msgspec.json.decode(state, type=Conflict) for (state,) in rows]


def forget_conflicts(exchange: Exchange, caller: Caller, command: ForgetConflicts) -> None:
    rows = [(id, caller.workspace) for id in command.conflict_ids]
    exchange.database.execute_many("DELETE FROM conflicts WHERE id = ? AND workspace = ?", rows)


ROUTES: Table = {ListConflicts: list_conflicts, ForgetConflicts: forget_conflicts}
