"""What Slipmat has told other programs. When it comes back in an import, it is not mistaken for their work."""

import hashlib

import msgspec
from msgspec import Struct

from slipmat_shared.contracts.tracks import SourceWork, Track


class ExportedWork(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One export of a track. Both versions are on Slipmat's timeline."""

    shown: SourceWork
    """What Slipmat showed then."""
    written: SourceWork
    """How the export reads back. A program may have fewer pads or colours, or round a time."""
    imports: dict[str, str] = {}
    """`import_marks` of the track then. Once a source has said something new, this export is behind it."""


class ExportedList(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One export of a crate."""

    name: str
    track_ids: tuple[str, ...] = ()


def import_marks(track: Track) -> dict[str, str]:
    """A digest of what each source last said."""
    return {
        source: hashlib.blake2b(msgspec.json.encode(said), digest_size=8).hexdigest()
        for source, said in track.imports.items()
    }
