"""`export.pdb`, the database that the CDJ-3000 and all older players read."""

from pathlib import Path

from slipmat_formats.stick.layouts import Damaged
from slipmat_formats.stick.library import StickLibrary, library_of, rows_of
from slipmat_formats.stick.pages import Database, write_database
from slipmat_shared.media.source import open_file, size_of

MAX_BYTES = 256 << 20
"""Ten times what the largest sticks have."""


def write_pdb(library: StickLibrary) -> bytes:
    return write_database(rows_of(library))


def read_pdb(path: Path) -> StickLibrary:
    """Raises Damaged."""
    return library_of(open_pdb(path).rows)


def open_pdb(path: Path) -> Database:
    with open_file(path) as file:
        if size_of(file) > MAX_BYTES:
            raise Damaged(f"It is larger than the limit of {MAX_BYTES >> 20} MB.")
        return Database(file.read())
