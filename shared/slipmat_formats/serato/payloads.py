"""What Serato keeps in an audio file's tags: `Markers2`, the older `Markers_`, and `BeatGrid`.

A payload that is damaged raises `ValueError` or `struct.error`.
"""

import base64
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from slipmat_formats.colours import TRACK_COLOURS, nearest_hue
from slipmat_formats.markers import first_downbeat
from slipmat_shared.contracts.tracks import Colour
from slipmat_shared.music.grid import Grid

PADS = 8
LOOP_SLOTS = 8
NO_COLOUR = 0xFFFFFF
# fmt: off
CUE_COLOURS = (
    0xCC0000, 0xCC4400, 0xCC8800, 0xCCCC00, 0x88CC00, 0x44CC00, 0x00CC00, 0x00CC44, 0x00CC88,
    0x00CCCC, 0x0088CC, 0x0044CC, 0x0000CC, 0x4400CC, 0x8800CC, 0xCC00CC, 0xCC0088, 0xCC0044,
)
# fmt: on
PAD_COLOURS = (0xCC0000, 0xCC8800, 0x0000CC, 0xCCCC00, 0x00CC00, 0xCC00CC, 0x00CCCC, 0x8800CC)

_TRACK_COLOURS = (0xFF99DD, 0xFF9999, 0xFFBB99, 0xFFFF99, 0x99FF99, 0x99FFFF, 0x9999FF, 0xDD99FF)
_LOOP_COLOUR = 0x27AAE1
_MAX_NAME_BYTES = 50
_MARKERS2_BYTES = 470

_CUE = struct.Struct(">xBiIxx")  # pad, start and colour; the name follows
_LOOP = struct.Struct(">xBii4sIxx")  # slot, start, end, four bytes of 0xFF and colour; the name follows
_OLD_CUES, _OLD_LOOPS = 5, 9
_OLD_CUE_TYPE, _OLD_LOOP_TYPE = 1, 3


class Marker(NamedTuple):
    start_ms: int
    end_ms: int | None = None
    rgb: int = _LOOP_COLOUR
    name: str = ""


@dataclass
class Markers:
    cues: dict[int, Marker] = field(default_factory=dict)
    """By pad."""
    loops: dict[int, Marker] = field(default_factory=dict)
    """By slot. Loops are numbered apart from cues."""
    rgb: int = NO_COLOUR
    """The track's colour."""
    grid_locked: bool = False
    others: list[tuple[bytes, bytes]] = field(default_factory=list)
    """Entries such as flips, which are written back as they were."""


def track_colour(colour: Colour | None) -> int:
    return nearest_hue(TRACK_COLOURS.get(colour or "", NO_COLOUR), _TRACK_COLOURS) or NO_COLOUR


def from_base64(text: bytes) -> bytes:
    """Serato leaves out the padding, and can write one character too many."""
    text = b"".join(text.split()).rstrip(b"=")
    return base64.b64decode(text + b"A" * (len(text) % 4 == 1) + b"==")


def to_base64(data: bytes, line_length: int | None = 72, *, whole_field: bool = False) -> bytes:
    """A whole field of FLAC or MP4 gets Serato's extra character. Mixxx reads no grid without it."""
    text = base64.b64encode(data).rstrip(b"=")
    if whole_field:
        text += b"A"
    step = line_length or len(text)
    return b"\n".join(text[at : at + step] for at in range(0, len(text), step))


# Markers2


def read_markers2(payload: bytes) -> Markers:
    markers = Markers()
    for name, body in _entries(from_base64(payload[2:].partition(b"\0")[0])):
        if name == b"CUE":
            pad, start, rgb = _CUE.unpack_from(body)
            markers.cues[pad] = Marker(start, None, rgb, _name(body[_CUE.size :]))
        elif name == b"LOOP":
            slot, start, end, _, rgb = _LOOP.unpack_from(body)
            markers.loops[slot] = Marker(start, end, rgb, _name(body[_LOOP.size :]))
        elif name == b"COLOR":
            markers.rgb = int.from_bytes(body[1:4])
        elif name == b"BPMLOCK":
            markers.grid_locked = any(body)
        else:
            markers.others.append((name, body))
    return markers


def write_markers2(markers: Markers) -> bytes:
    entries = [(b"COLOR", markers.rgb.to_bytes(4))]
    for pad, cue in sorted(markers.cues.items()):
        entries.append((b"CUE", _CUE.pack(pad, cue.start_ms, cue.rgb) + _name_bytes(cue.name)))
    for slot, loop in sorted(markers.loops.items()):
        body = _LOOP.pack(slot, loop.start_ms, loop.end_ms, b"\xff" * 4, loop.rgb)
        entries.append((b"LOOP", body + _name_bytes(loop.name)))
    entries += [(b"BPMLOCK", bytes([markers.grid_locked])), *markers.others]
    data = b"".join(name + b"\0" + len(body).to_bytes(4) + body for name, body in entries)
    return (b"\1\1" + to_base64(b"\1\1" + data + b"\0") + b"\0").ljust(_MARKERS2_BYTES, b"\0")


