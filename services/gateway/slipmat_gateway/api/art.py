"""Cover art."""

import asyncio
from typing import Annotated

from litestar import Response, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct

from slipmat_gateway.responses import Accepted, AnyRequest
from slipmat_gateway.selection import Selection
from slipmat_gateway.workspace import Workspace
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.files import INCOMING, MAX_COVER_BYTES
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.tidying import AcceptArt, ChooseArt
from slipmat_shared.errors import Refusal, not_found
from slipmat_shared.files import write_atomically


class Art(Struct):
    art_id: str


class ArtChoice(Selection, kw_only=True):
    art_id: Annotated[str, Meta(pattern="^[0-9a-f]{32}$", max_length=32)] | None = None
    """From `POST /api/art`, or another track's. Without one, each track goes back to its file's or its folder's."""


@get("/api/tracks/{id:str}/art", media_type="image/jpeg")
async def track_art(request: AnyRequest, workspace: NamedDependency[Workspace], id: FromPath[str]) -> Response[bytes]:
    """A JPEG of at most 500 pixels a side, for a track that has an `art_id`."""
    track, owner = await workspace.track(id)
    if not track.art_id:
        raise _no_art()
    headers = {"ETag": f'"{track.art_id}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(b"", status_code=304, headers=headers)
    try:
        picture = await asyncio.to_thread(art_path(workspace.settings.workspace_dir(owner), track.art_id).read_bytes)
    except FileNotFoundError:
        raise _no_art() from None
    return Response(picture, media_type="image/jpeg", headers=headers)


@post("/api/art", request_max_body_size=MAX_COVER_BYTES)
async def upload_art(request: AnyRequest, workspace: NamedDependency[Workspace]) -> Art:
    """The body is a JPEG, PNG, WebP, GIF or BMP picture. It is kept as a JPEG of at most 500 pixels a side."""
    arrival = workspace.settings.workspace_dir(workspace.id) / INCOMING / new_id()
    await asyncio.to_thread(write_atomically, arrival, await request.body(), durable=False)
    try:
        return Art(await workspace.send(AcceptArt(arrival.name)))
    finally:
        arrival.unlink(missing_ok=True)


@post("/api/tracks/art", status_code=202)
async def choose_art(workspace: NamedDependency[Workspace], data: JSONBody[ArtChoice]) -> Accepted:
    """Sets the cover of the selected tracks, as one action. No file is touched."""
    if data.art_id and not art_path(workspace.settings.workspace_dir(workspace.id), data.art_id).is_file():
        raise not_found("picture")
    return Accepted(await workspace.act(ChooseArt(await data.resolve(workspace), data.art_id)))


def _no_art() -> Refusal:
    return Refusal(404, "no_art", "The track has no cover art.")


ROUTES = (track_art, upload_art, choose_art)
