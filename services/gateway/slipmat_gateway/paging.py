"""Lists. A cursor names the last row seen, so a deep page costs no more than the first."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

import msgspec
from litestar.params import QueryParameter
from msgspec import Meta, Struct

from slipmat_gateway.read_models.store import Condition, Order, Place, ReadModels, Row, Table
from slipmat_shared.errors import invalid

Item = TypeVar("Item")

MAX_LIMIT = 1000

_StoredPlace = tuple[str | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float, str]


class Page(Struct, Generic[Item]):
    items: list[Item]
    total: int
    next_cursor: str | None = None

    def holding(self, items: "list[Row]") -> "Page[Row]":
        """The same page, with each item in another form."""
        return Page(items, self.total, self.next_cursor)


@dataclass(frozen=True)
class Paging:
    """Handlers ask for it by the name `paging`."""

    limit: Annotated[int, QueryParameter(ge=1, le=MAX_LIMIT)] = 100
    cursor: Annotated[str | None, QueryParameter(description="The `next_cursor` of the page before.")] = None

    @property
    def after(self) -> Place | None:
        try:
            return (
                msgspec.json.decode(base64.urlsafe_b64decode(self.cursor), type=_StoredPlace) if self.cursor else None
            )
        except ValueError:
            raise invalid("bad_cursor", "The cursor is not one that this list gave out.") from None

    async def rows(
        self, models: ReadModels, table: Table[Row], where: Sequence[Condition], order: Order = Order()
    ) -> Page[Row]:
        finding = models.find(table, where, order, self.limit + 1, self.after)
        found, total = await asyncio.gather(finding, models.count(table, where))
        whole = not self.cursor and len(found) <= self.limit
        return self.page(found, len(found) if whole else total)

    def page(self, found: Sequence[tuple[Place, Item]], total: int) -> Page[Item]:
        """From up to `limit + 1` rows: the extra one shows that there is more."""
        shown = found[: self.limit]
        more = len(found) > self.limit
        cursor = base64.urlsafe_b64encode(msgspec.json.encode(shown[-1][0])).decode() if more else None
        return Page([item for _, item in shown], total, cursor)

    def slice(self, items: Sequence[Item]) -> Page[Item]:
        """A page of a list that is already in memory."""
        start = place[0] + 1 if (place := self.after) and isinstance(place[0], int) and place[0] >= 0 else 0
        window = items[start : start + self.limit + 1]
        return self.page([((number, ""), item) for number, item in enumerate(window, start)], len(items))
