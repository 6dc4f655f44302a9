"""The trash: removed tracks and videos, with or without their files. Nothing leaves it unless a person says so."""

import os
from datetime import UTC, datetime
from typing import Literal

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec import Struct

from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.projections.tracks import REMOVED_TRACKS
from slipmat_gateway.responses import Accepted
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.deletions import Ids, RestoreEntries
from slipmat_shared.contracts.files import SourceFile
from slipmat_shared.contracts.libraries import LibraryType
from slipmat_shared.contracts.tracks import Details, Track
from slipmat_shared.contracts.trash import EmptyTrash, ListTrash, SummariseTrash, TrashSummary
from slipmat_shared.errors import invalid


class TrashItem(Struct, kw_only=True):
    id: str
    kind: Literal["track", "video"]
    title: str
    artist: str | None
    library_id: str
    path: str
    size_bytes: int
    removed_at: datetime | None
    """Null if it was removed by a release that had no trash."""
    file: Literal["trashed", "kept"]
    """A file that was kept is still at its path, and emptying the trash never touches it."""


class TrashSelection(Struct, forbid_unknown_fields=True):
    ids: Ids | None = None
    all: bool = False

    def checked_ids(self) -> Ids | None:
        if self.all == (self.ids is not None):
            raise invalid("bad_selection", "Give either `ids` or `all`.")
        return self.ids


class Emptying(TrashSelection, forbid_unknown_fields=True):
    as_of: float | None = None
    """From `GET /api/trash/summary`. Files that have arrived since then are spared."""


class Restoration(Struct, forbid_unknown_fields=True):
    ids: Ids
    """Of tracks or videos, which are also the ids of their `excluded` or `trashed` files."""


@get("/api/trash")
async def list_trash(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[TrashItem]:
    """The latest removal first."""
    after = None
    if place := paging.after:
        if isinstance(place[0], str):
            raise invalid("bad_cursor", "The cursor is not one that this list gave out.")
        after = (float(place[0]), place[1].replace("\0", ""))
    page = await workspace.send(ListTrash(paging.limit + 1, after))
    libraries = await workspace.rows(LIBRARIES, list({file.library_id for file in page.files}))
    with_videos = {id for id, row in libraries.items() if row.state.type is not LibraryType.MUSIC}
    tracks = await workspace.rows(REMOVED_TRACKS, [file.id for file in page.files])
    items = [_item(file, tracks.get(file.id), video=file.library_id in with_videos) for file in page.files]
    places = [(file.removed_at, file.id) for file in page.files]
    return paging.page(list(zip(places, items, strict=True)), page.total)


@get("/api/trash/summary")
async def summarise_trash(workspace: NamedDependency[Workspace]) -> TrashSummary:
    return await workspace.send(SummariseTrash())


@post("/api/trash/restore", status_code=202)
async def restore_from_trash(workspace: NamedDependency[Workspace], data: JSONBody[TrashSelection]) -> Accepted:
    """Files return to their paths, and tracks with all their work. The result names any that were `left`, and why."""
    return Accepted(await workspace.act(RestoreEntries(data.checked_ids(), skip_unknown=False)))


@post("/api/restorations", status_code=202)
async def restore_entries(workspace: NamedDependency[Workspace], data: JSONBody[Restoration]) -> Accepted:
    """The same as `POST /api/trash/restore` with `ids`."""
    return Accepted(await workspace.act(RestoreEntries(data.ids, skip_unknown=False)))


@post("/api/trash/empty", status_code=202)
async def empty_trash(workspace: NamedDependency[Workspace], data: JSONBody[Emptying]) -> Accepted:
    """Deletes trashed files for good, and the work on their tracks. Entries whose files were kept stay."""
    return Accepted(await workspace.send(EmptyTrash(data.checked_ids(), data.as_of)))


def _item(file: SourceFile, track: Track | None, *, video: bool) -> TrashItem:
    details = track.details if track else Details()
    return TrashItem(
        id=file.id,
        kind="video" if video else "track",
        title=details.title or paths.display(os.path.splitext(os.path.basename(file.path))[0]),
        artist=details.artist or None,
        library_id=file.library_id,
        path=paths.display(file.path),
        size_bytes=file.trashed.size_bytes if file.trashed else file.size_bytes,
        removed_at=datetime.fromtimestamp(file.removed_at, UTC) if file.removed_at else None,
        file="trashed" if file.trashed else "kept",
    )


ROUTES = (list_trash, summarise_trash, restore_from_trash, restore_entries, empty_trash)
