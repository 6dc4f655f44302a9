"""Opens the folder or the ZIP that an export was asked for."""

from pathlib import Path

from slipmat_exchange.destinations.archive import Archive
from slipmat_exchange.destinations.destination import Destination
from slipmat_exchange.destinations.folder import Folder
from slipmat_exchange.exporting.places import refuse_data_folder, refuse_libraries
from slipmat_exchange.transfer import Transfer
from slipmat_shared.contracts.club import ExportTracks
from slipmat_shared.errors import conflict


def open_destination(transfer: Transfer, command: ExportTracks, index: str, *, with_audio: bool = True) -> Destination:
    """`index` names the file that is written last, and so marks the export as complete."""
    if not command.folder:
        return Archive(transfer.files.archive(transfer.task.id), transfer.scratch, index, transfer.check)
    if with_audio:
        path = folder_for_copies(transfer, command.folder)
    else:
        path = Path(command.folder).resolve()
        refuse_data_folder(path, transfer.exchange.settings.data_dir)
    folder = Folder(path, command.to, index, transfer.check)
    # Where a drive was mounted there may now be another drive, or an empty folder on this machine's own disk.
    if command.is_repeat and not folder.holds_earlier_export:
        raise conflict("export_gone", f"The earlier export is no longer in {path}. Is its disk connected?")
    return folder


def folder_for_copies(transfer: Transfer, folder: str) -> Path:
    """Refuses one where copies of tracks would do harm."""
    path = Path(folder).resolve()
    refuse_data_folder(path, transfer.exchange.settings.data_dir)
    refuse_libraries(path, filter(None, map(transfer.root, transfer.setlist.library_ids)))
    return path
