"""An export: the table of its kinds, and what a failing disk is reported as."""

import errno
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from slipmat_exchange.destinations.destination import disk_full
from slipmat_exchange.exporting.bundle import export_bundle
from slipmat_exchange.exporting.originals import export_originals
from slipmat_exchange.exporting.serato import export_serato
from slipmat_exchange.in_step import links
from slipmat_exchange.stick.export import export_stick
from slipmat_exchange.transfer import Transfer
from slipmat_formats import rekordbox, traktor
from slipmat_shared import paths
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.club import ExportKind, ExportReport, ExportTracks
from slipmat_shared.contracts.offers import TracksExported
from slipmat_shared.errors import Refusal


class Exporter(NamedTuple):
    name: str
    """For people."""
    run: Callable[[Transfer, ExportTracks], ExportReport]
    next_step: str


_IDS_PER_EVENT = 1000
_KEEP_GRIDS = "In rekordbox's Analysis preferences, first untick BPM/Grid and Key, or it overwrites them."

EXPORTERS: dict[ExportKind, Exporter] = {
    "bundle": Exporter(
        "A bundle",
        export_bundle,
        f"Next, import rekordbox.xml in rekordbox, and export to the stick from there. {_KEEP_GRIDS}",
    ),
    "stick": Exporter(
        "A stick",
        export_stick,
        "No player has read a stick from Slipmat yet. Before the gig, load a track on one, and try its grid and cues.",
    ),
    "rekordbox": Exporter(
        "rekordbox",
        partial(export_originals, rekordbox.XML, rekordbox.xml_writer.FILE_NAME),
        f"Next, choose rekordbox.xml as rekordbox's imported library, and import its playlists. {_KEEP_GRIDS}",
    ),
    "traktor": Exporter(
        "Traktor",
        partial(export_originals, traktor.PROGRAM, traktor.writer.FILE_NAME),
        "Next, right-click Traktor's Track Collection, choose Import another Collection, and open slipmat.nml.",
    ),
    "serato": Exporter(
        "Serato", export_serato, "Serato finds the crates when _Serato_ and Contents lie at the top of a drive."
    ),
}


def export(transfer: Transfer, command: ExportTracks) -> ExportReport:
    exporter = EXPORTERS[command.to]
    # Said first, so that an analysis that ends during the export cannot move a grid that has just been written.
    for batch in in_batches(transfer.setlist.track_ids, _IDS_PER_EVENT):
        with transfer.task.transaction():
            transfer.exchange.announce(transfer.workspace, TracksExported(tuple(batch)))
    try:
        report = exporter.run(transfer, command)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full("The disk filled up before the export was complete.") from error
        where = f" ({paths.display(os.fsencode(error.filename))})" if error.filename and command.folder else ""
        raise Refusal(500, "export_failed", f"The export is not complete: {error.strerror or error}{where}.") from error
    if command.kept_set and command.folder:
        links.add(transfer, command, command.folder, exporter.name, command.kept_set.digest)
    report.summary.to, report.summary.next_step = command.to, exporter.next_step
    return report
