"""Searching, reviewing and editing tracks."""

from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import msgspec
from litestar import Response, delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from litestar.response import Stream
from msgspec import Meta, Struct

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackDetail, TrackItem
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.responses import Accepted, attachment
from slipmat_gateway.selection import TRACKS_PER_COMMAND, Changed, Selection
from slipmat_gateway.track_search import TrackSearch, read_key
from slipmat_gateway.workspace import Workspace
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.contracts.track_commands import (
    EditTrack,
    EditTracks,
    Moment,
    RestoreWork,
    ReviewTrack,
    TrackHistory,
    WithdrawApproval,
)
from slipmat_shared.contracts.tracks import Details
from slipmat_shared.errors import Refusal
from slipmat_shared.music.grid import MAX_SECONDS, Bpm, Grid

Fields = tuple[Literal[Details.__struct_fields__], ...]  # type: ignore[valid-type]

BULK_EDIT_SECONDS = 600


class Review(Struct, forbid_unknown_fields=True):
    """Approves the track as shown, with any corrections."""

    expected_revision: int
    bpm: Bpm | None = None
    key: str | None = None
    grid: Grid | None = None
    shift_cues_seconds: Annotated[float, Meta(ge=-MAX_SECONDS, le=MAX_SECONDS)] = 0.0
    """Moves every cue by as much as the grid was shifted."""


class Edit(Details, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Fields left out stay as they are; "" and 0 blank one. An edit does not touch the file."""

    expected_revision: int | None = None
    revert: Fields = ()
    add_labels: tuple[str, ...] = ()
    remove_labels: tuple[str, ...] = ()


class BulkDetails(Details, frozen=True, kw_only=True, forbid_unknown_fields=True):
    revert: Fields = ()


class BulkEdit(Selection, kw_only=True):
    details: BulkDetails = BulkDetails()
    revert: Fields = ()
    add_labels: tuple[str, ...] = ()
    remove_labels: tuple[str, ...] = ()
    wait: bool = True
    """If false, the answer is 202 with an operation, whose result has `changed`."""


class SelectionValues(Struct):
    tracks: int
    values: dict[str, Any]
    """The fields on which all the tracks agree. A blank one is null."""
    mixed: list[str]
    labels: dict[str, int]
    """How many of the tracks have each tag."""


class Restoration(Struct, forbid_unknown_fields=True):
    expected_revision: int
    shelved_revision: int


@get("/api/tracks")
async def list_tracks(
    workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch], paging: NamedDependency[Paging]
) -> Page[TrackItem]:
    where = [await workspace.visible(), *await search.conditions(workspace)]
    page = await paging.rows(workspace.models, TRACKS, where, search.order)
    return page.holding(await track_views.items(workspace, page.items))


@patch("/api/tracks")
async def edit_tracks(workspace: NamedDependency[Workspace], data: JSONBody[BulkEdit]) -> Response[Changed | Accepted]:
    ids, revert = await data.resolve(workspace), (*data.revert, *data.details.revert)
    started = await workspace.act(EditTracks(ids, _details(data.details), data.add_labels, data.remove_labels, revert))
    operation = await workspace.await_operation(started, BULK_EDIT_SECONDS) if data.wait else None
    if operation is None or operation.status is OperationStatus.RUNNING:
        return Response(Accepted(started), status_code=202)
    if operation.result is None:
        raise Refusal(422, operation.reason or "failed", operation.detail or "The edit failed.")
    return Response(Changed(operation.result["changed"]))


@post("/api/tracks/values", status_code=200)
async def selection_values(workspace: NamedDependency[Workspace], data: JSONBody[Selection]) -> SelectionValues:
    """What the selected tracks hold now, for a form that edits them together. It changes nothing."""
    ids, labels = await data.resolve(workspace), Counter[str]()
    fields = [name for name in Details.__struct_fields__ if name != "labels"]
    shared: dict[str, Any] | None = None
    for some in in_batches(ids, TRACKS_PER_COMMAND):
        for track in (await workspace.rows(TRACKS, some)).values():
            labels.update(track.details.labels or ())
            own = {name: getattr(track.details, name) or None for name in (fields if shared is None else shared)}
            own |= {"kind": track.kind} if "kind" in own else {}
            shared = own if shared is None else {name: value for name, value in own.items() if value == shared[name]}
    mixed = [] if shared is None else [name for name in fields if name not in shared]
    return SelectionValues(len(ids), shared or {}, mixed, dict(labels.most_common()))


@get("/api/tracks/{id:str}")
async def get_track(workspace: NamedDependency[Workspace], id: FromPath[str]) -> TrackDetail:
    track, owner = await workspace.track(id)
    return await track_views.detail(workspace, track, editable=owner == workspace.id)


@patch("/api/tracks/{id:str}")
async def edit_track(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Edit]) -> TrackDetail:
    command = EditTrack(id, data.expected_revision, _details(data), data.revert, data.add_labels, data.remove_labels)
    return await track_views.detail(workspace, await workspace.act(command))


@post("/api/tracks/{id:str}/review", status_code=200)
async def review_track(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Review]) -> TrackDetail:
    key = None if data.key is None else read_key(data.key)
    command = ReviewTrack(id, data.expected_revision, data.bpm, key, data.grid, data.shift_cues_seconds)
    return await track_views.detail(workspace, await workspace.act(command))


@delete("/api/tracks/{id:str}/review", status_code=200)
async def withdraw_approval(workspace: NamedDependency[Workspace], id: FromPath[str]) -> TrackDetail:
    """The track counts as unreviewed again. Corrections stay."""
    return await track_views.detail(workspace, await workspace.act(WithdrawApproval(id)))


@post("/api/tracks/{id:str}/restore-work", status_code=200)
async def restore_work(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[Restoration]
) -> TrackDetail:
    """Put back the grid, key and cues that were shelved when the file's audio changed."""
    track = await workspace.act(RestoreWork(id, data.expected_revision, data.shelved_revision))
    return await track_views.detail(workspace, track)


@get("/api/tracks/{id:str}/history")
async def track_history(
    workspace: NamedDependency[Workspace], id: FromPath[str], paging: NamedDependency[Paging]
) -> Page[Moment]:
    return paging.slice(await workspace.send(TrackHistory(id)))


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


def _details(edit: Details) -> Details:
    return Details(**{name: getattr(edit, name) for name in Details.__struct_fields__})


ROUTES = (
    list_tracks,
    edit_tracks,
    selection_values,
    get_track,
    edit_track,
    review_track,
    withdraw_approval,
    restore_work,
    track_history,
    export_catalog,
)
