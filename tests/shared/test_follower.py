import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from typing import ClassVar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slipmat_shared import logs
from slipmat_shared.contracts.messages import Caller, Command, Event, Source
from slipmat_shared.errors import Refusal, conflict
from slipmat_shared.messaging.follower import Follower
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.local import LocalBus
from slipmat_shared.settings import Settings
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service
from slipmat_shared.storage.sqlite import SqliteDatabase


class Counted(Event, tag="test.counted.v1", frozen=True):
    number: int


class Whispered(Event, tag="test.whispered.v1", frozen=True):
    public: ClassVar[bool] = False


class Count(Command[int], tag="library.count", frozen=True):
    number: int


class Speaker(Service):
    source = Source.LIBRARY

    def say(self, *events):
        """Returns the message that the relay would publish."""
        before = self.head()
        with self.transaction():
            for event in events:
                self.announce("workspace", event)
        return self.read_log(before)


class Listener(Service):
    source = Source.CATALOG
    migrations = (Migration("heard", "CREATE TABLE heard (number BIGINT, correlation_id TEXT)"),)
    disk_full = False

    def heard(self):
        return [number for number, _ in self.database.execute("SELECT * FROM heard")]


def note(listener, record):
    listener.database.execute("INSERT INTO heard VALUES (?, ?)", record.event.number, logs.current_cause()[0])
    if listener.disk_full and record.event.number == 2:
        raise sqlite3.OperationalError("database or disk is full")


def count(speaker, _caller, command):
    speaker.announce("workspace", Counted(command.number))
    if command.number < 0:
        raise conflict("negative", "Count upwards.")
    return speaker.head()


@asynccontextmanager
async def pair(folder):
    with closing(SqliteDatabase(folder / "a")) as first, closing(SqliteDatabase(folder / "b")) as second:
        bus, speaker, listener = LocalBus(), Speaker(first, Settings()), Listener(second, Settings())
        owner = Host(speaker, [{Count: count}], follows=())

        async def answer(request):
            return owner.answer(request)

        answering = asyncio.create_task(bus.answer(Source.LIBRARY, answer))
        yield bus, speaker, listener, lambda: Follower(bus, Source.LIBRARY, Host(listener, [{Counted: note}], ()))
        answering.cancel()


@pytest.mark.anyio
class TestFollower:
    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(deliveries=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 1), st.booleans()), max_size=20))
    async def test_dropped_repeated_and_reordered_messages_apply_once_and_in_order(self, tmp_path_factory, deliveries):
        async with pair(tmp_path_factory.mktemp("logs")) as (_, speaker, listener, follower):
            replicas = [follower(), follower()]
            for replica in replicas:
                await replica.step()
            messages = [speaker.say(Counted(2 * n), Whispered(), Counted(2 * n + 1)) for n in range(8)]
            for message, replica, step_now in deliveries:
                replicas[replica].hear(messages[message])
                if step_now:
                    await asyncio.gather(*(replica.step() for replica in replicas))
                    heard = listener.heard()
                    assert heard == list(range(len(heard)))
                    assert 2 * message + 1 in heard
            await replicas[0].catch_up()
            assert listener.heard() == list(range(16))

    async def test_a_lost_last_message_is_found_by_polling(self, tmp_path, monkeypatch):
        monkeypatch.setattr(LocalBus, "poll_seconds", 0)
        async with pair(tmp_path) as (_, speaker, listener, follower):
            following = follower()
            await following.step()
            speaker.say(Counted(1))
            await following.step()
            assert listener.heard() == [1]

    async def test_a_new_consumer_starts_from_zero(self, tmp_path):
        async with pair(tmp_path) as (_, speaker, listener, follower):
            speaker.say(*map(Counted, range(1200)))
            await follower().step()
            assert listener.heard() == list(range(1200))

    async def test_private_events_are_not_published_but_their_range_is(self, tmp_path):
        async with pair(tmp_path) as (_, speaker, _, _):
            message = speaker.say(Whispered(), Counted(1), Whispered())
            assert (message.after, message.through, [entry.position for entry in message.entries]) == (0, 3, [2])

    async def test_effects_commit_with_the_cursor_or_not_at_all(self, tmp_path):
        async with pair(tmp_path) as (_, speaker, listener, follower):
            speaker.say(Counted(1), Counted(2))
            following, listener.disk_full = follower(), True
            with pytest.raises(sqlite3.OperationalError, match="disk is full"):
                await following.step()
            assert len(listener.heard()) == listener.cursor(Source.LIBRARY) < 2
            listener.disk_full = False
            await following.step()
            assert listener.heard() == [1, 2]

    async def test_one_correlation_id_follows_a_command_into_other_services(self, tmp_path):
        async with pair(tmp_path) as (bus, _, listener, follower):
            with logs.caused_by("the-request"):
                await bus.ask(Caller("workspace"), Count(1))
            await follower().step()
            assert [tuple(row) for row in listener.database.execute("SELECT * FROM heard")] == [(1, "the-request")]

    async def test_a_command_repeated_with_its_idempotency_key_is_done_once(self, tmp_path):
        async with pair(tmp_path) as (bus, _, _, _):
            callers = [Caller("workspace"), Caller("workspace"), Caller("another")]
            assert [(await bus.send(caller, Count(1), idempotency_key="k"))[0] for caller in callers] == [1, 1, 2]

    async def test_a_refused_command_saves_nothing(self, tmp_path):
        async with pair(tmp_path) as (bus, speaker, _, _):
            with pytest.raises(Refusal, match="Count upwards"):
                await bus.ask(Caller("workspace"), Count(-1))
            assert speaker.head() == 0


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"
