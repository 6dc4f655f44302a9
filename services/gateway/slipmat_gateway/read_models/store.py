"""The interface that SQLite and MongoDB both offer. Every rule about what is stored or asked lives above it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import msgspec

from slipmat_shared.contracts.messages import Source

Row = TypeVar("Row")
Value = str | int | float
"""Columns are never null, so that both stores order them alike. Strings compare by their UTF-8 bytes."""


@dataclass(frozen=True, eq=False)
class Table(Generic[Row]):
    """Rows are opaque documents, found by `id`, `workspace` and the columns. One source writes each row."""

    name: str
    row: type[Row]
    columns: tuple[str, ...] = ()
    values: Callable[[Row], Mapping[str, Value]] = lambda _: {}
    indexes: tuple[tuple[str, ...], ...] = ()
    """Each one also serves sorting by its last column, then by id."""
    words: Callable[[Row], Sequence[str]] | None = None
    free_filters: bool = False
    """Users combine any filters with any order, so that no index can be counted on."""
    version: int = 1
    """Raise it when the same events should give different rows. The read models are then built again."""

    @cached_property
    def decode(self) -> Callable[[bytes], Row]:
        return msgspec.json.Decoder(self.row).decode


@dataclass(frozen=True)
class Is:
    column: str
    value: Value


@dataclass(frozen=True)
class In:
    column: str
    values: Sequence[Value]


@dataclass(frozen=True)
class NotIn:
    column: str
    values: Sequence[Value]


@dataclass(frozen=True)
class Between:
    """Both ends are included."""

    column: str
    low: Value
    high: Value


@dataclass(frozen=True)
class Words:
    """Each prefix starts one of the row's words. Both come from `search_words`."""

    prefixes: Sequence[str]


@dataclass(frozen=True)
class AnyOf:
    options: Sequence["Condition"]


Condition = Is | In | NotIn | Between | Words | AnyOf


@dataclass(frozen=True)
class Order:
    """Ties go by id, in the same direction."""

    column: str = "id"
    descending: bool = False


@dataclass(frozen=True)
class Put(Generic[Row]):
    table: Table[Row]
    id: str
    workspace: str
    row: Row


@dataclass(frozen=True)
class Drop:
    table: Table[Any]
    where: Sequence[Condition]


Change = Put[Any] | Drop
Place = tuple[Value, str]
"""A row's value in the sorted column, and its id."""


class Group(NamedTuple):
    value: Value
    size: int
    first_id: str


class ReadModels(Protocol):
    """A method that cannot reach its database raises `errors.unavailable`."""

    async def position(self, source: Source) -> int: ...

    async def apply(self, source: Source, after: int, through: int, changes: Sequence[Change]) -> None:
        """Make the changes in order and move the source's position. Does nothing unless it stood at `after`."""

    async def find(
        self,
        table: Table[Row],
        where: Sequence[Condition],
        order: Order = Order(),
        limit: int | None = None,
        after: Place | None = None,
    ) -> list[tuple[Place, Row]]: ...

    async def select(
        self, table: Table[Any], columns: Sequence[str], where: Sequence[Condition], order: Order = Order()
    ) -> list[tuple[Any, ...]]:
        """Some columns of every match, without the cost of its documents."""

    async def count(self, table: Table[Any], where: Sequence[Condition], distinct: str | None = None) -> int: ...

    async def group(
        self,
        table: Table[Any],
        by: str,
        where: Sequence[Condition],
        limit: int | None = None,
        after: Value | None = None,
    ) -> list[Group]:
        """In rising order of value."""

    async def draft(self) -> Self:
        """A new, empty generation, to be filled while this one goes on serving."""

    async def adopt(self, draft: Self) -> None:
        """Switch every reader and writer to the draft, and discard the old generation."""

    async def close(self) -> None: ...


def fingerprint(tables: Sequence[Table[Any]]) -> str:
    """A store that finds another fingerprint on its rows starts an empty generation, and the logs refill it."""
    return repr(sorted((t.name, t.columns, t.indexes, t.version, bool(t.words)) for t in tables))
