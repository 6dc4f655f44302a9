"""Notes what an export told the other program, by reading it back as an import would."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from slipmat_exchange.importing.work import said_on_our_timeline
from slipmat_exchange.in_step import exported_tracks, playlists
from slipmat_exchange.in_step.exported_tracks import ExportedFile, digest
from slipmat_exchange.in_step.playlists import KnownPlaylist
from slipmat_exchange.transfer import Transfer
from slipmat_formats import timeline
from slipmat_formats.collection import CollectionTrack
from slipmat_formats.program import Program
from slipmat_shared.contracts.club import Playlist
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.exported import ExportedList, ExportedWork, import_marks
from slipmat_shared.contracts.tracks import SourceWork, Track
from slipmat_shared.music.audio_start import AudioStart

MAX_CRATE_VERSIONS = 8


class Written(NamedTuple):
    track: Track
    entry: CollectionTrack
    """As the program will read it, with the path that the export gave it."""
    start: AudioStart
    sample_rate: int


def remember_export(
    transfer: Transfer, program: Program, written: Iterable[Written], folder: str | None, edition: str = ""
) -> None:
    """`folder` is where the copies will lie. None says that the export names the originals.

    Call it before the export is finished, so that no export is ever complete without being remembered.
    """
    track_ids: set[str] = set()

    def each() -> Iterator[tuple[ExportedFile, ExportedWork]]:
        for track, entry, start, sample_rate in written:
            track_ids.add(track.id)
            file = ExportedFile(
                program=program.key,
                track_id=track.id,
                folder=folder or "",
                path=entry.path,
                is_copy=folder is not None,
                seconds=track.duration_seconds,
                sample_rate=sample_rate,
                start=start,
                edition=edition,
            )
            lead_in = timeline.lead_in_seconds(program.lead_in(start), sample_rate)
            shown = SourceWork(details=track.details, work=track.shown)
            read_back = said_on_our_timeline(entry, lead_in)
            yield file, ExportedWork(shown=shown, written=read_back, imports=import_marks(track))

    exported_tracks.remember(transfer, each())
    _remember_crates(transfer, program, track_ids, folder)


def _remember_crates(transfer: Transfer, program: Program, track_ids: set[str], folder: str | None) -> None:
    known = playlists.known(transfer, program.key)
    by_crate = {playlist.crate_id: playlist for playlist in known}
    changed = {}
    for playlist in known:
        # What this export leaves out of a drive was not removed in the other program.
        if folder and playlist.origin and folder in (playlist.origin, posixpath.dirname(playlist.origin)):
            changed[playlist.place] = replace(playlist, origin=None)
    for names, crate in _with_names(transfer.setlist.playlists, ()):
        held = tuple(id for id in crate.track_ids if id in track_ids)
        earlier = by_crate.get(crate.id) or KnownPlaylist(
            place=digest(f"{program.key}/{crate.id}"),
            names=names,
            is_folder=crate.kind is CrateKind.FOLDER,
            id=crate.id,
            crate_id=crate.id,
        )
        now = changed.get(earlier.place, earlier)
        if now.origin is None:
            now = replace(now, names=names, track_ids=held)
        export = ExportedList(name=crate.name, track_ids=held)
        exports = (*(older for older in now.exports if older != export), export)
        changed[now.place] = replace(now, exports=exports[-MAX_CRATE_VERSIONS:])
    before = {playlist.place: playlist for playlist in known}
    playlists.remember(transfer, program.key, (now for place, now in changed.items() if now != before.get(place)))


def _with_names(crates: Iterable[Playlist], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Playlist]]:
    """A selection is no crate, so it is left out."""
    for crate in crates:
        if crate.id:
            yield (*above, crate.name), crate
            yield from _with_names(crate.children, (*above, crate.name))
