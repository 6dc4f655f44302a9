"""Folding facts into rows, and parking projections, on both stores."""

import asyncio

import pytest
from msgspec import Struct

from slipmat_gateway import projector as projector_module
from slipmat_gateway.folding import LatestOnly
from slipmat_gateway.projections.parked import PARKED
from slipmat_gateway.projections.workspaces import DELETED
from slipmat_gateway.projector import Projector
from slipmat_gateway.read_models.mongo import MongoReadModels
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.store import Between, Drop, Fold, Put, Table
from slipmat_shared.contracts.messages import Event, Source
from slipmat_shared.messaging.follower import Follower
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.routes import Routes
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.runtime.toy import Added, Speaker, running

pytestmark = pytest.mark.anyio

LIBRARY = Source.LIBRARY
TOO_LARGE_TO_STORE = 2**63


class LargeOnesCleared(Event, tag="toy.large_ones_cleared.v1", frozen=True):
    pass


class Numbers(Struct, frozen=True):
    seen: tuple[int, ...]


NUMBERS = Table("numbers", Numbers, ("last",), lambda row: {"last": row.seen[-1]})


class Rig:
    def __init__(self, speaker, open_models):
        self.speaker, self.broken, self.opened, self._open_models = speaker, set(), [], open_models
        self.projector = self.replica()

    def replica(self):
        self.opened.append(self._open_models([NUMBERS, PARKED, DELETED]))
        clear = Drop(NUMBERS, [Between("last", 100, 1000)])
        return Projector(self.opened[-1], Routes({Added: self.project, LargeOnesCleared: lambda _: [clear]}))

    def project(self, record):
        def fold(row):
            yield Put(NUMBERS, record.workspace, record.workspace, Numbers((*(row.seen if row else ()), number)))
            if number in self.broken:
                raise ValueError(number)

        number = record.event.number
        yield Fold(NUMBERS, record.workspace, fold)

    async def say(self, workspace, *events):
        await self.projector.apply(self.speaker.say(workspace, *events))

    async def rows(self):
        return {id: list(row.seen) for (_, id), row in await self.projector.models.find(NUMBERS, [])}

    async def retry(self):
        await self.projector.ask_to_retry("home")
        async with running(Host(self.speaker, [], ()).run) as bus:
            await self.projector.retry_due(bus)


@pytest.fixture(params=["sqlite", pytest.param("mongo", marks=pytest.mark.servers)])
async def rig(request, tmp_path, settings):
    if request.param == "mongo":
        kind, place = MongoReadModels, request.getfixturevalue("mongodb_url")
    else:
        kind, place = SqliteReadModels, tmp_path / "read.sqlite"
    speaker = Speaker(SqliteDatabase(tmp_path / "library.sqlite"), settings)
    yield (rig := Rig(speaker, lambda tables: kind(place, tables)))
    for models in rig.opened:
        await models.close()
    speaker.database.close()


async def test_racing_replicas_fold_each_fact_once(rig, monkeypatch):
    monkeypatch.setattr("slipmat_shared.storage.service.BATCH_EVENTS", 4)
    for number in range(20):
        rig.speaker.say("home" if number % 3 else "away", number)
    await rig.projector.position(LIBRARY)
    replicas = [rig.projector, rig.replica(), rig.replica()]
    async with running(Host(rig.speaker, [], ()).run) as bus:
        await asyncio.gather(*(Follower(bus, LIBRARY, replica).catch_up() for replica in replicas))
    assert await rig.rows() == {"away": list(range(0, 20, 3)), "home": [n for n in range(20) if n % 3]}


@pytest.mark.parametrize(("events", "left"), [((100, LargeOnesCleared()), {}), ((100, LargeOnesCleared(), 2), [2])])
async def test_a_drop_within_a_batch_counts_as_it_would_between_batches(rig, events, left):
    await rig.say("home", 1)
    await rig.say("home", *events)
    assert await rig.rows() == ({"home": left} if left else {})


