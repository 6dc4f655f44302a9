"""What a service does with an event or an effect that it cannot handle."""

import asyncio

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from slipmat_gateway.projector import wait_until
from slipmat_shared import logs
from slipmat_shared.contracts.messages import Caller, Command, Effect, Source, new_id
from slipmat_shared.contracts.parked import ListParked, RetryParked
from slipmat_shared.errors import conflict
from slipmat_shared.messaging.host import Host, list_parked
from slipmat_shared.messaging.routes import Prepared, Together
from tests.runtime.toy import Added, running

HOME = Caller("home")


class Remove(Effect, tag="toy.remove.v1", frozen=True):
    number: int


class Look(Command[int], tag="catalog.look", frozen=True):
    pass


class Faulty:
    """Handlers that fail for the numbers in `broken`."""

    def __init__(self, listener):
        self.listener, self.broken, self.removed = listener, set(), []
        self.host = self.replica()

    def replica(self):
        return Host(self.listener, [{Added: self.note, Remove: self.remove}], [Source.LIBRARY])

    def note(self, listener, record):
        listener.note(record.workspace, record.event.number)
        if record.event.number in self.broken:
            raise PermissionError(13, "Permission denied", "/srv/secret")

    def remove(self, listener, _workspace, effect):
        if effect.number in self.broken:
            raise PermissionError(13, "Permission denied")
        with listener.transaction():
            self.removed.append(effect.number)

    def parked(self, workspace="home"):
        return list_parked(self.listener, Caller(workspace), ListParked())

    def retry(self, speaker, workspace="home"):
        while self.parked(workspace) and self.host.retry(
            workspace, speaker.read_log(self.parked(workspace)[0].position - 1)
        ):
            pass


@pytest.fixture
def faulty(listener):
    return Faulty(listener)


@pytest.fixture
def parked_at_two(speaker, faulty):
    faulty.broken.add(2)
    faulty.host.consume(speaker.say("home", 1, 2, 3))
    faulty.host.consume(speaker.say("away", 7))
    faulty.host.consume(speaker.say("home", 4))
    return faulty


def test_events_that_are_handled_together_are_parked_one_by_one(speaker, listener, faulty):
    calls = []

    def note_all(listener, records):
        calls.append([record.event.number for record in records])
        for record in records:
            faulty.note(listener, record)

    host = Host(listener, [{Added: Together(note_all)}], [Source.LIBRARY])
    faulty.broken.add(7)
    with logs.caused_by("a scan"):
        speaker.say("home", 1, 2, 3)
        speaker.say("away", 9)
        speaker.add("one tally", 4, 5)
        speaker.say("home", 6, 7, 8)
    host.consume(speaker.read_log(0))
    assert calls[:3] == [[1, 2, 3], [9], [4]]
    assert (listener.heard(), listener.heard("away")) == ([1, 2, 3, 4, 5, 6], [9])
    assert [(parked.position, parked.waiting) for parked in faulty.parked()] == [(8, 1)]


async def until(condition):
    assert await wait_until(lambda: asyncio.to_thread(condition), 60)


def test_a_failed_event_leaves_nothing_behind_and_later_ones_wait(parked_at_two, listener):
    assert listener.heard() == [1]


def test_other_workspaces_go_on(parked_at_two, listener):
    assert listener.heard("away") == [7]
    assert parked_at_two.parked("away") == []


def test_it_is_listed_with_what_waits_and_without_the_servers_paths(parked_at_two):
    (parked,) = parked_at_two.parked()
    assert (parked.topic, parked.position, parked.waiting) == ("toy.added.v2", 2, 2)
    assert parked.detail == "It failed (Permission denied). The server's log has the details."


def test_a_retry_that_fails_waits_longer_for_the_next(parked_at_two, speaker, listener):
    listener.clock = lambda: 1000.0
    parked_at_two.retry(speaker)
    (parked,) = parked_at_two.parked()
    assert (parked.attempts, parked.retry_at) == (2, 1004)


def test_once_mended_every_event_is_applied_in_order(parked_at_two, speaker, listener):
    parked_at_two.broken.clear()
    parked_at_two.retry(speaker)
    parked_at_two.host.consume(speaker.say("home", 5))
    assert listener.heard() == [1, 2, 3, 4, 5]
    assert listener.heard("away") == [7]


def test_a_failure_is_logged_and_counted(speaker, faulty):
    def failures():
        labels = {"service": "catalog", "topic": "toy.added.v2"}
        return REGISTRY.get_sample_value("slipmat_handling_failures_total", labels) or 0

    before, faulty.broken = failures(), {1}
    with capture_logs() as lines:
        faulty.host.consume(speaker.say("home", 1))
    assert [(line["event"], line["workspace"]) for line in lines] == [("event_parked", "home")]
    assert failures() == before + 1


