"""Keeps what a write replaced: a recipe that makes the old file again, to the byte, out of the new one.

The recipe copies from the new file whatever the two share, such as the audio and pictures, so it is seldom larger than
a few kilobytes. It lies in the workspace's folder, and so is in every backup.
"""

import hashlib
import mmap
import zlib
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from slipmat_shared.contracts.jobs import FileStamp
from slipmat_shared.files import sha256_of, write_atomically

FOLDER = "old-tags"
RESTORE_TASK = "restore_tags"

_BLOCK_BYTES = 2048
_SEARCHED_BYTES = 16 << 20
"""How far a block may have moved. One that has moved further is stored, which costs only space."""

Piece = bytes | tuple[int, int]
"""Bytes of the old file, or the start and end of a stretch of the new one."""


Changes = dict[str, tuple[str | int | None, str | int | None] | None]
"""Each field's value before and after. It is None for a cover and Serato's cues, which only the pieces hold."""


class OldTags(Struct, frozen=True):
    old_sha256: str
    new_sha256: str
    old_stamp: FileStamp
    pieces: list[Piece]
    changes: Changes
    left: list[str]
    """Where this was an undo, the fields that it could not put back."""

    @property
    def serato(self) -> bool:
        return "serato" in self.changes


def folder_of(workspace_dir: Path, action_id: str) -> Path:
    """It holds a file for each track that the action wrote to. An action's id may be any text, and so is hashed."""
    return workspace_dir / FOLDER / hashlib.blake2b(action_id.encode(), digest_size=16).hexdigest()


def keep(path: Path, old: BinaryIO, new: BinaryIO, stamp: FileStamp, changes: Changes, left: list[str]) -> OldTags:
    with _mapped(old) as old_bytes, _mapped(new) as new_bytes:
        pieces = _pieces(old_bytes, new_bytes)
    kept = OldTags(sha256_of(old), sha256_of(new), stamp, pieces, changes, left)
    write_atomically(path, zlib.compress(msgspec.msgpack.encode(kept)))
    return kept


def load(path: Path) -> OldTags:
    return msgspec.msgpack.decode(zlib.decompress(path.read_bytes()), type=OldTags)


def rebuild(kept: OldTags, new: BinaryIO, old: BinaryIO) -> None:
    with _mapped(new) as new_bytes, memoryview(new_bytes) as view:
        for piece in kept.pieces:
            old.write(piece if isinstance(piece, bytes) else view[piece[0] : piece[1]])
    old.flush()


def _mapped(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _pieces(old: mmap.mmap, new: mmap.mmap) -> list[Piece]:
    pieces: list[Piece] = []
    shift = 0
    for start in range(0, len(old), _BLOCK_BYTES):
        block, at = old[start : start + _BLOCK_BYTES], start + shift
        if at < 0 or new[at : at + len(block)] != block:
            at = new.find(block, max(start - _SEARCHED_BYTES, 0), start + _SEARCHED_BYTES)
        if at < 0:
            pieces.append(block)
            continue
        shift = at - start
        if pieces and isinstance(last := pieces[-1], tuple) and last[1] == at:
            pieces[-1] = (last[0], at + len(block))
        else:
            pieces.append((at, at + len(block)))
    return pieces
