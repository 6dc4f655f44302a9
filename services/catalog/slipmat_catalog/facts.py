"""The base of the catalog's aggregates whose state is folded from facts."""

from collections.abc import Iterable
from typing import Any, Generic, Self, TypeVar

from slipmat_shared.contracts.messages import Event, Record
from slipmat_shared.storage.aggregate import Aggregate

S = TypeVar("S")


class FactAggregate(Aggregate, Generic[S]):
    state: S
    saved_state: S | None = None
    """The state before the unsaved facts, while there are any. None for a new aggregate."""

    def record(self, event: Event) -> None:
        if not self.unsaved:
            self.saved_state = self.state if self.version else None
        super().record(event)

    @classmethod
    def at_revision(cls, records: Iterable[Record[Any]], revision: int) -> Self | None:
        """None if it did not exist yet."""
        return cls.replay(None, (record for record in records if record.event.revision <= revision))
