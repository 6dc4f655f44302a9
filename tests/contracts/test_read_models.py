import asyncio
import random
import socket
from dataclasses import replace
from operator import attrgetter

import pytest
from motor.motor_asyncio import AsyncIOMotorCollection
from msgspec import Struct

from slipmat_gateway.read_models import mongo, sqlite_arrays
from slipmat_gateway.read_models.mongo import MongoReadModels
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.store import AnyOf, Between, Drop, Group, In, Is, Not, NotIn, Order, Put, Table, Words
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal

pytestmark = pytest.mark.anyio

CATALOG = Source.CATALOG


class Song(Struct, frozen=True):
    id: str
    title: str
    bpm: float
    liked: bool = False


SONGS = Table(
    "songs",
    Song,
    columns=("title", "bpm", "liked"),
    values=lambda song: {"title": song.title, "bpm": song.bpm, "liked": song.liked},
    indexes=(("bpm",),),
    word_fields=("title",),
    words=lambda song: {"title": song.title},
)
SHELF = [
    Song("a", "deep blue", 120, liked=True),
    Song("b", "blue monday", 130.5),
    Song("c", "Zebra", 120),
    Song("d", "été 東京", 90),
    Song("e", "$title", 120),
]


def put(song, workspace="home"):
    return Put(SONGS, song.id, workspace, song)


async def write(store, source, through, writes):
    return await store.apply(await store.mark(source), through, writes)


async def ids(store, where=(), *order_limit_after):
    return "".join(song.id for _, song in await store.find(SONGS, where, *order_limit_after))


@pytest.fixture(autouse=True)
def _short_trust(monkeypatch):
    monkeypatch.setattr(mongo, "TRUST_SECONDS", 0.1)


@pytest.fixture(params=["sqlite", pytest.param("mongo", marks=pytest.mark.servers)])
def place(request, tmp_path):
    if request.param == "mongo":
        return MongoReadModels, request.getfixturevalue("mongodb_url")
    return SqliteReadModels, tmp_path / "read.db"


@pytest.fixture
async def open_store(place):
    def open_one(table=SONGS):
        opened.append(place[0](place[1], [table]))
        return opened[-1]

    opened = []
    yield open_one
    for store in opened:
        await store.close()


@pytest.fixture
async def store(open_store):
    store = open_store()
    await write(store, CATALOG, 5, [*map(put, SHELF[:4]), put(SHELF[4], "away")])
    return store


mongo_only = pytest.mark.parametrize("place", [pytest.param("mongo", marks=pytest.mark.servers)], indirect=True)


async def test_conditions_select_the_same_rows(store):
    for where, expected in [
        ([], "abcde"),
        ([Is("workspace", "home"), Is("bpm", 120.0)], "ac"),
        ([Is("liked", 1)], "a"),
        ([Is("liked", False), In("id", ["a", "b", "x"])], "b"),
        ([Is("title", "$title")], "e"),
        ([In("id", [])], ""),
        ([NotIn("bpm", [120, 90])], "b"),
        ([Between("bpm", 90, 120), Between("bpm", 120, float("inf"))], "ace"),
        ([Words(["blu"])], "ab"),
        ([Words(["blue", "d"])], "a"),
        ([Words(["lue"])], ""),
        ([Words(["ét", "東"])], "d"),
        ([AnyOf([Is("workspace", "away"), Words(["mon"])])], "be"),
        ([AnyOf([])], ""),
    ]:
        assert (await ids(store, where), await store.count(SONGS, where)) == (expected, len(expected)), where


async def test_pages_cover_every_row_once_in_byte_order_with_ties_by_id(store):
    for order, expected in [
        (Order("bpm"), "daceb"),
        (Order("bpm", descending=True), "becad"),
        (Order("title"), "ecbad"),
        (Order(descending=True), "edcba"),
    ]:
        seen, after = "", None
        while page := await store.find(SONGS, [], order, 2, after):
            seen, after = seen + "".join(song.id for _, song in page), page[-1][0]
        assert seen == expected


async def test_filters_and_orders_keep_up_with_any_writes(open_store, monkeypatch):
    monkeypatch.setattr(sqlite_arrays, "ROWS_OUT_OF_ORDER", 15)
    chance, table, songs = random.Random(1), replace(SONGS, free_filters=True), {}
    store = open_store(table)
    filters = [
        (Words(["w1"]), lambda song: song.title.startswith("w1")),
        (Not(Between("bpm", 2, 5)), lambda song: not 2 <= song.bpm <= 5),
        (
            AnyOf([Between("title", "w2", "w4"), Is("id", "7")]),
            lambda song: "w2" <= song.title <= "w4" or song.id == "7",
        ),
    ]
    for position in range(30):
        put = [Song(str(chance.randrange(40)), f"w{chance.randrange(15)}", chance.randrange(8)) for _ in range(4)]
        dropped = chance.randrange(16)
        writes = [Drop(table, [Is("bpm", dropped)]), *(Put(table, song.id, "home", song) for song in put)]
        await write(store, CATALOG, position, writes)
        songs = {id: song for id, song in songs.items() if song.bpm != dropped} | {song.id: song for song in put}
        if position == 20:
            await write(draft := await store.draft(), CATALOG, 0, [Put(table, id, "home", songs[id]) for id in songs])
            await store.adopt(draft)
        (condition, matches), order = chance.choice(filters), Order(chance.choice(("bpm", "title")), position % 2 == 0)
        seen, after = [], None
        while page := await store.find(table, [condition], order, 5, after):
            seen, after = seen + [song for _, song in page], page[-1][0]
        expected = sorted(filter(matches, songs.values()), key=attrgetter(order.column, "id"), reverse=order.descending)
        assert seen == expected
        assert await store.count(table, [condition]) == len(expected)


