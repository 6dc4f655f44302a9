"""Writes an NML file that Traktor imports."""

import posixpath
import uuid
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import zip_longest
from pathlib import Path

from slipmat_formats.collection import Collection, CollectionTrack, PlaylistNode
from slipmat_formats.markers import first_downbeat
from slipmat_formats.traktor import vocabulary
from slipmat_formats.xml_files import tag
from slipmat_shared.contracts.tracks import Cue, Details
from slipmat_shared.music.grid import Grid

FILE_NAME = "slipmat.nml"

_PADS = 8
_COLOUR_NUMBERS = {name: number for number, name in vocabulary.COLOURS.items()} | {"aqua": 5}


def write(collection: Collection, folder: Path) -> None:
    with (folder / FILE_NAME).open("w", encoding="utf-8", newline="") as out:
        out.writelines(_lines(collection))


def _lines(collection: Collection) -> Iterator[str]:
    # Only Traktor 4 has grids of several tempos. Without any, the file is one that Traktor 3 knows too.
    several_tempos = any(_has_several_tempos(track.work.grid) for track in collection.tracks.values())
    yield '<?xml version="1.0" encoding="UTF-8" standalone="no" ?>\n'
    yield tag(0, "NML", {"VERSION": 20 if several_tempos else 19}, ">")
    yield tag(1, "HEAD", {"COMPANY": "www.native-instruments.com", "PROGRAM": "Traktor"})
    yield tag(1, "COLLECTION", {"ENTRIES": len(collection.tracks)}, ">")
    for track in collection.tracks.values():
        yield from _entry(collection, track, several_tempos)
    yield "  </COLLECTION>\n  <PLAYLISTS>\n"
    yield from _node(collection, PlaylistNode("$ROOT", is_folder=True, children=collection.playlists), 2)
    yield "  </PLAYLISTS>\n</NML>\n"


def _entry(collection: Collection, track: CollectionTrack, tempo_on_markers: bool) -> Iterator[str]:
    details, work = track.details or Details(), track.work
    volume, folder, file = _location(collection, track.path)
    # Traktor's own analysis leaves a locked grid alone.
    entry = {"TITLE": details.title or track.name, "ARTIST": details.artist, "LOCK": int(work.grid is not None)}
    yield tag(2, "ENTRY", _stated(entry), ">")
    yield tag(3, "LOCATION", {"DIR": folder, "FILE": file, "VOLUME": volume})
    yield tag(3, "ALBUM", _stated({"TRACK": details.track_number, "TITLE": details.album}))
    yield tag(3, "INFO", _stated(_info(track, details)))
    # Before Traktor 4 the grid runs at this tempo, so it must not be the rounded one.
    bpm = work.grid.segments[0].bpm if work.grid and not _has_several_tempos(work.grid) else work.bpm
    if bpm:
        yield tag(3, "TEMPO", {"BPM": f"{bpm:.6f}", "BPM_QUALITY": "100.000000"})
    if work.key:
        yield tag(3, "MUSICAL_KEY", {"VALUE": work.key.pitch_class + 12 * work.key.minor})
    for seconds, marker_bpm in _grid_markers(work.grid) if work.grid else ():
        yield tag(3, "CUE_V2", _marker("Beat Marker", vocabulary.GRID_MARKER, seconds), ">")
        if tempo_on_markers:
            yield tag(4, "GRID", {"BPM": f"{marker_bpm:.6f}"})
        yield "      </CUE_V2>\n"
    for cue in work.cues or ():
        if cue.pad is not None and cue.pad >= _PADS:
            collection.note(track.path, f"The hot cue at {cue.seconds:g} s is on no pad, since Traktor has eight.")
        yield tag(3, "CUE_V2", _cue(cue))
    yield "    </ENTRY>\n"


