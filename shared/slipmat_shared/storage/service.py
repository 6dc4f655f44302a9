"""The base of every service's application: an `eventsourcing` store with one writer at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

import msgspec
from eventsourcing.application import AggregateNotFoundError, Repository
from eventsourcing.persistence import EventStore, Mapper, StoredEvent

from slipmat_shared import logs
from slipmat_shared.contracts.messages import Batch, Entry, Event, Record, Source, event_type, new_id, record_decoder
from slipmat_shared.errors import not_found
from slipmat_shared.settings import Settings
from slipmat_shared.storage import leases
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database

A = TypeVar("A", bound=Aggregate)

BATCH_EVENTS = 500
BATCH_BYTES = 1 << 20

_SCHEMA = """
CREATE TABLE IF NOT EXISTS cursors (name TEXT PRIMARY KEY, position BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS replies (name TEXT PRIMARY KEY, result BYTEA NOT NULL, sent_at DOUBLE PRECISION NOT NULL);
CREATE INDEX IF NOT EXISTS replies_by_age ON replies (sent_at);
"""


class RecordMapper(Mapper[str]):
    """Stores records as JSON under their event's tag."""

    def __init__(self) -> None:
        """There is no transcoder, compressor or cipher to set."""

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        state = msgspec.json.encode(domain_event)
        return StoredEvent(
            domain_event.originator_id, domain_event.originator_version, domain_event.event.topic(), state
        )

    def to_domain_event(self, stored_event: StoredEvent) -> Record[Any]:
        kind = event_type(stored_event.topic)
        if kind is None:
            raise LookupError(f"No contract is known for the stored event {stored_event.topic}")
        return record_decoder(kind).decode(stored_event.state)


class _Transaction(threading.local):
    started_at: float | None = None
    saved = False


class Service:
    """Methods load, decide and save inside `transaction()`.

    PostgreSQL's log takes one writer at a time in any case. Taking that lock first means that a decision sees
    every earlier commit, so nothing needs retrying, and an index table cannot disagree with the log.
    """

    source: ClassVar[Source]
    schema: ClassVar[str] = ""
    """The service's own plain tables."""

    def __init__(self, database: Database, settings: Settings) -> None:
        database.create(_SCHEMA + leases.SCHEMA + self.schema)
        self.database = database
        self.settings = settings
        self.clock: Callable[[], float] = database.now
        self.events = EventStore(RecordMapper(), database.recorder)
        self.repository = Repository(self.events)
        self.leases = leases.Leases(database, self.now)
        self.on_commit: list[Callable[[], object]] = []
        """Called, on the writing thread, after each commit that saved events."""
        self._transaction = _Transaction()

    def now(self) -> float:
        """The database's clock. It stands still within a transaction."""
        return self._transaction.started_at or self.clock()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything inside commits together. Other writers wait, so keep slow work outside."""
        state = self._transaction
        if state.started_at is not None:
            with self.database.exclusive():
                yield
            return
        with self.database.exclusive():
            state.started_at, state.saved = self.clock(), False
            try:
                yield
            finally:
                state.started_at = None
        if state.saved:
            for listener in tuple(self.on_commit):
                listener()

    def find(self, kind: type[A], id: str) -> A | None:
        if kind.events_carry_state:
            return kind.replay(None, self.history(kind, id, latest=1))
        try:
            return self.repository.get(kind.stream(id), projector_func=kind.replay)
        except AggregateNotFoundError:
            return None

    def get(self, kind: type[A], id: str, workspace: str) -> A:
        """Refuses another workspace's aggregate exactly as it refuses one that does not exist."""
        aggregate = self.find(kind, id)
        if aggregate is None or aggregate.workspace != workspace:
            raise not_found(kind.kind)
        return aggregate

    def history(self, kind: type[Aggregate], id: str, latest: int) -> list[Record[Any]]:
        """An aggregate's most recent records, newest first."""
        return list(self.events.get(kind.stream(id), desc=True, limit=latest))  # type: ignore[arg-type]

    def save(self, *aggregates: Aggregate) -> None:
        records = []
        for aggregate in aggregates:
            first = aggregate.version - len(aggregate.unsaved) + 1
            for version, event in enumerate(aggregate.unsaved, first):
                records.append(self._record(aggregate.stream(aggregate.id), version, aggregate.workspace, event))
            aggregate.unsaved = []
        self._append(records)

    def announce(self, workspace: str, event: Event) -> None:
        """Save a fact that no aggregate needs to remember."""
        self._append([self._record(f"notice/{new_id()}", 1, workspace, event)])

    def head(self) -> int:
        return self.database.recorder.max_notification_id() or 0

    def read_log(self, after: int, *, private: bool = False) -> Batch:
        entries, through, size = [], after, 0
        for stored in self.database.recorder.select_notifications(after + 1, BATCH_EVENTS):
            through = stored.id
            if private or (event_type(stored.topic) or Event).public:
                entries.append(Entry(stored.id, stored.topic, msgspec.Raw(stored.state)))
                size += len(stored.state)
            if size > BATCH_BYTES:
                break
        return Batch(self.source, after, through, entries)

    def cursor(self, name: str) -> int:
        """How far this service has followed a log."""
        rows = self.database.execute("SELECT position FROM cursors WHERE name = ?", str(name))
        return int(rows[0][0]) if rows else 0

    def move_cursor(self, name: str, position: int) -> None:
        self.database.execute(
            "INSERT INTO cursors VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET position = excluded.position",
            str(name),
            position,
        )

    def _record(self, stream: str, version: int, workspace: str, event: Event) -> Record[Any]:
        correlation_id, user = logs.current_cause()
        return Record(
            source=self.source,
            originator_id=stream,
            originator_version=version,
            workspace=workspace,
            user=user,
            at=self.now(),
            correlation_id=correlation_id,
            event=event,
        )

    def _append(self, records: list[Record[Any]]) -> None:
        assert self._transaction.started_at is not None, "Events are saved inside transaction()"
        if records:
            self.events.put(records)
            self._transaction.saved = True
