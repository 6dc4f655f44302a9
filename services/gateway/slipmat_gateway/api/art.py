"""Cover art."""

import asyncio

from litestar import Response, get
from litestar.di import NamedDependency
from litestar.params import FromPath

from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.workspace import Workspace
from slipmat_shared.art_store import art_path
from slipmat_shared.errors import Refusal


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


def _no_art() -> Refusal:
    return Refusal(404, "no_art", "The track has no cover art.")


ROUTES = (track_art,)