@pytest.mark.parametrize("order", [Order("bpm"), Order("bpm", descending=True), Order("title")])
async def test_pages_are_the_same_whether_matches_are_many_few_or_bunched(open_store, order):
    chance, table = random.Random(1), replace(SONGS, free_filters=True)
    songs = [Song(f"{n:03}", f"w{chance.randrange(30)}", chance.randrange(60), n % 50 == 0) for n in range(300)]
    store = open_store(table)
    await write(store, CATALOG, 1, [Put(table, song.id, "home", song) for song in songs])
    songs.sort(key=lambda song: (getattr(song, order.column), song.id), reverse=order.descending)
    for condition, matches in [
        (Words(["w1"]), lambda song: song.title.startswith("w1")),
        (Is("liked", True), lambda song: song.liked),
        (Between("bpm", 55, 57), lambda song: 55 <= song.bpm <= 57),
    ]:
        seen, after = [], None
        while page := await store.find(table, [Is("workspace", "home"), condition], order, 4, after):
            seen, after = seen + [song for _, song in page], page[-1][0]
        assert seen == list(filter(matches, songs))
        assert await store.count(table, [Is("workspace", "home"), condition]) == len(seen)


async def test_rows_columns_and_groups_come_back_as_stored(store):
    assert await store.find(SONGS, [Is("id", "b")], Order("bpm")) == [((130.5, "b"), SHELF[1])]
    fast_first = Order("bpm", descending=True)
    assert await store.select(SONGS, ["id", "liked"], [Words(["blue"])], fast_first) == [("b", 0), ("a", 1)]
    assert await store.count(SONGS, [], distinct="bpm") == 3
    assert await store.group(SONGS, "bpm", [], limit=1, after=90) == [Group(120, 3, "a")]
    assert [group.size for group in await store.group(SONGS, "bpm", [Is("workspace", "home")])] == [1, 2, 1]
    assert await store.group(SONGS, "workspace", []) == [Group("away", 1, "e"), Group("home", 4, "a")]


async def test_changes_take_effect_in_order(store):
    renamed = Song("b", "red", 120)
    changes = [put(renamed), put(Song("f", "new", 120)), Drop(SONGS, [Is("bpm", 120)]), put(renamed), put(SHELF[2])]
    await write(store, CATALOG, 9, changes)
    assert await ids(store) == "bcd"
    assert await ids(store, [Words(["blue"])]) == ""
    assert await ids(store, [NotIn("id", ["b"])]) == "cd"


async def test_a_mark_is_good_for_one_write_even_if_the_position_stays(store):
    mark = await store.mark(CATALOG)
    assert await store.apply(mark, mark.position, [Drop(SONGS, [Is("id", "a")])])
    assert not await store.apply(mark, 9, [Drop(SONGS, [])])
    assert await ids(store) == "bcde"


async def test_each_source_has_its_own_position(store):
    mark = await store.mark(CATALOG)
    await write(store, Source.LIBRARY, 7, [])
    await store.apply(mark, 6, [])
    assert [await store.position(source) for source in (CATALOG, Source.LIBRARY, Source.GATEWAY)] == [6, 7, 0]


async def test_a_mark_from_before_a_rebuild_is_refused(store):
    mark, draft = await store.mark(CATALOG), await store.draft()
    await write(draft, CATALOG, 5, [])
    await store.adopt(draft)
    assert not await store.apply(mark, 6, [put(SHELF[0])])


@mongo_only
async def test_one_gateway_holds_the_lease_until_it_gives_it_up(store, open_store):
    other = open_store()
    assert await store.lead("first", 60)
    assert not await other.lead("second", 60)
    assert not await other.lead("second", 0)
    assert await store.lead("first", 0)
    assert await other.lead("second", 60)


@mongo_only
async def test_another_release_has_a_lease_of_its_own(store, open_store):
    await store.lead("first", 60)
    assert await open_store(replace(SONGS, version=2)).lead("second", 60)


async def test_a_draft_is_unseen_until_it_is_adopted(store, open_store):
    draft = await store.draft()
    await write(draft, CATALOG, 2, [put(SHELF[1])])
    assert (await ids(store), await ids(draft), await store.position(CATALOG)) == ("abcde", "b", 5)
    await store.adopt(draft)
    await write(store, CATALOG, 3, [put(SHELF[2])])
    assert await ids(store) == await ids(open_store()) == "bc"


