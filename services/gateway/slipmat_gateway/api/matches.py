"""Tracks that sound alike, and what to play next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from litestar import get
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, QueryParameter
from msgspec.structs import asdict, replace

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.duplicates import repeats
from slipmat_gateway.paging import Page
from slipmat_gateway.played_pairs import played_after
from slipmat_gateway.projections.tracks import TRACKS, song
from slipmat_gateway.selection import Selection, matching_ids
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.similarity import FindNext, FindSimilar, Match
from slipmat_shared.contracts.tracks import Kind, Track

MatchLimit = Annotated[int, QueryParameter(ge=1, le=1000)]

_SPARE_MATCHES = 20
_MOST_ROUNDS = 5


class MatchItem(TrackItem, kw_only=True):
    score: float
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class NextOptions:
    in_crate: Annotated[str | None, QueryParameter(description="Keep to this crate or saved search.")] = None
    in_search: Annotated[str | None, QueryParameter(description="Keep to this query string of `/api/tracks`.")] = None
    not_in_crate: Annotated[str | None, QueryParameter(description="Leave out the songs of this set.")] = None
    before: Annotated[str | None, QueryParameter(description="A track that must mix in afterwards.")] = None
    key_lock: Annotated[bool, QueryParameter(description="Without it, matching a tempo moves the key.")] = True


@get("/api/tracks/{id:str}/similar")
async def similar_tracks(
    workspace: NamedDependency[Workspace], id: FromPath[str], limit: MatchLimit = 20
) -> Page[MatchItem]:
    """Nearest by sound. Empty until the track has been analysed."""
    track, owner = await workspace.track(id)
    matches = await workspace.ask_as(owner, FindSimilar(id, limit, _shared_library(workspace, track, owner)))
    return await _page(workspace, await _with_tracks(workspace, matches, lambda _: True))


@get("/api/tracks/{id:str}/next", dependencies={"options": Provide(NextOptions, sync_to_thread=False)})
async def next_tracks(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    options: NamedDependency[NextOptions],
    limit: MatchLimit = 20,
) -> Page[MatchItem]:
    """By tempo, key, energy and sound, each with its reasons. Samples and this song's other versions are left out."""
    track, owner = await workspace.track(id)
    used = await Selection(crate_id=options.not_in_crate).resolve(workspace) if options.not_in_crate else []
    if options.before:
        used.append((await workspace.track(options.before))[0].id)
    songs = {song(track), *map(song, (await workspace.rows(TRACKS, used)).values())}
    query = FindNext(
        id,
        limit + _SPARE_MATCHES,
        _shared_library(workspace, track, owner),
        key_lock=options.key_lock,
        among=await _pool(workspace, options),
        excluded=used,
        favoured=await favoured_after(workspace, track) if owner == workspace.id else {},
        then_id=options.before,
    )

    def is_wanted(other: Track) -> bool:
        return other.kind is Kind.TRACK and song(other) not in songs

    # The indexer knows no names or kinds, so it is asked again without what they rule out.
    for _ in range(_MOST_ROUNDS):
        matches = await workspace.ask_as(owner, query)
        found = await _with_tracks(workspace, matches, is_wanted)
        repeated = await repeats(workspace, owner, [id, *used], [other for _, other in found])
        found = [(match, other) for match, other in found if other.id not in repeated]
        if len(found) >= limit or len(matches) < query.limit:
            break
        unwanted = {match.track_id for match in matches} - {match.track_id for match, _ in found}
        query = replace(query, excluded=[*query.excluded, *unwanted], limit=2 * query.limit)
    return await _page(workspace, found[:limit])


async def favoured_after(workspace: Workspace, track: Track) -> dict[str, str]:
    """The tracks that the DJ has put after this one, each with the reason to show."""
    return dict.fromkeys(track.mixes_into, "You marked this pair") | await played_after(workspace, track)


def _shared_library(workspace: Workspace, track: Track, owner: str) -> str | None:
    return None if owner == workspace.id else track.file.library_id


async def _pool(workspace: Workspace, options: NextOptions) -> list[str] | None:
    pools = []
    if options.in_crate:
        pools.append(set(await Selection(crate_id=options.in_crate).resolve(workspace)))
    if options.in_search:
        pools.append(set(await matching_ids(workspace, options.in_search)))
    return list(set.intersection(*pools)) if pools else None


async def _with_tracks(
    workspace: Workspace, matches: list[Match], is_wanted: Callable[[Track], bool]
) -> list[tuple[Match, Track]]:
    tracks = await workspace.rows(TRACKS, [match.track_id for match in matches], await workspace.visible())
    return [(match, track) for match in matches if (track := tracks.get(match.track_id)) and is_wanted(track)]


async def _page(workspace: Workspace, found: list[tuple[Match, Track]]) -> Page[MatchItem]:
    views = await track_views.items(workspace, [track for _, track in found])
    items = [
        MatchItem(**asdict(view), score=match.score, reasons=match.reasons, warnings=match.warnings)
        for (match, _), view in zip(found, views, strict=True)
    ]
    return Page(items, len(items))


ROUTES = (similar_tracks, next_tracks)
