"""Readiness checks and exports. Each answers 202, and has a full report once its operation completes."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from litestar import get, post
from litestar.di import NamedDependency
from litestar.openapi.datastructures import ResponseSpec
from litestar.params import FromPath, FromQuery, JSONBody
from litestar.response import Stream
from msgspec import Meta, Struct
from msgspec.structs import asdict

from slipmat_gateway import transfer_files
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.operations import OPERATIONS, TRANSFER_KINDS
from slipmat_gateway.read_models.store import Condition, In, Order
from slipmat_gateway.responses import Accepted, AnyRequest
from slipmat_gateway.setlists import SetRequest, digest_of
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.club import (
    CancelExport,
    CheckReadiness,
    ExportKind,
    ExportReport,
    ExportTracks,
    KeptSet,
    PathText,
    Readiness,
    TransferFiles,
    may_use_any_folder,
)
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.contracts.sticks import Drive, ListDrives


class ReadinessRequest(SetRequest, kw_only=True):
    folder: Annotated[PathText, Meta(description="A drive to check as a stick. Only in embedded mode.")] | None = None


class ExportRequest(SetRequest, kw_only=True):
    to: ExportKind = "bundle"
    base_path: Annotated[PathText, Meta(description="The bundle's folder on the DJ's own computer.")] | None = None
    folder: Annotated[PathText, Meta(description="Write here instead of to a ZIP. Only in embedded mode.")] | None = (
        None
    )
    all_aiff: bool = False
    map: Annotated[
        tuple[str, ...], Meta(description="`OLD=NEW`: a folder here, and its path on the DJ's computer.")
    ] = ()
    keep_current: Annotated[bool, Meta(description="Export to the folder again whenever the set changes.")] = False
    replace: Annotated[bool, Meta(description="Write a stick even though it holds someone else's library.")] = False


class TransferAbilities(Struct):
    folders: bool
    """Whether exports can go to, and imports come from, the server's own folders."""


class TransferItem(Struct, kw_only=True):
    """A readiness check, an export or an import."""

    id: str
    kind: str
    at: datetime
    """When it ended or, while it runs, when it was asked for."""
    status: OperationStatus
    done: int
    total: int | None
    result: dict[str, Any] | None
    reason: str | None
    detail: str | None
    has_report: bool
    has_download: bool


@post("/api/readiness", status_code=202)
async def check_readiness(workspace: NamedDependency[Workspace], data: JSONBody[ReadinessRequest]) -> Accepted:
    """Will these tracks, as they are, play on these players? `any` asks that they play on all."""
    content = transfer_files.encoded(await data.setlist(workspace))
    return await transfer_files.start(workspace, content, lambda id: CheckReadiness(id, data.players, data.folder))


@post("/api/exports", status_code=202)
async def export_tracks(workspace: NamedDependency[Workspace], data: JSONBody[ExportRequest]) -> Accepted:
    maps = transfer_files.path_maps(data.map, "a folder here, and its path on the DJ's computer")
    setlist, kept_set = await data.setlist(workspace), None
    if data.keep_current:
        kept_set = KeptSet(
            track_ids=data.track_ids,
            search=data.search,
            crate_ids=[data.crate_id] if data.crate_id else data.crate_ids,
            digest=await digest_of(workspace, setlist),
        )

    def command(input_id: str) -> ExportTracks:
        options = (data.players, data.folder, data.base_path, data.all_aiff, data.to, maps, kept_set)
        return ExportTracks(input_id, *options, replace=data.replace)

    # An export to a drive first imports what was done on that drive, which can be undone.
    return await transfer_files.start(workspace, transfer_files.encoded(setlist), command, is_action=True)


@get("/api/drives")
async def list_drives(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[Drive]:
    """The drives that are plugged into the server's machine. A cluster has none."""
    return paging.slice(await workspace.send(ListDrives()) if workspace.identity.admin else [])


@get("/api/transfers")
async def list_transfers(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    kind: FromQuery[Literal["readiness", "export", "import"] | None] = None,
) -> Page[TransferItem]:
    """The newest first."""
    where: list[Condition] = [workspace.own, In("kind", [kind] if kind else TRANSFER_KINDS)]
    page = await paging.rows(workspace.models, OPERATIONS, where, Order("at", descending=True))
    files = TransferFiles(workspace.settings, workspace.id)
    items = []
    for owned in page.items:
        operation = await workspace.operation(owned.operation.id)
        is_complete = operation.status is OperationStatus.COMPLETED
        item = TransferItem(
            **asdict(operation),
            at=datetime.fromtimestamp(owned.at, UTC),
            has_report=is_complete and files.report(operation.id).exists(),
            has_download=is_complete and files.archive(operation.id).exists(),
        )
        items.append(item)
    return page.holding(items)


@get("/api/transfers/abilities")
async def transfer_abilities(workspace: NamedDependency[Workspace]) -> TransferAbilities:
    return TransferAbilities(folders=workspace.identity.admin and may_use_any_folder(workspace.settings))


@get("/api/readiness/{id:str}", responses={200: ResponseSpec(Readiness)})
async def readiness_report(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    return await transfer_files.send(workspace, request, "readiness", id)


@get("/api/exports/{id:str}", responses={200: ResponseSpec(ExportReport)})
async def export_report(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    return await transfer_files.send(workspace, request, "export", id)


@get("/api/exports/{id:str}/bundle", media_type="application/zip")
async def download_export(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    """Honours `Range`, so that a download can resume."""
    return await transfer_files.send(workspace, request, "export", id, archive=True)


@post("/api/exports/{id:str}/cancel", status_code=204)
async def cancel_export(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    await workspace.send(CancelExport(id))


ROUTES = (
    *(check_readiness, readiness_report),
    *(export_tracks, export_report, download_export, cancel_export),
    *(list_drives, list_transfers, transfer_abilities),
)
