"""A cluster's sign-in: OpenID Connect, with a private workspace for each user."""

from slipmat_gateway.application import Gateway
from slipmat_gateway.identity.oidc.settings import OidcSettings
from slipmat_gateway.identity.oidc.sign_in import OidcSignIn
from slipmat_gateway.identity.sign_in import SignIn
from slipmat_shared.settings import from_environment

__all__ = ["OidcSettings", "OidcSignIn", "from_settings"]


def from_settings(gateway: Gateway) -> SignIn:
    """Refuses unless sign-in is configured. The provider need not be up yet."""
    return OidcSignIn(gateway, from_environment(OidcSettings))
