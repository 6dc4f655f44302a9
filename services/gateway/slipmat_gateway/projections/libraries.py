"""Libraries, their members, and the videos in them."""

from collections.abc import Iterator

from msgspec import Struct

from slipmat_gateway.read_models.store import Change, Drop, Is, Put, Table
from slipmat_gateway.search_words import indexed_words, sort_text
from slipmat_shared.contracts.libraries import LibraryEvent, LibraryRemoved, LibraryState, MembersChanged
from slipmat_shared.contracts.messages import Record
from slipmat_shared.contracts.videos import Video, VideoEvent
from slipmat_shared.messaging import routes


class LibraryRow(Struct, frozen=True):
    workspace: str
    state: LibraryState

    @property
    def id(self) -> str:
        return self.state.id

    @property
    def root(self) -> bytes:
        return self.state.root


class Membership(Struct, frozen=True):
    member: str
    library_id: str


LIBRARIES = Table("libraries", LibraryRow, ("name",), lambda row: {"name": sort_text(row.state.name)})
MEMBERSHIPS = Table(
    "memberships",
    Membership,
    ("member", "library_id"),
    lambda row: {"member": row.member, "library_id": row.library_id},
    indexes=(("member",),),
)
VIDEOS = Table(
    "videos",
    Video,
    ("library_id", "title"),
    lambda video: {"library_id": video.file.library_id, "title": sort_text(video.file.title)},
    indexes=(("title",),),
    word_fields=("title",),
    words=lambda video: {"title": indexed_words(video.file.title)},
)


def project_library(record: Record[LibraryEvent]) -> Iterator[Change]:
    library, workspace = record.event.library, record.workspace
    if isinstance(record.event, MembersChanged | LibraryRemoved):
        yield Drop(MEMBERSHIPS, [Is("library_id", library.id)])
        for member in library.members:
            yield Put(MEMBERSHIPS, f"{library.id}/{member}", workspace, Membership(member, library.id))
    if library.removed:
        yield Drop(LIBRARIES, [Is("id", library.id)])
    else:
        yield Put(LIBRARIES, library.id, workspace, LibraryRow(workspace, library))


def project_video(record: Record[VideoEvent]) -> Iterator[Change]:
    video = record.event.video
    yield Drop(VIDEOS, [Is("id", video.id)]) if video.deleted else Put(VIDEOS, video.id, record.workspace, video)


TABLES = (LIBRARIES, MEMBERSHIPS, VIDEOS)
ROUTES: routes.Table = {LibraryEvent: project_library, VideoEvent: project_video}
