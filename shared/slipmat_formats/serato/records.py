"""Serato's database, crates and sessions are all records of a four-byte tag, a length and a value."""

import struct
from collections.abc import Iterator
from pathlib import Path

from slipmat_formats.collection import Malformed

FOLDER = "_Serato_"
DATABASE = "database V2"
CRATES = "Subcrates"
CRATE_ORDER = "neworder.pref"
NESTING = "%%"
"""Stands between a crate's name and its parent's, in the name of its file."""
MAX_BYTES = 512 << 20

TEXTS = {
    b"tsng": "title",
    b"tart": "artist",
    b"talb": "album",
    b"tgen": "genre",
    b"tcom": "comment",
    b"tgrp": "grouping",
    b"trmx": "remixer",
    b"tlbl": "record_label",
    b"tcmp": "composer",
}
NUMBERS = {b"utkn": "track_number", b"udsc": "disc_number"}

_HEADER = struct.Struct(">4sI")


def read_bytes(file: Path) -> bytes:
    if file.stat().st_size > MAX_BYTES:
        raise Malformed(f"{file.name} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    return file.read_bytes()


def records(data: bytes, file_name: str) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + _HEADER.size <= len(data):
        tag, length = _HEADER.unpack_from(data, at)
        start, at = at + _HEADER.size, at + _HEADER.size + length
        if at <= len(data):
            yield tag, data[start:at]
    if at != len(data):
        raise Malformed(f"{file_name} is cut short or damaged.")


def record(tag: bytes, value: bytes | str | int) -> bytes:
    if isinstance(value, str):
        value = value.encode("utf-16-be", "replace")
    elif isinstance(value, int):
        value = min(value, 0xFFFFFFFF).to_bytes(4)
    return _HEADER.pack(tag, len(value)) + value


def text(value: bytes) -> str:
    return value.decode("utf-16-be", "replace").rstrip("\0")


def number(value: bytes) -> int:
    return int.from_bytes(value[:4])