def _entries(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 2
    while at < len(data) and data[at]:
        name_end = data.index(0, at)
        (length,) = struct.unpack_from(">I", data, name_end + 1)
        start = name_end + 5
        yield data[at:name_end], data[start : start + length]
        at = start + length


def _name(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")


def _name_bytes(name: str) -> bytes:
    fitting = name.replace("\0", "").encode(errors="replace")[:_MAX_NAME_BYTES]
    return fitting.decode(errors="ignore").encode() + b"\0"


# Markers_


class OldLayout(NamedTuple):
    """In ID3 no byte may look like the start of an MP3 frame, so each holds only seven bits."""

    bits: int
    time_bytes: int
    filler: bytes

    @property
    def entry(self) -> struct.Struct:
        return struct.Struct(f">{self.time_bytes}s{self.time_bytes}s{len(self.filler)}s4sBx")

    def decode(self, data: bytes) -> int:
        value = 0
        for byte in data:
            value = (value << self.bits) + byte
        return value

    def encode(self, value: int | None, size: int) -> bytes:
        """An empty slot has every bit set."""
        mask = (1 << self.bits) - 1
        return bytes(mask if value is None else value >> self.bits * place & mask for place in reversed(range(size)))


ID3_LAYOUT = OldLayout(7, 5, b"\0" + b"\x7f" * 5)
MP4_LAYOUT = OldLayout(8, 4, b"\0" + b"\xff" * 4)


def apply_old_markers(markers: Markers, payload: bytes, layout: OldLayout) -> None:
    """For the first five cues and the loops, Serato believes this tag. Only the names come from `Markers2`."""
    entry, empty = layout.entry, layout.encode(None, layout.time_bytes)
    for index in range(_OLD_CUES + _OLD_LOOPS):
        start, end, _, rgb, _ = entry.unpack_from(payload, 6 + index * entry.size)
        slots, slot = (markers.cues, index) if index < _OLD_CUES else (markers.loops, index - _OLD_CUES)
        newer = slots.pop(slot, None)
        if start != empty:
            end_ms = None if end == empty else layout.decode(end)
            slots[slot] = Marker(layout.decode(start), end_ms, layout.decode(rgb), newer.name if newer else "")


def write_old_markers(markers: Markers, layout: OldLayout) -> bytes:
    slots = [(markers.cues.get(pad), _OLD_CUE_TYPE if pad in markers.cues else 0) for pad in range(_OLD_CUES)]
    slots += [(markers.loops.get(slot), _OLD_LOOP_TYPE) for slot in range(_OLD_LOOPS)]
    payload = b"\2\5" + len(slots).to_bytes(4)
    for marker, kind in slots:
        start, end, rgb = marker[:3] if marker else (None, None, 0)
        times = (layout.encode(time, layout.time_bytes) for time in (start, end))
        payload += layout.entry.pack(*times, layout.filler, layout.encode(rgb, 4), kind)
    return payload + layout.encode(markers.rgb, 4)


# BeatGrid


def read_grid(payload: bytes) -> list[tuple[float, float, int]]:
    """Each marker's time, tempo and beat number. All but the last state their beats to the next, and not a tempo."""
    (count,) = struct.unpack_from(">2xI", payload)
    if not count:
        return []
    last_seconds, last_bpm = struct.unpack_from(">ff", payload, 6 + 8 * (count - 1))
    stored = [*struct.iter_unpack(">fI", payload[6 : 6 + 8 * (count - 1)]), (last_seconds, 0)]
    markers, beat = [], 0
    for (seconds, beats), (following, _) in pairwise(stored):
        if following > seconds:
            markers.append((seconds, 60 * beats / (following - seconds), beat))
        beat += beats
    return [*markers, (last_seconds, last_bpm, beat)]


def write_grid(grid: Grid) -> bytes:
    """Serato counts bars from the first marker, and spreads a whole number of beats evenly between two."""
    stored: list[tuple[float, int]] = []
    for segment, following in pairwise(grid.segments):
        start, period = segment.start_seconds if stored else first_downbeat(segment), 60 / segment.bpm
        beats = math.ceil((following.start_seconds - start) / period - 0.25)
        if beats > 1 and abs(start + beats * period - following.start_seconds) > 0.001:
            # The last beat is longer or shorter than the rest, so it needs a marker of its own.
            stored += [(start, beats - 1), (start + (beats - 1) * period, 1)]
        elif beats > 0:
            stored.append((start, beats))
    last = grid.segments[-1]
    body = b"".join(struct.pack(">fI", *marker) for marker in stored)
    body += struct.pack(">ff", last.start_seconds if stored else first_downbeat(last), last.bpm)
    return b"\1\0" + (len(stored) + 1).to_bytes(4) + body + b"\0"
