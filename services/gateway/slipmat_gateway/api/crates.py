"""Crates, saved searches and their folders."""

from typing import Any

from litestar import delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import UNSET, Struct, UnsetType

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import In, Order
from slipmat_gateway.selection import Selection, crate_track_ids
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.crates import (
    AddToCrate,
    ChangeCrate,
    Crate,
    CrateKind,
    CreateCrate,
    DeleteCrate,
    Name,
    SavedSearch,
    TrackIds,
)


class CrateItem(Struct, kw_only=True):
    id: str
    revision: int
    name: str
    kind: CrateKind
    parent_id: str | None
    search: str | None


class CrateDetail(CrateItem, kw_only=True):
    track_ids: list[str]
    duration_seconds: float


class NewCrate(Struct, forbid_unknown_fields=True):
    """With a `search` it is a saved search."""

    name: Name
    kind: CrateKind | None = None
    parent_id: str | None = None
    track_ids: TrackIds = ()
    search: SavedSearch | None = None


class CrateEdit(Struct, forbid_unknown_fields=True):
    """`track_ids` replaces the whole list, which is how tracks are reordered and removed."""

    expected_revision: int | None = None
    name: Name | None = None
    parent_id: str | UnsetType | None = UNSET
    track_ids: TrackIds | None = None
    search: SavedSearch | None = None


@get("/api/crates")
async def list_crates(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[CrateItem]:
    page = await paging.rows(workspace.models, CRATES, [workspace.own], Order("name"))
    return page.holding([CrateItem(**_fields(crate)) for crate in page.items])


@post("/api/crates")
async def create_crate(workspace: NamedDependency[Workspace], data: JSONBody[NewCrate]) -> CrateDetail:
    await _check_search(workspace, data.search)
    kind = data.kind or (CrateKind.CRATE if data.search is None else CrateKind.SEARCH)
    crate = await workspace.send(CreateCrate(data.name, kind, data.parent_id, data.track_ids, data.search))
    return await _detail(workspace, crate)


@get("/api/crates/{id:str}")
async def get_crate(workspace: NamedDependency[Workspace], id: FromPath[str]) -> CrateDetail:
    return await _detail(workspace, await workspace.row(CRATES, id, "crate"))


@patch("/api/crates/{id:str}")
async def change_crate(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[CrateEdit]
) -> CrateDetail:
    await _check_search(workspace, data.search)
    command = ChangeCrate(id, data.expected_revision, data.name, data.parent_id, data.track_ids, data.search)
    return await _detail(workspace, await workspace.send(command))


@delete("/api/crates/{id:str}")
async def delete_crate(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    """A folder takes its crates with it. Tracks are never touched."""
    await workspace.send(DeleteCrate(id))


@get("/api/crates/{id:str}/tracks")
async def crate_tracks(
    workspace: NamedDependency[Workspace], id: FromPath[str], paging: NamedDependency[Paging]
) -> Page[TrackItem]:
    page = paging.slice(await crate_track_ids(workspace, await workspace.row(CRATES, id, "crate")))
    tracks = await workspace.rows(TRACKS, page.items)
    return page.holding(await track_views.items(workspace, [tracks[id] for id in page.items if id in tracks]))


@post("/api/crates/{id:str}/tracks", status_code=200)
async def add_to_crate(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Selection]
) -> CrateDetail:
    """Append the tracks that the crate does not hold yet."""
    return await _detail(workspace, await workspace.send(AddToCrate(id, tuple(await data.resolve(workspace)))))


async def _check_search(workspace: Workspace, query_string: str | None) -> None:
    if query_string is not None:
        search = TrackSearch.parse(query_string)
        await workspace.models.find(TRACKS, [workspace.own, *await search.conditions(workspace)], search.order, 1)


async def _detail(workspace: Workspace, crate: Crate) -> CrateDetail:
    ids = await crate_track_ids(workspace, crate)
    seconds = dict(await workspace.models.select(TRACKS, ["id", "duration"], [In("id", ids), workspace.own]))
    return CrateDetail(
        **_fields(crate), track_ids=ids, duration_seconds=round(sum(seconds.get(id, 0) for id in ids), 3)
    )


def _fields(crate: Crate) -> dict[str, Any]:
    return {name: getattr(crate, name) for name in CrateItem.__struct_fields__}


ROUTES = (list_crates, create_crate, get_crate, change_crate, delete_crate, crate_tracks, add_to_crate)
