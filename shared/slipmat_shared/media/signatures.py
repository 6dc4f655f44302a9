"""Kinds of file that are no audio, but can hold some.

MP3 has no header of its own, so FFmpeg finds its frames inside almost anything, such as a ZIP of two songs.
"""

import os
from typing import BinaryIO

ZIP = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")

_SIGNATURES: tuple[tuple[str, int, bytes | tuple[bytes, ...]], ...] = (
    ("a ZIP archive", 0, ZIP),
    ("a RAR archive", 0, b"Rar!\x1a\x07"),
    ("a 7-Zip archive", 0, b"7z\xbc\xaf\x27\x1c"),
    ("a tar archive", 257, (b"ustar\x0000", b"ustar  \x00")),
    ("a compressed archive", 0, (b"\x1f\x8b\x08", b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd", b"xar!", b"MSCF", b"!<arch>")),
    ("a disc image", 32_769, b"CD001"),
    ("a document", 0, (b"%PDF-", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")),
    ("a database", 0, b"SQLite format 3\x00"),
    ("a program", 0, (b"MZ\x90\x00", b"MZP\x00", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")),
    ("a picture", 0, (b"\xff\xd8\xff", b"\x89PNG\r\n", b"GIF87a", b"GIF89a")),
)
_OPENING_BYTES = 512


def other_kind(file: BinaryIO) -> str | None:
    """What the file is instead, in words for the user."""
    opening = os.pread(file.fileno(), _OPENING_BYTES, 0)
    for kind, offset, marks in _SIGNATURES:
        if (opening[offset:] if offset < _OPENING_BYTES else os.pread(file.fileno(), 8, offset)).startswith(marks):
            return kind
    return None
