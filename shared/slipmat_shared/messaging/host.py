"""Connects one service to the bus: it answers commands, follows other logs, and relays its own."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import structlog
from msgspec import Raw

from slipmat_shared import logs
from slipmat_shared.contracts.messages import Batch, Entry, EventRejected, ReadLog, Source
from slipmat_shared.errors import invalid
from slipmat_shared.failures import explain
from slipmat_shared.messaging.bus import Bus, Reply, Request
from slipmat_shared.messaging.follower import POLL_SECONDS, Follower
from slipmat_shared.messaging.loops import commits, repeat, together
from slipmat_shared.messaging.routes import Routes, Table
from slipmat_shared.storage.service import Service

log = structlog.get_logger()

IDEMPOTENCY_SECONDS = 24 * 3600
SKIPPED_EVENTS_PER_COMMIT = 1000

_EVERY_SERVICE: Table = {ReadLog: lambda service, _caller, command: service.read_log(command.after)}


class Host:
    def __init__(self, service: Service, tables: Sequence[Table], follows: Sequence[Source]) -> None:
        self.service = service
        self.follows = follows
        self._routes = Routes(_EVERY_SERVICE, *tables)
        self._skipped_through: dict[Source, int] = {}

    async def run(self, bus: Bus) -> None:
        await together(
            bus.answer(self.service.source, lambda request: asyncio.to_thread(self.answer, request)),
            self._relay(bus),
            *(Follower(bus, source, self).run() for source in self.follows),
        )

    def answer(self, body: bytes) -> bytes:
        request = msgspec.json.decode(body, type=Request)
        with logs.caused_by(request.correlation_id, request.caller.user):
            try:
                return msgspec.json.encode(self._execute(request))
            except Exception as error:
                refusal = explain(error, self.service.database.outages, "command_failed", command=request.topic)
        return msgspec.json.encode(Reply(refusal=(refusal.status, refusal.reason, refusal.detail, refusal.extra)))

    async def position(self, source: Source) -> int:
        return await asyncio.to_thread(self.followed_through, source)

    async def apply(self, batch: Batch) -> None:
        await asyncio.to_thread(self.consume, batch)

    def followed_through(self, source: Source) -> int:
        return max(self.service.cursor(source), self._skipped_through.get(source, 0))

    def consume(self, batch: Batch) -> None:
        """Commit a batch's effects together with its cursor."""
        entries = [entry for entry in batch.entries if entry.topic in self._routes]
        if not entries and batch.through - self.service.cursor(batch.source) < SKIPPED_EVENTS_PER_COMMIT:
            self._skipped_through[batch.source] = batch.through  # not worth a write to disk
            return
        with self.service.transaction():
            position = self.service.cursor(batch.source)
            for entry in entries:
                if entry.position > position:
                    self._consume_entry(batch.source, entry)
            self.service.move_cursor(batch.source, max(position, batch.through))

    def _consume_entry(self, source: Source, entry: Entry) -> None:
        try:
            with self.service.transaction():
                for handler, record in self._routes.event(entry):
                    with logs.caused_by(record.correlation_id, record.user):
                        handler(self.service, record)
        except Exception as error:
            if isinstance(error, (OSError, *self.service.database.outages)):
                raise
            log.exception("event_rejected", source=source.value, position=entry.position, topic=entry.topic)
            workspace = msgspec.json.decode(entry.record).get("workspace", "")
            self.service.announce(workspace, EventRejected(source, entry.position, entry.topic, str(error)))

    def _execute(self, request: Request) -> Reply:
        kind, handler = self._routes.command(request.topic)
        try:
            command = msgspec.json.decode(request.command, type=kind)
        except msgspec.ValidationError as error:
            raise invalid("invalid_request", str(error)) from error

        def run() -> bytes:
            return msgspec.json.encode(handler(self.service, request.caller, command))

        if kind.atomic:
            with self.service.transaction():
                result = self._at_most_once(request, run)
            log.debug("command_done", command=request.topic)
        else:
            result = run()
        return Reply(Raw(result), self.service.head())

    def _at_most_once(self, request: Request, run: Callable[[], bytes]) -> bytes:
        if request.idempotency_key is None:
            return run()
        identity: Any = (request.caller, request.idempotency_key, request.command)
        name = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()
        database, now = self.service.database, self.service.now()
        database.execute("DELETE FROM replies WHERE sent_at < ?", now - IDEMPOTENCY_SECONDS)
        if earlier := database.execute("SELECT result FROM replies WHERE name = ?", name):
            return bytes(earlier[0][0])
        result = run()
        database.execute("INSERT INTO replies VALUES (?, ?, ?)", name, result, now)
        return result

    async def _relay(self, bus: Bus) -> None:
        published: int | None = None

        async def publish_new() -> None:
            nonlocal published
            if published is None:
                # Followers ask for older events themselves.
                published = max(await asyncio.to_thread(self.service.head) - 1, 0)
            while (batch := await asyncio.to_thread(self.service.read_log, published)).through > published:
                await bus.publish(batch)
                published = batch.through

        with commits(self.service) as committed:
            await repeat(f"relay {self.service.source}", publish_new, POLL_SECONDS, committed)
