"""Embedded read models: SQLite, with FTS5 for words."""

import asyncio
import copy
import queue
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import msgspec

from slipmat_gateway.read_models import sqlite_conditions, sqlite_tables
from slipmat_gateway.read_models.sqlite_arrays import TableArrays
from slipmat_gateway.read_models.store import (
    Condition,
    Drop,
    Group,
    In,
    Is,
    Mark,
    Order,
    Place,
    Put,
    Row,
    Table,
    Value,
    Write,
    fingerprint,
)
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.errors import unavailable
from slipmat_shared.storage.fair_lock import FairLock
from slipmat_shared.storage.sqlite import connect

T = TypeVar("T")

READERS = 3  # each may cache 32 MB, which holds the columns of 100,000 tracks


class SqliteReadModels:
    """The names of a generation's tables start with its own. `sqlite_tables` lays them out."""

    def __init__(self, path: Path, tables: Sequence[Table[Any]]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._tables = tables
        self._arrays: dict[str, TableArrays] = {}
        """By the table's name. A draft shares the dictionary, and has no arrays until it is adopted."""
        self._writer, self._write_lock = connect(path), FairLock()
        self._writer.execute("PRAGMA synchronous = NORMAL")  # whatever a power cut loses is still in the logs
        self._writer.execute("PRAGMA cache_size = -32000")
        self._writer.execute("PRAGMA wal_autocheckpoint = 20000")  # batches rewrite the same index pages over and over
        self._writer.execute("PRAGMA secure_delete = FAST")  # some builds would write zeros over an old generation
        self._writer.execute("PRAGMA temp_store = MEMORY")
        self._readers: queue.LifoQueue[sqlite3.Connection] = queue.LifoQueue()
        for _ in range(READERS):
            reader = connect(path)
            reader.execute("PRAGMA cache_size = -32000")
            self._readers.put(reader)
        with self._writing() as db:
            db.execute("CREATE TABLE IF NOT EXISTS current (generation TEXT, fingerprint TEXT)")
            known = db.execute("SELECT generation FROM current WHERE fingerprint = ?", [fingerprint(tables)]).fetchone()
        self._switch_to(known[0] if known else self._create_generation())

    async def position(self, source: Source) -> int:
        return (await self.mark(source)).position

    async def mark(self, source: Source) -> Mark:
        generation = self._generation
        rows = await self._read(f"SELECT position, writes FROM {generation}_positions WHERE source = ?", [source.value])
        return Mark(source, generation, *(rows[0] if rows else (0, 0)))

    async def apply(self, mark: Mark, through: int, writes: Sequence[Write]) -> bool:
        def write_all() -> bool:
            with self._writing() as db:
                move = (
                    f"INSERT INTO {mark.generation}_positions VALUES (?, ?, 1) ON CONFLICT (source) "
                    "DO UPDATE SET position = excluded.position, writes = writes + 1 WHERE writes = ?"
                )
                if mark.generation != self._generation:
                    return False
                if not db.execute(move, (mark.source.value, through, mark.writes)).rowcount:
                    return False
                for table, table_writes in _by_table(writes).items():
                    rowids = self._write(db, table, table_writes)
                    if arrays := self._arrays.get(self._name(table)):
                        arrays.note_written(rowids)
                return True

        return await asyncio.to_thread(write_all)

    async def lead(self, token: str, seconds: float) -> bool:
        """The data folder's lock lets only one gateway run."""
        return True

    async def find(
        self,
        table: Table[Row],
        where: Sequence[Condition],
        order: Order = Order(),
        limit: int | None = None,
        after: Place | None = None,
    ) -> list[tuple[Place, Row]]:
        name, arrays = self._name(table), self._arrays_for(table, where)

        def page(db: sqlite3.Connection) -> list[tuple[Any, ...]]:
            if arrays and limit:
                rowids = msgspec.json.encode(arrays.candidates(db, where, order, limit, after)).decode()
                rows = f"(SELECT value AS candidate FROM json_each(?)) CROSS JOIN {name} AS t WHERE t.rowid = candidate"
                parameters: list[Value] = [rowids]
            else:
                test, parameters = self._where(table, where)
                rows = f"{name} AS t WHERE {test}"
            return db.execute(
                f'SELECT place, id, document FROM (SELECT t.rowid AS n, "{order.column}" AS place, id FROM {rows} '
                f"AND {sqlite_conditions.beyond(order) if after else 'true'} {_order_by(order)} LIMIT ?) "
                f"CROSS JOIN {name}_documents AS d ON d.rowid = n {_order_by(Order('place', order.descending))}",
                [*parameters, *(after or ()), limit or -1],
            ).fetchall()

        return [((value, id), table.decode(document)) for value, id, document in await self._with_reader(page)]

    async def select(
        self, table: Table[Any], columns: Sequence[str], where: Sequence[Condition], order: Order = Order()
    ) -> list[tuple[Any, ...]]:
        test, parameters = self._where(table, where)
        statement = (
            f"SELECT {sqlite_tables.quoted(columns)} FROM {self._name(table)} AS t WHERE {test} {_order_by(order)}"
        )
        return await self._read(statement, parameters)

    async def count(self, table: Table[Any], where: Sequence[Condition], distinct: str | None = None) -> int:
        if not distinct and (arrays := self._arrays_for(table, where)):
            return await self._with_reader(lambda db: arrays.count(db, where))
        test, parameters = self._where(table, where)
        counted = f'DISTINCT "{distinct}"' if distinct else "*"
        return int(
            (await self._read(f"SELECT count({counted}) FROM {self._name(table)} AS t WHERE {test}", parameters))[0][0]
        )

    async def group(
        self,
        table: Table[Any],
        by: str,
        where: Sequence[Condition],
        limit: int | None = None,
        after: Value | None = None,
    ) -> list[Group]:
        test, parameters = self._where(table, where)
        if after is not None:
            test += f' AND "{by}" > ?'
            parameters.append(after)
        rows = await self._read(
            f'SELECT "{by}", count(*), min(id) FROM {self._name(table)} AS t WHERE {test} '
            "GROUP BY 1 ORDER BY 1 LIMIT ?",
            [*parameters, limit or -1],
        )
        return [Group(*row) for row in rows]

    async def draft(self) -> Self:
        draft = copy.copy(self)
        draft._generation = await asyncio.to_thread(self._create_generation)
        return draft

    async def adopt(self, draft: Self) -> None:
        await asyncio.to_thread(self._switch_to, draft._generation)

    async def close(self) -> None:
        for _ in range(READERS):
            self._readers.get().close()
        with self._write_lock:
            self._writer.close()

    def _name(self, table: Table[Any]) -> str:
        return f"{self._generation}_{table.name}"

    def _write(self, db: sqlite3.Connection, table: Table[Any], writes: Sequence[Write]) -> list[int]:
        """Returns the rowids that it has written or dropped."""
        name, rowids = self._name(table), []
        for are_puts, run in groupby(writes, key=lambda write: isinstance(write, Put)):
            if are_puts:
                rowids += sqlite_tables.put(db, name, table, cast(Iterable[Put[Any]], run))
                continue
            drops = cast(list[Drop], list(run))
            if ids := [drop.only_id for drop in drops if drop.only_id is not None]:
                rowids += sqlite_tables.drop(db, name, table, *self._where(table, [In("id", ids)]))
            for drop in (drop for drop in drops if drop.only_id is None):
                for statement in sqlite_tables.index_statements(name, table):
                    db.execute(statement)  # a draft has none yet, and would be read whole for each drop
                rowids += sqlite_tables.drop(db, name, table, *self._where(table, drop.where))
        return rowids

    def _where(self, table: Table[Any], conditions: Sequence[Condition]) -> tuple[str, list[Value]]:
        return sqlite_conditions.where(self._name(table), table, conditions)

    def _arrays_for(self, table: Table[Any], where: Sequence[Condition]) -> TableArrays | None:
        """None where an index is as quick: for one row, and in a table that has no free filters."""
        is_one_row = any(isinstance(condition, Is) and condition.column == "id" for condition in where)
        return None if is_one_row else self._arrays.get(self._name(table))

    async def _read(self, statement: str, parameters: Sequence[Value]) -> list[tuple[Any, ...]]:
        return await self._with_reader(lambda db: db.execute(statement, parameters).fetchall())

    async def _with_reader(self, read: Callable[[sqlite3.Connection], T]) -> T:
        """All that it reads is of one moment."""

        def in_transaction() -> T:
            reader = self._readers.get()
            try:
                with reader:
                    reader.execute("BEGIN")
                    return read(reader)
            except sqlite3.OperationalError as error:
                raise unavailable("The library's index cannot be read just now. Try again.") from error
            finally:
                self._readers.put(reader)

        return await asyncio.to_thread(in_transaction)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._write_lock:
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer
            for arrays in self._arrays.values():
                arrays.note_commit()

    def _create_generation(self) -> str:
        generation = f"g{new_id()[:8]}"
        with self._writing() as db:
            db.execute(
                f"CREATE TABLE {generation}_positions (source TEXT PRIMARY KEY, position INTEGER, writes INTEGER)"
            )
            for table in self._tables:
                sqlite_tables.create(db, f"{generation}_{table.name}", table)
        return generation

    def _switch_to(self, generation: str) -> None:
        for table in self._tables:
            for statement in sqlite_tables.index_statements(f"{generation}_{table.name}", table):
                with self._writing() as db:  # one at a time, so that the generation in use is written in between
                    db.execute(statement)
        with self._writing() as db:
            db.execute("DELETE FROM current")
            db.execute("INSERT INTO current VALUES (?, ?)", (generation, fingerprint(self._tables)))
            self._arrays.clear()
            for name in (f"{generation}_{table.name}" for table in self._tables if table.free_filters):
                self._arrays[name] = TableArrays(name)
        self._generation = generation
        others = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'g*' AND name NOT GLOB ?"
        with self._writing() as db:
            names = db.execute(f"{others} ORDER BY name", [f"{generation}_*"]).fetchall()
        for (name,) in names:
            with self._writing() as db:
                db.execute(f"DROP TABLE IF EXISTS {name}")  # an FTS5 table takes its shadow tables with it


def _by_table(writes: Sequence[Write]) -> dict[Table[Any], list[Write]]:
    tables: dict[Table[Any], list[Write]] = {}
    for write in writes:
        tables.setdefault(write.table, []).append(write)
    return tables


def _order_by(order: Order) -> str:
    direction = "DESC" if order.descending else "ASC"
    return f'ORDER BY "{order.column}" {direction}, id {direction}'
