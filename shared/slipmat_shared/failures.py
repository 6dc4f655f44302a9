"""What the log and the caller are told when work ends in an error."""

import structlog

from slipmat_shared.errors import Refusal, unavailable

log = structlog.get_logger()

Outages = tuple[type[Exception], ...]
"""A database's errors that mean "try again later", as opposed to a fault in what was asked."""


def explain(error: Exception, outages: Outages, event: str, **context: object) -> Refusal:
    """An outage passes, so it is only a warning. Anything else unforeseen is a fault, logged with its traceback."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, (OSError, *outages)):
        log.warning(event, error=f"{type(error).__name__}: {error}", **context)
        return unavailable("Slipmat cannot use its database or its disk, which may be full. Try again.")
    log.error(event, exc_info=error, **context)
    return Refusal(500, "internal_error", "Something went wrong. The server's log has the details.")
