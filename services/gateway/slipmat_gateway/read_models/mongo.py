"""A cluster's read models: MongoDB, without transactions.

One gateway writes at a time, by lease. But a lease cannot stop one that was frozen, so writers may still meet.

One document per generation holds the positions. A replica claims the next turn in that document with a batch's writes,
after putting any that do not fit in a journal. Whoever finds a turn open carries out its writes and closes it, so a
crash leaves nothing half done for long. Each write has a stamp that rises through the generation, and yields to a row
or tombstone with a later one: a slow replica can neither overwrite a newer row nor bring back a dropped one.
"""

import asyncio
import copy
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from motor.motor_asyncio import AsyncIOMotorClient, AsyncIOMotorCollection
from pymongo import WriteConcern
from pymongo.errors import PyMongoError

from slipmat_gateway.read_models import mongo_documents as documents
from slipmat_gateway.read_models.mongo_documents import Document, best_index, field, matching, sorting
from slipmat_gateway.read_models.store import (
    Condition,
    Group,
    Mark,
    Order,
    Place,
    Row,
    Table,
    Value,
    Write,
    fingerprint,
)
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.errors import conflict, unavailable

T = TypeVar("T")
Collection = AsyncIOMotorCollection[Document]

TRUST_SECONDS = 1.0
"""How long a replica may go on reading a generation without checking that it is still the current one."""
CLAIM_BYTES = 1 << 15
"""This much of a turn's writes goes in its claim, so that a small batch needs no journal."""
JOURNAL_PART_BYTES = 8 << 20
STAMPS_PER_TURN = 1 << 24


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except PyMongoError as error:
        raise unavailable("The library's index cannot be reached just now. Try again.") from error


