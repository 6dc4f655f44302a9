"""Readiness checks, club bundles and imports. Each answers 202, and has a full report once its operation completes."""

import hashlib
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import Annotated

import anyio
import msgspec
from litestar import get, post
from litestar.di import NamedDependency
from litestar.openapi.datastructures import ResponseSpec
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import Meta

from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.responses import Accepted, AnyRequest, file_response
from slipmat_gateway.selection import Selection, crate_track_ids, matching_ids
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.club import (
    MAX_IMPORT_BYTES,
    CancelExport,
    CheckReadiness,
    ExportReport,
    ExportTracks,
    ImportCollection,
    ImportReport,
    PathText,
    PlayerNames,
    Playlist,
    Readiness,
    Setlist,
    StartTransfer,
    TransferFiles,
)
from slipmat_shared.contracts.crates import Crate, CrateKind
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.errors import Refusal, conflict, invalid, not_found


class SetRequest(Selection, kw_only=True):
    """Give `track_ids`, `search` or crates. With none, it is the whole library with all its crates."""

    crate_ids: Annotated[list[str], Meta(min_length=1, max_length=1000)] | None = None
    players: PlayerNames = ("any",)

    async def setlist(self, workspace: Workspace) -> Setlist:
        if [self.track_ids, self.search, self.crate_id, self.crate_ids].count(None) < 3:
            raise invalid("bad_selection", "Give at most one of `track_ids`, `search`, `crate_id` and `crate_ids`.")
        if self.track_ids is not None or self.search is not None:
            track_ids = await self.resolve(workspace)
            playlists: tuple[Playlist, ...] = (Playlist(name="Selection", track_ids=tuple(track_ids)),)
        else:
            chosen = self.crate_ids if self.crate_id is None else [self.crate_id]
            playlists = await _crate_tree(workspace, chosen)
            track_ids = list(dict.fromkeys(_held(playlists))) if chosen else await matching_ids(workspace, "")
        if not track_ids:
            raise invalid("no_tracks", "There are no tracks in that selection.")
        libraries = await workspace.models.select(LIBRARIES, ["id"], [workspace.own])
        return Setlist(track_ids=track_ids, playlists=playlists, library_ids=tuple(id for (id,) in libraries))


class ExportRequest(SetRequest, kw_only=True):
    base_path: Annotated[PathText, Meta(description="The bundle's folder on the DJ's own computer.")] | None = None
    folder: Annotated[PathText, Meta(description="Write here instead of to a ZIP. Only in embedded mode.")] | None = (
        None
    )
    all_aiff: bool = False


@post("/api/readiness", status_code=202)
async def check_readiness(workspace: NamedDependency[Workspace], data: JSONBody[SetRequest]) -> Accepted:
    """Will these tracks, as they are, play on these players? `any` asks that they play on all."""
    return await _start(workspace, _encoded(await data.setlist(workspace)), lambda id: CheckReadiness(id, data.players))


@post("/api/exports", status_code=202)
async def export_bundle(workspace: NamedDependency[Workspace], data: JSONBody[ExportRequest]) -> Accepted:
    options = (data.players, data.folder, data.base_path, data.all_aiff)
    return await _start(workspace, _encoded(await data.setlist(workspace)), lambda id: ExportTracks(id, *options))


@post("/api/imports", status_code=202, request_max_body_size=MAX_IMPORT_BYTES)
async def import_collection(
    workspace: NamedDependency[Workspace],
    request: AnyRequest,
    name: Annotated[str, QueryParameter(description="The file's name or path. `.m3u` and `.m3u8` mark a playlist.")],
    maps: Annotated[
        list[str] | None, QueryParameter(name="map", description="`OLD=NEW`: a folder that has moved.")
    ] = None,
    preview: FromQuery[bool] = False,
) -> Accepted:
    """The body is a rekordbox XML collection or an M3U playlist."""
    pairs = tuple((old, new) for old, _, new in (text.partition("=") for text in maps or ()))
    if not all(old and new for old, new in pairs):
        raise invalid("bad_map", "Write each map as OLD=NEW: the folder as the file names it, and where it is now.")
    if request.content_type[0].startswith("multipart/"):
        raise Refusal(415, "not_a_file", "Send the file itself as the body, not as a form.")
    return await _start(workspace, request.stream(), lambda id: ImportCollection(id, name, pairs, preview))


