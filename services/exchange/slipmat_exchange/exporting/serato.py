"""A Serato drive: `_Serato_`, and copies that hold their cues and grids in their tags."""

from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from slipmat_exchange.destinations.folder import Folder
from slipmat_exchange.exporting.copies import Copy, CopyRules, copy_tracks, name_by_artist
from slipmat_exchange.exporting.documents import write_documents
from slipmat_exchange.exporting.opening import open_destination
from slipmat_exchange.exporting.remembering import remember_export
from slipmat_exchange.importing.run import import_source
from slipmat_exchange.importing.work import with_audio_tags
from slipmat_exchange.readiness.players import Format, Player
from slipmat_exchange.transfer import Transfer
from slipmat_formats import serato
from slipmat_formats.collection import CollectionTrack, Malformed
from slipmat_formats.program import Source
from slipmat_formats.serato import audio_tags
from slipmat_shared.contracts.club import ExportReport, ExportTracks, ImportSummary

INDEX = "_Serato_/database V2"
MAX_PATH = 240
"""Windows takes 259 characters, with the drive's letter."""

SERATO = Player("Serato DJ", dict.fromkeys(Format, (32_000, 44_100, 48_000, 88_200, 96_000)))
"""The formats that Serato plays and that can hold its cues. Anything else is converted."""


def export_serato(transfer: Transfer, command: ExportTracks) -> ExportReport:
    with closing(open_destination(transfer, command, INDEX)) as destination:
        taken_in = _take_in(transfer, destination) if isinstance(destination, Folder) else None
        rules = CopyRules(
            name=partial(name_by_artist, destination, MAX_PATH),
            lead_in=serato.PROGRAM.lead_in,
            players=[SERATO],
            all_aiff=command.all_aiff,
            program=serato.PROGRAM,
        )
        copies = copy_tracks(transfer, destination, rules)
        collection = copies.collection()
        documents = write_documents(transfer, serato.PROGRAM, collection, INDEX)
        folder = Path(command.folder).resolve() if command.folder else None
        written = (
            copy.written_as(with_audio_tags(entry, _in_tags(copy, folder)))
            for copy, entry in zip(copies.placed, documents.read_back, strict=True)
        )
        remember_export(transfer, serato.PROGRAM, written, str(folder or ""))
        documents.put_all_but_index(destination)
        destination.finish(documents.folder / INDEX, copies.is_wanted)
    report = copies.report(command, destination, collection.notes)
    return replace(report, taken_in=taken_in)


def _in_tags(copy: Copy, folder: Path | None) -> CollectionTrack | None:
    return audio_tags.read_file(folder / copy.listed.path) if folder and copy.unchanged else copy.in_tags


def _take_in(transfer: Transfer, folder: Folder) -> ImportSummary | None:
    """What was done in Serato since the last export is only on the drive, so it is imported first."""
    if not folder.has_been_edited() or not (folder.root / INDEX).is_file():
        return None
    try:
        report = import_source(transfer, Source(folder.root, check=transfer.check))
    except Malformed:
        return None  # whatever was changed is set aside instead
    # A track that Slipmat does not know is listed only in Serato's own files, so those are then set aside.
    folder.accept_edits(in_documents=not report.unmatched)
    return report.summary
