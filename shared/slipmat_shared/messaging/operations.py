"""Passes the end of an operation down the chain of services."""

from slipmat_shared.contracts.messages import Record
from slipmat_shared.contracts.operations import DOWNSTREAM, OperationEnded, OperationPassed
from slipmat_shared.messaging.routes import Table
from slipmat_shared.storage.service import Service


def pass_on(service: Service, record: Record[OperationEnded | OperationPassed]) -> None:
    if service.source not in DOWNSTREAM.get(record.source, ())[:1]:
        return
    event = record.event
    operation_id = event.operation.id if isinstance(event, OperationEnded) else event.operation_id
    service.announce(record.workspace, OperationPassed(operation_id))


ROUTES: Table = {OperationEnded: pass_on, OperationPassed: pass_on}
