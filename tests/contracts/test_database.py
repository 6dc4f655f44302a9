import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest
from eventsourcing.persistence import StoredEvent

from slipmat_shared.contracts.jobs import Priority, Stage
from slipmat_shared.storage.postgres import PostgresDatabase, set_up_schema
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.support.servers import unique_name
from tests.support.waiting import eventually

SCHEMA = """
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, number BIGINT, weight DOUBLE PRECISION, body BYTEA);
CREATE INDEX IF NOT EXISTS notes_by_number ON notes (number);
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def open_replica(request, tmp_path):
    if request.param == "postgres":
        postgres_database = request.getfixturevalue("postgres_database")
        yield lambda: postgres_database("catalog")
    else:
        with ExitStack() as stack:
            yield lambda: stack.enter_context(closing(SqliteDatabase(tmp_path / "catalog.db")))


@pytest.fixture
def database(open_replica):
    return created(open_replica())


def created(database):
    with database.exclusive():
        database.create_log()
        database.execute_script(SCHEMA)
    return database


def write(database, name):
    with database.exclusive():
        database.execute("INSERT INTO notes (name, number) VALUES (?, 0)", name)
        database.recorder.insert_events([StoredEvent(name, 1, "note.written", b"{}")])


def write_then_fail(database, name):
    with suppress(ZeroDivisionError), database.exclusive():
        write(database, name)
        raise ZeroDivisionError


def written(database):
    events = [stored.originator_id for stored in database.recorder.select_notifications(1, 100)]
    assert sorted(events) == sorted(name for (name,) in database.execute("SELECT name FROM notes"))
    return events


def test_events_and_rows_commit_or_roll_back_together(database):
    write(database, "a")
    write_then_fail(database, "b")
    write(database, "c")
    assert written(database) == ["a", "c"]
    assert database.recorder.max_notification_id() == database.recorder.select_notifications(1, 100)[-1].id


def test_a_nested_transaction_rolls_back_on_its_own(database):
    with database.exclusive():
        write(database, "a")
        write_then_fail(database, "b")
        with pytest.raises(Exception, match=r"(?i)unique"):
            write(database, "a")
        write(database, "c")
    assert written(database) == ["a", "c"]


def test_a_second_event_at_one_version_is_a_fault_and_no_outage(database):
    write(database, "a")
    with pytest.raises(Exception, match=r"(?i)unique") as caught, database.exclusive():
        database.recorder.insert_events([StoredEvent("a", 1, "note.written", b"{}")])
    assert not isinstance(caught.value, database.outages)


def test_readers_neither_wait_for_a_writer_nor_see_its_work(database):
    with ThreadPoolExecutor() as other_thread, database.exclusive():
        write(database, "a")
        assert written(database) == ["a"]
        assert other_thread.submit(written, database).result() == []


def test_replicas_that_start_together_write_one_at_a_time(open_replica):
    replicas = [open_replica() for _ in range(3)]
    start = threading.Barrier(len(replicas))

    def count_to_twenty(database):
        start.wait()
        created(database)
        for _ in range(20):
            with database.exclusive():
                write(database, f"note {len(written(database))}")

    with ThreadPoolExecutor(len(replicas)) as threads:
        list(threads.map(count_to_twenty, replicas))
    assert written(replicas[0]) == [f"note {number}" for number in range(60)]


def test_values_come_back_as_they_went_in(database):
    rows = [("100% ?'", 2**62, 0.1, b"\0\xff"), (Stage.NATIVE, Priority.BACKLOG, None, None)]
    with database.exclusive():
        database.execute_many("INSERT INTO notes VALUES (?, ?, ?, ?)", iter(rows))
        database.execute_many("INSERT INTO notes VALUES (?, ?, ?, ?)", [])
    assert [tuple(row) for row in database.execute("SELECT * FROM notes ORDER BY number DESC")] == rows
    assert len(database.execute("SELECT 1 FROM notes WHERE name LIKE '100%'")) == 1


def test_an_id_with_a_nul_finds_nothing(database):
    write(database, "a")
    assert database.execute("SELECT 1 FROM notes WHERE name = ?", "a\0") == []
    assert list(database.recorder.select_events("a\0")) == []


def test_the_clock_moves_within_a_transaction(database):
    with database.exclusive():
        started = database.now()
        assert started > 1.7e9
        assert eventually(lambda: database.now() > started, seconds=5)


def test_postgres_reports_an_outage_and_works_again_after_a_restart(postgres, postgres_database):
    database = created(postgres_database("catalog"))
    write(database, "before")
    with ExitStack() as outage:

        def crash_before_the_commit():
            with database.exclusive():
                write(database, "lost")
                outage.enter_context(postgres.crashed())
                with suppress(*database.outages):
                    database.now()

        with pytest.raises(database.outages):
            crash_before_the_commit()
        with pytest.raises(database.outages):
            write(database, "refused")
    eventually(database.now, tolerate=database.outages)
    write(database, "after")
    assert written(database) == ["before", "after"]


def test_postgres_refuses_an_oversized_key_for_good(postgres_database):
    database = created(postgres_database("catalog"))
    with pytest.raises(psycopg.DataError):
        write(database, "".join(unique_name()[-8:] for _ in range(1000)))


def test_a_service_role_cannot_use_another_services_schema(postgres):
    names = unique_name(), unique_name()
    urls = [psycopg.conninfo.make_conninfo(postgres.url, user=name, password=f"it's {name}") for name in names]
    try:
        for name, url in 2 * [*zip(names, urls, strict=True)]:
            set_up_schema(postgres.url, url, name)
        with closing(PostgresDatabase(urls[0], names[0])) as own, closing(PostgresDatabase(urls[1], names[1])) as other:
            write(created(own), "a")
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                other.execute(f"SELECT * FROM {names[0]}.stored_events")
    finally:
        with psycopg.connect(postgres.url) as admin:
            for name in names:
                admin.execute(f"DROP SCHEMA {name} CASCADE; DROP ROLE {name}")
