"""Albums, artists and genres. Each takes the filters of `GET /api/tracks`, and counts the tracks that match."""

from litestar import get
from litestar.di import NamedDependency
from msgspec import Struct

from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import In, NotIn
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.tracks import Track


class Album(Struct, kw_only=True):
    id: str
    title: str | None
    artist: str | None
    year: int | None
    library_id: str
    tracks: int
    """How many of its tracks match the filters."""
    all_tracks: int
    art_track_id: str | None
    """A track whose `/art` is the cover."""


class Named(Struct):
    name: str | None
    tracks: int


@get("/api/albums")
async def list_albums(
    workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch], paging: NamedDependency[Paging]
) -> Page[Album]:
    """An album is described by all its tracks, whichever of them match."""
    page = await _groups(workspace, "album", search, paging)
    matching = {track.album_id: size for track, size in page.items if track.album_id}
    scope = await workspace.visible()
    groups = await workspace.models.group(TRACKS, "album_id", [scope, In("album_id", list(matching))])
    tracks = await workspace.rows(TRACKS, [group.first_id for group in groups], scope)
    whole = {group.value: (tracks[group.first_id], group.size) for group in groups if group.first_id in tracks}
    return page.holding([_album(id, size, *whole[id]) for id, size in matching.items() if id in whole])


def _album(id: str, matching: int, track: Track, size: int) -> Album:
    return Album(
        id=id,
        title=track.details.album,
        artist=track.details.album_artist or track.details.artist,
        year=track.details.year or None,
        library_id=track.file.library_id,
        tracks=matching,
        all_tracks=size,
        art_track_id=track.id if track.art_id else None,
    )


@get("/api/artists")
async def list_artists(
    workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch], paging: NamedDependency[Paging]
) -> Page[Named]:
    page = await _groups(workspace, "artist", search, paging)
    return page.holding([Named(track.details.artist, size) for track, size in page.items])


@get("/api/genres")
async def list_genres(
    workspace: NamedDependency[Workspace], search: NamedDependency[TrackSearch], paging: NamedDependency[Paging]
) -> Page[Named]:
    page = await _groups(workspace, "genre", search, paging)
    return page.holding([Named(track.details.genre, size) for track, size in page.items])


async def _groups(workspace: Workspace, column: str, search: TrackSearch, paging: Paging) -> Page[tuple[Track, int]]:
    """One track of each group, which lends it its spelling, and the group's size."""
    scope = await workspace.visible()
    where = [scope, NotIn(column, [""]), *await search.conditions(workspace)]
    after = paging.after[0] if paging.after else None
    groups = await workspace.models.group(TRACKS, column, where, limit=paging.limit + 1, after=after)
    tracks = await workspace.rows(TRACKS, [group.first_id for group in groups], scope)
    found = [((group.value, ""), (tracks[group.first_id], group.size)) for group in groups if group.first_id in tracks]
    return paging.page(found, await workspace.models.count(TRACKS, where, distinct=column))


ROUTES = (list_albums, list_artists, list_genres)
