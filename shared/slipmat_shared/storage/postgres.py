"""A cluster's database: one PostgreSQL schema per service, which only that service's role can use."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any

import psycopg
from eventsourcing.persistence import StoredEvent
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore
from psycopg import Connection, Cursor, errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row, tuple_row
from psycopg.sql import SQL, Identifier
from psycopg.types.string import StrDumperUnknown
from psycopg_pool import ConnectionPool

MAX_CONNECTIONS = 16
CONNECT_SECONDS = 3
LOCK_SECONDS = 20
STALLED_WRITER_SECONDS = 60
"""The server ends a transaction that falls silent for this long, so that a frozen replica cannot hold up the rest."""

# The first release passes over events that it does not know, and moves the cursor that it shares with newer replicas.
# It takes this error for an outage, so it answers 503 and loses nothing.
_SHUT_OUT_FORMAT_1 = """
CREATE OR REPLACE FUNCTION refuse_format_1() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF current_setting('slipmat.format', true) IS NULL THEN
        RAISE read_only_sql_transaction USING MESSAGE = 'A newer release of Slipmat has taken this database over.';
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER refuse_format_1 BEFORE INSERT ON stored_events EXECUTE FUNCTION refuse_format_1();
CREATE OR REPLACE TRIGGER refuse_format_1 BEFORE INSERT ON cursors EXECUTE FUNCTION refuse_format_1();
"""


class _Pinned(threading.local):
    connection: Connection[DictRow] | None = None


class _Text(StrDumperUnknown):
    """PostgreSQL's text cannot hold NUL. Looking up an id that has one must find nothing, as it does in SQLite."""

    def dump(self, text: str) -> Any:
        return super().dump(text.replace("\0", "\N{REPLACEMENT CHARACTER}"))


class _Recorder(PostgresApplicationRecorder):
    def insert_events(self, stored_events: Sequence[StoredEvent], **_: Any) -> None:
        """The writer holds the schema's lock already, so positions rise in commit order without a lock on the table."""
        statement = (
            "INSERT INTO stored_events (originator_id, originator_version, topic, state) "
            "SELECT * FROM unnest(%s::text[], %s::bigint[], %s::text[], %b::bytea[])"
        )
        columns = (
            [event.originator_id for event in stored_events],
            [event.originator_version for event in stored_events],
            [event.topic for event in stored_events],
            [event.state for event in stored_events],
        )
        with self.datastore.transaction(commit=True) as cursor:
            cursor.execute(statement, columns)


