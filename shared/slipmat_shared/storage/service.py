"""The base of every service's application: an `eventsourcing` store with one writer at a time."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

import msgspec
from eventsourcing.application import AggregateNotFoundError, Repository
from eventsourcing.persistence import EventStore, JSONTranscoder, Mapper, StoredEvent

from slipmat_shared import logs
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.messages import Batch, Event, LogEntry, Record, Source, decode_record, event_type, new_id
from slipmat_shared.contracts.moves import Cell, MoveOutline
from slipmat_shared.contracts.operations import OperationEnded
from slipmat_shared.errors import not_found
from slipmat_shared.settings import Settings
from slipmat_shared.storage import effects, erasure, leases, migrations, moves, parked, progress, snapshots, tasks
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database, marks
from slipmat_shared.storage.migrations import Migration

A = TypeVar("A", bound=Aggregate)

BATCH_EVENTS = 500
BATCH_BYTES = 1 << 20
EVENTS_SEARCHED = 2500
STREAMS_PER_QUERY = 500
TRANSACTION_SECONDS = 0.05
"""Work that can be split commits after about this long, since every other writer waits for it."""
NOTICEABLE_SLEEP_SECONDS = 5

_NOT_OVERTAKEN = """(e.topic NOT IN ({topics}) OR NOT EXISTS (
    SELECT 1 FROM stored_events AS later WHERE later.originator_id = e.originator_id
    AND later.originator_version = e.originator_version + 1 AND later.topic IN ({topics})
))"""

_RUNTIME_MIGRATIONS = (
    # Stores from before there were migrations have these tables already.
    Migration(
        "runtime/first_tables",
        """
        CREATE TABLE IF NOT EXISTS cursors (name TEXT PRIMARY KEY, position BIGINT NOT NULL);
        CREATE TABLE IF NOT EXISTS replies (
            name TEXT PRIMARY KEY, result BYTEA NOT NULL, sent_at DOUBLE PRECISION NOT NULL
        );
        CREATE INDEX IF NOT EXISTS replies_by_age ON replies (sent_at);
        CREATE TABLE IF NOT EXISTS leases (
            name TEXT PRIMARY KEY, token TEXT NOT NULL, expires_at DOUBLE PRECISION NOT NULL
        );
        """,
    ),
    snapshots.MIGRATION,
    progress.MIGRATION,
    tasks.MIGRATION,
    effects.MIGRATION,
    parked.MIGRATION,
    erasure.MIGRATION,
    moves.MIGRATION,
)


class RecordMapper(Mapper[str]):
    """Stores records as JSON under their event's tag."""

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        state = msgspec.json.encode(domain_event)
        return StoredEvent(
            domain_event.originator_id, domain_event.originator_version, domain_event.event.topic(), state
        )

    def to_domain_event(self, stored_event: StoredEvent) -> Record[Any]:
        return decode_record(stored_event.topic, stored_event.state)


Listeners = list[Callable[[], object]]


class _Transaction(threading.local):
    started_at: float | None = None
    to_call: dict[int, Listeners]


