"""Reads how an audio file starts, and says where common decoders put time zero in it. Nothing here decodes."""

import re
from typing import BinaryIO

from slipmat_shared.media import containers, mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.source import audio_offset
from slipmat_shared.music.audio_start import AudioStart, Opening

_MP3_DECODER_DELAY = 529
_CRC16_ARC = [byte << 6 ^ byte << 7 ^ (0xC001 if byte.bit_count() & 1 else 0) for byte in range(256)]
_ITUNES_PRIMING = re.compile(rb"iTunSMPB.{16} [0-9A-Fa-f]{8} ([0-9A-Fa-f]{8})", re.DOTALL)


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
        crc = crc >> 8 ^ _CRC16_ARC[crc & 0xFF ^ byte]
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
