"""Embedded read models: SQLite, with FTS5 for words."""

import asyncio
import copy
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import msgspec

from slipmat_gateway.read_models import sqlite_conditions, sqlite_tables
from slipmat_gateway.read_models.sqlite_arrays import TableArrays
from slipmat_gateway.read_models.sqlite_file import SqliteFile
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

T = TypeVar("T")

BULK_WRITES = 32


class SqliteReadModels:
    """Each generation is a file. `sqlite_tables` lays out the tables in it."""

    def __init__(self, path: Path, tables: Sequence[Table[Any]]) -> None:
        self._tables = tables
        self._file = SqliteFile(path)
        self._start_generation()
        with self._file.writing() as db:
            db.execute("CREATE TABLE IF NOT EXISTS layout (fingerprint TEXT)")
            is_current = db.execute("SELECT 1 FROM layout WHERE fingerprint = ?", [fingerprint(tables)]).fetchall()
        if not is_current:
            self._adopt(self._draft())

    async def position(self, source: Source) -> int:
        return (await self.mark(source)).position

    async def mark(self, source: Source) -> Mark:
        generation = self._generation
        rows = await self._read("SELECT position, writes FROM positions WHERE source = ?", [source.value])
        return Mark(source, generation, *(rows[0] if rows else (0, 0)))

    async def apply(self, mark: Mark, through: int, writes: Sequence[Write]) -> bool:
        def write_all() -> bool:
            move = (
                "INSERT INTO positions VALUES (?, ?, 1) ON CONFLICT (source) "
                "DO UPDATE SET position = excluded.position, writes = writes + 1 WHERE writes = ?"
            )
            with self._transaction(in_bulk=len(writes) >= BULK_WRITES) as db:
                if mark.generation != self._generation:
                    return False
                if not db.execute(move, (mark.source.value, through, mark.writes)).rowcount:
                    return False
                for table, table_writes in _by_table(writes).items():
                    rowids = _write(db, table, table_writes)
                    if arrays := self._arrays.get(table.name):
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
        name = table.name

        def page(db: sqlite3.Connection) -> list[tuple[Any, ...]]:
            if limit and (arrays := self._arrays_for(table, where)):
                rowids = msgspec.json.encode(arrays.candidates(db, where, order, limit, after)).decode()
                rows = f"(SELECT value AS candidate FROM json_each(?)) CROSS JOIN {name} AS t WHERE t.rowid = candidate"
                parameters: list[Value] = [rowids]
            else:
                test, parameters = sqlite_conditions.where(table, where)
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
        test, parameters = sqlite_conditions.where(table, where)
        statement = f"SELECT {sqlite_tables.quoted(columns)} FROM {table.name} AS t WHERE {test} {_order_by(order)}"
        return await self._read(statement, parameters)

    async def count(self, table: Table[Any], where: Sequence[Condition], distinct: str | None = None) -> int:
        def count(db: sqlite3.Connection) -> int:
            if not distinct and (arrays := self._arrays_for(table, where)):
                return arrays.count(db, where)
            test, parameters = sqlite_conditions.where(table, where)
            counted = f'DISTINCT "{distinct}"' if distinct else "*"
            return int(
                db.execute(f"SELECT count({counted}) FROM {table.name} AS t WHERE {test}", parameters).fetchone()[0]
            )

        return await self._with_reader(count)

    async def group(
        self,
        table: Table[Any],
        by: str,
        where: Sequence[Condition],
        limit: int | None = None,
        after: Value | None = None,
    ) -> list[Group]:
        test, parameters = sqlite_conditions.where(table, where)
        if after is not None:
            test += f' AND "{by}" > ?'
            parameters.append(after)
        rows = await self._read(
            f'SELECT "{by}", count(*), min(id) FROM {table.name} AS t WHERE {test} GROUP BY 1 ORDER BY 1 LIMIT ?',
            [*parameters, limit or -1],
        )
        return [Group(*row) for row in rows]

    async def draft(self) -> Self:
        return await asyncio.to_thread(self._draft)

    async def adopt(self, draft: Self) -> None:
        await asyncio.to_thread(self._adopt, draft)

    async def close(self) -> None:
        self._file.close()

    def _start_generation(self) -> None:
        self._generation = new_id()
        self._arrays = {table.name: TableArrays(table.name) for table in self._tables if table.free_filters}

    def _draft(self) -> Self:
        draft = copy.copy(self)
        draft._file = self._file.draft()
        draft._start_generation()
        with draft._transaction() as db:
            db.execute("CREATE TABLE layout AS SELECT ? AS fingerprint", [fingerprint(self._tables)])
            db.execute("CREATE TABLE positions (source TEXT PRIMARY KEY, position INTEGER, writes INTEGER)")
            for table in self._tables:
                sqlite_tables.create(db, table)
        return draft

    def _adopt(self, draft: Self) -> None:
        with draft._transaction() as db:
            for table in self._tables:
                sqlite_tables.create_indexes(db, table)
        with self._file.replaced_by(draft._file):
            self._start_generation()

    def _arrays_for(self, table: Table[Any], where: Sequence[Condition]) -> TableArrays | None:
        """None where an index is as quick: for one row, and in a table that has no free filters.

        Call it with a reader in hand, or they could be those of a file that has been replaced since.
        """
        is_one_row = any(isinstance(condition, Is) and condition.column == "id" for condition in where)
        return None if is_one_row else self._arrays.get(table.name)

    async def _read(self, statement: str, parameters: Sequence[Value]) -> list[tuple[Any, ...]]:
        return await self._with_reader(lambda db: db.execute(statement, parameters).fetchall())

    async def _with_reader(self, read: Callable[[sqlite3.Connection], T]) -> T:
        """All that it reads is of one moment."""

        def in_transaction() -> T:
            try:
                with self._file.reading() as reader:
                    return read(reader)
            except sqlite3.OperationalError as error:
                raise unavailable("The library's index cannot be read just now. Try again.") from error

        return await asyncio.to_thread(in_transaction)

    @contextmanager
    def _transaction(self, *, in_bulk: bool = False) -> Iterator[sqlite3.Connection]:
        with self._file.writing(in_bulk=in_bulk) as db:
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db
            for arrays in self._arrays.values():
                arrays.note_commit()


def _write(db: sqlite3.Connection, table: Table[Any], writes: Sequence[Write]) -> list[int]:
    """Returns the rowids that it has written or dropped."""
    rowids = []
    for are_puts, run in groupby(writes, key=lambda write: isinstance(write, Put)):
        if are_puts:
            rowids += sqlite_tables.put(db, table, cast(Iterable[Put[Any]], run))
            continue
        drops = cast(list[Drop], list(run))
        if ids := [drop.only_id for drop in drops if drop.only_id is not None]:
            rowids += sqlite_tables.drop(db, table, [In("id", ids)])
        for drop in (drop for drop in drops if drop.only_id is None):
            sqlite_tables.create_indexes(db, table)  # a draft has none yet, and would be read whole for each drop
            rowids += sqlite_tables.drop(db, table, drop.where)
    return rowids


def _by_table(writes: Sequence[Write]) -> dict[Table[Any], list[Write]]:
    tables: dict[Table[Any], list[Write]] = {}
    for write in writes:
        tables.setdefault(write.table, []).append(write)
    return tables


def _order_by(order: Order) -> str:
    direction = "DESC" if order.descending else "ASC"
    return f'ORDER BY "{order.column}" {direction}, id {direction}'
