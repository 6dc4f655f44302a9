"""Serato's cues, loops and grid, into and out of the tags of MP3, AIFF, WAV, FLAC and M4A files."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import mutagen
from mutagen.flac import VCFLACDict
from mutagen.id3 import GEOB, ID3
from mutagen.mp4 import MP4FreeForm, MP4Tags

from slipmat_formats.collection import Collection, CollectionTrack, Malformed
from slipmat_formats.colours import colour_name, nearest_hue
from slipmat_formats.markers import add_markers
from slipmat_formats.serato import payloads
from slipmat_formats.serato.payloads import Marker, Markers
from slipmat_formats.values import TrackValues
from slipmat_shared.contracts.tracks import Cue
from slipmat_shared.media.tag_damage import DamagedTags, noticing_damaged_tags

MARKERS2, OLD_MARKERS, GRID = "Serato Markers2", "Serato Markers_", "Serato BeatGrid"

_MIME_TYPE = "application/octet-stream"
_FLAC_FIELDS = {MARKERS2: "SERATO_MARKERS_V2", GRID: "SERATO_BEATGRID"}
_MP4_FIELDS = {
    MARKERS2: "----:com.serato.dj:markersv2",
    OLD_MARKERS: "----:com.serato.dj:markers",
    GRID: "----:com.serato.dj:beatgrid",
}
_SUFFIXES = (".mp3", ".aif", ".aiff", ".wav", ".flac", ".m4a", ".mp4")
_DAMAGE = (ValueError, struct.error, Malformed)


def read_file(file: Path) -> CollectionTrack | None:
    try:
        with noticing_damaged_tags():
            audio = mutagen.File(file)
    except DamagedTags:
        return None
    return None if audio is None else read(audio.tags, audio.info.length)


def read(tags: Any, seconds: float) -> CollectionTrack | None:
    """From tags that mutagen has loaded. A damaged tag is passed over, as it is in Serato."""
    if not any(_stored(tags, name) for name in (MARKERS2, OLD_MARKERS, GRID)):
        return None
    values, markers = TrackValues(Collection(), ""), _markers(tags)
    with suppress(*_DAMAGE):
        for pad, cue in markers.cues.items():
            values.add_cue(cue.start_ms / 1000, pad=pad, name=cue.name, rgb=cue.rgb)
        for loop in markers.loops.values():
            values.add_cue(loop.start_ms / 1000, end_seconds=(loop.end_ms or 0) / 1000, name=loop.name)
    with suppress(*_DAMAGE):
        add_markers(values, payloads.read_grid(_payload(tags, GRID)))
    details = values.details(colour=colour_name(markers.rgb))
    return CollectionTrack(path="", details=details, work=values.work(seconds=seconds))


def write_file(file: Path, track: CollectionTrack) -> None:
    if file.suffix.lower() not in _SUFFIXES:
        return
    audio = mutagen.File(file)
    if audio.tags is None:
        audio.add_tags()
    write(audio.tags, track)
    is_id3v23 = isinstance(audio.tags, ID3) and audio.tags.version[:2] == (2, 3)
    if is_id3v23:
        audio.tags.update_to_v23()
    audio.save(**({"v2_version": 3} if is_id3v23 else {}))


def write(tags: Any, track: CollectionTrack) -> None:
    """Into tags that mutagen has loaded. Flips, and whatever else Serato kept there, stay."""
    markers, _ = _placed(track.work.cues or ())
    markers.rgb = payloads.track_colour(track.details.colour if track.details else None)
    markers.others = _markers(tags).others
    # Serato's own analysis leaves a locked grid alone.
    markers.grid_locked = track.work.grid is not None
    _store(tags, MARKERS2, payloads.write_markers2(markers))
    _store(tags, OLD_MARKERS, payloads.write_old_markers(markers, _old_layout(tags)))
    if track.work.grid:
        _store(tags, GRID, payloads.write_grid(track.work.grid))


def left_out(track: CollectionTrack) -> Iterator[str]:
    """What `write_file` cannot keep."""
    if not track.path.lower().endswith(_SUFFIXES):
        if track.work.cues or track.work.grid:
            yield "Serato's cues and grid can be written only into MP3, AIFF, WAV, FLAC and M4A files."
        return
    yield from unplaced(track)


def unplaced(track: CollectionTrack) -> Iterator[str]:
    for cue in _placed(track.work.cues or ())[1]:
        yield f"The cue at {cue.seconds:g} s was left out: Serato has eight cues and eight loops."


def _placed(cues: tuple[Cue, ...]) -> tuple[Markers, list[Cue]]:
    """Serato has no memory cues, so they take the free pads. A hot loop is both a cue and a saved loop."""
    markers, unplaced = Markers(), []
    for cue in sorted(cues, key=lambda cue: (not _has_pad(cue), cue.seconds)):
        start = round(cue.seconds * 1000)
        if cue.end_seconds and len(markers.loops) < payloads.LOOP_SLOTS:
            markers.loops[len(markers.loops)] = Marker(start, round(cue.end_seconds * 1000), name=cue.name)
        elif cue.end_seconds:
            unplaced.append(cue)
        if _has_pad(cue):
            pad = cue.pad
        elif cue.end_seconds or any(placed.start_ms == start for placed in markers.cues.values()):
            continue
        else:
            pad = next((free for free in range(payloads.PADS) if free not in markers.cues), None)
        if pad is None:
            unplaced.append(cue)
        else:
            rgb = nearest_hue(int(cue.colour[1:], 16), payloads.CUE_COLOURS) if cue.colour else None
            markers.cues[pad] = Marker(start, None, rgb or payloads.PAD_COLOURS[pad], cue.name)
    return markers, unplaced


def _has_pad(cue: Cue) -> bool:
    return cue.pad is not None and cue.pad < payloads.PADS


def _markers(tags: Any) -> Markers:
    markers = Markers()
    with suppress(*_DAMAGE):
        markers = payloads.read_markers2(_payload(tags, MARKERS2))
    with suppress(*_DAMAGE):
        payloads.apply_old_markers(markers, _payload(tags, OLD_MARKERS), _old_layout(tags))
    return markers


def _old_layout(tags: Any) -> payloads.OldLayout:
    return payloads.MP4_LAYOUT if isinstance(tags, MP4Tags) else payloads.ID3_LAYOUT


def _stored(tags: Any, name: str) -> bytes:
    if isinstance(tags, ID3):
        frame = tags.get(f"GEOB:{name}")
        return bytes(frame.data) if frame else b""
    if isinstance(tags, MP4Tags):
        return bytes(tags.get(_MP4_FIELDS[name], [b""])[0])
    if isinstance(tags, VCFLACDict) and name in _FLAC_FIELDS:
        return str(tags.get(_FLAC_FIELDS[name], [""])[0]).encode()
    return b""


def _payload(tags: Any, name: str) -> bytes:
    stored = _stored(tags, name)
    return stored if isinstance(tags, ID3) else payloads.from_base64(stored).removeprefix(_wrapping(name))


def _store(tags: Any, name: str, payload: bytes) -> None:
    if isinstance(tags, ID3):
        tags.add(GEOB(encoding=0, mime=_MIME_TYPE, filename="", desc=name, data=payload))
    elif isinstance(tags, MP4Tags):
        text = payloads.to_base64(_wrapping(name) + payload, None if name == GRID else 72, whole_field=True)
        tags[_MP4_FIELDS[name]] = [MP4FreeForm(text)]
    elif isinstance(tags, VCFLACDict) and name in _FLAC_FIELDS:
        tags[_FLAC_FIELDS[name]] = payloads.to_base64(_wrapping(name) + payload, whole_field=True).decode()


def _wrapping(name: str) -> bytes:
    """FLAC and MP4 hold the whole body of the ID3 frame, as text."""
    return f"{_MIME_TYPE}\0\0{name}\0".encode()
