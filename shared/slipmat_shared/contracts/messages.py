"""The shapes that all events and commands share, and the envelopes that they travel in."""

import importlib
import pkgutil
import secrets
import time
import uuid
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar, get_args, get_type_hints

from msgspec import Raw, Struct
from msgspec.structs import replace

from slipmat_shared import contracts
from slipmat_shared.contracts.strict import strict_decoder
from slipmat_shared.errors import NewerData


class Source(StrEnum):
    """A service, as the owner of a log and the receiver of commands."""

    LIBRARY = "library"
    CATALOG = "catalog"
    EXCHANGE = "exchange"
    ANALYSIS = "analysis"
    INDEXER = "indexer"
    GATEWAY = "gateway"


def new_id() -> str:
    return uuid.uuid4().hex


def new_ordered_id() -> str:
    """For what there are very many of. Ids that rise with time keep every index in the order of its table's pages."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


class Message(Struct, tag_field="topic", frozen=True, omit_defaults=True):
    """Each concrete message states its name as `tag=`, so that moving a class never breaks stored data."""

    @classmethod
    def topic(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def kinds(cls) -> Iterator[type[Self]]:
        """Every concrete message of this family that has been imported."""
        for subclass in cls.__subclasses__():
            if "." in subclass.topic():  # a family without a tag is named after its class
                yield subclass
            yield from subclass.kinds()


class Event(Message, frozen=True):
    """A fact, in the past tense. A change to its fields that old data cannot satisfy needs a new version in its tag."""

    public: ClassVar[bool] = True
    """Private events stay in their service's log."""

    def upcast(self) -> "Event":
        """An old version overrides this to give the event that it means today, and its annotation names that type.

        Handlers, aggregates and projections see only the result. The stored event stays as it is.
        """
        return self

    @classmethod
    def read_as(cls) -> list[type["Event"]]:
        """The types that a stored event of this type can have once it has been upcast."""
        if cls.upcast is Event.upcast:
            return [cls]
        annotation = get_type_hints(cls.upcast)["return"]
        return [kind for newer in get_args(annotation) or [annotation] for kind in newer.read_as()]


class Effect(Message, frozen=True):
    """Work on files or the network that a transaction asks for, and that is done after it has committed."""


E = TypeVar("E", bound=Event, covariant=True)
R = TypeVar("R")


class Command(Message, Generic[R], frozen=True):
    """A request, answered with an `R` or a refusal. Its tag starts with the name of the service that takes it."""

    atomic: ClassVar[bool] = True
    """Runs in one transaction, and at most once per idempotency key. Otherwise it opens its own where it needs them."""

    @classmethod
    def receiver(cls) -> Source:
        return Source(cls.topic().partition(".")[0])

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Query(Command[R], frozen=True):
    """A command that changes nothing, and so never waits for a writer."""

    atomic: ClassVar[bool] = False


class Caller(Struct, frozen=True):
    """Who is asking. Only the gateway's sign-in makes one for a person; `user` is None for Slipmat's own work."""

    workspace: str
    user: str | None = None
    action: str | None = None
    """Ties together the commands that one act of a person leads to, so that they are undone as one."""


NOBODY = Caller(workspace="")


class Record(Struct, Generic[E], frozen=True, kw_only=True):
    """An event as stored and published: what happened, to what, for whom and when."""

    source: Source
    originator_id: str
    originator_version: int
    workspace: str
    user: str | None
    at: float
    """Seconds since 1970, by the database's clock."""
    correlation_id: str
    event: E

    @property
    def aggregate_id(self) -> str:
        return self.originator_id.partition("/")[2]


class LogEntry(Struct, frozen=True):
    """A record at its place in a log. It stays encoded, so that a consumer pays only for what it reads."""

    position: int
    topic: str
    record: Raw


class Batch(Struct, frozen=True):
    """Every public entry with `after < position <= through`. Private events and rollbacks leave holes in between."""

    source: Source
    after: int
    through: int
    entries: list[LogEntry]

    def since(self, position: int) -> "Batch":
        return Batch(self.source, position, self.through, [e for e in self.entries if e.position > position])


class ReadLog(Query[Batch], tag="any.read_log", frozen=True):
    """What comes next in a service's log. Every service answers it."""

    after: int
    latest_only: tuple[str, ...] = ()
    """An event of these topics is left out if the next event of its aggregate is one of them too."""


class Turn(StrEnum):
    ALONE = "alone"
    AMONG_OTHERS = "among_others"
    """Other workspaces are in use, so the next step should be a small one."""
    BEHIND = "behind"
    """The time ran out before the read models had caught up."""


class AwaitTurn(Query[Turn], tag="gateway.await_turn", frozen=True):
    """Long work asks between its steps. It is answered once the read models have followed a log this far."""

    source: Source
    position: int
    seconds: float


class EventRejected(Event, tag="follower.event_rejected.v1", frozen=True):
    """A consumer could not apply one event, and went on to the next. Only older logs hold it: events are now parked."""

    source: Source
    position: int
    topic_name: str
    detail: str


_event_types: dict[str, type[Event]] = {}


def event_type(topic: str) -> type[Event] | None:
    """None for an event that this release has no contract for."""
    if topic not in _event_types:
        import_contracts()
        _event_types.update({kind.topic(): kind for kind in Event.kinds()})
    return _event_types.get(topic)


@cache
def import_contracts() -> None:
    """A service must tell an event that is not its concern from one that only a newer release knows."""
    for module in pkgutil.iter_modules(contracts.__path__):
        importlib.import_module(f"{contracts.__name__}.{module.name}")


def decode_record(topic: str, data: bytes | Raw) -> Record[Any]:
    """A stored record, with its event upcast. Raises `NewerData` for an unknown topic, field or value."""
    record = _record_decoder(topic)(data)
    while (newer := record.event.upcast()) is not record.event:
        record = replace(record, event=newer)
    return record


@cache
def _record_decoder(topic: str) -> Callable[[bytes | Raw], Record[Any]]:
    if (kind := event_type(topic)) is None:
        raise NewerData(f"the event {topic}")
    return strict_decoder(Record[kind], topic)  # type: ignore[valid-type]
