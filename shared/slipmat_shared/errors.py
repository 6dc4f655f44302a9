"""Refusals: errors that a user can act on."""

from typing import Any


class Refusal(Exception):
    """A request that breaks a rule. It crosses the bus intact and reaches HTTP callers as an RFC 9457 problem."""

    def __init__(self, status: int, reason: str, detail: str, extra: dict[str, Any] | None = None) -> None:
        super().__init__(status, reason, detail, extra)
        self.status = status
        self.reason = reason
        """A stable name that scripts can rely on."""
        self.detail = detail
        """What happened and what to do about it."""
        self.extra = extra or {}

    def __str__(self) -> str:
        return self.detail


class NewerData(Refusal):
    """Stored data that this release cannot read whole. Going on without the unknown part would erase it."""

    def __init__(self, what: str) -> None:
        detail = f"A newer release of Slipmat has stored something that this one cannot read: {what}. Upgrade Slipmat."
        super().__init__(409, "newer_data", detail)


class NotRunning(Refusal):
    """No replica took the command, so it is sure not to have begun."""

    def __init__(self, service: str) -> None:
        super().__init__(503, "unavailable", f"The {service} service is not running. Try again.")


def not_found(what: str) -> Refusal:
    """Also the answer for what belongs to another workspace, so that ids reveal nothing."""
    return Refusal(404, "not_found", f"There is no such {what}.")


def conflict(reason: str, detail: str, **extra: Any) -> Refusal:
    return Refusal(409, reason, detail, extra)


def invalid(reason: str, detail: str, **extra: Any) -> Refusal:
    return Refusal(422, reason, detail, extra)


def unavailable(detail: str) -> Refusal:
    return Refusal(503, "unavailable", detail)
