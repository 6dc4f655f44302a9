"""The layout of analysis files: a header, then tagged sections. All numbers are big-endian."""

import io
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from construct import Bytes, Default, Int8ub, Int16ub, Int24ub, Int32ub, Int64ub

from slipmat_formats.stick.layouts import Damaged, Fields, Layout
from slipmat_shared.media.source import open_file, size_of

NO_TIME, NO_CUE = 0xFFFFFFFF, 0xFFFF
MEMORY_LIST, HOT_LIST = 0, 1
POINT, LOOP = 1, 2
ACTIVE_LOOP = 4
SEEK_POINTS = 400
COLUMNS_PER_SECOND = 150
PREVIEW_COLUMNS = {"PWAV": 400, "PWV2": 100, "PWV4": 1200, "PWV6": 1200}
DETAIL_TAGS = ("PWV3", "PWV5", "PWV7")
COLUMN_BYTES = {"PWAV": 1, "PWV2": 1, "PWV3": 1, "PWV4": 6, "PWV5": 2, "PWV6": 3, "PWV7": 3}

_MAX_FILE_BYTES = 64 << 20
_MAX_SECTIONS = 100
_LONGEST_HEADER = 56

FILE_HEADER = Layout(
    tag=Default(Bytes(4), b"PMAI"),
    header_size=Default(Int32ub, 28),
    size=Int32ub,
    version=Default(Bytes(16), bytes.fromhex("00000001 00010000 00010000 00000000")),
)
SECTION_HEADER = Layout(tag=Bytes(4), header_size=Int32ub, size=Int32ub)


def _waveform(tag: str, **rest: Any) -> Layout:
    return Layout(column_size=Default(Int32ub, COLUMN_BYTES[tag]), count=Int32ub, **rest)


_SMALL_PREVIEW = Layout(count=Int32ub, mark=Default(Int32ub, 0x10000))
HEADERS = {
    "PPTH": Layout(path_size=Int32ub),
    "PVBR": Layout(gap=Default(Int32ub, 0)),
    "PVB2": Layout(gap=Default(Int32ub, 0), samples=Int64ub, count=Int32ub, entry_size=Default(Int32ub, 20)),
    "PQTZ": Layout(gap=Default(Int32ub, 0), mark=Default(Int32ub, 0x80000), count=Int32ub),
    "PQT2": Layout(
        first_gap=Default(Int32ub, 0),
        version=Int32ub,
        second_gap=Default(Int32ub, 0),
        first_beat=Bytes(8),
        last_beat=Bytes(8),
        count=Int32ub,
        checksum=Int32ub,
        tail=Default(Int64ub, 0),
    ),
    "PCOB": Layout(list=Int32ub, gap=Default(Int16ub, 0), count=Int16ub, last_memory_cue=Int32ub),
    "PCO2": Layout(list=Int32ub, count=Int16ub, gap=Default(Int16ub, 0)),
    "PWAV": _SMALL_PREVIEW,
    "PWV2": _SMALL_PREVIEW,
    "PWV3": _waveform("PWV3", mark=Default(Int32ub, 0x960000)),
    "PWV4": _waveform("PWV4", mark=Default(Int32ub, 0)),
    "PWV5": _waveform("PWV5", mark=Default(Int32ub, 0x960305)),
    "PWV6": _waveform("PWV6"),
    "PWV7": _waveform("PWV7", mark=Default(Int32ub, 0x960000)),
    "PWVC": Layout(gap=Default(Int16ub, 0)),
    "PSSI": Layout(version=Int16ub, entry_size=Default(Int16ub, 24), count=Int16ub, masked=Bytes(14)),
}
"""What follows the lengths in each section's header."""

ORDER = {
    ".DAT": ("PPTH", "PVBR", "PQTZ", "PWAV", "PWV2", "PCOB", "PCOB"),
    ".EXT": ("PPTH", "PWV3", "PCOB", "PCOB", "PCO2", "PCO2", "PQT2", "PWV5", "PWV4", "PVB2", "PSSI"),
    ".2EX": ("PPTH", "PWV7", "PWV6", "PWVC"),
}
OPTIONAL = ("PQT2", "PVB2", "PSSI")

# Long runs of numbers are described to numpy, which reads and writes them all at once.
BEAT = np.dtype([("place", ">u2"), ("bpm_x100", ">u2"), ("milliseconds", ">u4")])
MICROSECONDS = np.dtype(">u2")
MP3_SEEK_TABLE = np.dtype([("offsets", ">u4", SEEK_POINTS), ("samples", ">u4")])
FLAC_SEEK_POINT = np.dtype([("sample", ">u8"), ("offset", ">u8"), ("block_size", ">u4")])

