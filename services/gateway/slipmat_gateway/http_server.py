"""Serves the application on a socket, with or without TLS."""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import uvicorn

from slipmat_gateway.network import Network

SHUTDOWN_SECONDS = 1  # an open event stream would otherwise hold the server up


class Listener(NamedTuple):
    socket: socket.socket
    tls: bool = False


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process handles signals, and cancels us."""
        yield


async def serve(app: Callable[..., object], listener: Listener, network: Network) -> None:
    # asyncio sets this only on sockets of its own making. Without it, every reply waits 40 ms for an ACK.
    listener.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        log_config=None,
        access_log=False,  # the sign-in link carries the token
        server_header=False,
        proxy_headers=bool(network.public_url),
        forwarded_allow_ips=network.trusted_proxies,
        ssl_certfile=network.tls_certificate if listener.tls else None,
        ssl_keyfile=network.tls_key if listener.tls else None,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener.socket]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await serving


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """uvicorn reports the requests that it ends at shutdown as errors, and any open page has one."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not cancelled and "timeout graceful shutdown exceeded" not in str(record.msg)
