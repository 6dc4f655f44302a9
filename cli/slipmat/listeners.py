"""The sockets that embedded mode listens on."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from slipmat_gateway.http_server import Listener
from slipmat_gateway.network import Network
from slipmat_shared.errors import conflict, invalid

LOOPBACK = "127.0.0.1"
EVERY_ADDRESS = "0.0.0.0"  # IPv4 only: a home's IPv6 addresses can often be reached from the internet


@contextmanager
def listening(port: int, network: Network) -> Iterator[list[Listener]]:
    """The first is for browsers. The last is plain HTTP, for this machine's commands; without TLS they are one."""
    _check_certificate(network)
    with _listen(EVERY_ADDRESS if network.lan else LOOPBACK, port) as main:
        if not network.tls_certificate:
            yield [Listener(main)]
            return
        with _listen(LOOPBACK, 0) as local:
            yield [Listener(main, tls=True), Listener(local)]


def port_of(listener: Listener) -> int:
    return int(listener.socket.getsockname()[1])


def _listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port))
    except OSError as error:
        detail = f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another with --port."
        raise conflict("port_unavailable", detail) from None


def _check_certificate(network: Network) -> None:
    if not network.tls_certificate:
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(network.tls_certificate, network.tls_key, password="")
    except ssl.SSLError:
        detail = "The certificate and its key must be a matching pair of PEM files, and the key must have no password."
        raise invalid("bad_certificate", detail) from None
    except OSError as error:
        raise invalid("bad_certificate", f"The certificate or its key cannot be read: {error.strerror}.") from None
