import asyncio
import json
import random
import time
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

import aio_pika
import pytest
from msgspec import Raw

from slipmat_shared.contracts.jobs import Stage, Work
from slipmat_shared.contracts.messages import Batch, LogEntry, Source
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging import local, rabbit_commands, rabbit_work
from slipmat_shared.messaging.local import LocalBus
from slipmat_shared.messaging.rabbit import RabbitBus
from tests.support.servers_local import free_port

pytestmark = pytest.mark.anyio

PATIENCE_SECONDS = 30
CATALOG = Source.CATALOG


@pytest.fixture(params=["local", pytest.param("rabbit", marks=pytest.mark.servers)])
def address(request):
    if request.param == "rabbit":
        return request.getfixturevalue("rabbitmq").url, request.getfixturevalue("broker_prefix")
    return None


@pytest.fixture
async def bus(address):
    async with RabbitBus(*address).connected() if address else AsyncExitStack() as rabbit:
        yield rabbit if address else LocalBus()


@pytest.fixture
async def rabbit(rabbitmq, broker_prefix):
    async with RabbitBus(rabbitmq.url, broker_prefix).connected() as bus:
        yield bus


@pytest.fixture
async def channel(rabbitmq):
    """Another program's view of the broker."""
    async with await aio_pika.connect(rabbitmq.url) as connection:
        yield await connection.channel()


@asynccontextmanager
async def running(bus, loop):
    task = asyncio.create_task(loop)
    await asyncio.sleep(0)
    await until(lambda: getattr(bus, "up", True))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def take(queue):
    return await asyncio.wait_for(queue.get(), PATIENCE_SECONDS)


async def refusal_of(call):
    with pytest.raises(Refusal) as caught:
        await asyncio.wait_for(call, PATIENCE_SECONDS)
    return caught.value


async def echo(request):
    return request


def work(name, stage=Stage.NATIVE):
    return Work("home", name, f"job of {name}", stage, "cause")


def entries(**topics):
    return [LogEntry(int(place[1:]), topic, Raw(b"{}")) for place, topic in topics.items()]


BATCH = Batch(
    CATALOG,
    3,
    12,
    entries(p4="catalog.added.v1", p6="catalog.added.v1", p7="operation.ended.v1", p9="catalog.added.v1"),
)


async def test_every_listener_hears_its_source_without_a_gap(bus):
    first, second, other = [], [], []
    async with (
        bus.listen(CATALOG, first.append),
        bus.listen(CATALOG, second.append),
        bus.listen(Source.LIBRARY, other.append),
    ):
        await bus.publish(BATCH)
        await bus.publish(Batch(CATALOG, 12, 15, []))
        await until(lambda: all(any(batch.through == 15 for batch in heard) for heard in (first, second)))
    assert first == second
    assert [batch.after for batch in first] == [3] + [batch.through for batch in first[:-1]]
    assert [entry for batch in first for entry in batch.entries] == BATCH.entries
    assert other == []


async def test_an_event_that_nobody_hears_is_no_error(bus):
    heard = []
    await bus.publish(BATCH)
    async with bus.listen(CATALOG, heard.append):
        await bus.publish(Batch(CATALOG, 12, 15, []))
        await until(lambda: heard)
    assert heard == [Batch(CATALOG, 12, 15, [])]


async def test_calls_run_side_by_side_and_each_gets_its_own_answer(bus):
    requests = [b"%d" % number for number in range(20)] + [random.Random(1).randbytes(300_000)]
    everyone = asyncio.Barrier(len(requests))

    async def handle(request):
        await everyone.wait()
        return request[::-1]

    async with running(bus, bus.answer(CATALOG, handle)):
        answers = await asyncio.gather(*(bus.call(CATALOG, request, PATIENCE_SECONDS) for request in requests))
    assert answers == [request[::-1] for request in requests]


async def test_a_call_that_found_no_receiver_is_never_carried_out(bus):
    seen = []

    async def handle(request):
        seen.append(request)
        return request

    assert (await refusal_of(bus.call(CATALOG, b"early", 0.3))).status == 503
    async with running(bus, bus.answer(CATALOG, handle)):
        await bus.call(CATALOG, b"in time", PATIENCE_SECONDS)
    assert seen == [b"in time"]


