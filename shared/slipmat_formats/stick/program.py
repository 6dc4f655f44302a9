"""A player's stick as a row of the table of programs."""

from collections.abc import Iterable
from pathlib import Path

from slipmat_formats.collection import Collection
from slipmat_formats.program import Program, Source
from slipmat_formats.rekordbox.vocabulary import lead_in
from slipmat_formats.stick.places import HIDDEN_PLAYER_FOLDER, PDB, PLAYER_FOLDER, stick_at

_PDB_OPENING = bytes.fromhex("00000000 00100000 14000000")


# The reader is loaded late, since listing the programs must not need numpy or construct.
def _read(source: Source) -> Collection:
    from slipmat_formats.stick import reading

    return reading.read(source)


def _files(source: Source) -> Iterable[Path]:
    from slipmat_formats.stick import reading

    return reading.files(source)


PROGRAM = Program(
    key="stick",
    name="rekordbox stick",
    recognises=lambda source: (
        bool(stick_at(source.path)) or (source.path / PDB).is_file() or source.opening.startswith(_PDB_OPENING)
    ),
    read=_read,
    lead_in=lead_in,
    files=_files,
    places_on_drives=tuple(f"{folder}/rekordbox/{PDB}" for folder in (PLAYER_FOLDER, HIDDEN_PLAYER_FOLDER)),
)
