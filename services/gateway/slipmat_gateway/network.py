"""Who can reach embedded mode: this machine alone by default, or the local network, or a proxy's visitors."""

import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from slipmat_gateway.identity.sign_in import LOOPBACK_HOSTS
from slipmat_shared.errors import invalid

MIN_SHARED_TOKEN = 16
_HOME_SUFFIXES = (".local", ".lan", ".home.arpa", ".internal")
"""Nobody on the internet can own such a name, and so nobody can point one at this machine from a web page."""


class Network(Struct, frozen=True, kw_only=True):
    lan: bool = False
    public_url: str = ""
    """Where browsers reach the server, if that is a proxy's address or the name on a certificate."""
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    """Not needed if the certificate's file holds the key too."""
    trusted_proxies: str = "127.0.0.1"
    """Addresses or networks, with commas between, whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""

    def __post_init__(self) -> None:
        if self.public_url and not _is_bare_address(self.public_url):
            detail = "The public URL must be like https://music.example.org, with no path: Slipmat needs its own host."
            raise invalid("bad_setting", detail)
        if self.tls_key and not self.tls_certificate:
            raise invalid("bad_setting", "A key needs its certificate: add --tls-certificate.")
        if self.tls_certificate and not self.lan:
            raise invalid("bad_setting", "A certificate is for serving other devices: add --lan.")

    @property
    def shared(self) -> bool:
        """Whether anybody but this machine's users can connect."""
        return self.lan or bool(self.public_url)

    @property
    def encrypted(self) -> bool:
        return self.tls_certificate is not None or self.public_url.lower().startswith("https:")

    def answers_to(self, host: str) -> bool:
        if host in LOOPBACK_HOSTS or host.strip("[]") == urlsplit(self.public_url).hostname:
            return True
        return self.lan and bool(_address(host.strip("[]")) or "." not in host or host.endswith(_HOME_SUFFIXES))

    def welcomes(self, client: str) -> bool:
        """Plain HTTP is never for the internet, even on a machine that has a public address."""
        address = _address(client)
        return self.encrypted or not (address and address.is_global)

    def check_token(self, token: str) -> None:
        if self.shared and len(token) < MIN_SHARED_TOKEN:
            detail = (
                f"Others can connect, so the token needs at least {MIN_SHARED_TOKEN} characters. "
                "Unset SLIPMAT_TOKEN to get a random one."
            )
            raise invalid("weak_token", detail)


LOOPBACK_ONLY = Network()


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_bare_address(url: str) -> bool:
    try:
        parts = urlsplit(url.rstrip("/"))
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not any(parts[2:])