async def test_a_call_that_times_out_is_withdrawn(bus):
    withdrawn = asyncio.Queue()

    async def handle(request):
        try:
            await asyncio.Future()
        finally:
            withdrawn.put_nowait(request)

    async with running(bus, bus.answer(CATALOG, handle)):
        assert (await refusal_of(bus.call(CATALOG, b"slow", 1))).status == 503
        assert await take(withdrawn) == b"slow"


async def test_work_waits_for_its_stage_and_fills_no_more_than_the_slots(bus):
    started, finish = [], asyncio.Semaphore(0)

    async def handle(piece):
        started.append(piece)
        await finish.acquire()

    for piece in (work("other stage", Stage.NEURAL), work("a"), work("b"), work("c")):
        await bus.offer(piece)
    async with running(bus, bus.work([Stage.NATIVE], 2, handle)):
        await until(lambda: len(started) >= 2)
        await asyncio.sleep(0.1)
        assert started == [work("a"), work("b")]
        finish.release()
        await until(lambda: len(started) >= 3)
    assert started == [work("a"), work("b"), work("c")]


async def test_delayed_work_returns_to_its_stage_after_the_delay(bus, monkeypatch):
    for module in (local, rabbit_work):
        monkeypatch.setattr(module, "RETRY_SECONDS", 1)
    taken = asyncio.Queue()
    async with running(bus, bus.work([Stage.NEURAL], 1, taken.put)):
        offered_at = time.monotonic()
        await bus.offer(work("again", Stage.NEURAL), delayed=True)
        await bus.dead_letter(work("failed", Stage.NEURAL))
        assert await take(taken) == work("again", Stage.NEURAL)
        assert time.monotonic() - offered_at > 0.9


async def test_rabbit_refuses_at_once_when_the_receiver_has_stopped(rabbit):
    async with running(rabbit, rabbit.answer(CATALOG, echo)):
        await rabbit.call(CATALOG, b"", PATIENCE_SECONDS)
    assert "is not running" in (await refusal_of(rabbit.call(CATALOG, b"", 3600))).detail


async def test_rabbit_waits_for_a_slow_receiver_but_not_for_a_dead_one(rabbit, channel, broker_prefix, monkeypatch):
    monkeypatch.setattr(rabbit_commands, "SILENCE_SECONDS", 1.5)
    monkeypatch.setattr(rabbit_commands, "SIGN_OF_LIFE_SECONDS", 0.1)
    async with running(rabbit, rabbit.answer(CATALOG, lambda request: asyncio.sleep(2, request))):
        assert await rabbit.call(CATALOG, b"slow", 3600) == b"slow"
    mute = await channel.declare_queue(f"{broker_prefix}.commands.2.library", durable=True, auto_delete=True)
    await mute.consume(echo, no_ack=True)
    assert (await refusal_of(rabbit.call(Source.LIBRARY, b"", 3600))).status == 503


async def test_rabbit_ignores_a_command_that_reaches_a_frozen_receiver_late(rabbit, monkeypatch):
    seen = asyncio.Queue()
    sent_then_received = iter([1000, 1060])
    async with running(rabbit, rabbit.answer(CATALOG, seen.put)):
        monkeypatch.setattr(rabbit_commands, "time", SimpleNamespace(time=sent_then_received.__next__))
        monkeypatch.setattr(rabbit_commands, "SILENCE_SECONDS", 1)
        assert (await refusal_of(rabbit.call(CATALOG, b"late", 3600))).status == 503
        await until(lambda: not sent_then_received.__length_hint__())
    assert seen.empty()


async def test_rabbit_finishes_the_commands_in_hand_when_a_receiver_stops(rabbit):
    async def handle(request):
        receiver.cancel()
        return await asyncio.sleep(0.3, request)

    async with running(rabbit, rabbit.answer(CATALOG, handle)) as receiver:
        assert await rabbit.call(CATALOG, b"last", PATIENCE_SECONDS) == b"last"
        await asyncio.wait([receiver])


async def test_rabbit_refuses_an_oversized_request_or_answer_and_carries_on(rabbit, monkeypatch):
    monkeypatch.setattr(rabbit_commands, "MAX_MESSAGE_BYTES", 1000)
    async with running(rabbit, rabbit.answer(CATALOG, lambda request: echo(request * 2))):
        assert (await refusal_of(rabbit.call(CATALOG, bytes(1001), PATIENCE_SECONDS))).status == 413
        assert json.loads(await rabbit.call(CATALOG, bytes(600), PATIENCE_SECONDS))["refusal"][0] == 413
        assert await rabbit.call(CATALOG, b"a", PATIENCE_SECONDS) == b"aa"


