"""An export that copies no audio: one file for rekordbox or Traktor, which points at the originals."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from slipmat_exchange.exporting import listing
from slipmat_exchange.exporting.copies import nothing_to_export
from slipmat_exchange.exporting.documents import write_documents
from slipmat_exchange.exporting.opening import open_destination
from slipmat_exchange.exporting.remembering import Written, remember_export
from slipmat_exchange.exporting.spool import Spool
from slipmat_exchange.path_maps import PathMaps
from slipmat_exchange.readiness.check import name_of
from slipmat_exchange.readiness.inspection import unusable
from slipmat_exchange.transfer import Transfer
from slipmat_formats import timeline
from slipmat_formats.collection import Collection
from slipmat_formats.offsets import read_start
from slipmat_formats.program import Program
from slipmat_shared import paths
from slipmat_shared.contracts.club import ExportReport, ExportSummary, ExportTracks, Finding, TrackReadiness, Verdict
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import Refusal
from slipmat_shared.media.source import open_file
from slipmat_shared.music.audio_start import AudioStart


class _Original(Struct, frozen=True):
    track: Track
    start: AudioStart


def export_originals(program: Program, index: str, transfer: Transfer, command: ExportTracks) -> ExportReport:
    with closing(open_destination(transfer, command, index, with_audio=False)) as destination:
        lister = _Lister(transfer, program, PathMaps(command.maps))
        originals = Spool(transfer.scratch / "tracks", _Original, lister.list_each())
        collection = lister.collection
        if not collection.tracks:
            raise nothing_to_export(track.findings[0] for track in lister.left_out)
        collection.playlists = listing.playlist_nodes(transfer.setlist.playlists, lister.paths)
        listed_paths = list(collection.tracks)
        documents = write_documents(transfer, program, collection, index)

        def written() -> Iterator[Written]:
            for original, path, entry in zip(originals, listed_paths, documents.read_back, strict=True):
                entry = replace(entry, path=paths.display(os.fsencode(path)))
                yield Written(original.track, entry, original.start, original.track.file.sample_rate)

        remember_export(transfer, program, written(), folder=None)
        size_bytes = (documents.folder / index).stat().st_size
        destination.begin(size_bytes)
        destination.finish(documents.folder / index, lambda *_: True)
    summary = ExportSummary(
        folder=command.folder,
        tracks=len(listed_paths),
        left_out=len(lister.left_out),
        set_aside=destination.set_aside,
        size_bytes=size_bytes,
    )
    return ExportReport(summary=summary, left_out=lister.left_out, readiness=None, notes=collection.notes)


class _Lister:
    def __init__(self, transfer: Transfer, program: Program, maps: PathMaps) -> None:
        self._transfer, self._program, self._maps = transfer, program, maps
        self.collection = Collection()
        self.paths: dict[str, str] = {}
        """By track id."""
        self.left_out: list[TrackReadiness] = []

    def list_each(self) -> Generator[_Original]:
        track_ids = self._transfer.setlist.track_ids
        self._transfer.task.total = len(track_ids)
        for track in self._transfer.tracks(track_ids):
            try:
                start = self._start_of(track)
            except (OSError, Refusal) as error:
                self._leave_out(track, unusable(error))
            else:
                if self._add(track, start):
                    yield _Original(track, start)
            self._transfer.advance()

    def _start_of(self, track: Track) -> AudioStart:
        with open_file(self._transfer.locate(track.file)) as audio:
            return read_start(audio, track.file.container)

    def _add(self, track: Track, start: AudioStart) -> bool:
        """False if another track has its path, as when two maps lead to one folder."""
        root = self._transfer.root(track.file.library_id) or b""
        path = self.paths[track.id] = self._maps.apply(os.fsdecode(os.path.join(root, track.file.path)))
        if path in self.collection.tracks:
            self.collection.note(path, "Two tracks have this path after the maps. Only the first was written.")
            return False
        lead_in = timeline.lead_in_seconds(self._program.lead_in(start), track.file.sample_rate)
        listed = listing.listed(track, path, timeline.shifted(track.shown, lead_in))
        self.collection.add(listing.anchored(listed) if self._program.rounds_tempos else listed)
        return True

    def _leave_out(self, track: Track, finding: Finding) -> None:
        path = paths.display(track.file.path)
        checked = TrackReadiness(
            track_id=track.id, name=name_of(track), path=path, verdict=Verdict.FAILS, findings=[finding]
        )
        self.left_out.append(checked)
