"""Random damage that reaches past a format's outer checks, to the code that reads its values."""

import re
import sqlite3
import struct
import zlib
from contextlib import closing, suppress

from slipmat_formats.sqlite_files import HEADER

NUMBERS = (0, -1, 1, 255, 2**31 - 1, 2**63 - 1, -(2**63), 1e-300, 0.001, 1e18, 1e308, float("inf"), -float("inf"))
TEXTS = ("", " ", "nan", "../..", "/", "C:", "%", "%00", "file://[", "²", "٣", "9" * 5000, "0000-00-00", "9999/99/99")
PACKED_NUMBERS = [
    struct.pack(order + form, number)
    for order in "<>"
    for form, numbers in {
        "H": (0, 1, 0xFFFF),
        "I": (0, 1, 0x7FFFFFFF, 0xFFFFFFFF),
        "q": (-1, 2**62),
        "f": (1e-30, 1e30, float("inf"), float("nan")),
        "d": (1e-300, 1e300, float("inf"), float("nan")),
    }.items()
    for number in numbers
]

_XML_VALUE = re.compile(rb'(?<==")[^"]*(?=")|(?<=>)[^<>\n]+(?=<)|-?\d[\d.]*')
_XML_PART = re.compile(rb'<[^<>]*>| \w+="[^"]*"|.+\n')


def damage_file(file, chance):
    content = file.read_bytes()
    if content.startswith(HEADER) and chance.random() < 0.9:
        _damage_cell(file, chance)
    elif b"\0" not in content and chance.random() < 0.9:
        file.write_bytes(_damage_text(content, chance))
    else:
        file.write_bytes(damage_bytes(content, chance))


def damage_bytes(content, chance):
    # Most of a page on a stick is zeros that nothing reads, so places beside other bytes are chosen.
    places = [place for place, byte in enumerate(content) if byte] or [0]
    at = max(0, chance.choice(places) - chance.randrange(4))
    match chance.randrange(8):
        case 0:
            return content[:at]
        case 1:
            return content[:at] + content[chance.choice(places) :]
        case 2 | 3:
            new = chance.randbytes(1)
        case _:
            new = chance.choice(PACKED_NUMBERS)
    return content[:at] + new + content[at + len(new) :]


def _damage_text(content, chance):
    if chance.random() < 0.7:
        pattern, choices = _XML_VALUE, [str(value).encode() for value in NUMBERS + TEXTS]
    else:
        pattern, choices = _XML_PART, [b"", *_XML_PART.findall(content)]
    if not (parts := list(pattern.finditer(content))):
        return content
    start, end = chance.choice(parts).span()
    return content[:start] + chance.choice(choices) + content[end:]


def _damage_cell(file, chance):
    with (
        suppress(sqlite3.DatabaseError, IndexError, UnicodeError),
        closing(sqlite3.connect(file)) as database,
        database,
    ):
        (table,) = chance.choice(database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall())
        rows = database.execute(f"SELECT rowid, * FROM {table}")
        row, *values = chance.choice(rows.fetchall())
        column, value = chance.choice(list(zip(rows.description[1:], values, strict=True)))
        new = _damage_blob(value, chance) if isinstance(value, bytes) else chance.choice([None, 2, *NUMBERS, *TEXTS])
        database.execute(f'UPDATE {table} SET "{column[0]}" = ? WHERE rowid = ?', (new, row))


def _damage_blob(blob, chance):
    try:
        inside = damage_bytes(zlib.decompress(blob[4:]), chance)
    except zlib.error:
        return damage_bytes(blob, chance)
    return len(inside).to_bytes(4) + zlib.compress(inside)
