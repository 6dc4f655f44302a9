"""Connects one service to the bus: it answers commands, follows other logs, runs effects, and relays its own log."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import msgspec
import structlog
from msgspec import Raw
from msgspec.structs import replace

from slipmat_shared import logs, metrics
from slipmat_shared.contracts.messages import Batch, Caller, ReadLog, Source
from slipmat_shared.contracts.operations import ReadProgress
from slipmat_shared.contracts.parked import AT_ONCE, FIRST_RETRY_SECONDS, ListParked, Parked, RetryParked
from slipmat_shared.contracts.strict import strict_decoder
from slipmat_shared.errors import invalid
from slipmat_shared.failures import explain
from slipmat_shared.messaging import workspaces
from slipmat_shared.messaging.bus import BlockingBus, Bus, Reply, Request
from slipmat_shared.messaging.event_consumer import EventConsumer
from slipmat_shared.messaging.follower import Follower
from slipmat_shared.messaging.loops import commits, repeat, signalled, together
from slipmat_shared.messaging.pacing import Pacer
from slipmat_shared.messaging.parking import park
from slipmat_shared.messaging.routes import Prepared, Routes, Table
from slipmat_shared.storage import erasure
from slipmat_shared.storage.effects import DueEffect
from slipmat_shared.storage.service import Service

log = structlog.get_logger()

IDEMPOTENCY_SECONDS = 24 * 3600


def list_parked(service: Service, caller: Caller, _query: ListParked) -> list[Parked]:
    events = [parked for workspace, parked in service.parked.all() if workspace == caller.workspace]
    return [*events, *service.effects.failures(caller.workspace).values()]


def retry_parked(service: Service, caller: Caller, _command: RetryParked) -> None:
    for workspace, parked in service.parked.all():
        if workspace == caller.workspace:
            service.parked.put(workspace, replace(parked, retry_at=AT_ONCE))
    for id, failure in service.effects.failures(caller.workspace).items():
        service.effects.failed(id, replace(failure, retry_at=AT_ONCE))
    service.call_after_commit(service.parked.on_change)
    service.call_after_commit(service.effects.on_change)


_EVERY_SERVICE: Table = {
    ReadLog: lambda service, _caller, query: service.read_log(query.after, latest_only=query.latest_only),
    ReadProgress: lambda service, _caller, query: service.progress.get(query.operation_id),
    ListParked: list_parked,
    RetryParked: retry_parked,
}


class Host:
    def __init__(self, service: Service, tables: Sequence[Table], follows: Sequence[Source]) -> None:
        self.service = service
        self.follows = follows
        self._routes = Routes(_EVERY_SERVICE, *tables, workspaces.ROUTES)  # erasing comes after the service's own part
        self._events = EventConsumer(service, self._routes)
        self.followed_through = self._events.followed_through
        self.consume = self._events.consume
        self.retry = self._events.retry

    async def run(self, bus: Bus) -> None:
        with closing(BlockingBus(bus)) as for_threads:
            self._events.pacer = Pacer(for_threads)
            await together(
                bus.answer(self.service.source, self.receive),
                self._relay(bus),
                self._retry_parked(bus),
                self._keep_running_effects(bus),
                repeat("erase deleted workspaces", partial(asyncio.to_thread, self.erase), erasure.ROUND_SECONDS),
                *(Follower(bus, source, self).run() for source in self.follows),
            )

    async def receive(self, body: bytes) -> bytes:
        return await asyncio.to_thread(self.answer, body)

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

    def run_effects(self) -> None:
        """Do every effect that is due, outside any transaction."""
        effects = self.service.effects
        while effects.any_due():
            with self.service.transaction():
                claimed = effects.claim_due()
            failures = {due.id: self._run_effect(due) for due in claimed}
            with self.service.transaction():
                for id, failure in failures.items():
                    if failure:
                        effects.failed(id, failure)
                    else:
                        effects.done(id)

    def erase(self) -> None:
        """Old replies go too, since those of an earlier release name no workspace."""
        service, expired = self.service, self.service.now() - IDEMPOTENCY_SECONDS
        service.erasures.erase_due()
        if service.database.execute("SELECT 1 FROM replies WHERE sent_at < ? LIMIT 1", expired):
            with service.transaction():
                service.database.execute("DELETE FROM replies WHERE sent_at < ?", expired)

    def _run_effect(self, due: DueEffect) -> Parked | None:
        with logs.caused_by(due.correlation_id):
            try:
                kind, handler = self._routes.message(due.topic)
                handler(self.service, due.workspace, strict_decoder(kind, due.topic)(due.effect))
            except Exception as error:
                service, now = self.service.source, self.service.now()
                return park(
                    error, service=service, workspace=due.workspace, topic=due.topic, earlier=due.failure, now=now
                )
        return None

    def _execute(self, request: Request) -> Reply:
        kind, handler = self._routes.message(request.topic)
        try:
            command = msgspec.json.decode(request.command, type=kind)
        except msgspec.ValidationError as error:
            raise invalid("invalid_request", str(error)) from error
        workspaces.check_open(self.service, request.caller, command)
        arguments = [self.service, request.caller, command]
        if isinstance(handler, Prepared):
            # A repeat must get its first answer, whatever the preparation would find now.
            if earlier := self._earlier_result(request):
                return Reply(Raw(earlier), self.service.head())
            arguments.append(handler.prepare(*arguments))

        def run() -> bytes:
            return msgspec.json.encode(handler(*arguments))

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
        database, now = self.service.database, self.service.now()
        database.execute("DELETE FROM replies WHERE sent_at < ?", now - IDEMPOTENCY_SECONDS)
        if earlier := self._earlier_result(request):
            return earlier
        result = run()
        row = _reply_name(request), result, now, request.caller.workspace
        database.execute("INSERT INTO replies (name, result, sent_at, workspace) VALUES (?, ?, ?, ?)", *row)
        return result

    def _earlier_result(self, request: Request) -> bytes | None:
        if request.idempotency_key is None:
            return None
        rows = self.service.database.execute(
            "SELECT result FROM replies WHERE name = ? AND sent_at >= ?",
            _reply_name(request),
            self.service.now() - IDEMPOTENCY_SECONDS,
        )
        return bytes(rows[0][0]) if rows else None

    async def _keep_running_effects(self, bus: Bus) -> None:
        service, just_started, failures = self.service, True, 0

        def run() -> None:
            nonlocal just_started, failures
            if just_started:  # this may be the release that mends the fault
                with service.transaction():
                    service.effects.make_all_due()
                just_started = False
            self.run_effects()
            failures = service.effects.count_failures()
            metrics.PARKED.labels(service.source, "effects").set(failures)

        def pause() -> float:
            return FIRST_RETRY_SECONDS if failures else bus.poll_seconds

        with signalled(service.effects.on_change) as due:
            await repeat(f"run the effects of {service.source}", lambda: asyncio.to_thread(run), pause, due)

    async def _retry_parked(self, bus: Bus) -> None:
        service, just_started, waiting = self.service, True, 0

        def make_all_due() -> None:
            with service.transaction():
                for workspace, parked in service.parked.all():
                    service.parked.put(workspace, replace(parked, retry_at=AT_ONCE))

        async def retry() -> None:
            nonlocal just_started, waiting
            if just_started:  # this may be the release that mends the fault
                await asyncio.to_thread(make_all_due)
                just_started = False
            waiting = await self._events.retry_due(bus)
            metrics.PARKED.labels(service.source, "events").set(waiting)

        def pause() -> float:
            return FIRST_RETRY_SECONDS if waiting else bus.poll_seconds

        with signalled(service.parked.on_change) as changed:
            await repeat(f"retry what {service.source} has parked", retry, pause, changed)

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
            await repeat(f"relay {self.service.source}", publish_new, bus.poll_seconds, committed)


def _reply_name(request: Request) -> str:
    """The caller's action is left out, since a repeated request is given a new one."""
    caller = {"workspace": request.caller.workspace, "user": request.caller.user}
    identity: Any = (caller, request.idempotency_key, request.command)
    return hashlib.sha256(msgspec.json.encode(identity)).hexdigest()
