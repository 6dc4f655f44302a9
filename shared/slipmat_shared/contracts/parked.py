"""Events and effects that a service could not handle. They wait, and are tried again until they succeed."""

from enum import StrEnum

from msgspec import Struct

from slipmat_shared.contracts.messages import Command, Query, Source

FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300
AT_ONCE = 0.0
"""The `retry_at` of whatever has been asked to try again, until it has."""


class ParkedReason(StrEnum):
    FAILED = "failed"
    NEWER_DATA = "newer_data"


class Parked(Struct, frozen=True, kw_only=True):
    service: Source
    """The service that could not handle it."""
    source: Source | None
    """Whose log the event is in. An effect has none."""
    position: int | None
    topic: str
    reason: ParkedReason
    detail: str
    attempts: int
    waiting: int
    """How many of the workspace's later events are behind it."""
    since: float
    retry_at: float


def retry_seconds(attempts: int) -> float:
    """The pause doubles with each failure."""
    return float(min(FIRST_RETRY_SECONDS * 2 ** min(attempts - 1, 10), LONGEST_RETRY_SECONDS))


class ListParked(Query[list[Parked]], tag="any.list_parked", frozen=True):
    """What is parked for the caller's workspace. Every service answers it."""


class RetryParked(Command[None], tag="any.retry_parked", frozen=True):
    """Try it again now, without waiting for the outcome. Every service takes it."""