@get("/api/readiness/{id:str}", responses={200: ResponseSpec(Readiness)})
async def readiness_report(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    return await _send(workspace, request, "readiness", id)


@get("/api/exports/{id:str}", responses={200: ResponseSpec(ExportReport)})
async def export_report(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    return await _send(workspace, request, "export", id)


@get("/api/imports/{id:str}", responses={200: ResponseSpec(ImportReport)})
async def import_report(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    return await _send(workspace, request, "import", id)


@get("/api/exports/{id:str}/bundle", media_type="application/zip")
async def download_bundle(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    """Honours `Range`, so that a download can resume."""
    return await _send(workspace, request, "export", id, archive=True)


@post("/api/exports/{id:str}/cancel", status_code=204)
async def cancel_export(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    await workspace.send(CancelExport(id))


async def _crate_tree(workspace: Workspace, chosen: list[str] | None) -> tuple[Playlist, ...]:
    """The chosen crates, or all, with the folders above them and everything below them."""
    crates = [crate for _, crate in await workspace.models.find(CRATES, [workspace.own])]
    wanted = set(chosen or ())
    if wanted - {crate.id for crate in crates}:
        raise not_found("crate")
    children: defaultdict[str | None, list[Crate]] = defaultdict(list)
    for crate in sorted(crates, key=lambda crate: crate.created_at):
        children[crate.parent_id].append(crate)

    async def branches(parent_id: str | None, whole: bool) -> tuple[Playlist, ...]:
        playlists = []
        for crate in children[parent_id]:
            taken = whole or crate.id in wanted
            if crate.kind is CrateKind.FOLDER:
                if (below := await branches(crate.id, taken)) or taken:
                    playlists.append(Playlist(name=crate.name, id=crate.id, kind=crate.kind, children=below))
            elif taken:
                playlists.append(
                    Playlist(name=crate.name, id=crate.id, track_ids=tuple(await crate_track_ids(workspace, crate)))
                )
        return tuple(playlists)

    return await branches(None, whole=chosen is None)


def _held(playlists: tuple[Playlist, ...]) -> list[str]:
    return [id for playlist in playlists for id in (*playlist.track_ids, *_held(playlist.children))]


async def _encoded(setlist: Setlist) -> AsyncIterator[bytes]:
    yield msgspec.json.encode(setlist)


async def _start(
    workspace: Workspace, content: AsyncIterable[bytes], command: Callable[[str], StartTransfer]
) -> Accepted:
    """Leave the input where the exchange finds it. A request repeated with its idempotency key names the same file."""
    files = TransferFiles(workspace.settings, workspace.id)
    digest = hashlib.sha256((workspace.idempotency_key or new_id()).encode())
    path = anyio.Path(files.input(new_id()))
    await path.parent.mkdir(parents=True, exist_ok=True)
    try:
        async with await path.open("wb") as file:
            async for chunk in content:
                digest.update(chunk)
                await file.write(chunk)
        path = await path.replace(files.input(digest.hexdigest()))
        return Accepted(await workspace.act(command(digest.hexdigest())))
    except Exception as error:
        if not (isinstance(error, Refusal) and error.status == 503):  # the command may yet arrive
            await path.unlink(missing_ok=True)
        raise


async def _send(workspace: Workspace, request: AnyRequest, kind: str, id: str, *, archive: bool = False) -> Stream:
    operation, files = await workspace.operation(id), TransferFiles(workspace.settings, workspace.id)
    if operation.kind != kind or (archive and (operation.result or {}).get("folder")):
        raise not_found("download" if archive else kind)
    if operation.status is not OperationStatus.COMPLETED:
        raise conflict("not_completed", operation.detail or "It has not completed yet.")
    try:
        if archive:
            return file_response(request, files.archive(operation.id), "application/zip", "slipmat-bundle.zip")
        return file_response(request, files.report(operation.id), "application/json")
    except FileNotFoundError:
        raise Refusal(410, "expired", "It is no longer kept. Make it again.") from None


ROUTES = (
    *(check_readiness, readiness_report),
    *(export_bundle, export_report, download_bundle, cancel_export),
    *(import_collection, import_report),
)
