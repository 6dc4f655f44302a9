"""The interface that SQLite and MongoDB both offer. Every rule about what is stored or asked lives above it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, NamedTuple, Protocol, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from slipmat_shared.contracts.messages import Source

Row = TypeVar("Row")
Value = str | int | float
"""Columns are never null, so that both stores order them alike. Strings compare by their UTF-8 bytes."""

MAX_ROW_BYTES = 15 << 20
"""MongoDB takes 16 MB, with the columns."""


class _Storable(Struct):
    """A struct, since msgspec would work any other type out again for each row."""

    values: list[str | float | bool | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]]


@dataclass(frozen=True, eq=False)
class Table(Generic[Row]):
    """Rows are opaque documents, found by `id`, `workspace` and the columns. One source writes each row."""

    name: str
    row: type[Row]
    columns: tuple[str, ...] = ()
    values: Callable[[Row], Mapping[str, Value]] = lambda _: {}
    indexes: tuple[tuple[str, ...], ...] = ()
    """Each one also serves sorting by its last column, then by id."""
    word_fields: tuple[str, ...] = ()
    words: Callable[[Row], Mapping[str, str]] = lambda _: {}
    """The words of each of the `word_fields` that has any, in order, with spaces between them."""
    changes: Callable[[Row, Row], tuple[Mapping[str, Value], Mapping[str, str]]] | None = None
    """A shortcut, given a row and the one that it replaces: the values and words, less some that are the same."""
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
    """Each prefix starts one of the row's words, in that field if one is named. Both come from `search_words`."""

    prefixes: Sequence[str]
    field: str | None = None


@dataclass(frozen=True)
class Phrase:
    """These whole words follow each other in one of the row's fields, or in the one that is named."""

    words: Sequence[str]
    field: str | None = None


@dataclass(frozen=True)
class AnyOf:
    options: Sequence["Condition"]


@dataclass(frozen=True)
class AllOf:
    parts: Sequence["Condition"]


@dataclass(frozen=True)
class Not:
    condition: "Condition"


Condition = Is | In | NotIn | Between | Words | Phrase | AnyOf | AllOf | Not


@dataclass(frozen=True)
class Order:
    """Ties go by id, in the same direction."""

    column: str = "id"
    descending: bool = False


class Encoded(NamedTuple):
    values: Mapping[str, Value]
    words: Mapping[str, str]
    document: bytes


@dataclass(slots=True)
class Put(Generic[Row]):
    table: Table[Row]
    id: str
    workspace: str
    row: Row
    stored: Row | None = field(default=None, compare=False, repr=False)
    """The row that it replaces, where that is known."""
    _changes: Encoded | None = field(default=None, init=False, compare=False, repr=False)

    @property
    def is_partial(self) -> bool:
        return self.stored is not None and self.table.changes is not None

    def encode_changes(self) -> Encoded:
        """Raises for a row that a store would refuse, while the event that made it can still be parked alone."""
        if self._changes is None:
            if self.stored is not None and self.table.changes:
                values, words = self.table.changes(self.row, self.stored)
            else:
                values, words = self.table.values(self.row), self.table.words(self.row)
            msgspec.convert({"values": [*values.values()]}, _Storable)
            document = msgspec.json.encode(self.row)
            if len(document) > MAX_ROW_BYTES:
                raise OverflowError(f"A row of {self.table.name} is too large to store")
            self._changes = Encoded(values, words, document)
        return self._changes

    def encode(self) -> Encoded:
        """With every value and word."""
        changes, table = self.encode_changes(), self.table
        return Encoded(table.values(self.row), table.words(self.row), changes.document) if self.is_partial else changes


@dataclass(frozen=True)
class Drop:
    table: Table[Any]
    where: Sequence[Condition]

    @property
    def only_id(self) -> str | None:
        """The id, if that is all that it goes by."""
        match self.where:
            case [Is("id", str(id))]:
                return id
        return None


Write = Put[Any] | Drop


@dataclass(slots=True)
class Fold(Generic[Row]):
    """A change that depends on a row as earlier events left it. It must be a row that the same source writes."""

    table: Table[Row]
    id: str
    then: Callable[[Row | None], Iterable[Write]]
    """A pure function. It is given None if there is no such row, and may write to any table."""


Change = Write | Fold[Any]
Place = tuple[Value, str]
"""A row's value in the sorted column, and its id."""


class Group(NamedTuple):
    value: Value
    size: int
    first_id: str


class Mark(NamedTuple):
    """One source's rows at one moment. Rows that were read after it are current for as long as it stays the same."""

    source: Source
    generation: str
    position: int
    writes: int


class ReadModels(Protocol):
    """A method that cannot reach its database raises `errors.unavailable`."""

    async def position(self, source: Source) -> int: ...

    async def mark(self, source: Source) -> Mark: ...

    async def apply(self, mark: Mark, through: int, writes: Sequence[Write]) -> bool:
        """Make the writes in order and move the source's position, as one. An old mark gets False."""

    async def lead(self, token: str, seconds: float) -> bool:
        """Take or renew the lease on projecting. False while another token holds it; 0 seconds gives it up."""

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
    shapes = {t.name: (t.columns, t.indexes, t.version, t.word_fields, msgspec.json.schema(t.row)) for t in tables}
    return hashlib.sha256(msgspec.json.encode(shapes, order="sorted")).hexdigest()
