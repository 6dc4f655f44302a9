"""Searching, reviewing and editing tracks."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

import msgspec
from litestar import get, patch, post, put
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import Meta, Struct

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackDetail, TrackItem
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.responses import attachment
from slipmat_gateway.selection import TRACKS_PER_COMMAND, Changed, Selection, in_batches
from slipmat_gateway.track_search import TrackSearch, read_key
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.similarity import FindNext, FindSimilar
from slipmat_shared.contracts.tracks import (
    AdoptWork,
    Cues,
    Details,
    EditTrack,
    EditTracks,
    HumanWork,
    Label,
    Moment,
    RestoreWork,
    ReviewTrack,
    SetCues,
    TrackHistory,
)
from slipmat_shared.music.grid import Bpm, Grid

MatchLimit = Annotated[int, QueryParameter(ge=1, le=1000)]


class Review(Struct, forbid_unknown_fields=True):
    """Approves the track as shown, with any corrections."""

    expected_revision: int
    bpm: Bpm | None = None
    key: str | None = None
    grid: Grid | None = None


class Edit(Details, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Fields left out stay as they are; "" and 0 blank one. Edits stay in Slipmat and never touch the file."""

    expected_revision: int | None = None
    revert: tuple[Literal[Details.__struct_fields__], ...] = ()  # type: ignore[valid-type]


class BulkEdit(Selection, kw_only=True):
    details: Details = Details()
    add_labels: tuple[Label, ...] = ()
    remove_labels: tuple[Label, ...] = ()


class NewCues(Struct, forbid_unknown_fields=True):
    expected_revision: int
    cues: Cues


class Restoration(Struct, forbid_unknown_fields=True):
    expected_revision: int
    shelved_revision: int


class Adoption(Struct, forbid_unknown_fields=True):
    work: Annotated[dict[str, HumanWork], Meta(max_length=TRACKS_PER_COMMAND, description="By track id.")]


class MatchItem(TrackItem, kw_only=True):
    score: float
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]


@get("/api/tracks")
async def list_tracks(
    workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch], paging: NamedDependency[Paging]
) -> Page[TrackItem]:
    where = [await workspace.visible(), *await search.conditions(workspace)]
    page = await paging.rows(workspace.models, TRACKS, where, search.order)
    return page.holding(await track_views.items(workspace, page.items))


@patch("/api/tracks")
async def edit_tracks(workspace: NamedDependency[Workspace], data: JSONBody[BulkEdit]) -> Changed:
    changed = 0
    for ids in in_batches(await data.resolve(workspace)):
        changed += await workspace.send(EditTracks(list(ids), data.details, data.add_labels, data.remove_labels))
    return Changed(changed)


@get("/api/tracks/{id:str}")
async def get_track(workspace: NamedDependency[Workspace], id: FromPath[str]) -> TrackDetail:
    track, owner = await workspace.track(id)
    return await track_views.detail(workspace, track, editable=owner == workspace.id)


@patch("/api/tracks/{id:str}")
async def edit_track(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Edit]) -> TrackDetail:
    details = msgspec.convert(msgspec.to_builtins(data), Details)
    track = await workspace.send(EditTrack(id, data.expected_revision, details, data.revert))
    return await track_views.detail(workspace, track)


@post("/api/tracks/{id:str}/review", status_code=200)
async def review_track(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Review]) -> TrackDetail:
    key = None if data.key is None else read_key(data.key)
    track = await workspace.send(ReviewTrack(id, data.expected_revision, data.bpm, key, data.grid))
    return await track_views.detail(workspace, track)


@put("/api/tracks/{id:str}/cues")
async def set_cues(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[NewCues]) -> TrackDetail:
    return await track_views.detail(workspace, await workspace.send(SetCues(id, data.expected_revision, data.cues)))


@post("/api/tracks/{id:str}/restore-work", status_code=200)
async def restore_work(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Restoration]
) -> TrackDetail:
    """Put back the grid, key and cues that were shelved when the file's audio changed."""
    track = await workspace.send(RestoreWork(id, data.expected_revision, data.shelved_revision))
    return await track_views.detail(workspace, track)


@post("/api/tracks/adopt", status_code=200)
async def adopt_work(workspace: NamedDependency[Workspace], data: JSONBody[Adoption]) -> Changed:
    """Take over what was done to the same tracks in another Slipmat. `slipmat restore --to` uses it."""
    return Changed(await workspace.send(AdoptWork(data.work)))


@get("/api/tracks/{id:str}/history")
async def track_history(
    workspace: NamedDependency[Workspace], id: FromPath[str], paging: NamedDependency[Paging]
) -> Page[Moment]:
    return paging.slice(await workspace.send(TrackHistory(id)))


@get("/api/tracks/{id:str}/similar")
async def similar_tracks(
    workspace: NamedDependency[Workspace], id: FromPath[str], limit: MatchLimit = 20
) -> Page[MatchItem]:
    """Nearest by sound. Empty until the track has been analysed."""
    return await _matches(workspace, FindSimilar, id, limit)


@get("/api/tracks/{id:str}/next")
async def next_tracks(
    workspace: NamedDependency[Workspace], id: FromPath[str], limit: MatchLimit = 20
) -> Page[MatchItem]:
    """What to play next, by sound, tempo, key and energy, each with its reasons."""
    return await _matches(workspace, FindNext, id, limit)


@get("/api/export/catalog")
async def export_catalog(workspace: NamedDependency[Workspace]) -> Stream:
    """Every track's tags and summary figures, as one streamed list."""

    async def chunks() -> AsyncIterator[bytes]:
        yield b'{"items":['
        total, after = 0, None
        while found := await workspace.models.find(TRACKS, [workspace.own], limit=500, after=after):
            items = await track_views.items(workspace, [track for _, track in found])
            yield b"," * bool(total) + msgspec.json.encode(items)[1:-1]
            total, after = total + len(found), found[-1][0]
        yield b'],"total":%d,"next_cursor":null}' % total

    return Stream(chunks(), media_type="application/json", headers=attachment("slipmat-catalog.json"))


async def _matches(workspace: Workspace, query: type[FindSimilar | FindNext], id: str, limit: int) -> Page[MatchItem]:
    track, owner = await workspace.track(id)
    matches = await workspace.ask_as(owner, query(id, limit, None if owner == workspace.id else track.file.library_id))
    tracks = await workspace.rows(TRACKS, [match.track_id for match in matches], await workspace.visible())
    views = {item.id: msgspec.structs.asdict(item) for item in await track_views.items(workspace, [*tracks.values()])}
    items = [
        MatchItem(**views[match.track_id], score=match.score, reasons=match.reasons, warnings=match.warnings)
        for match in matches
        if match.track_id in views
    ]
    return Page(items, len(items))


ROUTES = (
    list_tracks,
    edit_tracks,
    get_track,
    edit_track,
    review_track,
    set_cues,
    restore_work,
    adopt_work,
    track_history,
    similar_tracks,
    next_tracks,
    export_catalog,
)
