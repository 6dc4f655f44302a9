"""Imports from other DJ programs. Each answers 202, and has a full report once its operation completes."""

from datetime import UTC, datetime
from typing import Annotated

from litestar import get, post
from litestar.di import NamedDependency
from litestar.openapi.datastructures import ResponseSpec
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import Meta, Struct

from slipmat_gateway import transfer_files
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.responses import Accepted, AnyRequest
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.club import (
    MAX_IMPORT_BYTES,
    NO_INPUT,
    FindLibraries,
    ImportCollection,
    ImportReport,
    PathText,
)
from slipmat_shared.errors import Refusal

_MAP_SIDES = "the folder as the file names it, and where it is now"


class PathImport(Struct, kw_only=True, forbid_unknown_fields=True):
    path: PathText
    map: Annotated[tuple[str, ...], Meta(description="`OLD=NEW`: a folder that has moved.")] = ()
    preview: bool = False
    link: Annotated[bool, Meta(description="Read it again whenever it changes.")] = False


class FoundItem(Struct):
    program: str
    path: str
    changed_at: datetime


@post("/api/imports", status_code=202, request_max_body_size=MAX_IMPORT_BYTES)
async def import_collection(
    workspace: NamedDependency[Workspace],
    request: AnyRequest,
    name: Annotated[str, QueryParameter(description="The file's name or path.")],
    maps: Annotated[
        list[str] | None, QueryParameter(name="map", description="`OLD=NEW`: a folder that has moved.")
    ] = None,
    preview: FromQuery[bool] = False,
) -> Accepted:
    """The body is another program's collection or playlist, or a ZIP of its library's folder."""
    pairs = transfer_files.path_maps(maps, _MAP_SIDES)
    if request.content_type[0].startswith("multipart/"):
        raise Refusal(415, "not_a_file", "Send the file itself as the body, not as a form.")
    return await transfer_files.start(
        workspace, request.stream(), lambda id: ImportCollection(id, name, pairs, preview), is_action=True
    )


@post("/api/imports/from-path", status_code=202)
async def import_from_path(workspace: NamedDependency[Workspace], data: JSONBody[PathImport]) -> Accepted:
    """Read a file or a folder where it lies on the server. Only in embedded mode."""
    workspace.require_admin()
    pairs = transfer_files.path_maps(data.map, _MAP_SIDES)
    command = ImportCollection(NO_INPUT, data.path, pairs, data.preview, in_place=True, link=data.link)
    return Accepted(await workspace.act(command))


@get("/api/imports/found")
async def find_libraries(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[FoundItem]:
    """Other programs' libraries in their usual places on the server's machine, and on its drives."""
    found = await workspace.send(FindLibraries()) if workspace.identity.admin else []
    return paging.slice([FoundItem(f.program, f.path, datetime.fromtimestamp(f.changed_at, UTC)) for f in found])


@get("/api/imports/{id:str}", responses={200: ResponseSpec(ImportReport)})
async def import_report(workspace: NamedDependency[Workspace], request: AnyRequest, id: FromPath[str]) -> Stream:
    return await transfer_files.send(workspace, request, "import", id)


ROUTES = (import_collection, import_from_path, find_libraries, import_report)