async def test_rabbit_lets_another_program_subscribe_to_one_topic(rabbit, channel, broker_prefix):
    heard = asyncio.Queue()
    queue = await channel.declare_queue(exclusive=True)
    await queue.bind(f"{broker_prefix}.events", "*.operation.ended.v1")
    await queue.consume(heard.put, no_ack=True)
    await rabbit.publish(BATCH)
    assert json.loads((await take(heard)).body) == {
        "source": "catalog",
        "after": 6,
        "through": 7,
        "entries": [{"position": 7, "topic": "operation.ended.v1", "record": {}}],
    }


async def test_rabbit_gives_work_back_unless_its_handler_returned(rabbit, channel, broker_prefix):
    attempts = []

    async def fail_then_hang(piece):
        attempts.append(piece)
        if len(attempts) == 1:
            raise OSError
        await asyncio.Future()

    await channel.default_exchange.publish(aio_pika.Message(b"not work"), f"{broker_prefix}.work.native")
    await rabbit.offer(work("a"))
    async with running(rabbit, rabbit.work([Stage.NATIVE], 1, fail_then_hang)):
        await until(lambda: len(attempts) == 2)
    taken = asyncio.Queue()
    await rabbit.offer(work("b"))
    async with running(rabbit, rabbit.work([Stage.NATIVE], 1, taken.put)):
        assert {await take(taken), await take(taken)} == {work("a"), work("b")}


async def test_rabbit_notices_a_deleted_work_queue_and_declares_it_again(rabbit, channel, broker_prefix):
    await channel.queue_delete(f"{broker_prefix}.work.native")
    assert (await refusal_of(rabbit.offer(work("a")))).status == 503
    await until(lambda: not rabbit.up)
    await until(lambda: rabbit.up)
    await rabbit.offer(work("a"))


async def test_rabbit_keeps_work_through_a_crash_and_refuses_meanwhile(rabbit, rabbitmq, broker_prefix):
    heard, taken = asyncio.Queue(), asyncio.Queue()
    await rabbit.offer(work("waiting", Stage.NEURAL))
    await rabbit.dead_letter(work("failed"))
    async with (
        rabbit.listen(CATALOG, heard.put_nowait),
        running(rabbit, rabbit.answer(CATALOG, echo)),
        running(rabbit, rabbit.work([Stage.NATIVE], 1, taken.put)),
    ):
        with rabbitmq.crashed():
            for attempt in (rabbit.call(CATALOG, b"", 3600), rabbit.publish(BATCH), rabbit.offer(work("refused"))):
                assert (await refusal_of(attempt)).status == 503
            await until(lambda: not rabbit.up)
        await until(lambda: rabbit.up)
        assert await rabbit.call(CATALOG, b"back", PATIENCE_SECONDS) == b"back"
        await rabbit.publish(BATCH)
        assert (await take(heard)).after == BATCH.after
        await rabbit.offer(work("new"))
        assert await take(taken) == work("new")
    async with running(rabbit, rabbit.work([Stage.NEURAL], 1, taken.put)):
        assert await take(taken) == work("waiting", Stage.NEURAL)
    async with await aio_pika.connect(rabbitmq.url) as connection:
        failed = await (await connection.channel()).get_queue(f"{broker_prefix}.failed")
        assert json.loads((await failed.get()).body)["track_id"] == "failed"


async def test_rabbit_leaves_nothing_running_wherever_a_stop_interrupts_it(rabbitmq, broker_prefix):
    async def use(url):
        async with RabbitBus(url, broker_prefix).connected() as bus, bus.listen(CATALOG, print):
            await bus.answer(CATALOG, echo)

    before = asyncio.all_tasks()
    for url in (rabbitmq.url, f"amqp://127.0.0.1:{free_port()}/"):
        for step in range(15):
            task = asyncio.create_task(use(url))
            await asyncio.sleep(0.0005 * 1.5**step)
            task.cancel()
            await until(task.done)
    await until(lambda: asyncio.all_tasks() <= before)
