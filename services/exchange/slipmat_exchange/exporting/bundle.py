"""A bundle: copies that the venue's players take, with a collection for rekordbox, playlists and a track list."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from slipmat_exchange.destinations.destination import Destination
from slipmat_exchange.destinations.folder import PLAYLIST_FOLDER
from slipmat_exchange.exporting import listing, spreadsheet
from slipmat_exchange.exporting.copies import CopyRules, copy_tracks, name_by_artist
from slipmat_exchange.exporting.documents import write_documents
from slipmat_exchange.exporting.opening import open_destination
from slipmat_exchange.exporting.places import base_path_of
from slipmat_exchange.exporting.remembering import remember_export
from slipmat_exchange.readiness import players
from slipmat_exchange.readiness.report import readiness_lines
from slipmat_exchange.transfer import Transfer
from slipmat_formats import m3u, names, rekordbox
from slipmat_formats.collection import PlaylistNode
from slipmat_formats.rekordbox import vocabulary, xml_writer
from slipmat_shared.contracts.club import ExportReport, ExportTracks


def export_bundle(transfer: Transfer, command: ExportTracks) -> ExportReport:
    base_path = base_path_of(command)
    with closing(open_destination(transfer, command, xml_writer.FILE_NAME)) as destination:
        rules = CopyRules(
            name=partial(name_by_artist, destination, vocabulary.MAX_PATH - names.units(base_path)),
            lead_in=vocabulary.lead_in,
            players=players.named(command.players),
            all_aiff=command.all_aiff,
        )
        copies = copy_tracks(transfer, destination, rules)
        collection = copies.collection(base_path)
        collection.tracks = {path: listing.anchored(track) for path, track in collection.tracks.items()}
        document = partial(_document, destination, transfer.scratch / "document")
        for title, playlist in _flattened(collection.playlists):
            with document([PLAYLIST_FOLDER], title, ".m3u8") as out:
                out.writelines(m3u.lines(collection, playlist, way_up=".."))
        with document([], "tracks", ".csv") as out:
            spreadsheet.write_csv(out, copies.placed, copies.readiness)
        with document([], "readiness", ".txt") as out:
            out.writelines(f"{line}\n" for line in readiness_lines(copies.readiness))
        documents = write_documents(transfer, rekordbox.XML, collection, xml_writer.FILE_NAME)
        written = (copy.written_as(entry) for copy, entry in zip(copies.placed, documents.read_back, strict=True))
        remember_export(transfer, rekordbox.XML, written, base_path)
        destination.finish(documents.folder / xml_writer.FILE_NAME, copies.is_wanted)
    return copies.report(command, destination)


@contextmanager
def _document(destination: Destination, draft: Path, folders: list[str], stem: str, suffix: str) -> Iterator[TextIO]:
    with draft.open("w", encoding="utf-8", newline="") as out:
        yield out
    destination.put(destination.names.claim(folders, stem, suffix), draft)


def _flattened(playlists: Iterable[PlaylistNode], prefix: str = "") -> Iterator[tuple[str, PlaylistNode]]:
    for playlist in playlists:
        if playlist.is_folder:
            yield from _flattened(playlist.children, f"{prefix}{playlist.name} - "[-names.MAX_FOLDER :])
        else:
            yield prefix + playlist.name, playlist
