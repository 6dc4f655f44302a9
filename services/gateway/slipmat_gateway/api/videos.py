"""Movies and videos."""

from typing import Annotated

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Stream
from msgspec import Struct
from msgspec.structs import asdict

from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.libraries import LIBRARIES, VIDEOS
from slipmat_gateway.read_models.store import Is, Order
from slipmat_gateway.responses import AnyRequest, library_file_response
from slipmat_gateway.search_words import starts_words
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.videos import Video

MEDIA_TYPES = {"mp4": "video/mp4", "matroska": "video/webm", "ogg": "video/ogg"}


class VideoItem(Struct, kw_only=True):
    id: str
    library_id: str
    path: str
    available: bool
    title: str
    year: int | None
    duration_seconds: float
    size_bytes: int
    container: str
    video_codec: str
    audio_codec: str | None
    width: int
    height: int


@get("/api/videos")
async def list_videos(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    q: Annotated[str, QueryParameter(max_length=200, description="The beginnings of words in the title.")] = "",
    library: FromQuery[str | None] = None,
) -> Page[VideoItem]:
    where = [await workspace.visible()]
    where += [Is("library_id", library)] if library else []
    where += [starts_words(q)] if q.strip() else []
    page = await paging.rows(workspace.models, VIDEOS, where, Order("title"))
    return page.holding([_item(video) for video in page.items])


@get("/api/videos/{id:str}")
async def get_video(workspace: NamedDependency[Workspace], id: FromPath[str]) -> VideoItem:
    return _item(await workspace.row(VIDEOS, id, "video", await workspace.visible()))


@get("/api/videos/{id:str}/file")
async def video_file(request: AnyRequest, workspace: NamedDependency[Workspace], id: FromPath[str]) -> Stream:
    """The file as it is. Honours `Range`."""
    file = (await workspace.row(VIDEOS, id, "video", await workspace.visible())).file
    library = await workspace.row(LIBRARIES, file.library_id, "library", await workspace.visible("id"))
    media_type = MEDIA_TYPES.get(file.container, "application/octet-stream")
    return await library_file_response(request, library.root, file.path, media_type)


def _item(video: Video) -> VideoItem:
    fields = asdict(video.file)
    fields["path"] = paths.display(video.file.path)
    return VideoItem(id=video.id, available=video.available, **fields)


ROUTES = (list_videos, get_video, video_file)
