"""Slipmat's tracks and crates, as the collection that the formats' writers take."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from slipmat_exchange.readiness.check import name_of
from slipmat_formats import anchors, my_tags
from slipmat_formats.collection import CollectionTrack, PlaylistNode
from slipmat_shared.contracts.club import Playlist
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.tracks import Preparation, Track


def listed(track: Track, path: str, work: Preparation) -> CollectionTrack:
    """`work` is on the other program's timeline."""
    return CollectionTrack(
        path=path,
        id=track.id,
        seconds=track.duration_seconds,
        name=name_of(track),
        details=my_tags.into_comment(track.details),
        work=work,
        added_on=datetime.fromtimestamp(track.added_at, UTC).date(),
        size_bytes=track.file.size_bytes,
        sample_rate=track.file.sample_rate,
        bitrate_kbps=track.file.bitrate_kbps,
    )


def anchored(track: CollectionTrack) -> CollectionTrack:
    """For a program that is given tempos, and may round them."""
    if not track.work.grid:
        return track
    return replace(track, work=replace(track.work, grid=anchors.with_anchors(track.work.grid, track.seconds or 0)))


def playlist_nodes(playlists: Iterable[Playlist], paths: Mapping[str, str]) -> list[PlaylistNode]:
    """`paths` is by track id. A track that has none was left out."""
    return [
        PlaylistNode(
            playlist.name,
            is_folder=playlist.kind is CrateKind.FOLDER,
            id=playlist.id,
            paths=[paths[id] for id in playlist.track_ids if id in paths],
            children=playlist_nodes(playlist.children, paths),
        )
        for playlist in playlists
    ]
