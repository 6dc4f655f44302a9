"""Filters and orders a large table in memory.

Users combine any filters with any order, so no index serves them all, and SQLite needs some 40 ms to read 100,000 rows.
Comparing an array of them takes a tenth of a millisecond. So each column is copied into an array when a query first
names it, and after that only the rows that have been written are read again.
"""

import math
import sqlite3
import threading
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from slipmat_gateway.read_models.sqlite_conditions import beyond, split_words, word_query
from slipmat_gateway.read_models.store import (
    AllOf,
    AnyOf,
    Between,
    Condition,
    In,
    Is,
    Not,
    NotIn,
    Order,
    Place,
    Value,
)

Mask = NDArray[np.bool_]
"""By rowid."""
Rowids = NDArray[np.intp]

ROWS_OUT_OF_ORDER = 1000
"""An order is read again once this many rows have been written since."""
WORD_MATCHES_KEPT = 16
NEVER = -1


@dataclass
class _Column:
    as_of: int = NEVER
    numbers: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """By rowid, with NaN where there is no row. A text is there as its code."""
    codes: dict[str, int] = field(default_factory=dict)

    def equal_to(self, values: Sequence[Value]) -> Mask:
        wanted = [self.codes.get(value, math.nan) if isinstance(value, str) else value for value in values]
        return np.isin(self.numbers, wanted)

    def between(self, low: Value, high: Value) -> Mask:
        if isinstance(low, str) or isinstance(high, str):
            return self.equal_to([text for text in self.codes if str(low) <= text <= str(high)])
        return (low <= self.numbers) & (self.numbers <= high)


