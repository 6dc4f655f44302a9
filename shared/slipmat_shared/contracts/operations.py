"""Long work, such as a scan, a delete or an export, that callers follow by its id."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from slipmat_shared.contracts.messages import Event, Query, Source

DOWNSTREAM = {
    Source.LIBRARY: (Source.CATALOG, Source.ANALYSIS),
    Source.CATALOG: (Source.ANALYSIS,),
    Source.EXCHANGE: (Source.CATALOG, Source.ANALYSIS),
    Source.GATEWAY: (Source.ANALYSIS,),
}
"""The services that act on an owner's events, in turn. Callers see an operation end once it has passed them all."""


class OperationStatus(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"


class Operation(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    status: OperationStatus = OperationStatus.RUNNING
    done: int = 0
    total: int | None = None
    result: dict[str, Any] | None = None
    reason: str | None = None
    detail: str | None = None


class Progress(Struct, frozen=True):
    done: int
    total: int | None


class ReadProgress(Query[Progress | None], tag="any.read_progress", frozen=True):
    """How far a running operation has got, if its owner has said. Every service answers it."""

    operation_id: str


class OperationProgressed(Event, tag="operation.progressed.v1", frozen=True):
    """It has started, or got further."""

    operation: Operation


class OperationEnded(Event, tag="operation.ended.v1", frozen=True):
    """Its owner is done with it, and has saved everything that it caused."""

    operation: Operation


class OperationPassed(Event, tag="operation.passed.v1", frozen=True):
    """A service downstream has followed the owner's log up to the operation's end."""

    operation_id: str
