"""The base of every aggregate."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Generic, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from slipmat_shared.contracts.messages import Event, Record

S = TypeVar("S", bound=Struct)


class Aggregate:
    """Public methods decide and call `record`; `apply` only takes note, and cannot fail, so old history always replays.

    Aggregates are pure: time and new ids come in as arguments.
    """

    kind: ClassVar[str]
    """Names the aggregate's streams in the log."""
    events_carry_state: ClassVar[bool] = False
    """True where each event holds the whole resulting state, so that loading needs only the latest."""
    snapshot_every: ClassVar[int | None] = None
    """Set it where histories grow long. `state` must then be all that `apply` changes, and `state_type` its type."""
    state_type: ClassVar[Any] = None

    state: Any

    def __init__(self, id: str, workspace: str) -> None:
        self.id = id
        self.workspace = workspace
        self.version = 0
        self.unsaved: list[Event] = []
        self.last_replayed: Event | None = None

    @classmethod
    def stream(cls, id: str) -> str:
        return f"{cls.kind}/{id}"

    @classmethod
    def replay(cls, aggregate: Self | None, records: Iterable[Record[Any]]) -> Self | None:
        for record in records:
            aggregate = aggregate or cls(record.aggregate_id, record.workspace)
            aggregate.apply(record.event)
            aggregate.version, aggregate.last_replayed = record.originator_version, record.event
        return aggregate

    def record(self, event: Event) -> None:
        self.apply(event)
        self.version += 1
        self.unsaved.append(event)

    def apply(self, event: Any) -> None:
        raise NotImplementedError


class StateAggregate(Aggregate, Generic[S]):
    """An aggregate whose state is one struct, which each of its events carries whole."""

    events_carry_state = True

    state: S

    def _note(self, event: Callable[[S], Event], **changes: Any) -> None:
        """A change that changes nothing is not an event."""
        if (changed := replace(self.state, **changes)) != self.state:
            self.record(event(changed))