class PostgresDatabase(PostgresDatastore):
    """Lends `eventsourcing` the calling thread's connection, so that events and plain rows share one transaction."""

    outages = (
        psycopg.OperationalError,
        psycopg.InterfaceError,
        errors.IdleInTransactionSessionTimeout,
        errors.ReadOnlySqlTransaction,
    )
    position_column = "notification_id"
    row_id_column = "ctid"

    def __init__(self, url: str, schema: str, connections: int = MAX_CONNECTIONS) -> None:
        super().__init__("", "", "", "", "", schema=schema, originator_id_type="text")
        self._pinned = _Pinned()
        # A writer holds a connection while it waits for the lock, and readers need the rest.
        self._writers = threading.Semaphore(connections // 2)
        psycopg.connect(url, connect_timeout=CONNECT_SECONDS).close()  # the pool would not say why it cannot connect
        # The base class's pool takes no URL, and so no TLS settings.
        self.pool = ConnectionPool(  # type: ignore[assignment]
            url,
            connection_class=Connection[DictRow],
            kwargs={
                "autocommit": True,
                "row_factory": dict_row,
                "connect_timeout": CONNECT_SECONDS,
                "keepalives_idle": 10,
                "tcp_user_timeout": 30_000,
            },
            configure=self._configure,
            min_size=1,
            max_size=connections,
            max_idle=30,
            timeout=CONNECT_SECONDS,
            reconnect_timeout=1,  # the pool's own back-off would outlast the outage; the next caller tries afresh
            open=True,
        )
        try:
            self.recorder = _Recorder(self)
        except BaseException:
            self.close()
            raise

    def shut_out_format_1(self) -> None:
        """Stop the first release's replicas from writing to their store. It belongs inside `exclusive`."""
        if self.execute("SELECT to_regclass('cursors') IS NOT NULL AND to_regclass('migrations') IS NULL")[0][0]:
            self.execute(_SHUT_OUT_FORMAT_1)

    def create_log(self) -> None:
        self.shut_out_format_1()
        # The recorder's `CREATE TYPE` cannot be repeated inside a transaction.
        if self.execute("SELECT to_regclass('stored_events')")[0][0] is None:
            self.recorder.create_table()

    def tables(self) -> dict[str, list[str]]:
        rows = self.execute(
            "SELECT table_name, array_agg(column_name::text) FROM information_schema.columns "
            "WHERE table_schema = current_schema() GROUP BY table_name"
        )
        return {str(table): list(columns) for table, columns in rows}

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        outer = self._pinned.connection
        with nullcontext() if outer else self._turn(), self.get_connection() as connection, connection.transaction():
            if outer is None:
                connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [self.schema])
            self._pinned.connection = connection
            try:
                yield
            finally:
                self._pinned.connection = outer
            # A lost connection whose error was caught inside would otherwise pass for a commit.
            if connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
                connection.execute("SELECT")

    @contextmanager
    def get_connection(self) -> Iterator[Connection[DictRow]]:
        """Errors stay psycopg's. Given its own, the recorder would try again inside a transaction that is lost."""
        connection = self._pinned.connection or self.pool.getconn()
        try:
            yield connection
        except errors.ProgramLimitExceeded as error:
            raise psycopg.DataError(str(error)) from error  # psycopg files it under outages, but waiting cures nothing
        finally:
            if connection is not self._pinned.connection:
                broken = connection.broken
                self.pool.putconn(connection)
                if broken:
                    self.pool.check()  # a restart has broken the idle connections too

    @contextmanager
    def transaction(self, *, commit: bool = False) -> Iterator[Cursor[DictRow]]:
        assert self._pinned.connection, "Writes belong inside exclusive()"
        with self.cursor() as cursor:
            yield cursor

    def execute(self, statement: str, *parameters: object) -> list[Sequence[Any]]:
        with self.get_connection() as connection, connection.cursor(row_factory=tuple_row) as cursor:
            cursor.execute(_with_placeholders(statement), parameters)
            return [*cursor] if cursor.description else []

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction() as cursor:
            cursor.executemany(_with_placeholders(statement), rows)

    def execute_script(self, statements: str) -> None:
        self.execute("SET LOCAL idle_in_transaction_session_timeout = 0")  # a migration may take its time
        self.execute(statements)

    def seconds_asleep(self) -> float:
        """Other replicas go on while one is frozen, so its leases must lapse."""
        return 0

    def now(self) -> float:
        return float(self.execute("SELECT date_part('epoch', clock_timestamp())")[0][0])

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writers.acquire(timeout=2 * CONNECT_SECONDS):
            raise errors.LockNotAvailable("Too many writers are waiting")
        try:
            yield
        finally:
            self._writers.release()

    def _configure(self, connection: Connection[DictRow]) -> None:
        connection.adapters.register_dumper(str, _Text)
        connection.execute("SET slipmat.format = 2")
        connection.execute(
            SQL("SET search_path = {}; SET lock_timeout = {}; SET idle_in_transaction_session_timeout = {}").format(
                Identifier(self.schema), LOCK_SECONDS * 1000, STALLED_WRITER_SECONDS * 1000
            )
        )


def set_up_schema(admin_url: str, service_url: str, schema: str) -> None:
    """Create a service's schema, and the role that its URL names. Running it again only sets the password anew."""
    login = conninfo_to_dict(service_url)
    role, name = Identifier(str(login["user"])), Identifier(schema)
    with psycopg.connect(admin_url, connect_timeout=CONNECT_SECONDS) as admin:
        admin.execute("SELECT pg_advisory_xact_lock(0)")
        if not admin.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [login["user"]]).fetchone():
            admin.execute(SQL("CREATE ROLE {} LOGIN").format(role))
        if password := login.get("password"):
            # Hashed here, so that it cannot turn up in the server's log.
            hashed = admin.pgconn.encrypt_password(str(password).encode(), str(login["user"]).encode())
            admin.execute(SQL("ALTER ROLE {} PASSWORD {}").format(role, hashed.decode()))
        admin.execute(SQL("CREATE SCHEMA IF NOT EXISTS {}").format(name))
        admin.execute(SQL("GRANT USAGE, CREATE ON SCHEMA {} TO {}").format(name, role))
    # Every service's old replicas must have stopped following before any new replica writes.
    with closing(PostgresDatabase(service_url, schema)) as database, database.exclusive():
        database.shut_out_format_1()


def _with_placeholders(statement: str) -> bytes:
    return statement.replace("%", "%%").replace("?", "%s").encode()
