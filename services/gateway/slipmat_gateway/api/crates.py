"""Crates, saved searches and their folders."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import pairwise
from typing import Annotated, Any
from urllib.parse import urlencode

from litestar import delete, get, patch, post
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, JSONBody, QueryParameter
from msgspec import UNSET, Meta, Struct, UnsetType

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import In, Order
from slipmat_gateway.selection import Selection, crate_track_ids, matching_ids
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.crates import (
    AddToCrate,
    ChangeCrate,
    Crate,
    CrateEntry,
    CrateHistory,
    CrateKind,
    CrateMoment,
    CreateCrate,
    DeleteCrate,
    Earlier,
    ListRemovedCrates,
    MoveEntries,
    Name,
    PutCrateBack,
    ReadEarlierCrate,
    RemovedCrate,
    RemoveEntries,
    RestoreCrate,
    SavedSearch,
    TrackIds,
)
from slipmat_shared.errors import invalid
from slipmat_shared.music.keys import Key


class CrateItem(Struct, kw_only=True):
    id: str
    revision: int
    name: str
    kind: CrateKind
    parent_id: str | None
    search: str | None


class CrateDetail(CrateItem, kw_only=True):
    track_ids: list[str]
    entries: list[CrateEntry] | None
    """The same tracks, each with the id of its place. Null for a saved search."""
    duration_seconds: float
    key_clashes: int
    """Pairs of neighbours whose keys do not mix."""
    unknown_keys: int
    """Pairs of neighbours that cannot be judged, since one has no key yet."""


class NewCrate(Struct, forbid_unknown_fields=True):
    """With a `search` it is a saved search."""

    name: Name
    kind: CrateKind | None = None
    parent_id: str | None = None
    track_ids: TrackIds = ()
    search: SavedSearch | None = None


class CrateEdit(Struct, forbid_unknown_fields=True):
    """`track_ids` replaces the whole list. The routes under `entries` change single tracks."""

    expected_revision: int | None = None
    name: Name | None = None
    parent_id: str | UnsetType | None = UNSET
    track_ids: TrackIds | None = None
    search: SavedSearch | None = None


class Addition(Selection, kw_only=True):
    before: str | None = None
    """The entry that they go in front of. Null is the end."""
    repeat: bool = False
    """Also add the tracks that the crate holds already."""


class Removal(Struct, forbid_unknown_fields=True):
    entry_ids: TrackIds


class Move(Removal):
    before: str | None = None
    """The entry that they go in front of. Null is the end."""


class Sorting(Struct, forbid_unknown_fields=True):
    sort: Annotated[str, Meta(description="As in `GET /api/tracks`, such as `bpm` or `-energy`.")] = "bpm"


class Copy(Struct, forbid_unknown_fields=True):
    name: Name


class CrateMatches(Struct):
    track_ids: list[str]
    """In playing order."""


@dataclass(frozen=True)
class When:
    """A point in a crate's past."""

    at: Annotated[str | None, QueryParameter(description="A time in ISO 8601. A date means its end, in UTC.")] = None
    revision: Annotated[int | None, QueryParameter(description="From the crate's history.")] = None

    def earlier(self) -> Earlier | None:
        if self.at is not None and self.revision is not None:
            raise invalid("bad_time", "Give `at` or `revision`, and not both.")
        if self.at is None:
            return None if self.revision is None else Earlier(revision=self.revision)
        try:
            is_date = len(self.at) <= len("2027-01-31")
            moment = (
                datetime.combine(date.fromisoformat(self.at), time.max) if is_date else datetime.fromisoformat(self.at)
            )
            # The history shows times to the microsecond, and one copied from there must include its own change.
            return Earlier(at=moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + 1e-6)
        except ValueError:
            raise invalid("bad_time", "Write the time like 2027-01-31 or 2027-01-31T21:00:00Z.") from None


_WHEN = {"when": Provide(When, sync_to_thread=False)}


@get("/api/crates")
async def list_crates(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[CrateItem]:
    page = await paging.rows(workspace.models, CRATES, [workspace.own], Order("name"))
    return page.holding([CrateItem(**_fields(crate)) for crate in page.items])


@post("/api/crates")
async def create_crate(workspace: NamedDependency[Workspace], data: JSONBody[NewCrate]) -> CrateDetail:
    await _check_search(workspace, data.search)
    kind = data.kind or (CrateKind.CRATE if data.search is None else CrateKind.SEARCH)
    crate = await workspace.act(CreateCrate(data.name, kind, data.parent_id, data.track_ids, data.search))
    return await _detail(workspace, crate)


@get("/api/crates/{id:str}", dependencies=_WHEN)
async def get_crate(
    workspace: NamedDependency[Workspace], id: FromPath[str], when: NamedDependency[When]
) -> CrateDetail:
    """As it is, or as it was."""
    return await _detail(workspace, await _crate(workspace, id, when))


@patch("/api/crates/{id:str}")
async def change_crate(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[CrateEdit]
) -> CrateDetail:
    await _check_search(workspace, data.search)
    command = ChangeCrate(id, data.expected_revision, data.name, data.parent_id, data.track_ids, data.search)
    return await _detail(workspace, await workspace.act(command))


@delete("/api/crates/{id:str}")
async def delete_crate(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    """A folder takes its crates with it. Tracks are never touched."""
    await workspace.act(DeleteCrate(id))


@get("/api/crates/{id:str}/tracks", dependencies=_WHEN)
async def crate_tracks(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    paging: NamedDependency[Paging],
    when: NamedDependency[When],
) -> Page[TrackItem]:
    page = paging.slice(await crate_track_ids(workspace, await _crate(workspace, id, when)))
    tracks = await workspace.rows(TRACKS, page.items)
    return page.holding(await track_views.items(workspace, [tracks[id] for id in page.items if id in tracks]))


@post("/api/crates/{id:str}/tracks", status_code=200)
async def add_to_crate(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Addition]
) -> CrateDetail:
    """By default, append the tracks that the crate does not hold yet."""
    command = AddToCrate(id, tuple(await data.resolve(workspace)), data.before, data.repeat)
    return await _detail(workspace, await workspace.act(command))


@post("/api/crates/{id:str}/entries/move", status_code=200)
async def move_entries(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Move]) -> CrateDetail:
    """They land together, in the order that they had."""
    return await _detail(workspace, await workspace.act(MoveEntries(id, data.entry_ids, data.before)))


