"""Routing tables: which function handles which message."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from slipmat_shared.contracts.messages import Command, Entry, Message, Record, record_decoder

Table = Mapping[type[Message], Callable[..., Any]]
"""Command handlers take (service, caller, command). An event's takes (service, record), and hears subclasses too."""


class Routes:
    def __init__(self, *tables: Table) -> None:
        self._kinds: dict[str, Any] = {}
        self._handlers: defaultdict[str, list[Callable[..., Any]]] = defaultdict(list)
        for table in tables:
            for family, handler in table.items():
                for kind in (family, *family.kinds()):
                    self._kinds[kind.topic()] = kind
                    self._handlers[kind.topic()].append(handler)

    def __contains__(self, topic: str) -> bool:
        return topic in self._kinds

    def command(self, topic: str) -> tuple[type[Command[Any]], Callable[..., Any]]:
        return self._kinds[topic], self._handlers[topic][0]

    def event(self, entry: Entry) -> Iterator[tuple[Callable[..., Any], Record[Any]]]:
        if entry.topic in self:
            record = record_decoder(self._kinds[entry.topic]).decode(entry.record)
            for handler in self._handlers[entry.topic]:
                yield handler, record