class Service:
    """Methods load, decide and save inside `transaction()`.

    PostgreSQL's log takes one writer at a time in any case. Taking that lock first means that a decision sees
    every earlier commit, so nothing needs retrying, and an index table cannot disagree with the log.
    """

    source: ClassVar[Source]
    migrations: ClassVar[Sequence[Migration]] = ()
    """They make the service's own plain tables. Add to the end."""
    rows_of_workspace: ClassVar[Mapping[str, str]] = {}
    """For each table that holds a workspace's data and has no `workspace` column, the condition that finds them."""
    unmoved_tables: ClassVar[Sequence[str]] = ()
    """Their rows mean nothing on another server, and so stay behind when a workspace moves."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.settings = settings
        self.clock: Callable[[], float] = database.now
        self.events = EventStore(RecordMapper(JSONTranscoder()), database.recorder)
        self.repository = Repository(self.events)
        self.leases = leases.Leases(database, self.now)
        self.tasks = tasks.Tasks(self)
        self.effects = effects.Effects(self)
        self.parked = parked.ParkedRows(database)
        self.progress = progress.ProgressRows(database)
        self.erasures = erasure.Erasures(self)
        self.moves = moves.Moves(self)
        self.on_commit: Listeners = []
        """Called, on the writing thread, after each commit that saved events."""
        self._transaction = _Transaction()
        self._seconds_slept = database.seconds_asleep()
        self._migrate()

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
            state.started_at, state.to_call = self.clock(), {}
            try:
                slept = self.database.seconds_asleep() - self._seconds_slept
                if slept > NOTICEABLE_SLEEP_SECONDS:
                    self.leases.extend_all(slept)  # their holders slept too, and could not renew them
                yield
                self._seconds_slept += slept
            finally:
                state.started_at = None
        for listeners in tuple(state.to_call.values()):
            for listener in tuple(listeners):
                listener()

    def call_after_commit(self, listeners: Listeners) -> None:
        self._transaction.to_call[id(listeners)] = listeners

    def find(self, kind: type[A], id: str) -> A | None:
        if kind.events_carry_state:
            return kind.replay(None, self.history(kind, id, latest=1))
        if snapshot := snapshots.load(self.database, kind, [id]).get(id):
            return kind.replay(snapshot, self.events.get(kind.stream(id), gt=snapshot.version))  # type: ignore[arg-type]
        try:
            return self.repository.get(kind.stream(id), projector_func=kind.replay)
        except AggregateNotFoundError:
            return None

    def find_many(self, kind: type[A], ids: Iterable[str]) -> dict[str, A]:
        """By id, in the order given, leaving out what does not exist. It checks no workspace."""
        wanted = list(dict.fromkeys(ids))
        found: dict[str, A] = {}
        for some in in_batches(wanted, STREAMS_PER_QUERY):
            found |= self._load_streams(kind, some)
        return {id: found[id] for id in wanted if id in found}

    def get(self, kind: type[A], id: str, workspace: str) -> A:
        """Refuses another workspace's aggregate exactly as it refuses one that does not exist."""
        aggregate = self.find(kind, id)
        if aggregate is None or aggregate.workspace != workspace:
            raise not_found(kind.kind)
        return aggregate

    def history(self, kind: type[Aggregate], id: str, latest: int) -> list[Record[Any]]:
        """An aggregate's most recent records, newest first."""
        return list(self.events.get(kind.stream(id), desc=True, limit=latest))  # type: ignore[arg-type]

    def latest_events(self, streams: list[str]) -> list[Sequence[Any]]:
        position = self.database.position_column
        return self._find_events(
            f"{position} IN (WITH wanted (id) AS (VALUES {', '.join(['(?)'] * len(streams))}) "
            f"SELECT (SELECT {position} FROM stored_events WHERE originator_id = wanted.id "
            "ORDER BY originator_version DESC LIMIT 1) FROM wanted)",
            *streams,
        )

    def save(self, *aggregates: Aggregate) -> None:
        records = []
        for aggregate in aggregates:
            first = aggregate.version - len(aggregate.unsaved) + 1
            for version, event in enumerate(aggregate.unsaved, first):
                records.append(self._record(aggregate.stream(aggregate.id), version, aggregate.workspace, event))
            snapshots.save_if_due(self.database, aggregate)
            aggregate.unsaved = []
        self._append(records)

    def announce(self, workspace: str, event: Event) -> None:
        """Save a fact that no aggregate needs to remember."""
        self._append([self._record(f"notice/{new_id()}", 1, workspace, event)])
        if isinstance(event, OperationEnded):
            self.progress.forget(event.operation.id)

    def head(self) -> int:
        return self.database.recorder.max_notification_id() or 0

    def read_log(self, after: int, *, private: bool = False, latest_only: Sequence[str] = ()) -> Batch:
        """A batch ends with the event that takes it past `BATCH_BYTES`."""
        position, last = self.database.position_column, max(after, min(self.head(), after + EVENTS_SEARCHED))
        test = _NOT_OVERTAKEN.format(topics=marks(latest_only)) if latest_only else "true"
        coming = (
            f"SELECT {position} AS place, length(state) AS size FROM stored_events AS e "
            f"WHERE {position} BETWEEN ? AND ? AND {test} ORDER BY 1 LIMIT {BATCH_EVENTS}"
        )
        summed = f"SELECT place, sum(size) OVER (ORDER BY place) - size AS earlier FROM ({coming}) AS coming"
        fitting = f"{position} IN (SELECT place FROM ({summed}) AS summed WHERE earlier <= {BATCH_BYTES})"
        found = self._find_events(fitting, after + 1, last, *latest_only, *latest_only)
        entries = [
            LogEntry(place, topic, msgspec.Raw(state))
            for place, _, topic, state in found
            if private or (event_type(topic) or Event).public
        ]
        return Batch(self.source, after, found[-1][0] if found else last, entries)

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

    def workspace_tables(self) -> dict[str, str]:
        """Every table that holds workspaces' data, with a condition that takes one's id.

        Those that are found by way of another table come first.
        """
        direct = sorted(table for table, columns in self.database.tables().items() if "workspace" in columns)
        requests = {"task_requests": "id IN (SELECT id FROM tasks WHERE workspace = ?)"}
        return {**requests, **self.rows_of_workspace, **dict.fromkeys(direct, "workspace = ?")}

    def has_acted_on(self, position: int) -> bool:
        """Whether the service itself needs its log up to here no longer, so that events in it may be erased."""
        return True

    def check_move(self, outline: MoveOutline) -> None:
        """Refuse a workspace that must not move in."""

    def moved_record(self, record: Record[Any]) -> Record[Any]:
        """An event of a workspace that is moving in, as it must be on this server."""
        return record

    def moved_row(self, table: str, row: dict[str, Cell]) -> dict[str, Cell]:
        """Likewise for a row, whose `workspace` and `user_id` have been changed already."""
        return row

    def index_moved_events(self, records: Sequence[Record[Any]], first_position: int) -> None:
        """Fill the tables that hold positions in the log, which are new ones here."""

    def _migrate(self) -> None:
        """Replicas that start together take turns, and all but the first find nothing left to do."""
        with self.transaction():
            self.database.create_log()
            for migration in migrations.pending(self.database, [*_RUNTIME_MIGRATIONS, *self.migrations]):
                migrations.apply(self.database, migration, self)

    def _find_events(self, condition: str, *parameters: object) -> list[Sequence[Any]]:
        """The position, stream, topic and state of each, in the order of the log."""
        columns = f"{self.database.position_column}, originator_id, topic, state"
        return self.database.execute(f"SELECT {columns} FROM stored_events WHERE {condition} ORDER BY 1", *parameters)

    def _load_streams(self, kind: type[A], ids: Sequence[str]) -> dict[str, A]:
        """`eventsourcing` reads one stream at a time, which would cost a round trip for each."""
        found = snapshots.load(self.database, kind, ids)
        for id, snapshot in found.items():
            kind.replay(snapshot, self.events.get(kind.stream(id), gt=snapshot.version))  # type: ignore[arg-type]
        if streams := [kind.stream(id) for id in ids if id not in found]:
            histories: defaultdict[str, list[Record[Any]]] = defaultdict(list)
            read = self.latest_events if kind.events_carry_state else self._all_events
            for _, stream, topic, state in read(streams):
                histories[stream].append(decode_record(topic, state))
            found |= {each.id: each for records in histories.values() if (each := kind.replay(None, records))}
        return found

    def _all_events(self, streams: list[str]) -> list[Sequence[Any]]:
        return self._find_events(f"originator_id IN ({marks(streams)})", *streams)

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
            self.call_after_commit(self.on_commit)
