"""Routing tables: which function handles which message."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from slipmat_shared.contracts.messages import LogEntry, Message, Record, decode_record, event_type
from slipmat_shared.errors import NewerData

Table = Mapping[type[Message], Callable[..., Any] | None]
"""A command's handler takes (service, caller, command), and an effect's takes (service, workspace, effect).

An event's takes (service, record), and hears subclasses too, except those that the table maps to None. One with much to
do is a generator: at each `yield`, what it has done so far may commit while other writers get a turn. After a crash it
starts again, and must skip what is done.
"""


@dataclass(frozen=True)
class Prepared:
    """A command's handler in two parts, for one that must look at a disk or the network before it decides.

    `prepare(service, caller, command)` runs before the transaction, and its result is the last argument of `handle`.
    """

    prepare: Callable[..., Any]
    handle: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.handle(*arguments)


@dataclass(frozen=True)
class Together:
    """An event's handler that takes a list of records, to spare the queries that each would need alone.

    The records have one topic, workspace and cause, and no two are of the same aggregate.
    """

    handle: Callable[[Any, list[Record[Any]]], object]

    def __call__(self, service: Any, record: Record[Any]) -> object:
        return self.handle(service, [record])


class Routes:
    def __init__(self, *tables: Table) -> None:
        self._kinds: dict[str, Any] = {}
        self._handlers: defaultdict[str, list[Callable[..., Any]]] = defaultdict(list)
        self._concerns: dict[str, bool] = {}
        for table in tables:
            for family, handler in table.items():
                for kind in (family, *family.kinds()):
                    if handler and table.get(kind, handler):
                        self._kinds[kind.topic()] = kind
                        self._handlers[kind.topic()].append(handler)

    def concerns(self, topic: str) -> bool:
        """Whether an event must be read: a handler hears it, or it is unknown and so must not be passed over."""
        if topic not in self._concerns:
            kind = event_type(topic)
            self._concerns[topic] = kind is None or any(read.topic() in self._handlers for read in kind.read_as())
        return self._concerns[topic]

    def message(self, topic: str) -> tuple[Any, Callable[..., Any]]:
        """The type of a command or an effect, and its handler."""
        if topic not in self._kinds:
            raise NewerData(topic)
        return self._kinds[topic], self._handlers[topic][0]

    def topics(self) -> list[str]:
        return list(self._handlers)

    def handlers(self, topic: str) -> Sequence[Callable[..., Any]]:
        return self._handlers.get(topic, ())

    def event(self, entry: LogEntry) -> tuple[Record[Any], Sequence[Callable[..., Any]]]:
        """The decoded record, and the handlers that hear it."""
        record = decode_record(entry.topic, entry.record)
        return record, self.handlers(record.event.topic())
