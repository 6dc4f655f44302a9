"""The named parts of WAV, AIFF and MP4 files, found without decoding anything."""

import os
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from slipmat_shared.media.source import audio_offset, size_of

MAX_PARTS = 1000

_UNSTATED_BYTES = 0x7FFF_0000  # a file that was written to a pipe states about the largest length there is


class Part(NamedTuple):
    """Where its content lies, by its own account."""

    name: bytes
    start: int
    end: int


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    return os.pread(file.fileno(), size, offset) if offset >= 0 else b""


def byte_order(file: BinaryIO) -> Literal["little", "big"]:
    """Of a WAV or AIFF file."""
    return "big" if read_at(file, audio_offset(file), 4) in (b"FORM", b"RIFX") else "little"


def chunks(file: BinaryIO) -> Iterator[Part]:
    """Of a WAV or AIFF file."""
    at, order = audio_offset(file) + 12, byte_order(file)
    for _ in range(MAX_PARTS):
        if len(header := read_at(file, at, 8)) < 8:
            return
        length = int.from_bytes(header[4:], order)
        yield Part(header[:4], at + 8, at + 8 + length)
        at += 8 + length + length % 2


def samples_chunk(file: BinaryIO) -> Part | None:
    return next((chunk for chunk in chunks(file) if chunk.name in (b"data", b"SSND")), None)


def is_cut_short(file: BinaryIO) -> bool:
    """Whether a WAV or AIFF file promises more samples than it holds."""
    samples = samples_chunk(file)
    return bool(samples and samples.end > size_of(file) and samples.end - samples.start < _UNSTATED_BYTES)


def boxes(file: BinaryIO, within: Part | None = None) -> Iterator[Part]:
    """Of an MP4 file, or of one of its boxes, up to the first that does not fit."""
    name, at, end = within or (b"", 0, size_of(file))
    at += 4 * (name == b"meta")  # this one alone begins with a version
    for _ in range(MAX_PARTS):
        header = read_at(file, at, 16)
        size, start = int.from_bytes(header[:4]) or end - at, at + 8
        if size == 1:
            size, start = int.from_bytes(header[8:]), at + 16
        if not start <= at + size <= end:
            return
        yield Part(header[4:8], start, at + size)
        at += size


def boxes_at(file: BinaryIO, name: bytes, *deeper: bytes, within: Part | None = None) -> Iterator[Part]:
    """Every box at a path of names."""
    for box in boxes(file, within):
        if box.name == name:
            yield from boxes_at(file, *deeper, within=box) if deeper else [box]
