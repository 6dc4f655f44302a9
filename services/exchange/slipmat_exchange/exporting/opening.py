"""Opens the folder or the ZIP that an export was asked for."""

from pathlib import Path

from slipmat_exchange.destinations.archive import Archive
from slipmat_exchange.destinations.destination import Destination
from slipmat_exchange.destinations.folder import Folder
from slipmat_exchange.exporting.places import refuse_data_folder, refuse_libraries
from slipmat_exchange.transfer import Transfer
from slipmat_shared.contracts.club import ExportTracks


def open_destination(transfer: Transfer, command: ExportTracks, index: str) -> Destination:
    """`index` names the file that is written last, and so marks the export as complete."""
    if command.folder:
        return Folder(folder_for_copies(transfer, command.folder), command.to, index, transfer.check)
    return Archive(transfer.files.archive(transfer.task.id), transfer.scratch, index, transfer.check)


def folder_for_copies(transfer: Transfer, folder: str) -> Path:
    """Refuses one where copies of tracks would do harm."""
    path = Path(folder).resolve()
    refuse_data_folder(path, transfer.exchange.settings.data_dir)
    refuse_libraries(path, filter(None, map(transfer.root, transfer.setlist.library_ids)))
    return path
