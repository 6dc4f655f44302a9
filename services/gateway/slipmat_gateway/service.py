"""Runs the gateway."""

import math
from collections.abc import Sequence
from contextlib import closing, suppress

import msgspec

from slipmat_gateway import application, http_server, kept_exports
from slipmat_gateway.app import create_app
from slipmat_gateway.application import Gateway
from slipmat_gateway.http_server import Listener
from slipmat_gateway.identity import leftovers
from slipmat_gateway.identity.sign_in import SignIn
from slipmat_gateway.network import LOOPBACK_ONLY, Network
from slipmat_gateway.playback.mp3_stream import Mp3Streams
from slipmat_gateway.playback.wav_copies import WavCopies
from slipmat_gateway.projector import SOURCES, Projector
from slipmat_gateway.read_models.store import ReadModels
from slipmat_gateway.traffic import Traffic
from slipmat_gateway.workspace import Backend
from slipmat_shared.contracts.messages import AwaitTurn, Batch, Source, Turn
from slipmat_shared.contracts.operations import OperationPassed
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus, Reply, Request
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import together
from slipmat_shared.settings import RunMode


class _Host(Host):
    """Lets go of a held job only once the read models show the real one, so that it is never missing."""

    def __init__(self, gateway: Gateway, projector: Projector, traffic: Traffic) -> None:
        super().__init__(gateway, [application.ROUTES], follows=[Source.ANALYSIS])
        self._projector, self._traffic = projector, traffic

    async def receive(self, body: bytes) -> bytes:
        """One query is answered here, since its waiting needs no thread."""
        request = msgspec.json.decode(body, type=Request)
        if request.topic != AwaitTurn.topic():
            return await super().receive(body)
        turn = Turn.BEHIND
        with suppress(Refusal):
            turn = await self._await_turn(
                request.caller.workspace, msgspec.json.decode(request.command, type=AwaitTurn)
            )
        return msgspec.json.encode(Reply(msgspec.Raw(msgspec.json.encode(turn))))

    async def _await_turn(self, workspace: str, query: AwaitTurn) -> Turn:
        """With nobody else there, the next step may run while the last is still being stored."""
        is_alone = not self._traffic.has_others(workspace)
        if not await self._projector.reach(query.source, query.position, query.seconds, nearly=is_alone):
            return Turn.BEHIND
        await self._traffic.give_way(workspace)
        return Turn.ALONE if is_alone else Turn.AMONG_OTHERS

    async def apply(self, batch: Batch) -> None:
        if any(entry.topic == OperationPassed.topic() for entry in batch.entries):
            await self._projector.reach(batch.source, batch.through, math.inf)
        await super().apply(batch)


async def _project(gateway: Gateway, projector: Projector, bus: Bus) -> None:
    """A draft fills faster than read models that are in use. A cluster's would end those of the release before."""
    if gateway.settings.mode is RunMode.EMBEDDED:
        with suppress(Exception):  # the followers then meet the same fault, and report it
            if not any([(await projector.models.mark(source)).writes for source in SOURCES]):
                await projector.rebuild(bus)
    await projector.run(bus)


async def run(
    gateway: Gateway,
    bus: Bus,
    models: ReadModels,
    sign_in: SignIn,
    listeners: Sequence[Listener],
    network: Network = LOOPBACK_ONLY,
) -> None:
    projector, traffic = Projector(models), Traffic()
    with closing(WavCopies()) as wav_copies, closing(Mp3Streams()) as mp3_streams:
        backend = Backend(gateway, bus, projector, traffic, wav_copies, mp3_streams)
        app = create_app(backend, sign_in)
        host = _Host(gateway, projector, traffic)
        loops = [_project(gateway, projector, bus), host.run(bus), leftovers.run(gateway, models)]
        loops += [http_server.serve(app, listener, network) for listener in listeners]
        if gateway.settings.mode is RunMode.EMBEDDED:
            loops.append(kept_exports.run(backend))
        if network.shared:
            loops.append(mp3_streams.warm_up())
        await together(*loops)
