"""Operations, and the services that each has passed."""

from collections.abc import Iterator

from msgspec import Struct

from slipmat_gateway.read_models.store import Change, Put, Table
from slipmat_shared.contracts.messages import Record, Source
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationPassed, OperationProgressed
from slipmat_shared.messaging import routes


class OwnedOperation(Struct, frozen=True):
    owner: Source
    operation: Operation
    at: float
    """When its owner last said something about it."""


TRANSFER_KINDS = ("readiness", "export", "import")

OPERATIONS = Table(
    "operations",
    OwnedOperation,
    columns=("kind", "at"),
    values=lambda owned: {"kind": owned.operation.kind, "at": owned.at},
    indexes=(("kind", "at"),),
)
PASSES = Table("passes", str)


def pass_id(operation_id: str, service: Source) -> str:
    return f"{operation_id}/{service}"


def project_operation(record: Record[OperationProgressed | OperationEnded]) -> Iterator[Change]:
    operation = record.event.operation
    is_old_transfer = record.source is Source.CATALOG and operation.kind in TRANSFER_KINDS
    if is_old_transfer and isinstance(record.event, OperationProgressed):
        return  # either it ended too, or the exchange has taken it over, and that log may be projected first
    yield Put(OPERATIONS, operation.id, record.workspace, OwnedOperation(record.source, operation, record.at))


def project_pass(record: Record[OperationPassed]) -> Iterator[Change]:
    operation_id = record.event.operation_id
    yield Put(PASSES, pass_id(operation_id, record.source), record.workspace, operation_id)


TABLES = (OPERATIONS, PASSES)
ROUTES: routes.Table = {
    OperationProgressed: project_operation,
    OperationEnded: project_operation,
    OperationPassed: project_pass,
}
