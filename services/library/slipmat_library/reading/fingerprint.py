"""A fingerprint of a file's audio that no tag editor changes, from a few small reads.

It is stored, and a change to it would make every retagged file look like new audio.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO, Literal

import av

from slipmat_shared.audio import mp3
from slipmat_shared.audio.probe import AudioInfo
from slipmat_shared.audio.source import audio_offset, open_stream, size_of

WINDOWS = 9
PCM_WINDOWS = 33
"""More, since an edit to uncompressed audio changes neither its length nor the bytes around it."""
WINDOW_BYTES = 4096
OPENING_PACKETS = 256
_MAX_CHUNKS = 1000

Span = tuple[int, int]


def fingerprint(file: BinaryIO, info: AudioInfo) -> str:
    locate = _AUDIO_SPANS.get(info.container)
    span = locate(file) if locate else None
    if span and span[0] < span[1]:
        windows = PCM_WINDOWS if info.codec.startswith("pcm_") else WINDOWS
        return sample(file, span, f"{info.sample_rate} {info.channels}", windows)
    # Ogg's pages are renumbered when its tags grow, so there the packets are what stays the same.
    digest = hashlib.sha256(f"{info.duration_seconds or 0:.3f}".encode())
    with open_stream(file) as (container, stream), suppress(av.FFmpegError):
        for packet in islice(container.demux(stream), OPENING_PACKETS):
            digest.update(bytes(packet))
    return digest.hexdigest()[:32]


def sample(file: BinaryIO, span: Span, label: str, windows: int = WINDOWS) -> str:
    """Hash the span's length, and windows spread evenly from its first byte to its last."""
    start, length = span[0], min(span[1], size_of(file)) - span[0]
    window = max(min(WINDOW_BYTES, length), 0)
    digest = hashlib.sha256(f"{label} {length}".encode())
    for number in range(windows):
        digest.update(_read(file, start + (length - window) * number // (windows - 1), window))
    return digest.hexdigest()[:32]


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    return os.pread(file.fileno(), size, offset) if offset >= 0 else b""


def _before_trailing_tags(file: BinaryIO) -> int:
    """ID3v1, Lyrics3 and APE tags follow the audio, in any order."""
    end = size_of(file)
    for _ in range(8):
        tail = _read(file, end - 128, 128)
        if tail[-32:-24] == b"APETAGEX":
            end -= int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0)
        elif tail.startswith(b"TAG"):
            end -= 128
        elif tail.endswith(b"LYRICS200") and tail[-15:-9].isdigit():
            end -= int(tail[-15:-9]) + 15
        else:
            break
    return end


def _bare_frames(file: BinaryIO) -> Span:
    start = audio_offset(file)
    if mp3.xing_header(file, start):  # tools that copy the stream write a header of their own
        start += next(mp3.frame_chain(file, start)).size
    return start, _before_trailing_tags(file)


def _flac_frames(file: BinaryIO) -> Span | None:
    start = audio_offset(file) + 4
    for _ in range(_MAX_CHUNKS):
        header = _read(file, start, 4)
        start += 4 + int.from_bytes(header[1:])
        if header[:1] >= b"\x80":
            return start, _before_trailing_tags(file)
    return None


def _chunks(file: BinaryIO, order: Literal["little", "big"]) -> Iterator[tuple[bytes, Span]]:
    start = audio_offset(file) + 12
    for _ in range(_MAX_CHUNKS):
        if len(header := _read(file, start, 8)) < 8:
            return
        length = int.from_bytes(header[4:], order)
        yield header[:4], (start + 8, start + 8 + length)
        start += 8 + length + length % 2


def _mp4_media(file: BinaryIO) -> Span | None:
    start = 0
    for _ in range(_MAX_CHUNKS):
        header = _read(file, start, 16)
        length, header_bytes = int.from_bytes(header[:4]), 8
        if length == 1:
            length, header_bytes = int.from_bytes(header[8:]), 16
        if length < header_bytes or header[4:8] == b"moof" or start + length > size_of(file):
            break
        if header[4:8] == b"mdat" and length > header_bytes:
            return start + header_bytes, start + length
        start += length
    return None


def _asf_data(file: BinaryIO) -> Span:
    start = int.from_bytes(_read(file, 16, 8), "little") % size_of(file)
    return start, start + int.from_bytes(_read(file, start + 16, 8), "little")


_AUDIO_SPANS: dict[str, Callable[[BinaryIO], Span | None]] = {
    "mp3": _bare_frames,
    "aac": _bare_frames,
    "flac": _flac_frames,
    "wav": lambda file: next((span for name, span in _chunks(file, "little") if name == b"data"), None),
    "aiff": lambda file: next((span for name, span in _chunks(file, "big") if name == b"SSND"), None),
    "mp4": _mp4_media,
    "asf": _asf_data,
}
