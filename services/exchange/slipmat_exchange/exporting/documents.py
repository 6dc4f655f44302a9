"""Writes a program's own files for an export, and reads them back."""

from dataclasses import dataclass
from pathlib import Path

from slipmat_exchange.destinations.destination import Destination, misread
from slipmat_exchange.transfer import Transfer
from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_formats.program import Program, Source


@dataclass(frozen=True)
class Documents:
    folder: Path
    index: str
    read_back: list[CollectionTrack]
    """The collection's tracks, in its order, as the program's reader finds them."""

    def put_all_but_index(self, destination: Destination) -> None:
        for file in sorted(self.folder.rglob("*")):
            name = file.relative_to(self.folder).as_posix()
            if file.is_file() and name != self.index:
                destination.put(name, file)


def write_documents(transfer: Transfer, program: Program, collection: Collection, index: str) -> Documents:
    """Into the transfer's scratch folder. `index` names the file that lists the tracks.

    It empties the collection of its tracks, which would otherwise be in memory twice.
    """
    assert program.write
    folder = transfer.scratch / "documents"
    folder.mkdir()
    program.write(collection, folder)
    written = len(collection.tracks)
    collection.tracks.clear()
    read_back = list(program.read(Source(folder / index, check=transfer.check)).tracks.values())
    if len(read_back) != written:
        raise misread(index)
    return Documents(folder, index, read_back)
