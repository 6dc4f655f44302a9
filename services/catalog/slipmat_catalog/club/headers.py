"""The details of a file's header that players and rekordbox care about. Nothing here decodes, so nothing can crash."""

import re
from itertools import islice
from typing import BinaryIO, NamedTuple

from slipmat_shared.media import containers, mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import audio_offset, size_of

WAVE_FORMAT_EXTENSIBLE = 0xFFFE

_MP3_DECODER_DELAY = 529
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
        return _pcm(file)
    return Header()


def lead_in_samples(file: BinaryIO, container: str) -> int:
    """The one field of `read_header` that an import needs, for a single small read of an MP3."""
    return _mp3_lead_in(file) if container == "mp3" else read_header(file, container)[0]


def _pcm(file: BinaryIO) -> Header:
    opening = read_at(file, audio_offset(file), 12)
    tag = next((read_at(file, chunk.start, 2) for chunk in containers.chunks(file) if chunk.name == b"fmt "), b"")
    return Header(
        extensible_wav=int.from_bytes(tag, containers.byte_order(file)) == WAVE_FORMAT_EXTENSIBLE,
        rf64=opening[:4] in (b"RF64", b"BW64"),
        aiff_c=opening[8:] == b"AIFC",
        cut_short=containers.is_cut_short(file),
    )


def _mp3(file: BinaryIO) -> Header:
    start = _first_frame(file)
    if xing := mp3.xing_header(file, start):
        return Header(_mp3_lead_in(file), cut_short=bool(xing.frames) and xing.stream_bytes > size_of(file) * 1.01)
    return Header(unindexed_vbr=len({frame.kbps for frame in islice(mp3.frame_chain(file, start), 2000)}) > 1)


def _first_frame(file: BinaryIO) -> int:
    """Some taggers leave padding that their tag's length does not count."""
    start = audio_offset(file)
    opening = read_at(file, start, 4096)
    return start + len(opening) - len(opening.lstrip(b"\0"))


def _mp3_lead_in(file: BinaryIO) -> int:
    """rekordbox keeps the encoder's padding, and plays the header frame too if it has a sound LAME tag."""
    start = audio_offset(file)  # FFmpeg looks for the header only here, and trims nothing if it lies further on
    xing = mp3.xing_header(file, start)
    if not xing or not xing.gapless:
        return 0
    tag = xing.encoder_tag
    padding = (int.from_bytes(tag[21:23]) >> 4) + _MP3_DECODER_DELAY
    if tag.startswith(b"LAME") and _crc16(xing.before_tag + tag[:34]) == int.from_bytes(tag[34:]):
        return padding + xing.frame.samples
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
    for _, start, end in containers.boxes_at(file, b"moov", b"udta", b"meta", b"ilst", b"----"):
        stated = _ITUNES_PRIMING.search(read_at(file, start, min(end - start, 256)))
        if stated and (samples := int(stated[1], 16)):
            return samples
    for box in containers.boxes_at(file, b"moov", b"trak", b"edts", b"elst"):
        edits = read_at(file, box.start, 24)
        return max(int.from_bytes(edits[16:24] if edits[:1] == b"\1" else edits[12:16], signed=True), 0)
    return 0
