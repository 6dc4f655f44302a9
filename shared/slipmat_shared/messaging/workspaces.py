"""What every service does for whole workspaces: it takes one in from elsewhere, and erases one that is deleted."""

from slipmat_shared.contracts.messages import Caller, Command, Query, Record
from slipmat_shared.contracts.moves import BeginMove, FinishMove, MoveState, ReceivePart
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import Refusal, conflict
from slipmat_shared.messaging.routes import Table
from slipmat_shared.storage.service import Service


def check_open(service: Service, caller: Caller, command: Command[object]) -> None:
    """Refuses a person's change to a workspace that is only partly here."""
    if caller.user is None or isinstance(command, Query):
        return
    if service.erasures.closed([caller.workspace]):
        raise Refusal(410, "workspace_deleted", "This workspace has been deleted. Sign in again for a new one.")
    if type(command) not in ROUTES and service.moves.is_under_way(caller.workspace):
        raise conflict(
            "moving_in", "A library is moving in. If that was interrupted, run `slipmat restore --to` again."
        )


def begin_move(service: Service, caller: Caller, command: BeginMove) -> MoveState:
    return service.moves.begin(caller.workspace, command.outline, only_check=command.only_check)


def receive_part(service: Service, caller: Caller, command: ReceivePart) -> None:
    service.moves.receive(caller, command.number, command.part)


def finish_move(service: Service, caller: Caller, _command: FinishMove) -> None:
    service.moves.finish(caller.workspace)


def schedule_erasure(service: Service, record: Record[WorkspaceDeleted]) -> None:
    service.erasures.schedule(record.workspace)


ROUTES: Table = {
    BeginMove: begin_move,
    ReceivePart: receive_part,
    FinishMove: finish_move,
    WorkspaceDeleted: schedule_erasure,
}