BASIC_CUE = Layout(
    tag=Default(Bytes(4), b"PCPT"),
    header_size=Default(Int32ub, 0x1C),
    size=Default(Int32ub, 0x38),
    hot_cue=Int32ub,
    status=Int32ub,
    mark=Default(Int32ub, 0x10000),
    previous=Int16ub,
    next=Int16ub,
    kind=Int8ub,
    time_unit=Default(Int24ub, 1000),
    milliseconds=Int32ub,
    end_milliseconds=Int32ub,
    tail=Bytes(16),
)
"""An entry of PCOB, which every player reads."""
RICH_CUE = Layout(
    tag=Default(Bytes(4), b"PCP2"),
    header_size=Default(Int32ub, 0x10),
    size=Int32ub,
    hot_cue=Int32ub,
    kind=Int8ub,
    time_unit=Default(Int24ub, 1000),
    milliseconds=Int32ub,
    end_milliseconds=Int32ub,
    colour_id=Int8ub,
    mark=Bytes(7),
    loop_numerator=Int16ub,
    loop_denominator=Int16ub,
)
"""An entry of PCO2. Its name and then its pad's colour follow, except in the oldest files."""
CUE_NAME = Layout(name_size=Int32ub)
PAD_COLOUR = Layout(colour_code=Int8ub, pad_rgb=Int24ub)
RICH_CUE_BYTES = 88


class Section:
    def __init__(self, tag: str, header_size: int, size: int, data: bytes) -> None:
        self.tag, self.header_size, self.size = tag, header_size, size
        self.data = data
        """All of it, or only its header if the rest was skipped."""

    @cached_property
    def header(self) -> Fields:
        return HEADERS[self.tag].read(self.data, SECTION_HEADER.size)

    @property
    def body(self) -> bytes:
        return self.data[self.header_size :]

    def entries(self, kind: np.dtype[Any]) -> np.ndarray:
        if self.header["count"] * kind.itemsize != len(self.body):
            raise Damaged(f"{self.tag} does not hold as many entries as it counts.")
        return np.frombuffer(self.body, kind)


def read_sections(path: Path, skip: Collection[str] = DETAIL_TAGS) -> list[Section]:
    """The bodies of the sections in `skip` are not read. The detailed waveforms are nearly all of a file."""
    with open_file(path) as file:
        return _sections(file, size_of(file), skip)


def sections_in(content: bytes) -> list[Section]:
    return _sections(io.BytesIO(content), len(content), DETAIL_TAGS)


def _sections(file: BinaryIO, file_size: int, skip: Collection[str]) -> list[Section]:
    header = FILE_HEADER.read(file.read(FILE_HEADER.size))
    if header["tag"] != b"PMAI" or header["size"] != file_size or file_size > _MAX_FILE_BYTES:
        raise Damaged("It is not a whole analysis file.")
    sections: list[Section] = []
    at = header["header_size"]
    while at < file_size:
        file.seek(at)
        opening = file.read(_LONGEST_HEADER)
        lengths = SECTION_HEADER.read(opening)
        tag, header_size, size = lengths["tag"].decode("ascii", "replace"), lengths["header_size"], lengths["size"]
        if not SECTION_HEADER.size <= header_size <= size <= file_size - at or len(sections) == _MAX_SECTIONS:
            raise Damaged(f"The section at byte {at} has impossible lengths.")
        rest = b"" if tag in skip else file.read(max(size - len(opening), 0))
        sections.append(Section(tag, header_size, size, opening[: header_size if tag in skip else size] + rest))
        at += size
    return sections


def write_section(tag: str, body: bytes, **fields: Any) -> bytes:
    header = HEADERS[tag].write(**fields)
    header_size = SECTION_HEADER.size + len(header)
    return SECTION_HEADER.write(tag=tag.encode(), header_size=header_size, size=header_size + len(body)) + header + body


def write_file(sections: Iterable[bytes]) -> bytes:
    content = b"".join(sections)
    return FILE_HEADER.write(size=FILE_HEADER.size + len(content)) + content


def terminated(text: str) -> bytes:
    return f"{text}\0".encode("utf-16-be")


def unterminated(data: bytes) -> str:
    return data.decode("utf-16-be", "replace").partition("\0")[0]
