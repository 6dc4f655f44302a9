"""Turns a batch of events into the fewest writes. It is pure: the projector loads the rows, and stores the result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from slipmat_gateway.read_models.store import (
    AnyOf,
    Between,
    Change,
    Condition,
    Drop,
    Fold,
    In,
    Is,
    NotIn,
    Put,
    Table,
    Value,
    Write,
)
from slipmat_shared.contracts.messages import LogEntry, Record
from slipmat_shared.messaging.parking import workspace_of
from slipmat_shared.messaging.routes import Routes

Key = tuple[Table[Any], str]
"""A row's table and id."""


class Step(NamedTuple):
    """What one event asks for, or the error that it ended in."""

    entry: LogEntry
    workspace: str
    changes: Sequence[Change] = ()
    error: Exception | None = None


class Folded(NamedTuple):
    writes: list[Write]
    failed: dict[str, Step]
    """Each workspace's first event that failed. Neither it nor the workspace's later ones are among the writes."""


@dataclass(frozen=True)
class LatestOnly:
    """Marks the handler of events that each carry their aggregate's whole state. A rebuild reads only the last."""

    handle: Callable[[Record[Any]], Iterable[Change]]

    def __call__(self, record: Record[Any]) -> Iterable[Change]:
        return self.handle(record)


def translate(routes: Routes, entries: Sequence[LogEntry]) -> list[Step]:
    steps = []
    for entry in entries:
        try:
            record, handlers = routes.event(entry)
            steps.append(Step(entry, record.workspace, [change for handler in handlers for change in handler(record)]))
        except Exception as error:
            steps.append(Step(entry, workspace_of(entry), error=error))
    return steps


def latest_only_topics(routes: Routes) -> tuple[str, ...]:
    return tuple(topic for topic in routes.topics() if all(isinstance(h, LatestOnly) for h in routes.handlers(topic)))


def rows_to_load(steps: Sequence[Step]) -> dict[Table[Any], list[str]]:
    ids: defaultdict[Table[Any], set[str]] = defaultdict(set)
    for step in steps:
        for change in step.changes:
            if isinstance(change, Fold):
                ids[change.table].add(change.id)
    return {table: list(table_ids) for table, table_ids in ids.items()}


def fold(steps: Sequence[Step], stored: Mapping[Key, Put[Any]]) -> Folded:
    """A track's analysis changes its row a dozen times, so only the last version is encoded.

    If that fails, the batch is folded again with every version encoded, to find the event that is to blame.
    """
    folded = _fold(steps, stored, encode_each=False)
    with suppress(Exception):
        _encode(folded.writes)
        return folded
    return _fold(steps, stored, encode_each=True)


def _fold(steps: Sequence[Step], stored: Mapping[Key, Put[Any]], *, encode_each: bool) -> Folded:
    rows, failed = _Rows(stored), dict[str, Step]()
    for step in steps:
        if step.workspace in failed:
            continue
        if step.error:
            failed[step.workspace] = step
            continue
        try:
            writes = rows.change(step.changes)
            if encode_each:
                _encode(writes)
        except Exception as error:
            failed[step.workspace] = step._replace(error=error)
            rows.roll_back()
        else:
            rows.commit(writes)
    return Folded(rows.writes(), failed)


def _encode(writes: Iterable[Write]) -> None:
    for write in writes:
        if isinstance(write, Put):
            write.encode_changes()


class _Rows:
    """The rows that a batch touches, as its events so far have left them."""

    def __init__(self, stored: Mapping[Key, Put[Any]]) -> None:
        self._current: dict[Key, Put[Any] | None] = dict(stored)
        self._stored = dict(stored)
        """Without those that have been dropped since."""
        self._replaced: list[tuple[Key, Put[Any] | None]] = []
        self._writes: list[Write] = []

    def change(self, changes: Iterable[Change]) -> list[Write]:
        writes = []
        for change in changes:
            for write in self._resolve(change):
                self._note(write)
                writes.append(write)
        return writes

    def commit(self, writes: list[Write]) -> None:
        self._writes += writes
        self._replaced.clear()

    def roll_back(self) -> None:
        self._current.update(reversed(self._replaced))
        self._replaced.clear()

    def writes(self) -> list[Write]:
        """In order, with only the last `Put` of each row."""
        last = {(write.table, write.id): write for write in self._writes if isinstance(write, Put)}
        return [write for write in self._writes if isinstance(write, Drop) or last[write.table, write.id] is write]

    def _resolve(self, change: Change) -> Iterable[Write]:
        if not isinstance(change, Fold):
            return (change,)
        current = self._current.get((change.table, change.id))
        return change.then(current.row if current else None)

    def _note(self, write: Write) -> None:
        if isinstance(write, Put):
            key = write.table, write.id
            write.stored = stored.row if (stored := self._stored.get(key)) else None
            self._replace(key, write)
            return
        for key in list(self._dropped_by(write)):
            self._stored.pop(key, None)
            self._replace(key, None)

    def _replace(self, key: Key, put: Put[Any] | None) -> None:
        self._replaced.append((key, self._current.get(key)))
        self._current[key] = put

    def _dropped_by(self, drop: Drop) -> Iterator[Key]:
        if (id := drop.only_id) is not None:
            yield drop.table, id
            return
        # Only a row's last version is written, so the drop may meet the stored one instead.
        self._stored = {key: put for key, put in self._stored.items() if put.table is not drop.table}
        for key, put in self._current.items():
            if put and put.table is drop.table:
                values = {"id": put.id, "workspace": put.workspace, **put.table.values(put.row)}
                if all(_holds(condition, values) for condition in drop.where):
                    yield key


def _holds(condition: Condition, values: Mapping[str, Value]) -> bool:
    match condition:
        case Is(column, value):
            return values[column] == value
        case In(column, options):
            return values[column] in options
        case NotIn(column, options):
            return values[column] not in options
        case Between(column, low, high):
            return low <= values[column] <= high  # type: ignore[operator]
        case AnyOf(options):
            return any(_holds(option, values) for option in options)
    raise TypeError("A projection cannot drop rows by their words")
