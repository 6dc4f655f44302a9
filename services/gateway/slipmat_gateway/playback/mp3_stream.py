"""A track as an MP3 that is encoded only where it is played, and never stored.

Every frame has the same size and borrows no bits from its neighbours. So the whole file's length is known at once, any
byte range can be made by itself, and a browser finds any time by arithmetic. The pages' `stream.js` relies on this
layout.
"""

import asyncio
import math
import struct
from collections.abc import AsyncIterator
from contextlib import suppress

from slipmat_gateway.playback.shared_work import SharedWork
from slipmat_gateway.playback.source import Source
from slipmat_shared.isolation import ProcessLost, ProcessPool

RATE = 48_000
BITRATE = 192_000
FRAME_SAMPLES = 1152
FRAME_BYTES = FRAME_SAMPLES * BITRATE // RATE // 8
ENCODER_DELAY, DECODER_DELAY = 576, 529
"""Together, the samples that are decoded before the track's first. The header tells players to drop them."""

SEGMENT_FRAMES = 125
"""Three seconds are encoded at a time."""
SEGMENT_BYTES = SEGMENT_FRAMES * FRAME_BYTES
OVERLAP_FRAMES = 5
"""Encoded on each side and thrown away, so that segments join. It is a whole number of samples at 44.1 kHz too."""
SEGMENTS_KEPT = 400

PROCESSES = 2
TIMEOUT_SECONDS = 120  # most formats reach a place in a long mix only by decoding up to it


class Mp3Layout:
    def __init__(self, seconds: float) -> None:
        self._samples = round(seconds * RATE)
        self._frames = math.ceil((ENCODER_DELAY + DECODER_DELAY + self._samples) / FRAME_SAMPLES)
        self.size = (1 + self._frames) * FRAME_BYTES

    def header(self) -> bytes:
        """The first frame. Its `Info` tag says that the bitrate is constant, and what to trim at each end."""
        frame = b"\xff\xfb\xb4\x40" + bytes(32)  # MPEG-1 Layer III, 192 kbps, 48 kHz, joint stereo; no audio
        counts = struct.pack(">4sIII", b"Info", 0b1111, self._frames, self.size)
        seek_table_and_quality = bytes(256 * percent // 100 for percent in range(100)) + bytes(4)
        padding = self._frames * FRAME_SAMPLES - ENCODER_DELAY - self._samples
        trim = b"LAME3.100" + bytes(12) + (ENCODER_DELAY << 12 | padding).to_bytes(3)
        return (frame + counts + seek_table_and_quality + trim).ljust(FRAME_BYTES, b"\0")


class Mp3Streams:
    def __init__(self) -> None:
        self._encoders = ProcessPool(PROCESSES)
        self._encoding: SharedWork[bytes] = SharedWork(PROCESSES)
        self._segments: dict[tuple[Source, int], bytes] = {}

    def close(self) -> None:
        self._encoders.close()

    async def warm_up(self) -> None:
        """Starting a process takes longer than the first segment does, and a seek often needs the second process."""
        starting = (self._encoders.run(_load_libraries, timeout=TIMEOUT_SECONDS) for _ in range(PROCESSES))
        with suppress(ProcessLost):
            await asyncio.gather(*starting)

    async def read(self, source: Source, layout: Mp3Layout, start: int, end: int) -> AsyncIterator[bytes]:
        """The header comes with the first segment, so that a file with no audio fails before anything is sent."""
        while start < end:
            index = max(start - FRAME_BYTES, 0) // SEGMENT_BYTES
            data, offset = await self._segment(source, index), FRAME_BYTES + index * SEGMENT_BYTES
            if index == 0:
                data, offset = layout.header() + data, 0
            yield data[start - offset : end - offset]
            start = offset + len(data)

    async def _segment(self, source: Source, index: int) -> bytes:
        name = source, index
        segment = self._segments.pop(name, None) or await self._encoding.result(
            name, lambda: self._encoders.run(_encode_segment, source, index, timeout=TIMEOUT_SECONDS)
        )
        self._segments[name] = segment  # it now counts as the most recently used
        if len(self._segments) > SEGMENTS_KEPT:
            del self._segments[next(iter(self._segments))]
        return segment


def _load_libraries() -> None:
    import soxr  # noqa: F401

    from slipmat_gateway.playback import samples  # noqa: F401


def _encode_segment(source: Source, index: int) -> bytes:
    import av
    import numpy as np
    import soxr

    from slipmat_gateway.playback import samples

    frame_seconds = FRAME_SAMPLES / RATE
    first_frame, frames = index * SEGMENT_FRAMES - OVERLAP_FRAMES, SEGMENT_FRAMES + 2 * OVERLAP_FRAMES
    block, rate = samples.read(source, first_frame * frame_seconds, frames * frame_seconds)
    block = soxr.resample(block, rate, RATE)
    audio = av.AudioFrame.from_ndarray(np.broadcast_to(block.T, (2, len(block))).copy(), "fltp", "stereo")
    audio.sample_rate = RATE

    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = RATE, "stereo", "fltp", BITRATE
    encoder.options = {"reservoir": "0"}
    packets = [*encoder.encode(audio), *encoder.encode(None)]
    return b"".join(map(bytes, packets[OVERLAP_FRAMES : OVERLAP_FRAMES + SEGMENT_FRAMES]))
