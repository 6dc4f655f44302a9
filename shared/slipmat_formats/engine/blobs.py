"""Engine's grids, cues and loops. Positions are in samples, and an empty slot has -1.

A blob that is damaged raises `struct.error` or `zlib.error`.
"""

import io
import struct
import zlib
from itertools import pairwise
from typing import Any

from slipmat_formats.markers import add_markers
from slipmat_formats.values import TrackValues

_MAX_BYTES = 4 << 20


class _Blob(io.BytesIO):
    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def label(self) -> str:
        (length,) = self.take("B")
        return self.read(length).decode(errors="replace")


def sample_rate(track_data: bytes) -> float:
    return float(_unpacked(track_data).take(">d")[0])


def add_grid(values: TrackValues, beat_data: bytes, rate: float) -> None:
    blob = _unpacked(beat_data)
    blob.take(">ddB")
    _grid_points(blob)  # as analysed; the grid that counts follows, with the DJ's changes
    markers = []
    for (sample, beat), (next_sample, next_beat) in pairwise(_grid_points(blob)):
        if next_sample > sample:
            markers.append((sample / rate, 60 * rate * (next_beat - beat) / (next_sample - sample), beat))
    add_markers(values, markers)


def add_cues(values: TrackValues, quick_cues: bytes, rate: float) -> None:
    blob = _unpacked(quick_cues)
    (slots,) = blob.take(">q")
    for pad in range(slots):
        name = blob.label()
        sample, argb = blob.take(">dI")
        if sample != -1:
            values.add_cue(sample / rate, pad=pad, name=name, rgb=argb)
    main_cue, moved_by_the_dj = blob.take(">d?")
    if moved_by_the_dj and main_cue != -1:
        values.add_cue(main_cue / rate)


def add_loops(values: TrackValues, loops: bytes, rate: float) -> None:
    blob = _Blob(loops)
    (slots,) = blob.take("<q")
    for _ in range(slots):
        name = blob.label()
        start, end, has_start, has_end = blob.take("<dd??")
        (argb,) = blob.take(">I")
        if has_start and has_end:
            values.add_cue(start / rate, end_seconds=end / rate, name=name, rgb=argb)


def _grid_points(blob: _Blob) -> list[tuple[float, int]]:
    (count,) = blob.take(">q")
    return [blob.take("<dq8x") for _ in range(count)]


def _unpacked(data: bytes) -> _Blob:
    return _Blob(zlib.decompressobj().decompress(data[4:], _MAX_BYTES))
