"""Turns a list of wanted songs into a crate, and says which of them are missing."""

import asyncio
from typing import Annotated

from litestar import post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec import Meta, Struct

from slipmat_formats.request_lists import Request, decode, read_requests
from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.request_matching import Match, Songs, Status, match
from slipmat_gateway.workspace import Workspace
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.crates import CreateCrate, Name
from slipmat_shared.errors import invalid
from slipmat_shared.wording import artist_and_title

MAX_CHOICES = 8
REQUESTS_AT_ONCE = 25


class RequestList(Struct, forbid_unknown_fields=True):
    """Give `text` or `file`."""

    text: Annotated[str, Meta(description='Lines of "artist - title", or a table with headings.')] | None = None
    file: Annotated[bytes, Meta(description="The same as a file's bytes, in base64.")] | None = None
    prefer_clean: bool = False
    name: Name | None = None
    """Of the crate to make. Without one, nothing changes."""

    def read(self) -> list[Request]:
        if self.text is not None and self.file is not None:
            raise invalid("bad_request_list", "Give `text` or `file`, and not both.")
        return read_requests(decode(self.file) if self.file else self.text or "")


class RequestedSong(Struct):
    line: int
    artist: str | None
    title: str
    status: Status
    note: str | None
    track_id: str | None
    choices: list[TrackItem]
    """The chosen track and its other versions. For a missing song, other artists' songs of that title."""


class MatchedList(Struct):
    items: list[RequestedSong]
    track_ids: list[str]
    """In the list's order, each once."""
    missing: list[str]
    """Each as "artist - title"."""
    crate_id: str | None


@post("/api/request-list", status_code=200)
async def match_request_list(workspace: NamedDependency[Workspace], data: JSONBody[RequestList]) -> MatchedList:
    """Finds each song among the user's own tracks. With a `name`, it also makes a crate of them."""
    requests = await asyncio.to_thread(data.read)
    songs = await asyncio.to_thread(
        Songs, await workspace.models.select(TRACKS, ["id", "song", "title"], [workspace.own])
    )
    items = []
    for some in in_batches(requests, REQUESTS_AT_ONCE):
        matches = await _match(workspace, songs, some, data.prefer_clean)
        shown = await track_views.items(workspace, [track for found in matches for track in found.tracks[:MAX_CHOICES]])
        views = {view.id: view for view in shown}
        for request, found in zip(some, matches, strict=True):
            choices = [views[track.id] for track in found.tracks[:MAX_CHOICES]]
            chosen = None if found.status is Status.MISSING else choices[0].id
            items.append(RequestedSong(*request, found.status, found.note, chosen, choices))
    track_ids = list(dict.fromkeys(item.track_id for item in items if item.track_id))
    missing = [artist_and_title(item.artist, item.title) for item in items if not item.track_id]
    crate = await workspace.act(CreateCrate(data.name, track_ids=tuple(track_ids))) if data.name else None
    return MatchedList(items, track_ids, list(dict.fromkeys(missing)), crate.id if crate else None)


async def _match(workspace: Workspace, songs: Songs, requests: list[Request], prefer_clean: bool) -> list[Match]:
    likely = await asyncio.to_thread(songs.likely_ids, requests)
    rows = await workspace.rows(TRACKS, [id for ids in likely for id in ids])

    def match_all() -> list[Match]:
        return [
            match(request, [rows[id] for id in ids if id in rows], prefer_clean=prefer_clean)
            for request, ids in zip(requests, likely, strict=True)
        ]

    return await asyncio.to_thread(match_all)


ROUTES = (match_request_list,)
