"""An export: the table of its kinds, and what a failing disk is reported as."""

import errno
import os
from collections.abc import Callable

from slipmat_exchange.destinations.destination import disk_full
from slipmat_exchange.exporting.bundle import export_bundle
from slipmat_exchange.transfer import Transfer
from slipmat_shared import paths
from slipmat_shared.contracts.club import ExportKind, ExportReport, ExportTracks
from slipmat_shared.errors import Refusal

EXPORTERS: dict[ExportKind, Callable[[Transfer, ExportTracks], ExportReport]] = {
    "bundle": export_bundle,
}


def export(transfer: Transfer, command: ExportTracks) -> ExportReport:
    try:
        return EXPORTERS[command.to](transfer, command)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full("The disk filled up before the export was complete.") from error
        where = f" ({paths.display(os.fsencode(error.filename))})" if error.filename and command.folder else ""
        raise Refusal(500, "export_failed", f"The export is not complete: {error.strerror or error}{where}.") from error
