"""Groups of copies and of versions: the indexer's links by sound, joined with what the read models know of names."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

from slipmat_gateway.projections.tracks import CLUE_COLUMNS, TRACKS
from slipmat_gateway.read_models.store import Condition, In, Is
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.sounds import FindLinks, Links
from slipmat_shared.contracts.tracks import Kind, Track
from slipmat_shared.sound import groups
from slipmat_shared.sound.quality import best_first


class GroupKind(StrEnum):
    COPIES = "copies"
    VERSIONS = "versions"


Group = list[list[str]]
"""Each version, as the ids of its copies. A group of copies has just one."""


class Found(NamedTuple):
    groups: list[Group]
    """Those with the latest arrival come first."""
    links: Links
    dismissed: set[str]


async def find_groups(workspace: Workspace, kind: GroupKind, track_ids: Sequence[str] | None = None) -> Found:
    """All of the user's own, or those that hold one of these tracks. It reads a few columns, and no whole track."""
    namesakes = await _namesakes(workspace, track_ids) if kind is GroupKind.VERSIONS else []
    asked = [*(track_ids or ()), *(id for ids in namesakes for id in ids)]
    links = await workspace.send(FindLinks(asked, every_link=track_ids is None))
    linked = [id for recording in links.recordings for id in recording.track_ids]
    columns = ["id", "added", "dismissed", *CLUE_COLUMNS]
    rows = await workspace.models.select(TRACKS, columns, [In("id", linked), workspace.own])
    found = await asyncio.to_thread(_grouped, kind, links, namesakes, rows)
    if track_ids is not None:
        wanted = set(track_ids)
        found = [group for group in found if any(map(wanted.intersection, group))]
    return Found(found, links, {id for id, _, dismissed, *_ in rows if dismissed})


async def repeats(workspace: Workspace, owner: str, played_ids: Sequence[str], offered: Sequence[Track]) -> set[str]:
    """The offered tracks that are copies or versions of one that is played, or poorer copies of another on offer."""
    tracks = {track.id: track for track in offered}
    links = await workspace.ask_as(owner, FindLinks([*played_ids, *tracks], up_to_date=False))
    played, decoded = set(played_ids), groups.same_samples(links)
    heard = {id for ids in groups.families(links) if played.intersection(ids) for id in ids}
    same = groups.copies(links, {id: groups.Clues.of(track) for id, track in tracks.items()})
    ranked = (best_first([tracks[id] for id in ids], decoded) for ids in same if len(ids) > 1)
    return heard | {poorer.track.id for copies in ranked for poorer in copies[1:]}


async def songs_of(workspace: Workspace, named: Mapping[str, str]) -> dict[str, str]:
    """Takes each track's song by its names, and gives one name to the songs that turn out to share their sound."""
    songs = groups.Partition(named.values())
    for ids in groups.families(await workspace.send(FindLinks(list(named), up_to_date=False))):
        for one, other in pairwise(named[id] for id in ids if id in named):
            songs.join(one, other)
    return {id: songs[song][0] for id, song in named.items()}


def _grouped(kind: GroupKind, links: Links, namesakes: list[list[str]], rows: list[tuple[Any, ...]]) -> list[Group]:
    arrivals = {row[0]: (row[1], row[0]) for row in rows}
    copies = {ids[0]: ids for ids in groups.copies(links, {row[0]: groups.Clues(*row[3:]) for row in rows})}
    if kind is GroupKind.COPIES:
        found = [[same] for same in copies.values() if len(same) > 1]
    else:
        versions = ([copies[id] for id in ids if id in copies] for ids in groups.families(links, namesakes))
        found = [group for group in versions if len(group) > 1]
    return sorted(found, key=lambda group: max(arrivals[id] for same in group for id in same), reverse=True)


async def _namesakes(workspace: Workspace, track_ids: Sequence[str] | None) -> list[list[str]]:
    """The ids of the tracks that have one song's artist and title, for each song that has several."""
    where: list[Condition] = [workspace.own, Is("kind", Kind.TRACK.value)]
    if track_ids is not None:
        songs = await workspace.models.select(TRACKS, ["song"], [*where, In("id", track_ids)])
        where.append(In("song", [song for (song,) in songs]))
    by_song = defaultdict[str, list[str]](list)
    for id, song in await workspace.models.select(TRACKS, ["id", "song"], where):
        by_song[song].append(id)
    return [ids for ids in by_song.values() if len(ids) > 1]