@post("/api/crates/{id:str}/entries/remove", status_code=200)
async def remove_entries(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Removal]
) -> CrateDetail:
    """Entries that have gone already are passed over."""
    return await _detail(workspace, await workspace.act(RemoveEntries(id, data.entry_ids)))


@post("/api/crates/{id:str}/sort", status_code=200)
async def sort_crate(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Sorting]) -> CrateDetail:
    """Changes the playing order."""
    crate = await workspace.row(CRATES, id, "crate")
    if crate.kind is not CrateKind.CRATE:
        raise invalid("not_a_crate", "Only a crate has an order of its own. Copy a saved search to a crate first.")
    ranks = {id: rank for rank, id in enumerate(await matching_ids(workspace, urlencode({"sort": data.sort})))}
    ordered = tuple(sorted((id for id in crate.track_ids if id in ranks), key=ranks.__getitem__))
    return await _detail(workspace, await workspace.act(ChangeCrate(id, crate.revision, track_ids=ordered)))


@post("/api/crates/{id:str}/copy")
async def copy_crate(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Copy]) -> CrateDetail:
    """In the same folder. A saved search's copy is a crate of the tracks that match now."""
    crate = await workspace.row(CRATES, id, "crate")
    if crate.kind is CrateKind.FOLDER:
        raise invalid("not_a_crate", "A folder cannot be copied. Copy the crates in it.")
    track_ids = tuple(await crate_track_ids(workspace, crate))
    copy = await workspace.act(CreateCrate(data.name, CrateKind.CRATE, crate.parent_id, track_ids, None))
    return await _detail(workspace, copy)


@get("/api/crates/{id:str}/matches")
async def search_crate(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    q: Annotated[str, QueryParameter(description="As in `GET /api/tracks`.")] = "",
) -> CrateMatches:
    held = await crate_track_ids(workspace, await workspace.row(CRATES, id, "crate"))
    matching = set(await matching_ids(workspace, urlencode({"q": q}) if q.strip() else ""))
    return CrateMatches([id for id in held if id in matching])


@get("/api/crates/{id:str}/history")
async def crate_history(
    workspace: NamedDependency[Workspace], id: FromPath[str], paging: NamedDependency[Paging]
) -> Page[CrateMoment]:
    return paging.slice(await workspace.send(CrateHistory(id)))


@post("/api/crates/{id:str}/put-back", status_code=200)
async def put_crate_back(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[When]) -> CrateDetail:
    """Give it the name, tracks and search that it had then."""
    await workspace.row(CRATES, id, "crate")
    if not (earlier := data.earlier()):
        raise invalid("bad_time", "Say which version to put back, with `at` or `revision`.")
    return await _detail(workspace, await workspace.act(PutCrateBack(id, earlier)))


@get("/api/removed/crates")
async def list_removed_crates(
    workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]
) -> Page[RemovedCrate]:
    """Newest first. A folder stands for the crates that went with it."""
    return paging.slice(await workspace.send(ListRemovedCrates()))


@post("/api/crates/{id:str}/restore", status_code=200)
async def restore_crate(workspace: NamedDependency[Workspace], id: FromPath[str]) -> CrateDetail:
    return await _detail(workspace, await workspace.act(RestoreCrate(id)))


async def _crate(workspace: Workspace, id: str, when: When) -> Crate:
    if earlier := when.earlier():
        return await workspace.send(ReadEarlierCrate(id, earlier))
    return await workspace.row(CRATES, id, "crate")


async def _check_search(workspace: Workspace, query_string: str | None) -> None:
    if query_string is not None:
        search = TrackSearch.parse(query_string)
        await workspace.models.find(TRACKS, [workspace.own, *await search.conditions(workspace)], search.order, 1)


async def _detail(workspace: Workspace, crate: Crate) -> CrateDetail:
    ids = await crate_track_ids(workspace, crate)
    rows = await workspace.models.select(TRACKS, ["id", "duration", "key"], [In("id", ids), workspace.own])
    seconds = {id: duration for id, duration, _ in rows}
    keys = {id: Key.parse(camelot.lstrip("0")) if camelot else None for id, _, camelot in rows}
    seams = list(pairwise(keys.get(id) for id in ids))
    listed = set(ids)
    return CrateDetail(
        **_fields(crate),
        track_ids=ids,
        entries=[entry for entry in crate.entries if entry.track_id in listed] if crate.search is None else None,
        duration_seconds=round(sum(seconds.get(id, 0) for id in ids), 3),
        key_clashes=sum(1 for one, other in seams if one and other and other not in one.compatible),
        unknown_keys=sum(1 for seam in seams if None in seam),
    )


def _fields(crate: Crate) -> dict[str, Any]:
    return {name: getattr(crate, name) for name in CrateItem.__struct_fields__}


ROUTES = (
    list_crates,
    create_crate,
    get_crate,
    change_crate,
    delete_crate,
    crate_tracks,
    add_to_crate,
    move_entries,
    remove_entries,
    sort_crate,
    copy_crate,
    search_crate,
    crate_history,
    put_crate_back,
    list_removed_crates,
    restore_crate,
)
