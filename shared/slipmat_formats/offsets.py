"""How an audio file starts, which decides where each program's decoder puts time zero. Nothing here decodes."""

import re
from enum import StrEnum
from typing import BinaryIO, NamedTuple

from slipmat_shared.media import containers, mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import audio_offset

_MP3_DECODER_DELAY = 529
_ITUNES_PRIMING = re.compile(rb"iTunSMPB.{16} [0-9A-Fa-f]{8} ([0-9A-Fa-f]{8})", re.DOTALL)


class Opening(StrEnum):
    PLAIN = "plain"
    """Every decoder starts at the same sample, as in WAV, AIFF and FLAC."""
    MP3_NO_HEADER = "mp3_no_header"
    MP3_HEADER = "mp3_header"
    """A Xing, Info or VBRI frame without a sound LAME tag, such as FFmpeg writes."""
    MP3_LAME = "mp3_lame"
    """A header frame whose LAME tag has the right checksum."""
    MP4 = "mp4"


class AudioStart(NamedTuple):
    opening: Opening = Opening.PLAIN
    padding_samples: int = 0
    """What the encoder put before the music, and FFmpeg leaves out. It is usually 1,105 in an MP3 with a header."""
    frame_samples: int = 0
    """The length of one frame of an MP3, usually 1,152."""


def no_lead_in(start: AudioStart) -> int:
    """The decoder offset of a format that holds no times."""
    return 0


def keeps_header_and_padding(start: AudioStart) -> int:
    """The decoder offset of a program that plays an MP3's header frame and its encoder's padding as audio."""
    if start.opening in (Opening.MP3_HEADER, Opening.MP3_LAME):
        return start.padding_samples + start.frame_samples
    return 0


def read_start(file: BinaryIO, container: str) -> AudioStart:
    if container == "mp3":
        return _mp3_start(file)
    if container == "mp4":
        return AudioStart(Opening.MP4, _aac_priming(file))
    return AudioStart()


def _mp3_start(file: BinaryIO) -> AudioStart:
    start = audio_offset(file)  # FFmpeg looks for the header only here, and trims nothing if it lies further on
    xing = mp3.xing_header(file, start)
    if not xing:
        frame = next(mp3.frame_chain(file, start), None)
        return AudioStart(Opening.MP3_NO_HEADER, 0, frame.samples if frame else 1152)
    if not xing.gapless:
        return AudioStart(Opening.MP3_HEADER, 0, xing.frame.samples)
    tag = xing.encoder_tag
    padding = (int.from_bytes(tag[21:23]) >> 4) + _MP3_DECODER_DELAY
    is_sound = tag.startswith(b"LAME") and _crc16(xing.before_tag + tag[:34]) == int.from_bytes(tag[34:])
    return AudioStart(Opening.MP3_LAME if is_sound else Opening.MP3_HEADER, padding, xing.frame.samples)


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
