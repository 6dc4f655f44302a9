"""Finds a sample rate or a number of channels that changes inside a file, as when two files were joined.

A player sets itself up from the first frame. Reading every file whole would take as long as copying it, so frames are
looked at in evenly spread places, from the very start to the very end.
"""

import re
from collections.abc import Callable
from typing import BinaryIO

from slipmat_shared.media import mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import audio_offset, size_of

PLACES = 17

_WINDOW_BYTES = 8192
_FRAMES_IN_A_ROW = 4
"""Other bytes can look like one frame by chance, but not like several that follow each other."""
_SYNC = re.compile(rb"\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]")

_Frame = tuple[int, tuple[int, int]]
"""Its size, and what stands for its sample rate and its channels."""


def format_changes(file: BinaryIO, container: str) -> bool:
    """For `mp3` and raw `aac`, whose frames each state their own format."""
    start, read_frame = audio_offset(file), _mp3_frame if container == "mp3" else _aac_frame
    if container == "mp3" and _is_one_encoding(file, start):
        return False
    span = max(size_of(file) - _WINDOW_BYTES - start, 0)
    places = {start + span * number // (PLACES - 1) for number in range(PLACES)}
    formats = {_format_in(read_at(file, place, _WINDOW_BYTES), read_frame) for place in sorted(places)}
    return len(formats - {None}) > 1


def _is_one_encoding(file: BinaryIO, start: int) -> bool:
    """An encoder's own header that covers the whole file shows that nothing was joined on. Most files have one."""
    xing = mp3.xing_header(file, start)
    if not xing or not xing.encoder_tag.startswith((b"LAME", b"Lavc")):
        return False
    return abs(size_of(file) - start - xing.stream_bytes) < _WINDOW_BYTES


def _format_in(data: bytes, read_frame: Callable[[bytes], _Frame | None]) -> tuple[int, int] | None:
    for match in _SYNC.finditer(data):
        at, formats = match.start(), list[tuple[int, int]]()
        while len(formats) < _FRAMES_IN_A_ROW and (frame := read_frame(data[at : at + 6])):
            at += frame[0]
            formats.append(frame[1])
        if len(formats) == _FRAMES_IN_A_ROW and len(set(formats)) == 1:
            return formats[0]
    return None


def _mp3_frame(header: bytes) -> _Frame | None:
    frame = mp3.frame_of(header)
    is_mono = header[3:4] >= b"\xc0"
    return frame and (frame.size, (frame.sample_rate, is_mono))


def _aac_frame(header: bytes) -> _Frame | None:
    bits = int.from_bytes(header)
    size, rate, channels = bits >> 5 & 0x1FFF, bits >> 26 & 0xF, bits >> 22 & 7
    return (size, (rate, channels)) if bits >> 32 & 0xFFF6 == 0xFFF0 and size > len(header) else None