async def test_a_draft_that_is_never_adopted_leaves_no_file(tmp_path):
    store = SqliteReadModels(tmp_path / "read.db", [SONGS])
    await write(await store.draft(), CATALOG, 2, [put(SHELF[1])] * 100)
    assert await ids(await store.draft()) == ""
    await store.close()
    assert [path.name for path in tmp_path.iterdir()] == ["read.db"]


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
async def test_readers_go_on_while_drafts_are_adopted(store):
    async def rebuild():
        for _ in range(3):
            await write(draft := await store.draft(), CATALOG, 5, [*map(put, SHELF)])
            await store.adopt(draft)

    rebuilding = asyncio.create_task(rebuild())
    while not rebuilding.done():
        assert await asyncio.gather(*(ids(store) for _ in range(5))) == ["abcde"] * 5
    await rebuilding


async def test_changed_tables_start_again_from_the_logs(store, open_store):
    assert await open_store(replace(SONGS, version=2)).position(CATALOG) == 0


class Stall:
    """Holds up the next replica that is about to write rows, as a pause or a crash would."""

    def __init__(self, monkeypatch):
        self.reached, self.resume = asyncio.Event(), asyncio.Event()
        bulk_write = AsyncIOMotorCollection.bulk_write

        async def stalling(collection, updates):
            if not self.reached.is_set():
                self.reached.set()
                await self.resume.wait()
            return await bulk_write(collection, updates)

        monkeypatch.setattr(AsyncIOMotorCollection, "bulk_write", stalling)


@mongo_only
@pytest.mark.parametrize("claim_bytes", [30, mongo.CLAIM_BYTES])
async def test_a_slow_replica_neither_overwrites_nor_revives_nor_drops_newer_rows(
    store, open_store, monkeypatch, claim_bytes
):
    monkeypatch.setattr(mongo, "CLAIM_BYTES", claim_bytes)
    monkeypatch.setattr(mongo, "JOURNAL_PART_BYTES", 40)
    stall = Stall(monkeypatch)
    old = [put(Song("a", "old", 1)), put(Song("f", "doomed", 2)), Drop(SONGS, [Is("bpm", 90)])]
    slow = asyncio.create_task(write(open_store(), CATALOG, 8, old))
    await stall.reached.wait()

    assert not await write(store, CATALOG, 6, old[:1])
    assert (await store.position(CATALOG), await ids(store)) == (8, "abcef")
    await write(store, CATALOG, 10, [put(Song("a", "new", 3)), put(SHELF[3])])
    await write(store, Source.GATEWAY, 1, [Drop(SONGS, [Is("id", "f")])])
    before = await store.find(SONGS, [])
    stall.resume.set()
    await slow

    assert await store.find(SONGS, []) == before
    assert (await store.position(CATALOG), await ids(store), before[0][1].title) == (10, "abcde", "new")


@mongo_only
async def test_racing_replicas_end_where_a_single_one_would(open_store, tmp_path):
    chance = random.Random(3)
    log = [
        put(Song(chance.choice("abcdef"), f"take {number}", chance.randrange(3)))
        if chance.random() < 0.8
        else Drop(SONGS, [Is("bpm", chance.randrange(3))])
        for number in range(60)
    ]

    async def project(store, step):
        while (after := (mark := await store.mark(CATALOG)).position) < len(log):
            await store.apply(mark, min(after + step, len(log)), log[after : after + step])
        return await store.find(SONGS, [])

    alone = SqliteReadModels(tmp_path / "alone.db", [SONGS])
    expected = await project(alone, 1)
    await alone.close()
    assert expected
    replicas = [open_store() for _ in range(3)]
    await asyncio.gather(*(replica.position(CATALOG) for replica in replicas))
    assert await asyncio.gather(*map(project, replicas, (3, 5, 8))) == 3 * [expected]


@mongo_only
async def test_every_replica_follows_a_switch_and_the_old_rows_go(store, open_store):
    other = open_store()
    overtaken, draft = await other.draft(), await store.draft()
    await write(draft, CATALOG, 5, [put(SHELF[0])])
    seen = {await ids(other)}
    switch = asyncio.create_task(store.adopt(draft))
    while not switch.done():
        seen.add(await ids(other))
    await switch
    assert seen | {await ids(other)} == {"abcde", "a"}
    assert sum(name.endswith(".songs") for name in await store._database.list_collection_names()) == 1
    with pytest.raises(Refusal, match="finished first"):
        await other.adopt(overtaken)


async def test_mongo_answers_503_while_it_cannot_be_reached():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        store = MongoReadModels(f"mongodb://127.0.0.1:{closed.getsockname()[1]}/", [SONGS])
        with pytest.raises(Refusal) as caught:
            await ids(store)
        await store.close()
    assert caught.value.status == 503