class MongoReadModels:
    """It connects on first use, so a gateway can start before MongoDB does."""

    def __init__(self, url: str, tables: Sequence[Table[Any]]) -> None:
        self._client = AsyncIOMotorClient[Document](url, serverSelectionTimeoutMS=3000, socketTimeoutMS=60_000)
        self._database = self._client.get_default_database("slipmat")
        self._generations = self._database["generations"]
        # MongoDB recovers writes in their order, so waiting for the disk at a turn's end covers the whole turn.
        concern = WriteConcern(**{**self._generations.write_concern.document, "j": True})
        self._durable_generations = self._generations.with_options(write_concern=concern)
        self._tables = tables
        self._fingerprint = fingerprint(tables)
        self._draft: str | None = None
        self._generation, self._trusted_until = "", 0.0
        self._writing, self._creating = asyncio.Lock(), asyncio.Lock()

    async def position(self, source: Source) -> int:
        return (await self.mark(source)).position

    async def mark(self, source: Source) -> Mark:
        with _reachable():
            return _mark(await self._state(), source)

    async def apply(self, mark: Mark, through: int, writes: Sequence[Write]) -> bool:
        packed = await asyncio.to_thread(documents.pack, writes) if writes else b""
        async with self._writing:
            with _reachable():
                # Closing a turn that a crash left open changes the mark, so nothing builds on half-written rows.
                while _mark(state := await self._state(), mark.source) == mark:
                    if not state["open"]:
                        state["open"] = await self._claim(state, mark.source, through, packed)
                    if state["open"] and await self._close_turn(state, packed):
                        return True
        return False

    async def lead(self, token: str, seconds: float) -> bool:
        """Each release's tables have a lease of their own, since both are filled during an upgrade."""
        name = self._fingerprint
        ours_or_lapsed = {"$or": [{"$eq": ["$token", token]}, {"$lte": ["$expires_at", "$$NOW"]}]}
        taken = {"_id": name, "token": token, "expires_at": {"$add": ["$$NOW", round(seconds * 1000)]}}
        update = [{"$replaceWith": {"$cond": [ours_or_lapsed, taken, "$$ROOT"]}}]
        with _reachable():
            lease = await self._database["leases"].find_one_and_update(
                {"_id": name}, update, upsert=True, return_document=True
            )
        return bool(lease["token"] == token)

    async def find(
        self,
        table: Table[Row],
        where: Sequence[Condition],
        order: Order = Order(),
        limit: int | None = None,
        after: Place | None = None,
    ) -> list[tuple[Place, Row]]:
        column, beyond = field(order.column), "$lt" if order.descending else "$gt"
        query = matching(where)
        if after:
            value, id = after
            past_ties = {"$or": [{column: {beyond: value}}, {"_id": {beyond: id}}]}
            query = matching(where, {column: {f"{beyond}e": value}}, past_ties)
        rows = await self._find(table, query, (column, "_document"), order, best_index(table, where, order), limit)
        return [((row[column], row["_id"]), table.decode(row["_document"])) for row in rows]

    async def select(
        self, table: Table[Any], columns: Sequence[str], where: Sequence[Condition], order: Order = Order()
    ) -> list[tuple[Any, ...]]:
        fields = [*map(field, columns)]
        rows = await self._find(table, matching(where), fields, order, best_index(table, where, order))
        return [tuple(row[name] for name in fields) for row in rows]

    async def count(self, table: Table[Any], where: Sequence[Condition], distinct: str | None = None) -> int:
        groups = [{"$group": {"_id": f"${field(distinct)}"}}] if distinct else []
        stages: list[Document] = [{"$match": matching(where)}, *groups, {"$count": "size"}]
        rows = await self._aggregate(table, stages, best_index(table, where, Order(distinct or "id")))
        return int(rows[0]["size"]) if rows else 0

    async def group(
        self,
        table: Table[Any],
        by: str,
        where: Sequence[Condition],
        limit: int | None = None,
        after: Value | None = None,
    ) -> list[Group]:
        stages: list[Document] = [
            {"$match": matching(where) if after is None else matching(where, {field(by): {"$gt": after}})},
            {"$group": {"_id": f"${field(by)}", "size": {"$sum": 1}, "first_id": {"$min": "$_id"}}},
            {"$sort": {"_id": 1}},
        ]
        # A scan is no snapshot: it would miss a row that moves back in its index, as a job does when its state changes.
        index = documents.BY_WORKSPACE if documents.in_one_workspace(where) else None
        rows = await self._aggregate(table, [*stages, {"$limit": limit}] if limit else stages, index)
        return [Group(row["_id"], row["size"], row["first_id"]) for row in rows]

    async def draft(self) -> Self:
        draft = copy.copy(self)
        with _reachable():
            draft._draft = await self._create_generation()
        draft._writing, draft._trusted_until = asyncio.Lock(), 0.0
        return draft

    async def adopt(self, draft: Self) -> None:
        with _reachable():
            adopted = await self._make_current(draft._draft or "")
            await self._state()
            await asyncio.sleep(2 * TRUST_SECONDS)
            # Abandoned drafts go too, and generations that another release's tables filled.
            await self._generations.delete_many({"since": {"$lt": adopted}})
            names = await self._database.list_collection_names()
            kept = await self._generations.distinct("_id")
            for name in names:
                if name.startswith("generation_") and name.partition(".")[0] not in kept:
                    await self._database.drop_collection(name)

    async def close(self) -> None:
        if self._draft is None:
            self._client.close()

    async def _state(self) -> Document:
        """The current generation's document, or the draft's. Replicas of two releases each have a current one."""
        asked_at = time.monotonic()
        query = {"_id": self._draft} if self._draft else {"fingerprint": self._fingerprint, "current": True}
        while not (state := await self._generations.find_one(query, sort=[("since", -1)])):
            if self._draft:
                raise _overtaken()
            async with self._creating:
                if not await self._generations.find_one(query):
                    await self._make_current(await self._create_generation())
        if asked_at + TRUST_SECONDS > self._trusted_until:
            self._generation, self._trusted_until = state["_id"], asked_at + TRUST_SECONDS
        return state

    async def _create_generation(self) -> str:
        generation = f"generation_{new_id()[:12]}"
        state = {"fingerprint": self._fingerprint, "positions": {}, "writes": {}, "turn": 0}
        await self._generations.update_one(
            {"_id": generation},
            {"$set": {**state, "open": None, "current": False}, "$currentDate": {"since": {"$type": "timestamp"}}},
            upsert=True,
        )
        await asyncio.gather(
            *(self._database[generation][table.name].create_indexes(documents.indexes(table)) for table in self._tables)
        )
        return generation

    async def _make_current(self, generation: str) -> object:
        """Returns when it happened, by the server's timestamps, which never tie."""
        update = {"$set": {"current": True}, "$currentDate": {"since": {"$type": "timestamp"}}}
        state = await self._durable_generations.find_one_and_update({"_id": generation}, update, return_document=True)
        if not state:
            raise _overtaken()
        return state["since"]

    async def _claim(self, state: Document, source: Source, through: int, packed: bytes) -> Document | None:
        """None if another replica has taken the turn."""
        journal, turn = new_id(), state["turn"]
        starts = range(CLAIM_BYTES, len(packed), JOURNAL_PART_BYTES)
        if parts := [
            {"journal": journal, "turn": turn, "start": start, "bytes": packed[start : start + JOURNAL_PART_BYTES]}
            for start in starts
        ]:
            await self._journal(state).insert_many(parts)
        claim = {"journal": journal, "size": len(packed), "source": source, "through": through}
        claim["bytes"] = packed[:CLAIM_BYTES]
        result = await self._generations.update_one(
            {"_id": state["_id"], "turn": turn, "open": None}, {"$set": {"open": claim}}
        )
        return {**claim, "ours": True} if result.matched_count else None

    async def _close_turn(self, state: Document, our_writes: bytes) -> bool:
        """Carry out the open turn, whoever claimed it. True if that was this call."""
        claim, turn, packed = state["open"], state["turn"], our_writes
        if not (ours := "ours" in claim):
            parts = self._journal(state).find({"journal": claim["journal"]}).sort("start")
            packed = claim.get("bytes", b"") + b"".join([part["bytes"] async for part in parts])
            if len(packed) < claim["size"]:
                return False  # somebody else has closed the turn meanwhile
        writes, updates = documents.unpack(packed) if packed else [], defaultdict(list)
        for stamp, write in enumerate(writes, turn * STAMPS_PER_TURN):
            updates[write.table].append(write.update(stamp))
        for table, in_order in updates.items():
            await self._database[state["_id"]][table].bulk_write(in_order)
        closed = {"open": None, "turn": turn + 1, f"positions.{claim['source']}": claim["through"]}
        counted = {f"writes.{claim['source']}": 1}
        closing = {"$set": closed, "$inc": counted}
        await self._durable_generations.update_one({"_id": state["_id"], "turn": turn}, closing)
        # A replica that lost a turn may have left a journal, which must not outlive the rows in it.
        if len(packed) > CLAIM_BYTES or any(write.row is None for write in writes):
            await self._journal(state).delete_many({"turn": {"$lte": turn}})
        return ours

    def _journal(self, state: Document) -> Collection:
        return self._database[state["_id"]]["journal"]["parts"]

    async def _find(
        self,
        table: Table[Any],
        query: Document,
        fields: Sequence[str],
        order: Order,
        index: str | None,
        limit: int | None = None,
    ) -> list[Document]:
        return await self._read(
            table,
            lambda rows: rows.find(query, fields, sort=sorting(order), hint=index, limit=limit or 0).to_list(None),
        )

    async def _aggregate(self, table: Table[Any], stages: Sequence[Document], index: str | None) -> list[Document]:
        options: Document = {"hint": index} if index else {}
        return await self._read(table, lambda rows: rows.aggregate(stages, **options).to_list(None))

    async def _read(self, table: Table[Any], query: Callable[[Collection], Awaitable[T]]) -> T:
        """An answer counts only if its generation was still standing afterwards: a discarded one reads as empty."""
        with _reachable():
            while True:
                generation = await self._trusted_generation()
                answer = await query(self._database[generation][table.name])
                if generation == await self._trusted_generation():
                    return answer

    async def _trusted_generation(self) -> str:
        return self._generation if time.monotonic() < self._trusted_until else str((await self._state())["_id"])


def _mark(state: Document, source: Source) -> Mark:
    return Mark(source, state["_id"], state["positions"].get(source, 0), state["writes"].get(source, 0))


def _overtaken() -> Exception:
    return conflict("rebuild_overtaken", "Another rebuild of the read models finished first.")