async def test_a_rebuild_reads_only_the_last_of_events_that_carry_their_state(rig, monkeypatch):
    monkeypatch.setattr(projector_module, "SOURCES", [LIBRARY])
    monkeypatch.setattr("slipmat_gateway.read_models.mongo.TRUST_SECONDS", 0.05)
    read = []
    routes = Routes({Added: LatestOnly(lambda record: read.append(record.event.number) or [])})
    for id, number in [("a", 1), ("b", 2), ("a", 3)]:
        rig.speaker.add(id, number)
    async with running(Host(rig.speaker, [], ()).run) as bus:
        await Projector(rig.projector.models, routes).rebuild(bus)
    assert read == [2, 3]


async def test_a_rebuild_ends_where_following_does(rig, monkeypatch):
    """Each batch is folded before the last is stored, also past a drop and a fault."""
    monkeypatch.setattr(projector_module, "SOURCES", [LIBRARY])
    monkeypatch.setattr("slipmat_gateway.read_models.mongo.TRUST_SECONDS", 0.05)
    monkeypatch.setattr("slipmat_shared.storage.service.BATCH_EVENTS", 2)
    rig.broken.add(22)
    rig.speaker.say("home", 1, 2, 3, 4, 5, 100, 6, 7, 101, LargeOnesCleared(), 8, 9, 10, 11, 12)
    rig.speaker.say("away", *range(20, 27))
    async with running(Host(rig.speaker, [], ()).run) as bus:
        await rig.projector.rebuild(bus)
    assert await rig.rows() == {"home": [8, 9, 10, 11, 12], "away": [20, 21]}
    assert [parked.waiting for parked in await rig.projector.parked("away")] == [4]


async def test_a_failed_projection_parks_its_workspace_alone(rig):
    rig.broken.add(2)
    await rig.say("home", 1, 2, 3)
    await rig.say("away", 7)
    await rig.say("home", 4)
    assert await rig.rows() == {"home": [1], "away": [7]}
    assert [(parked.position, parked.waiting) for parked in await rig.projector.parked("home")] == [(2, 2)]


async def test_a_row_that_no_store_can_hold_is_parked_too(rig):
    await rig.say("home", 1, TOO_LARGE_TO_STORE)
    assert await rig.rows() == {"home": [1]}
    assert [parked.position for parked in await rig.projector.parked("home")] == [2]


async def test_retries_go_on_to_the_next_fault_and_then_to_the_end(rig, monkeypatch):
    rig.broken |= {2, 6}
    await rig.say("home", *range(1, 9))
    monkeypatch.setattr("slipmat_shared.storage.service.BATCH_EVENTS", 2)
    rig.broken.remove(2)
    await rig.retry()
    assert [(parked.position, parked.waiting) for parked in await rig.projector.parked("home")] == [(6, 2)]

    rig.broken.clear()
    await rig.retry()
    await rig.say("home", 9)
    assert await rig.rows() == {"home": list(range(1, 10))}


async def test_reads_are_stale_until_they_show_a_write_that_could_not_be_waited_for(rig):
    batch = rig.speaker.say("home", 1)
    assert not await rig.projector.show_write("home", LIBRARY, batch.through, seconds=0)
    assert [await rig.projector.is_stale(name) for name in ("home", "away")] == [True, False]
    await rig.projector.apply(batch)
    assert not await rig.projector.is_stale("home")


@pytest.mark.parametrize("rig", [pytest.param("mongo", marks=pytest.mark.servers)], indirect=True)
async def test_one_gateway_projects_and_another_takes_over_when_it_stops(rig, monkeypatch):
    monkeypatch.setattr(projector_module, "SOURCES", [LIBRARY])
    monkeypatch.setattr(projector_module, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(projector_module, "LEASE_SECONDS", 600)
    second, applied_by_second = rig.replica(), []
    apply = second.apply
    second.apply = lambda batch: applied_by_second.append(batch.through) or apply(batch)

    async def shown(number):
        position = rig.speaker.say("home", number).through
        assert await rig.projector.reach(LIBRARY, position, 60)

    async with running(Host(rig.speaker, [], ()).run) as bus:
        first_run = asyncio.create_task(rig.projector.run(bus))
        await shown(1)
        second_run = asyncio.create_task(second.run(bus))
        await shown(2)
        first_run.cancel()
        await asyncio.wait([first_run])
        await shown(3)
        second_run.cancel()
        await asyncio.wait([second_run])
    assert applied_by_second == [3]
