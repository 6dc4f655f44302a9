"""The set that a readiness check or an export is about: its tracks, and its crates with their folders."""

import hashlib
from collections import defaultdict
from typing import Annotated

import msgspec
from msgspec import Meta

from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.libraries import LIBRARIES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.selection import TRACKS_PER_COMMAND, Selection, crate_track_ids, matching_ids
from slipmat_gateway.workspace import Workspace
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.club import PlayerNames, Playlist, Setlist
from slipmat_shared.contracts.crates import Crate, CrateKind
from slipmat_shared.errors import invalid, not_found


class SetRequest(Selection, kw_only=True):
    """Give `track_ids`, `search` or crates. With none, it is the whole library with all its crates."""

    crate_ids: Annotated[list[str], Meta(min_length=1, max_length=1000)] | None = None
    players: PlayerNames = ("any",)

    async def setlist(self, workspace: Workspace) -> Setlist:
        if [self.track_ids, self.search, self.crate_id, self.crate_ids].count(None) < 3:
            raise invalid("bad_selection", "Give at most one of `track_ids`, `search`, `crate_id` and `crate_ids`.")
        if self.track_ids is not None or self.search is not None:
            track_ids = await self.resolve(workspace)
            playlists: tuple[Playlist, ...] = (Playlist(name="Selection", track_ids=tuple(track_ids)),)
        else:
            chosen = self.crate_ids if self.crate_id is None else [self.crate_id]
            playlists = await _crate_tree(workspace, chosen)
            track_ids = list(dict.fromkeys(_held(playlists))) if chosen else await matching_ids(workspace, "")
        if not track_ids:
            raise invalid("no_tracks", "There are no tracks in that selection.")
        libraries = await workspace.models.select(LIBRARIES, ["id"], [workspace.own])
        return Setlist(track_ids=track_ids, playlists=playlists, library_ids=tuple(id for (id,) in libraries))


async def digest_of(workspace: Workspace, setlist: Setlist) -> str:
    """It changes whenever an export of the set would."""
    libraries = await workspace.rows(LIBRARIES, setlist.library_ids)
    roots = sorted(library.root for library in libraries.values())
    digest = hashlib.blake2b(msgspec.json.encode((setlist.playlists, roots)), digest_size=16)
    for batch in in_batches(sorted(setlist.track_ids), TRACKS_PER_COMMAND):
        for _, track in sorted((await workspace.rows(TRACKS, batch)).items()):
            digest.update(msgspec.json.encode((track.file, track.available, track.details, track.shown)))
    return digest.hexdigest()


async def _crate_tree(workspace: Workspace, chosen: list[str] | None) -> tuple[Playlist, ...]:
    """The chosen crates, or all, with the folders above them and everything below them."""
    crates = [crate for _, crate in await workspace.models.find(CRATES, [workspace.own])]
    wanted = set(chosen or ())
    if wanted - {crate.id for crate in crates}:
        raise not_found("crate")
    children: defaultdict[str | None, list[Crate]] = defaultdict(list)
    for crate in sorted(crates, key=lambda crate: crate.created_at):
        children[crate.parent_id].append(crate)

    async def branches(parent_id: str | None, whole: bool) -> tuple[Playlist, ...]:
        playlists = []
        for crate in children[parent_id]:
            taken = whole or crate.id in wanted
            if crate.kind is CrateKind.FOLDER:
                if (below := await branches(crate.id, taken)) or taken:
                    playlists.append(Playlist(name=crate.name, id=crate.id, kind=crate.kind, children=below))
            elif taken:
                playlists.append(
                    Playlist(name=crate.name, id=crate.id, track_ids=tuple(await crate_track_ids(workspace, crate)))
                )
        return tuple(playlists)

    return await branches(None, whole=chosen is None)


def _held(playlists: tuple[Playlist, ...]) -> list[str]:
    return [id for playlist in playlists for id in (*playlist.track_ids, *_held(playlist.children))]
