"""Runs the gateway."""

import asyncio
import math
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import uvicorn

from slipmat_gateway import application
from slipmat_gateway.app import create_app
from slipmat_gateway.application import Gateway
from slipmat_gateway.identity import leftovers
from slipmat_gateway.identity.sign_in import SignIn
from slipmat_gateway.playback.mp3_stream import Mp3Streams
from slipmat_gateway.playback.wav_copies import WavCopies
from slipmat_gateway.projector import Projector
from slipmat_gateway.read_models.store import ReadModels
from slipmat_gateway.workspace import Backend
from slipmat_shared.contracts.messages import Batch, Source
from slipmat_shared.contracts.operations import OperationPassed
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import together

SHUTDOWN_SECONDS = 1  # an open event stream would otherwise hold the server up


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process handles signals, and cancels us."""
        yield


class _Host(Host):
    """Lets go of a held job only once the read models show the real one, so that it is never missing."""

    def __init__(self, gateway: Gateway, projector: Projector) -> None:
        super().__init__(gateway, [application.ROUTES], follows=[Source.ANALYSIS])
        self._projector = projector

    async def apply(self, batch: Batch) -> None:
        if any(entry.topic == OperationPassed.topic() for entry in batch.entries):
            await self._projector.reach(batch.source, batch.through, math.inf)
        await super().apply(batch)


async def run(gateway: Gateway, bus: Bus, models: ReadModels, sign_in: SignIn, listener: socket.socket) -> None:
    projector = Projector(models)
    with closing(WavCopies()) as wav_copies, closing(Mp3Streams()) as mp3_streams:
        app = create_app(Backend(gateway, bus, projector, wav_copies, mp3_streams), sign_in)
        host = _Host(gateway, projector)
        await together(_serve_http(app, listener), projector.run(bus), host.run(bus), leftovers.run(gateway, models))


async def _serve_http(app: Callable[..., object], listener: socket.socket) -> None:
    # asyncio sets this only on sockets of its own making. Without it, every reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        log_config=None,
        access_log=False,  # the sign-in link carries the token
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await serving
