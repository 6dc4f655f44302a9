"""The settings of a cluster's sign-in."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from slipmat_gateway.identity.sign_in import LOOPBACK_HOSTS
from slipmat_shared.errors import invalid

_REQUIRED = ("public_url", "oidc_issuer", "oidc_client_secret")


class OidcSettings(Struct, frozen=True, kw_only=True):
    public_url: str = ""
    """Where browsers reach the gateway, such as `https://music.example.org`."""
    oidc_issuer: str = ""
    """Exactly as the provider's tokens state it, such as `https://id.example.org/realms/slipmat`."""
    oidc_internal_issuer: str = ""
    """Where the gateway reaches the issuer, if not where browsers do: `http://keycloak:8080/realms/slipmat`."""
    oidc_client_id: str = "slipmat"
    oidc_client_secret: str = ""
    oidc_audience: str = "slipmat-api"
    oidc_admin_role: str = "slipmat-admin"
    """The realm role that makes a user an administrator."""
    requests_per_minute: Annotated[int, Meta(ge=1)] = 3000
    """For each user, over all replicas."""

    def __post_init__(self) -> None:
        if missing := [f"SLIPMAT_{name.upper()}" for name in _REQUIRED if not getattr(self, name)]:
            detail = f"A cluster's gateway does not start without sign-in. Set {', '.join(missing)}."
            raise invalid("sign_in_not_configured", detail)
        for name in ("public_url", "oidc_issuer"):
            url = getattr(self, name)
            host, scheme = _host(url), url.partition(":")[0]
            on_this_machine = host in LOOPBACK_HOSTS or host.endswith(".localhost")
            if not host or not (scheme == "https" or (scheme == "http" and on_this_machine)):
                raise invalid("bad_setting", f"SLIPMAT_{name.upper()} must be an https:// URL, or http:// on loopback.")
        if urlsplit(self.public_url)[2:] not in (("", "", ""), ("/", "", "")):
            raise invalid("bad_setting", "SLIPMAT_PUBLIC_URL cannot have a path: Slipmat needs a host name of its own.")
        if self.oidc_audience == self.oidc_client_id:
            detail = "SLIPMAT_OIDC_AUDIENCE must differ from the client id, or an ID token would open the API."
            raise invalid("bad_setting", detail)

    @property
    def public_host(self) -> str:
        return _host(self.public_url)

    def url(self, path: str) -> str:
        return self.public_url.rstrip("/") + path


def _host(url: str) -> str:
    """As a Host header has it, less the port. Empty if this is no URL."""
    try:
        name = urlsplit(url).hostname or ""
    except ValueError:
        return ""
    return f"[{name}]" if ":" in name else name
