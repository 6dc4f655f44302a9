"""Libraries, their scans and their members. Members may look; only the owner may change anything."""

from typing import Annotated

from litestar import delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct

from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.libraries import LIBRARIES, LibraryRow
from slipmat_gateway.read_models.store import Order
from slipmat_gateway.responses import Accepted
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.libraries import (
    CancelScan,
    ChangeLibrary,
    Holder,
    LibraryState,
    LibraryType,
    Name,
    Problem,
    RegisterLibrary,
    ReleaseClaim,
    RemoveLibrary,
    Scan,
    ScanCounts,
    ScanLibrary,
    ScanMode,
    ScanStatus,
    SetMembership,
    Totals,
    UserId,
    ValidateRoot,
)
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.errors import Refusal, invalid

FolderPath = Annotated[str, Meta(max_length=4096, description="A folder's full path on the server.")]

REMOVAL_WAIT_SECONDS = 20


class ScanItem(Struct, kw_only=True):
    operation: str
    mode: ScanMode
    started_at: float
    finished_at: float | None
    done: int
    total: int | None
    """While it runs: how many files it has read, and how many it has to."""
    counts: ScanCounts | None
    problems: tuple[Problem, ...]
    reason: str | None
    detail: str | None


class LibraryItem(Struct, kw_only=True):
    id: str
    name: str
    slug: str
    type: LibraryType
    path: str | None
    """Null for the library of uploads, which is in Slipmat's own storage, and for somebody else's library."""
    uploads: bool
    owned: bool
    """False for a library that somebody shares with you."""
    offline: bool
    watched: bool
    """New music appears without a scan being asked for."""
    totals: Totals
    holder: Holder | None
    scan_status: ScanStatus | None
    scan: ScanItem | None


class NewLibrary(Struct, forbid_unknown_fields=True):
    path: FolderPath
    name: Name | None = None
    type: LibraryType = LibraryType.MUSIC


class LibraryEdit(Struct, forbid_unknown_fields=True):
    name: Name | None = None
    path: FolderPath | None = None


class Candidate(Struct, forbid_unknown_fields=True):
    path: FolderPath
    library_id: str | None = None
    """The library that would move there."""


class ValidPath(Struct):
    path: str


class ScanOptions(Struct, forbid_unknown_fields=True):
    force: bool = False
    """Read every file again, changed or not."""
    inventory: bool = False
    """List new files as the library's backlog, without importing them."""

    @property
    def mode(self) -> ScanMode:
        if self.force and self.inventory:
            raise invalid("invalid_request", "An inventory reads no file, so it cannot be forced.")
        return ScanMode.FORCE if self.force else ScanMode.INVENTORY if self.inventory else ScanMode.IMPORT


class StartedScans(Struct):
    operations: dict[str, str]
    """By library id."""


class Member(Struct, forbid_unknown_fields=True):
    user: UserId
    """As `GET /api/me` shows it to them."""


