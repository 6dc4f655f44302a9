"""Transfers that have not ended. A row outlives a crash, and a lease says which replica is working on it."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from slipmat_catalog.application import Catalog
from slipmat_shared import logs
from slipmat_shared.contracts.club import CheckReadiness, ExportBundle, ImportCollection
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus
from slipmat_shared.errors import Refusal

LEASE_SECONDS = 30
MAX_ATTEMPTS = 3
MAX_WAITING = 20

TransferCommand = CheckReadiness | ExportBundle | ImportCollection

_KINDS = {CheckReadiness: "readiness", ExportBundle: "export", ImportCollection: "import"}
_LANE = "transfer/"


class Request(Struct, frozen=True):
    id: str
    caller: Caller
    correlation_id: str
    command: TransferCommand

    @property
    def kind(self) -> str:
        return _KINDS[type(self.command)]

    @property
    def lane(self) -> str:
        """A workspace runs one transfer of each kind at a time, so two exports never meet in one folder."""
        return f"{_LANE}{self.caller.workspace}/{self.kind}"

    def failed(self, refusal: Refusal) -> Operation:
        failed = OperationStatus.FAILED
        return Operation(id=self.id, kind=self.kind, status=failed, reason=refusal.reason, detail=refusal.detail)


class Attempt(NamedTuple):
    request: Request
    token: str


def add(catalog: Catalog, caller: Caller, command: TransferCommand) -> str:
    if len(requests(catalog, caller.workspace)) >= MAX_WAITING:
        raise Refusal(429, "too_many_transfers", f"{MAX_WAITING} transfers are waiting already. Try again later.")
    request = Request(new_id(), caller, logs.current_cause()[0], command)
    row = (request.id, caller.workspace, msgspec.json.encode(request), catalog.now())
    catalog.database.execute("INSERT INTO transfers VALUES (?, ?, ?, ?, 0, NULL)", *row)
    catalog.announce(caller.workspace, OperationProgressed(Operation(id=request.id, kind=request.kind)))
    return request.id


def requests(catalog: Catalog, workspace: str | None = None) -> list[Request]:
    """The oldest first."""
    where, parameters = ("WHERE workspace = ?", [workspace]) if workspace else ("", [])
    rows = catalog.database.execute(f"SELECT request FROM transfers {where} ORDER BY requested_at", *parameters)
    return [msgspec.json.decode(request, type=Request) for (request,) in rows]


def claim(catalog: Catalog, own_lanes: set[str]) -> Attempt | None:
    for request in requests(catalog):
        if request.lane not in own_lanes and not catalog.leases.holder(request.lane):
            with catalog.transaction():
                if attempt := _begin(catalog, request):
                    return attempt
    return None


def keep(catalog: Catalog, attempt: Attempt, progress: Operation | None) -> bool:
    """Renew the lease. False if the transfer was cancelled, or another replica has taken it over."""
    with catalog.transaction():
        if held := _holds(catalog, attempt):
            catalog.leases.grant(attempt.request.lane, attempt.token, LEASE_SECONDS)
            if progress:
                catalog.announce(attempt.request.caller.workspace, OperationProgressed(progress))
    return held


def release(catalog: Catalog, attempt: Attempt, outcome: Operation | None) -> bool:
    """End the transfer, or with no outcome leave it for the next start. False if it is no longer this attempt's."""
    request = attempt.request
    with catalog.transaction():
        if held := _holds(catalog, attempt):
            if outcome:
                end(catalog, request, outcome)
            else:
                catalog.database.execute("UPDATE transfers SET attempts = attempts - 1 WHERE id = ?", request.id)
        if catalog.leases.holder(request.lane) in (attempt.token, None):
            catalog.leases.release(request.lane)
    return held


def end(catalog: Catalog, request: Request, outcome: Operation) -> None:
    catalog.database.execute("DELETE FROM transfers WHERE id = ?", request.id)
    catalog.announce(request.caller.workspace, OperationEnded(outcome))


def release_all(catalog: Catalog) -> None:
    with catalog.transaction():
        for name in catalog.leases.names():
            if name.startswith(_LANE):
                catalog.leases.release(name)


def _begin(catalog: Catalog, request: Request) -> Attempt | None:
    rows = catalog.database.execute("SELECT attempts, token FROM transfers WHERE id = ?", request.id)
    if not rows or catalog.leases.holder(request.lane):
        return None
    attempts, earlier_token = rows[0]
    # By the next start, the folder's disk may be another one or none at all.
    to_folder = isinstance(request.command, ExportBundle) and request.command.folder
    if attempts >= MAX_ATTEMPTS or (earlier_token and to_folder):
        detail = f"Slipmat stopped during this {request.kind}. Run it again: what was done is not done twice."
        end(catalog, request, request.failed(Refusal(503, "interrupted", detail)))
        return None
    token = new_id()
    catalog.database.execute("UPDATE transfers SET attempts = attempts + 1, token = ? WHERE id = ?", token, request.id)
    catalog.leases.grant(request.lane, token, LEASE_SECONDS)
    return Attempt(request, token)


def _holds(catalog: Catalog, attempt: Attempt) -> bool:
    statement = "SELECT 1 FROM transfers WHERE id = ? AND token = ?"
    return bool(catalog.database.execute(statement, attempt.request.id, attempt.token))