class TableArrays:
    """Its writer says which rows it writes, and when it has committed. Commits are counted, to date each copy."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._commits = 0
        self._written_in = np.zeros(0, np.int64)
        """By rowid, the last commit to write it, which may be still to come."""
        self._stamping, self._reading = threading.Lock(), threading.Lock()
        self._columns: dict[str, _Column] = {}
        self._orders: dict[str, tuple[int, Rowids]] = {}
        self._word_matches: dict[str, Mask] = {}
        self._db: sqlite3.Connection
        self._as_of, self._stamps = NEVER, self._written_in

    def note_written(self, rowids: Sequence[int]) -> None:
        """Call it before the commit, so that no reader sees a row's change without knowing of it."""
        with self._stamping:
            self._written_in = _grown(self._written_in, max(rowids, default=0) + 1, 0)
            self._written_in[list(rowids)] = self._commits + 1

    def note_commit(self) -> None:
        self._commits += 1

    def count(self, db: sqlite3.Connection, where: Sequence[Condition]) -> int:
        with self._snapshot(db):
            return int(np.count_nonzero(self._matching(where)))

    def candidates(
        self, db: sqlite3.Connection, where: Sequence[Condition], order: Order, limit: int, after: Place | None
    ) -> list[int]:
        """The rowids of a few matching rows, among which are the first `limit` of the page."""
        with self._snapshot(db):
            matching = self._matching(where)
            ordered_as_of, ordered = self._order(order.column)
            moved = self._stamps > ordered_as_of
            ordered = ordered[ordered < len(moved)][:: -1 if order.descending else 1]
            ordered = ordered[~moved[ordered]]
            if after:
                ordered = ordered[self._rows_up_to(after, ordered, order) :]
            return [*ordered[matching[ordered]][:limit].tolist(), *np.flatnonzero(matching & moved).tolist()]

    @contextmanager
    def _snapshot(self, db: sqlite3.Connection) -> Iterator[None]:
        """The caller's transaction must not have read anything yet, so that it sees every commit counted here."""
        with self._reading:
            as_of = self._commits
            (last_rowid,) = db.execute(f"SELECT coalesce(max(rowid), 0) FROM {self._name}").fetchone()
            with self._stamping:
                stamps = _grown(self._written_in, last_rowid + 1, 0).copy()
            # A page and its count ask for the same words, one just after the other.
            if as_of != self._as_of or stamps.max() > as_of or len(self._word_matches) > WORD_MATCHES_KEPT:
                self._word_matches.clear()
            self._db, self._as_of, self._stamps = db, as_of, stamps
            yield

    def _matching(self, where: Sequence[Condition]) -> Mask:
        return self._test(AllOf(where)) & ~np.isnan(self._column("workspace").numbers)

    def _test(self, condition: Condition) -> Mask:
        if query := word_query(condition):
            if query not in self._word_matches:
                self._word_matches[query] = self._marked(f"{self._name}_words(?)", query)
            return self._word_matches[query]
        match condition:
            case Is(column, value):
                return self._test(In(column, [value]))
            case In("id", ids):
                with_ids = f"{self._name} WHERE id IN (SELECT value FROM json_each(?))"
                return self._marked(with_ids, msgspec.json.encode(ids).decode())
            case In(column, values):
                return self._column(column).equal_to(values)
            case NotIn(column, values):
                return ~self._test(In(column, values))
            case Between(column, low, high):
                return self._column(column).between(low, high)
            case Not(excluded):
                return ~self._test(excluded)
            case AnyOf(options):
                return reduce(np.logical_or, map(self._test, options), np.zeros(len(self._stamps), bool))
            case AllOf(parts):
                others = split_words(parts)[1]
                words = [AllOf(about_words)] if (about_words := [p for p in parts if p not in others]) else []
                return reduce(np.logical_and, map(self._test, (*words, *others)), np.ones(len(self._stamps), bool))
        raise NotImplementedError(condition)

    def _marked(self, rows: str, parameter: str) -> Mask:
        mask = np.zeros(len(self._stamps), bool)
        mask[self._rowids(rows, parameter)] = True
        return mask

    def _rowids(self, rows: str, *parameters: str) -> Rowids:
        """As one text, since a Python tuple for each would take ten times as long."""
        (listed,) = self._db.execute(f"SELECT group_concat(rowid) FROM {rows}", parameters).fetchone()
        return np.fromstring(listed or "", np.intp, sep=",")

    def _column(self, name: str) -> _Column:
        column = self._columns.get(name) or _Column()
        column.numbers = _grown(column.numbers, len(self._stamps), math.nan)[: len(self._stamps)]
        if len(stale := np.flatnonzero(self._stamps > column.as_of)):
            rows = self._db.execute(
                f'SELECT rowid, "{name}" FROM {self._name} WHERE rowid IN (SELECT value FROM json_each(?))',
                [msgspec.json.encode(stale.tolist()).decode()],
            ).fetchall()
            codes = column.codes
            column.numbers[stale] = math.nan
            column.numbers[[rowid for rowid, _ in rows]] = [
                codes.setdefault(value, len(codes)) if isinstance(value, str) else value for _, value in rows
            ]
        column.as_of, self._columns[name] = self._as_of, column
        return column

    def _order(self, name: str) -> tuple[int, Rowids]:
        if name not in self._orders or np.count_nonzero(self._stamps > self._orders[name][0]) > ROWS_OUT_OF_ORDER:
            rows = self._db.execute(f'SELECT rowid FROM {self._name} ORDER BY "{name}", id')
            self._orders[name] = self._as_of, np.fromiter((rowid for (rowid,) in rows), np.intp)
        return self._orders[name]

    def _rows_up_to(self, place: Place, ordered: Rowids, order: Order) -> int:
        """How many of the rows come before the next page."""
        is_beyond = f"SELECT {beyond(order)} FROM {self._name} WHERE rowid = ?"
        return bisect_left(
            ordered, 1, key=lambda rowid: self._db.execute(is_beyond, (*place, int(rowid))).fetchone()[0]
        )


def _grown(array: NDArray[Any], size: int, blank: float) -> NDArray[Any]:
    return np.pad(array, (0, size - len(array)), constant_values=blank) if size > len(array) else array
