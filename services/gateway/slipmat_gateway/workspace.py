"""A request's handle on the signed-in user's workspace. Handlers reach everything through it, and so stay in scope."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from slipmat_gateway import parked
from slipmat_gateway.application import Gateway
from slipmat_gateway.identity.sign_in import Identity
from slipmat_gateway.playback.mp3_stream import Mp3Streams
from slipmat_gateway.playback.wav_copies import WavCopies
from slipmat_gateway.projections.libraries import MEMBERSHIPS
from slipmat_gateway.projections.operations import OPERATIONS, PASSES, OwnedOperation, pass_id
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.projector import Projector, wait_until
from slipmat_gateway.read_models.store import AnyOf, Condition, In, Is, Row, Table
from slipmat_gateway.traffic import Traffic
from slipmat_shared.contracts.messages import Caller, Command, Query, new_id
from slipmat_shared.contracts.operations import DOWNSTREAM, Operation, OperationStatus, ReadProgress
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import Refusal, conflict, not_found
from slipmat_shared.messaging.bus import COMMAND_TIMEOUT_SECONDS, Bus

R = TypeVar("R")

READ_YOUR_WRITES_SECONDS = 10


@dataclass(frozen=True)
class Backend:
    """What all requests share."""

    gateway: Gateway
    bus: Bus
    projector: Projector
    traffic: Traffic
    wav_copies: WavCopies
    mp3_streams: Mp3Streams


class Workspace:
    """Handlers ask for it by the name `workspace`."""

    def __init__(self, backend: Backend, identity: Identity, idempotency_key: str | None = None) -> None:
        self.backend = backend
        self.identity = identity
        self.id = identity.workspace
        self.models = backend.projector.models
        self.settings = backend.gateway.settings
        self.own = Is("workspace", self.id)
        """Selects the user's own rows."""
        self.caller = Caller(self.id, identity.user)
        self.idempotency_key = idempotency_key
        self.action: str | None = None
        """The entry in Activity that this request has made, if any. The response names it in a header."""
        self._sent_through = 0

    async def send(self, command: Command[R], *, timeout: float = COMMAND_TIMEOUT_SECONDS, last: bool = True) -> R:
        """Returns once reads show what the command did. If they cannot, the response says so in a header.

        Of a series to one service, only the `last` waits for that. Each other is projected while the next is run.
        """
        bus, projector = self.backend.bus, self.backend.projector
        result, position = await bus.send(self.caller, command, idempotency_key=self.idempotency_key, timeout=timeout)
        if not last:
            await projector.reach(command.receiver(), self._sent_through, READ_YOUR_WRITES_SECONDS, nearly=True)
            self._sent_through = position
        elif not isinstance(command, Query):
            await projector.show_write(self.id, command.receiver(), position, READ_YOUR_WRITES_SECONDS)
        return result

    async def act(self, command: Command[R]) -> R:
        """Send a command as an action of this person, which is listed in Activity and can be undone."""
        identity = msgspec.json.encode((self.caller, self.idempotency_key or new_id(), command))
        # A repeated request must be the same action, or its answer could not name what the first one did.
        self.action = hashlib.blake2b(identity, digest_size=16).hexdigest()
        self.caller = replace(self.caller, action=self.action)
        return await self.send(command)

    async def ask_as(self, owner: str, query: Query[R]) -> R:
        """For a row that `visible` has already let the user see, in its owner's workspace."""
        return await self.backend.bus.ask(Caller(owner, self.identity.user), query)

    async def shared_library_ids(self) -> list[str]:
        memberships = await self.models.select(MEMBERSHIPS, ["library_id"], [Is("member", self.identity.user)])
        return [library_id for (library_id,) in memberships]

    async def visible(self, library_column: str = "library_id") -> Condition:
        """Selects the user's own rows, and those of libraries that are shared with them."""
        shared = await self.shared_library_ids()
        return AnyOf([self.own, In(library_column, shared)]) if shared else self.own

    async def row(self, table: Table[Row], id: str, what: str, scope: Condition | None = None) -> Row:
        """One of the user's own rows, unless another scope is given; else 404."""
        found = await self.models.find(table, [Is("id", id), scope or self.own])
        if found:
            return found[0][1]
        if await self.backend.projector.is_stale(self.id):
            detail = f"Your change is saved, but reads do not show it yet. Look for the {what} again soon."
            raise conflict("not_shown_yet", detail)
        raise not_found(what)

    async def rows(self, table: Table[Row], ids: Sequence[str], scope: Condition | None = None) -> dict[str, Row]:
        """By id, leaving out what does not exist or is out of scope."""
        return {id: row for (_, id), row in await self.models.find(table, [In("id", ids), scope or self.own])}

    async def track(self, id: str) -> tuple[Track, str]:
        """A track that the user may browse and play, and its owner's workspace."""
        track = await self.row(TRACKS, id, "track", await self.visible())
        owners = await self.models.select(TRACKS, ["workspace"], [Is("id", id)])
        if not owners:
            raise not_found("track")
        return track, owners[0][0]

    async def operation(self, id: str) -> Operation:
        """It counts as running until every read shows its result."""
        return await self._as_projected(await self.row(OPERATIONS, id, "operation"))

    async def operation_now(self, id: str) -> Operation:
        """The same, with what only the services know of a running one: its progress, and what holds it up."""
        owned = await self.row(OPERATIONS, id, "operation")
        operation = await self._as_projected(owned)
        if operation.status is not OperationStatus.RUNNING:
            return operation
        bus = self.backend.bus
        with suppress(Refusal):
            progress, _ = await bus.send(
                self.caller, ReadProgress(id), receiver=owned.owner, timeout=parked.ASK_SECONDS
            )
            if progress:
                operation = replace(operation, done=progress.done, total=progress.total)
        for item in (await parked.gather(bus, self.backend.projector, self.caller)).items:
            if parked.holds_up(item, owned):
                return replace(operation, reason="parked", detail=parked.explain(item))
        return operation

    async def await_operation(self, id: str, seconds: float) -> Operation:
        """The operation once it has ended, or as it stands when the time is up."""

        async def ended() -> bool:
            known = await self.models.count(OPERATIONS, [Is("id", id), self.own])
            return bool(known) and (await self.operation(id)).status is not OperationStatus.RUNNING

        await wait_until(ended, seconds)
        return await self.operation_now(id)

    def require_admin(self) -> None:
        if not self.identity.admin:
            raise Refusal(403, "admin_only", "Only an administrator can do that.")

    async def _as_projected(self, owned: OwnedOperation) -> Operation:
        passes = [pass_id(owned.operation.id, service) for service in DOWNSTREAM[owned.owner]]
        if await self.models.count(PASSES, [In("id", passes)]) < len(passes):
            return replace(owned.operation, status=OperationStatus.RUNNING, result=None, reason=None, detail=None)
        return owned.operation
