"""The details of a file's header that players and rekordbox care about. Nothing here decodes, so nothing can crash."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, Literal, NamedTuple

from slipmat_shared.audio import mp3
from slipmat_shared.audio.source import audio_offset, size_of

WAVE_FORMAT_EXTENSIBLE = 0xFFFE

_MP3_DECODER_DELAY = 529
_MAX_PARTS = 256
_ITUNES_PRIMING = re.compile(rb"iTunSMPB.{16} [0-9A-Fa-f]{8} ([0-9A-Fa-f]{8})", re.DOTALL)


class Header(NamedTuple):
    lead_in_samples: int = 0
    """What rekordbox plays at the start of the file, and FFmpeg leaves out."""
    extensible_wav: bool = False
    rf64: bool = False
    aiff_c: bool = False
    unindexed_vbr: bool = False
    cut_short: bool = False
    """The header promises more audio than the file holds."""


def read_header(file: BinaryIO, container: str) -> Header:
    if container == "mp3":
        return _mp3(file)
    if container == "mp4":
        return Header(lead_in_samples=_aac_priming(file))
    if container in ("wav", "aiff"):
        return _pcm(file, "little" if container == "wav" else "big")
    return Header()


def lead_in_samples(file: BinaryIO, container: str) -> int:
    """The one field of `read_header` that an import needs, for a single small read of an MP3."""
    return _mp3_lead_in(file) if container == "mp3" else read_header(file, container)[0]


def _pcm(file: BinaryIO, order: Literal["little", "big"]) -> Header:
    start, size = audio_offset(file), size_of(file)
    file.seek(start)
    opening, at = file.read(12), start + 12
    header = Header(rf64=opening[:4] in (b"RF64", b"BW64"), aiff_c=opening[8:] == b"AIFC")
    for _ in range(_MAX_PARTS):
        file.seek(at)
        chunk = file.read(10)
        name, length = chunk[:4], int.from_bytes(chunk[4:8], order)
        at += 8 + length
        if name == b"fmt ":
            header = header._replace(extensible_wav=int.from_bytes(chunk[8:], order) == WAVE_FORMAT_EXTENSIBLE)
        elif name in (b"data", b"SSND"):
            # A file that was written to a pipe states the largest length there is.
            header = header._replace(cut_short=at > size and length < 0x7FFF_0000)
        at += length % 2
        if at >= size:
            break
    return header


def _mp3(file: BinaryIO) -> Header:
    start = _first_frame(file)
    if xing := mp3.xing_header(file, start):
        stated_bytes = _xing_frame(file, start).stream_bytes
        return Header(_mp3_lead_in(file), cut_short=stated_bytes > size_of(file) * 1.01 if xing.frames else False)
    return Header(unindexed_vbr=len({frame.kbps for frame in islice(mp3.frame_chain(file, start), 2000)}) > 1)


def _first_frame(file: BinaryIO) -> int:
    """Some taggers leave padding that their tag's length does not count."""
    start = audio_offset(file)
    file.seek(start)
    opening = file.read(4096)
    return start + len(opening) - len(opening.lstrip(b"\0"))


class _XingFrame(NamedTuple):
    stream_bytes: int
    before_encoder: bytes
    encoder_tag: bytes


def _xing_frame(file: BinaryIO, start: int) -> _XingFrame:
    file.seek(start)
    frame = file.read(192)
    if not (marker := re.search(rb"Xing|Info", frame[:40])):
        return _XingFrame(0, b"", b"")
    at, fields = marker.end() + 4, {}
    for flag, size in ((1, 4), (2, 4), (4, 100), (8, 4)):
        if int.from_bytes(frame[marker.end() : marker.end() + 4]) & flag:
            fields[flag], at = frame[at : at + size], at + size
    return _XingFrame(int.from_bytes(fields.get(2, b"")), frame[:at], frame[at : at + 36])


def _mp3_lead_in(file: BinaryIO) -> int:
    """rekordbox keeps the encoder's padding, and plays the header frame too if it has a sound LAME tag."""
    start = audio_offset(file)  # FFmpeg looks for the header only here, and trims nothing if it lies further on
    xing = mp3.xing_header(file, start)
    if not xing or not xing.gapless:
        return 0
    _, before, tag = _xing_frame(file, start)
    padding = (int.from_bytes(tag[21:23]) >> 4) + _MP3_DECODER_DELAY
    if tag.startswith(b"LAME") and _crc16(before + tag[:34]) == int.from_bytes(tag[34:]):
        return padding + (1152 if before[1] & 8 else 576)  # the bit of MPEG-1, whose frames are twice as long
    return padding


def _crc16(data: bytes) -> int:
    crc = 0
    for byte in data:
        # CRC-16/ARC, a byte at a time.
        low = (crc ^ byte) & 0xFF
        crc = crc >> 8 ^ low << 6 ^ low << 7 ^ (0xC001 if low.bit_count() & 1 else 0)
    return crc


def _aac_priming(file: BinaryIO) -> int:
    """What the encoder put before the music. iTunes states it in a tag, and other encoders in the edit list."""
    whole = (0, size_of(file))
    for start, end in _boxes(file, whole, b"moov", b"udta", b"meta", b"ilst", b"----"):
        file.seek(start)
        if (stated := _ITUNES_PRIMING.search(file.read(min(end - start, 256)))) and (samples := int(stated[1], 16)):
            return samples
    for start, _ in _boxes(file, whole, b"moov", b"trak", b"edts", b"elst"):
        file.seek(start)
        edits = file.read(24)
        return max(int.from_bytes(edits[16:24] if edits[:1] == b"\1" else edits[12:16], signed=True), 0)
    return 0


def _boxes(file: BinaryIO, within: tuple[int, int], name: bytes, *deeper: bytes) -> Iterator[tuple[int, int]]:
    """Where the content of each MP4 box at a path of names starts and ends."""
    at, end = within
    for _ in range(_MAX_PARTS):
        file.seek(at)
        header = file.read(16)
        size, content = int.from_bytes(header[:4]) or end - at, at + 8
        if size == 1:
            size, content = int.from_bytes(header[8:]), at + 16
        if size < 8 or at + size > end:
            return
        if header[4:8] == name:
            span = (content + 4 * (name == b"meta"), at + size)
            yield from _boxes(file, span, *deeper) if deeper else [span]
        at += size
