"""Migrations, upcasters, snapshots, the write lock and leases."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec import Struct

from slipmat_shared.contracts.strict import strict_decoder
from slipmat_shared.errors import NewerData
from slipmat_shared.failures import explain
from slipmat_shared.messaging.host import Host
from slipmat_shared.storage.fair_lock import FairLock
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.runtime.toy import Added, AddedAsText, Listener, Speaker, Tally
from tests.support.waiting import eventually


def release_with(*later_migrations):
    return type("Listener", (Listener,), {"migrations": (*Listener.migrations, *later_migrations)})


def fill_column(listener):
    listener.database.execute("UPDATE heard SET doubled = coalesce(doubled, number) * 2")


ADD_COLUMN = Migration("doubled", "ALTER TABLE heard ADD COLUMN doubled BIGINT")
FILL_COLUMN = Migration("fill_doubled", fill_column)


def test_a_new_column_reaches_existing_data_once(listener, open_database, settings):
    with listener.transaction():
        listener.note("home", 21)
    for _ in range(2):
        newer = release_with(ADD_COLUMN, FILL_COLUMN)(open_database("catalog"), settings)
    assert newer.database.execute("SELECT doubled FROM heard")[0][0] == 42


def test_replicas_that_start_together_migrate_once(open_database, settings):
    databases = [open_database("catalog") for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        started = list(threads.map(lambda database: release_with(ADD_COLUMN)(database, settings), databases))
    assert started[0].database.execute("SELECT count(*) FROM migrations WHERE name = 'doubled'")[0][0] == 1


def test_a_migration_that_fails_leaves_the_store_for_the_earlier_release(listener, open_database, settings):
    with pytest.raises(ZeroDivisionError):
        release_with(ADD_COLUMN, Migration("faulty", lambda _: 1 / 0))(open_database("catalog"), settings)
    assert Listener(open_database("catalog"), settings).heard() == []


def test_an_older_release_refuses_a_migrated_store(open_database, settings):
    release_with(ADD_COLUMN)(open_database("catalog"), settings)
    with pytest.raises(NewerData, match="migration doubled"):
        Listener(open_database("catalog"), settings)


def test_a_missing_column_is_not_reported_as_a_full_disk(listener):
    with pytest.raises(Exception, match="doubled") as caught:
        listener.database.execute("SELECT doubled FROM heard")
    assert explain(caught.value, listener.database.outages, "failed").reason == "internal_error"


def test_an_aggregate_sees_an_old_event_upcast(speaker):
    tally = Tally("t", "home")
    tally.version, tally.unsaved = 1, [AddedAsText("40")]
    with speaker.transaction():
        speaker.save(tally)
    speaker.add("t", 2)
    assert speaker.find(Tally, "t").state.total == 42


def test_a_handler_of_the_new_event_hears_the_old_one_upcast(speaker, listener):
    host = Host(listener, [{Added: lambda service, record: service.note("home", record.event.number)}], ())
    host.consume(speaker.say("home", AddedAsText("1"), 2))
    assert listener.heard() == [1, 2]


class Leaf(Struct, tag="leaf"):
    size: int = 0


class Bud(Struct, tag="bud"):
    pass


class Tree(Struct):
    leaves: tuple[Leaf, ...] = ()
    named: dict[str, Leaf | Bud | None] | None = None
    pair: tuple[int, Leaf] | None = None


@pytest.mark.parametrize(
    "stored",
    [
        b'{"new": 1}',
        b'{"leaves": [{"new": 1}]}',
        b'{"named": {"a": null, "b": {"type": "bud", "new": 1}}}',
        b'{"named": {"a": {"type": "new"}}}',
        b'{"pair": [1, {"new": 1}]}',
    ],
)
def test_something_new_is_noticed_at_any_depth(stored):
    with pytest.raises(NewerData, match="new"):
        strict_decoder(Tree, "a tree")(stored)


def test_a_long_history_loads_from_its_snapshot(speaker):
    speaker.add("t", *range(12))
    speaker.add("t", 100)
    tally = speaker.find(Tally, "t")
    assert (tally.state.total, tally.version) == (166, 13)
    assert tally.events_applied == 1


def test_a_snapshot_of_another_shape_is_ignored(speaker, monkeypatch):
    speaker.add("t", *range(12))
    monkeypatch.setattr(Tally, "state_type", Leaf)
    assert speaker.find(Tally, "t").events_applied == 12


def test_many_aggregates_load_as_each_would_alone(speaker, monkeypatch):
    monkeypatch.setattr("slipmat_shared.storage.service.STREAMS_PER_QUERY", 2)
    for id, numbers in {"long": range(11), "short": [1, 2], "other": [5]}.items():
        for number in numbers:
            speaker.add(id, number)
    found = speaker.find_many(Tally, ["short", "absent", "long", "other", "short"])
    assert [(id, tally.state.total, tally.version) for id, tally in found.items()] == [
        ("short", 3, 2),
        ("long", 55, 11),
        ("other", 5, 1),
    ]


def test_the_log_can_be_read_to_its_end_without_overtaken_events(speaker, monkeypatch):
    monkeypatch.setattr("slipmat_shared.storage.service.BATCH_EVENTS", 2)
    monkeypatch.setattr("slipmat_shared.storage.service.EVENTS_SEARCHED", 3)
    for id in "aaaaaabcdaee":
        speaker.add(id, 1)
    positions, after = [], 0
    while (batch := speaker.read_log(after, latest_only=[Added.topic()])).through > after:
        positions += [entry.position for entry in batch.entries]
        after = batch.through
    assert positions == [7, 8, 9, 10, 12]


def test_a_waiting_writer_goes_before_one_that_asks_again():
    lock, order = FairLock(), []

    def write(name):
        with lock:
            order.append(name)

    with lock:
        (waiter := threading.Thread(target=write, args=["waiter"])).start()
        eventually(lambda: len(lock._queue) == 2)
    write("bulk")
    waiter.join()
    assert order == ["waiter", "bulk"]


@pytest.fixture
def laptop(tmp_path, settings):
    with closing(SqliteDatabase(tmp_path / "library.sqlite")) as database:
        service = Speaker(database, settings)
        with service.transaction():
            service.leases.grant("scan", "token", 60)
        yield service


def test_a_lease_survives_a_laptops_sleep(laptop, monkeypatch):
    wall_clock = time.time
    monkeypatch.setattr(time, "time", lambda: wall_clock() + 3600)
    with laptop.transaction():
        assert laptop.leases.holder("scan") == "token"


def test_a_lease_lapses_while_the_laptop_is_awake(laptop, monkeypatch):
    wall_clock, monotonic_clock = time.time, time.monotonic
    monkeypatch.setattr(time, "time", lambda: wall_clock() + 3600)
    monkeypatch.setattr(time, "monotonic", lambda: monotonic_clock() + 3600)
    with laptop.transaction():
        assert laptop.leases.holder("scan") is None


def test_commits_reach_the_drive_on_macos(laptop):
    with laptop.transaction():
        assert laptop.database.execute("PRAGMA fullfsync")[0][0] == 1