STEPS = st.one_of(
    st.tuples(st.sampled_from(["say", "say_broken", "retry"]), st.integers(0, 1)),
    st.tuples(st.sampled_from(["follow", "mend"]), st.integers(0, 1)),
)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(STEPS, min_size=8, max_size=25))
def test_any_mix_of_faults_retries_and_replicas_applies_each_event_once(speaker, faulty, monkeypatch, steps):
    monkeypatch.setattr("slipmat_shared.storage.service.BATCH_EVENTS", 3)
    names, replicas = [new_id(), new_id()], [faulty.host, faulty.replica()]
    said = {name: [] for name in names}

    def follow(host):
        host.consume(speaker.read_log(host.followed_through(Source.LIBRARY)))

    for number, (step, which) in enumerate(steps):
        if step.startswith("say"):
            speaker.say(names[which], number)
            said[names[which]].append(number)
            faulty.broken |= {number} if step == "say_broken" else set()
        elif step == "follow":
            follow(replicas[which])
        elif step == "mend":
            faulty.broken.discard(min(faulty.broken, default=None))
        else:
            faulty.retry(speaker, names[which])
    while faulty.listener.cursor(Source.LIBRARY) < speaker.head():
        follow(faulty.host)
    faulty.broken.clear()
    for name in names:
        faulty.retry(speaker, name)
    assert {name: faulty.listener.heard(name) for name in names} == said


def test_a_handler_with_much_to_do_commits_in_parts_before_its_event_counts(speaker, listener, monkeypatch):
    monkeypatch.setattr("slipmat_shared.messaging.event_consumer.TRANSACTION_SECONDS", 0)
    commits = []

    def count_down(service, record):
        for number in range(record.event.number, 0, -1):
            service.note("home", number)
            service.call_after_commit([lambda: commits.append((listener.heard(), listener.cursor(Source.LIBRARY)))])
            yield

    Host(listener, [{Added: count_down}], ()).consume(speaker.say("home", 2, 1))
    assert commits == [([2], 0), ([2, 1], 0), ([2, 1, 1], 1)]


@pytest.mark.anyio
async def test_it_is_retried_by_itself(parked_at_two, speaker, listener, monkeypatch):
    monkeypatch.setattr("slipmat_shared.messaging.host.FIRST_RETRY_SECONDS", 0.02)
    async with running(Host(speaker, [], ()).run, parked_at_two.host.run):
        await until(lambda: parked_at_two.parked()[0].attempts > 1)
        parked_at_two.broken.clear()
        listener.clock = lambda: listener.database.now() + 3600
        await until(lambda: not parked_at_two.parked())
    assert listener.heard() == [1, 2, 3, 4]


@pytest.mark.anyio
async def test_it_is_retried_at_start_up_and_on_command_before_its_time(parked_at_two, speaker, listener):
    listener.clock = lambda: 1000.0
    async with running(Host(speaker, [], ()).run, parked_at_two.host.run) as bus:
        await until(lambda: parked_at_two.parked()[0].attempts == 2)
        parked_at_two.broken.clear()
        await bus.send(HOME, RetryParked(), receiver=Source.CATALOG)
        await until(lambda: not parked_at_two.parked())
    assert listener.heard() == [1, 2, 3, 4]


def test_an_effect_runs_only_if_its_transaction_commits(faulty, listener):
    def ask_then_refuse():
        with listener.transaction():
            listener.effects.add("home", Remove(1))
            raise conflict("no", "No.")

    with pytest.raises(Exception, match="No"):
        ask_then_refuse()
    with listener.transaction():
        listener.effects.add("home", Remove(2))
    faulty.host.run_effects()
    faulty.host.run_effects()
    assert faulty.removed == [2]


def test_a_failed_effect_holds_nothing_up_and_is_tried_again(faulty, listener):
    faulty.broken.add(1)
    with listener.transaction():
        listener.effects.add("home", Remove(1))
        listener.effects.add("home", Remove(2))
    faulty.host.run_effects()
    assert [parked.topic for parked in faulty.parked()] == ["toy.remove.v1"]

    faulty.broken.clear()
    listener.clock = lambda: listener.database.now() + 3
    faulty.host.run_effects()
    assert faulty.removed == [2, 1]
    assert faulty.parked() == []


@pytest.mark.anyio
async def test_a_command_prepares_while_others_can_write_and_only_once_for_a_key(listener):
    prepared = []

    def write():
        with listener.transaction():
            listener.note("home", 1)

    def prepare(_service, _caller, _command):
        asyncio.run(asyncio.to_thread(write))
        prepared.append(True)
        return len(prepared)

    host = Host(listener, [{Look: Prepared(prepare, lambda _service, _caller, _command, found: found)}], ())
    async with running(host.run) as bus:
        results = [(await bus.send(HOME, Look(), idempotency_key="key"))[0] for _ in range(2)]
    assert (results, listener.heard()) == ([1, 1], [1])
