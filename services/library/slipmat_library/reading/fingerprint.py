"""A fingerprint of a file's audio that no tag editor changes, from a few small reads.

It is stored, and a change to it would make every retagged file look like new audio.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, takewhile
from typing import BinaryIO

import av

from slipmat_shared.media import containers, mp3
from slipmat_shared.media.containers import read_at
from slipmat_shared.media.probe import AudioInfo
from slipmat_shared.media.source import audio_offset, open_stream, size_of

WINDOWS = 9
PCM_WINDOWS = 33
"""More, since an edit to uncompressed audio changes neither its length nor the bytes around it."""
WINDOW_BYTES = 4096
OPENING_PACKETS = 256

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
        digest.update(read_at(file, start + (length - window) * number // (windows - 1), window))
    return digest.hexdigest()[:32]


def _before_trailing_tags(file: BinaryIO) -> int:
    """ID3v1, Lyrics3 and APE tags follow the audio, in any order."""
    end = size_of(file)
    for _ in range(8):
        tail = read_at(file, end - 128, 128)
        if tail[-32:-24] == b"APETAGEX":
            end -= int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0)
        elif tail.startswith(b"TAG"):
            end -= 128
        elif tail.endswith(b"LYRICS200") and tail[-15:-9].isdigit():
            end -= int(tail[-15:-9]) + 15
        else:
            break
    return end


def bare_frames(file: BinaryIO) -> Span:
    start = audio_offset(file)
    if header := mp3.xing_header(file, start):  # tools that copy the stream write a header of their own
        start += header.frame.size
    return start, _before_trailing_tags(file)


def _flac_frames(file: BinaryIO) -> Span | None:
    start = audio_offset(file) + 4
    for _ in range(containers.MAX_PARTS):
        header = read_at(file, start, 4)
        start += 4 + int.from_bytes(header[1:])
        if header[:1] >= b"\x80":
            return start, _before_trailing_tags(file)
    return None


def _pcm_samples(file: BinaryIO) -> Span | None:
    samples = containers.samples_chunk(file)
    return samples[1:] if samples else None


def _mp4_media(file: BinaryIO) -> Span | None:
    """None for a fragmented file, whose audio lies in many boxes."""
    unfragmented = takewhile(lambda box: box.name != b"moof", containers.boxes(file))
    return next(((start, end) for name, start, end in unfragmented if name == b"mdat" and start < end), None)


def _asf_data(file: BinaryIO) -> Span:
    start = int.from_bytes(read_at(file, 16, 8), "little") % size_of(file)
    return start, start + int.from_bytes(read_at(file, start + 16, 8), "little")


_AUDIO_SPANS: dict[str, Callable[[BinaryIO], Span | None]] = {
    "mp3": bare_frames,
    "aac": bare_frames,
    "flac": _flac_frames,
    "wav": _pcm_samples,
    "aiff": _pcm_samples,
    "mp4": _mp4_media,
    "asf": _asf_data,
}
