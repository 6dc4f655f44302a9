"""The shapes that all events and commands share, and the envelopes that they travel in."""

import uuid
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar, get_args

import msgspec
from msgspec import Raw, Struct


class Source(StrEnum):
    """A service, as the owner of a log and the receiver of commands."""

    LIBRARY = "library"
    CATALOG = "catalog"
    ANALYSIS = "analysis"
    INDEXER = "indexer"
    GATEWAY = "gateway"


def new_id() -> str:
    return uuid.uuid4().hex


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


class Entry(Struct, frozen=True):
    """A record at its place in a log. It stays encoded, so that a consumer pays only for what it reads."""

    position: int
    topic: str
    record: Raw


class Batch(Struct, frozen=True):
    """Every public entry with `after < position <= through`. Private events and rollbacks leave holes in between."""

    source: Source
    after: int
    through: int
    entries: list[Entry]

    def since(self, position: int) -> "Batch":
        return Batch(self.source, position, self.through, [e for e in self.entries if e.position > position])


class ReadLog(Query[Batch], tag="any.read_log", frozen=True):
    """What comes next in a service's log. Every service answers it."""

    after: int


class EventRejected(Event, tag="follower.event_rejected.v1", frozen=True):
    """A consumer could not apply one event, and went on to the next."""

    source: Source
    position: int
    topic_name: str
    detail: str


_event_types: dict[str, type[Event]] = {}


def event_type(topic: str) -> type[Event] | None:
    """None for an event that this process has no contract for."""
    if topic not in _event_types:
        _event_types.update({kind.topic(): kind for kind in Event.kinds()})
    return _event_types.get(topic)


@cache
def record_decoder(kind: type[Event]) -> msgspec.json.Decoder[Record[Any]]:
    return msgspec.json.Decoder(Record[kind])  # type: ignore[valid-type]