@get("/api/libraries")
async def list_libraries(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[LibraryItem]:
    page = await paging.rows(workspace.models, LIBRARIES, [await workspace.visible("id")], Order("name"))
    return page.holding([await _item(workspace, row) for row in page.items])


@post("/api/libraries")
async def register_library(workspace: NamedDependency[Workspace], data: JSONBody[NewLibrary]) -> LibraryItem:
    """Nothing is scanned or copied until you ask. An offline library whose files are in that folder moves there."""
    workspace.require_admin()
    return await _own_item(workspace, await workspace.send(RegisterLibrary(data.path.encode(), data.name, data.type)))


@post("/api/libraries/validate", status_code=200)
async def validate_path(workspace: NamedDependency[Workspace], data: JSONBody[Candidate]) -> ValidPath:
    """Refuses a folder as registering it would, and changes nothing."""
    workspace.require_admin()
    return ValidPath(paths.display(await workspace.send(ValidateRoot(data.path.encode(), data.library_id))))


@get("/api/libraries/{id:str}")
async def get_library(workspace: NamedDependency[Workspace], id: FromPath[str]) -> LibraryItem:
    return await _item(workspace, await workspace.row(LIBRARIES, id, "library", await workspace.visible("id")))


@patch("/api/libraries/{id:str}")
async def edit_library(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[LibraryEdit]
) -> LibraryItem:
    """A new `path` says where the files are now. It moves none of them."""
    await _owned(workspace, id)
    if data.path is not None:
        workspace.require_admin()
    path = None if data.path is None else data.path.encode()
    return await _own_item(workspace, await workspace.send(ChangeLibrary(id, data.name, path)))


@delete("/api/libraries/{id:str}", status_code=202)
async def remove_library(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Accepted:
    """Its tracks leave the catalog. Its files stay."""
    await _owned(workspace, id)
    operation_id = await workspace.send(RemoveLibrary(id))
    await workspace.await_operation(operation_id, REMOVAL_WAIT_SECONDS)
    return Accepted(operation_id)


@post("/api/libraries/{id:str}/scan", status_code=202)
async def scan_library(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[ScanOptions | None] = None
) -> Accepted:
    await _owned(workspace, id)
    return Accepted(await workspace.send(ScanLibrary(id, (data or ScanOptions()).mode, queue=False)))


@post("/api/libraries/scan", status_code=202)
async def scan_all(workspace: NamedDependency[Workspace], data: JSONBody[ScanOptions | None] = None) -> StartedScans:
    """A library that is busy is scanned as soon as it is free."""
    mode, own = (data or ScanOptions()).mode, await workspace.models.select(LIBRARIES, ["id"], [workspace.own])
    return StartedScans({id: await workspace.send(ScanLibrary(id, mode)) for (id,) in own})


@post("/api/libraries/{id:str}/scan/cancel", status_code=200)
async def cancel_scan(workspace: NamedDependency[Workspace], id: FromPath[str]) -> LibraryItem:
    """What it has imported stays."""
    await _owned(workspace, id)
    return await _own_item(workspace, await workspace.send(CancelScan(id)))


@post("/api/libraries/{id:str}/release", status_code=200)
async def release_claim(workspace: NamedDependency[Workspace], id: FromPath[str]) -> LibraryItem:
    """Take the claim from a scan or a delete that is stuck."""
    await _owned(workspace, id)
    return await _own_item(workspace, await workspace.send(ReleaseClaim(id)))


@get("/api/libraries/{id:str}/members")
async def list_members(
    workspace: NamedDependency[Workspace], id: FromPath[str], paging: NamedDependency[Paging]
) -> Page[Member]:
    return paging.slice([Member(user) for user in (await _owned(workspace, id)).members])


@post("/api/libraries/{id:str}/members")
async def grant_membership(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Member]) -> Member:
    """A member can browse and play the library, and nothing else."""
    await _owned(workspace, id)
    await workspace.send(SetMembership(id, data.user, member=True))
    return data


@delete("/api/libraries/{id:str}/members/{user:str}")
async def revoke_membership(workspace: NamedDependency[Workspace], id: FromPath[str], user: FromPath[str]) -> None:
    await _owned(workspace, id)
    await workspace.send(SetMembership(id, user, member=False))


async def backlog(workspace: Workspace) -> int:
    """How many inventoried files wait for the user to start their import."""
    return sum(row.state.totals.pending for _, row in await workspace.models.find(LIBRARIES, [workspace.own]))


async def _owned(workspace: Workspace, id: str) -> LibraryState:
    return (await workspace.row(LIBRARIES, id, "library")).state


async def _own_item(workspace: Workspace, library: LibraryState) -> LibraryItem:
    return await _item(workspace, LibraryRow(workspace.id, library))


async def _item(workspace: Workspace, row: LibraryRow) -> LibraryItem:
    library, owned = row.state, row.workspace == workspace.id
    claim = library.claim if owned and library.claim and library.claim.mode is not ScanMode.AUTOMATIC else None
    # A scan that failed for want of its disk says nothing of a library that is back.
    outdated = library.scan and library.scan.reason == "root_unavailable" and not library.offline
    status, scan = await _scan(workspace, library.scan) if owned and library.scan and not outdated else (None, None)
    return LibraryItem(
        id=library.id,
        name=library.name,
        slug=library.slug,
        type=library.type,
        path=paths.display(library.root) if owned and not library.uploads else None,
        uploads=library.uploads,
        owned=owned,
        offline=library.offline,
        watched=workspace.settings.watch and library.scans_itself,
        totals=library.totals,
        holder=claim.holder if claim else None,
        scan_status=ScanStatus.SCANNING if owned and library.next_scan else status,
        scan=scan,
    )


async def _scan(workspace: Workspace, scan: Scan) -> tuple[ScanStatus, ScanItem]:
    """It has not completed until every read shows its tracks."""
    try:
        operation = await workspace.operation(scan.id)
        done, total, running = operation.done, operation.total, operation.status is OperationStatus.RUNNING
    except Refusal as refusal:
        if refusal.status != 404:
            raise
        done, total, running = 0, None, True  # its operation is the next event in the log
    status = ScanStatus.SCANNING if running and scan.status is ScanStatus.COMPLETED else scan.status
    return status, ScanItem(
        operation=scan.id,
        mode=scan.mode,
        started_at=scan.started_at,
        finished_at=scan.finished_at,
        done=done,
        total=total,
        counts=scan.counts,
        problems=scan.problems,
        reason=scan.reason,
        detail=scan.detail,
    )


ROUTES = (
    list_libraries,
    register_library,
    validate_path,
    get_library,
    edit_library,
    remove_library,
    scan_library,
    scan_all,
    cancel_scan,
    release_claim,
    list_members,
    grant_membership,
    revoke_membership,
)
