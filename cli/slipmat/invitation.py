"""What `slipmat serve` prints once it is running: the links that sign a browser in, and a QR code for a phone."""

import io
import ipaddress
import socket
from urllib.parse import urlencode

import click
import psutil
import segno

from slipmat_gateway.network import Network

_VIRTUAL_INTERFACES = ("docker", "br-", "bridge", "virbr", "vmnet", "vboxnet", "utun", "tun", "tailscale", "wg")

PLAIN_HTTP_WARNING = (
    "This is plain HTTP, so use it only on a network that you trust. Anyone who can watch that network can take the\n"
    "token, and with it delete your music. For any other network, use --tls-certificate or an HTTPS proxy."
)


def print_invitation(network: Network, port: int, token: str) -> None:
    def link(origin: str) -> str:
        return f"{origin}/sign-in?{urlencode({'token': token})}"

    scheme = "https" if network.tls_certificate else "http"
    if network.public_url:
        origins = [network.public_url.rstrip("/")]
    else:
        origins = [f"{scheme}://{address}:{port}" for address in lan_addresses()] if network.lan else []
    here = origins[0] if origins and network.tls_certificate else f"{scheme}://127.0.0.1:{port}"
    click.echo(f"Slipmat is running. Open {link(here)}")
    if origins:
        click.echo(f"\nOn a phone or another computer, scan this code or open {link(origins[0])}")
        click.echo(_qr_code(link(origins[0])))
        for origin in origins[1:]:
            click.echo(f"From this machine's other network: {link(origin)}")
    elif network.lan:
        click.echo(f"This machine is on no local network yet. Once it is, other devices reach it on port {port}.")
    if network.shared and not network.encrypted:
        click.echo(PLAIN_HTTP_WARNING)


def lan_addresses() -> list[str]:
    """This machine's own, with those of containers, virtual machines and VPNs last."""
    running = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        (name.startswith(_VIRTUAL_INTERFACES), ipaddress.IPv4Address(address.address))
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if name in running and address.family == socket.AF_INET
    ]
    found.sort(key=lambda pair: (pair[1].is_link_local, pair[0]))
    return [str(address) for _, address in found if not (address.is_loopback or address.is_global)]


def _qr_code(text: str) -> str:
    """Its colours are stated, so that it is the right way round in a light terminal too."""
    drawing = io.StringIO()
    segno.make_qr(text).terminal(drawing, compact=True)
    return "\n".join(click.style(line, fg="bright_white", bg="black") for line in drawing.getvalue().splitlines())
