"""A list of tracks by identity: first the ids of all its rows in order, then any rows by their ids.

This is how a page jumps to the end of a long list, and keeps a selection to the tracks that are still in it.
"""

import hashlib
from typing import Annotated

import msgspec
from litestar import Response, get
from litestar.di import NamedDependency
from litestar.params import QueryParameter
from msgspec import Struct

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.paging import Page
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import Between, Is, NotIn
from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.tracks import ReviewStatus
from slipmat_shared.errors import invalid

MAX_ROWS = 200

_HAS_PREDICTIONS = Between("vocals", 0, 1)  # The column is out of this range until the music has been analysed.
_AWAITS_REVIEW = (NotIn("review", [ReviewStatus.REVIEWED.value]), Is("available", 1), _HAS_PREDICTIONS)


class TrackOrder(Struct):
    track_ids: list[str]
    shared_ids: list[str]
    """Those among them that somebody else has shared, which cannot be changed."""


@get("/api/track-order")
async def track_order(
    request: AnyRequest, workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch]
) -> Response[TrackOrder]:
    """The id of every track that `GET /api/tracks` lists for the same filters, in its order."""
    scope, conditions = await workspace.visible(), await search.conditions(workspace)
    rows = await workspace.models.select(TRACKS, ["id", "workspace"], [scope, *conditions], search.order)
    order = TrackOrder([id for id, _ in rows], [id for id, owner in rows if owner != workspace.id])
    # A page asks again after every change, and most changes leave the order as it was.
    headers = {"ETag": f'"{hashlib.sha256(msgspec.json.encode(order)).hexdigest()[:32]}"'}
    is_unchanged = request.headers.get("if-none-match") == headers["ETag"]
    return Response(b"" if is_unchanged else order, status_code=304 if is_unchanged else 200, headers=headers)  # type: ignore[arg-type]


@get("/api/review-order")
async def review_order(workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch]) -> TrackOrder:
    """Like `GET /api/track-order`, for the user's own analysed tracks that nobody has approved yet."""
    where = [workspace.own, *_AWAITS_REVIEW, *await search.conditions(workspace)]
    return TrackOrder([id for (id,) in await workspace.models.select(TRACKS, ["id"], where, search.order)], [])


@get("/api/track-rows")
async def track_rows(
    workspace: NamedDependency[Workspace],
    track_id: Annotated[list[str] | None, QueryParameter(description="Give it once for each track.")] = None,
) -> Page[TrackItem]:
    """The tracks with these ids, in the same order. One that does not exist is left out."""
    if len(ids := track_id or []) > MAX_ROWS:
        raise invalid("too_many_tracks", f"Ask for at most {MAX_ROWS} tracks at once.")
    tracks = await workspace.rows(TRACKS, ids, await workspace.visible())
    items = await track_views.items(workspace, [tracks[id] for id in ids if id in tracks])
    return Page(items, len(items))


ROUTES = (track_order, review_order, track_rows)