def _info(track: CollectionTrack, details: Details) -> dict[str, object]:
    return {name: getattr(details, field) for name, field in vocabulary.INFO_TEXTS.items()} | {
        "BITRATE": (track.bitrate_kbps or 0) * 1000,
        "KEY": track.work.key.short_name if track.work.key else None,
        "PLAYCOUNT": track.play_count,
        "PLAYTIME": round(track.seconds or 0),
        "PLAYTIME_FLOAT": f"{track.seconds:.6f}" if track.seconds else None,
        "RANKING": (details.rating or 0) * vocabulary.RANKING_PER_STAR,
        "IMPORT_DATE": _day(track.added_on),
        "LAST_PLAYED": _day(track.last_played_on),
        "RELEASE_DATE": f"{details.year}/1/1" if details.year else None,
        "FILESIZE": (track.size_bytes or 0) // 1024,
        "COLOR": _COLOUR_NUMBERS.get(details.colour or ""),
    }


def _grid_markers(grid: Grid) -> Iterator[tuple[float, float]]:
    """Every marker starts a bar. So a tempo that changes within a bar gets a second marker, on the next downbeat."""
    for segment, following in zip_longest(grid.segments, grid.segments[1:]):
        downbeat = first_downbeat(segment)
        has_downbeat = following is None or downbeat < following.start_seconds - 15 / segment.bpm
        # The first marker reaches back to the start by itself.
        if segment.beat_in_bar != 1 and not (has_downbeat and segment is grid.segments[0]):
            yield segment.start_seconds, segment.bpm
        if has_downbeat or segment.beat_in_bar == 1:
            yield downbeat, segment.bpm


def _cue(cue: Cue) -> dict[str, object]:
    attributes = _marker(cue.name or vocabulary.NO_NAME, vocabulary.CUE, cue.seconds)
    if cue.end_seconds:
        attributes |= {"TYPE": vocabulary.LOOP, "LEN": f"{(cue.end_seconds - cue.seconds) * 1000:.6f}"}
    if cue.pad is not None and cue.pad < _PADS:
        attributes["HOTCUE"] = cue.pad
    if cue.colour:
        attributes["COLOR"] = cue.colour.upper()
    return attributes


def _marker(name: str, kind: int, seconds: float) -> dict[str, object]:
    place = {"START": f"{seconds * 1000:.6f}", "LEN": "0.000000", "REPEATS": -1, "HOTCUE": vocabulary.NO_PAD}
    return {"NAME": name, "DISPL_ORDER": 0, "TYPE": kind, **place}


def _node(collection: Collection, node: PlaylistNode, depth: int) -> Iterator[str]:
    indent = "  " * depth
    yield tag(depth, "NODE", {"TYPE": "FOLDER" if node.is_folder else "PLAYLIST", "NAME": node.name}, ">")
    if node.is_folder:
        yield tag(depth + 1, "SUBNODES", {"COUNT": len(node.children)}, ">")
        for child in node.children:
            yield from _node(collection, child, depth + 2)
        yield f"{indent}  </SUBNODES>\n"
    else:
        playlist = {"ENTRIES": len(node.paths), "TYPE": "LIST", "UUID": node.id or uuid.uuid4().hex}
        yield tag(depth + 1, "PLAYLIST", playlist, ">")
        for path in node.paths:
            key = tag(0, "PRIMARYKEY", {"TYPE": "TRACK", "KEY": "".join(_location(collection, path))})
            yield f"{indent}    <ENTRY>{key.strip()}</ENTRY>\n"
        yield f"{indent}  </PLAYLIST>\n"
    yield f"{indent}</NODE>\n"


def _has_several_tempos(grid: Grid | None) -> bool:
    return grid is not None and len({segment.bpm for segment in grid.segments}) > 1


def _location(collection: Collection, path: str) -> tuple[str, str, str]:
    return vocabulary.location_of(posixpath.join(collection.folder, path))


def _stated(attributes: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in attributes.items() if value}


def _day(day: date | None) -> str | None:
    return f"{day.year}/{day.month}/{day.day}" if day else None
