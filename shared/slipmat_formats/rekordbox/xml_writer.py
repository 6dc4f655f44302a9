"""Writes a rekordbox XML collection."""

import posixpath
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

from slipmat_formats.collection import Collection, CollectionTrack, PlaylistNode
from slipmat_formats.locations import file_url
from slipmat_formats.rekordbox import vocabulary
from slipmat_formats.xml_files import tag
from slipmat_shared.contracts.tracks import Cue, Details

FILE_NAME = "rekordbox.xml"


def write(collection: Collection, folder: Path) -> None:
    with (folder / FILE_NAME).open("w", encoding="utf-8", newline="") as out:
        out.writelines(_lines(collection))


def _lines(collection: Collection) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<DJ_PLAYLISTS Version="1.0.0">\n'
    yield tag(1, "PRODUCT", {"Name": "Slipmat", "Version": version("slipmat"), "Company": "Slipmat"})
    yield tag(1, "COLLECTION", {"Entries": len(collection.tracks)}, ">")
    keys = {path: key for key, path in enumerate(collection.tracks, 1)}
    for path, track in collection.tracks.items():
        yield tag(2, "TRACK", {"TrackID": keys[path]} | _track_attributes(track, collection.folder), ">")
        for segment in track.work.grid.segments if track.work.grid else ():
            tempo = {"Inizio": f"{segment.start_seconds:.3f}", "Bpm": _bpm(segment.bpm)}
            yield tag(3, "TEMPO", tempo | {"Metro": f"{segment.beats_per_bar}/4", "Battito": segment.beat_in_bar})
        for cue in track.work.cues or ():
            yield tag(3, "POSITION_MARK", _mark_attributes(cue))
        yield "    </TRACK>\n"
    yield "  </COLLECTION>\n  <PLAYLISTS>\n"
    yield from _node(PlaylistNode("ROOT", is_folder=True, children=collection.playlists), keys, 2)
    yield "  </PLAYLISTS>\n</DJ_PLAYLISTS>\n"


def _track_attributes(track: CollectionTrack, folder: str) -> dict[str, object]:
    details, work = track.details or Details(), track.work
    attributes: dict[str, object] = {name: getattr(details, field) or "" for name, field in vocabulary.TEXTS.items()}
    attributes |= {name: getattr(details, field) or 0 for name, field in vocabulary.NUMBERS.items()}
    attributes |= {
        "Name": details.title or track.name,
        "Kind": f"{track.path.rpartition('.')[2].upper()} File",
        "Size": track.size_bytes or 0,
        "TotalTime": max(int(track.seconds or 0), 1),
        "AverageBpm": _bpm(work.bpm or 0),
        "DateAdded": track.added_on or "",
        "BitRate": track.bitrate_kbps or 0,
        "SampleRate": track.sample_rate or 0,
        "Rating": (details.rating or 0) * vocabulary.RATING_PER_STAR,
        "Location": file_url(posixpath.join(folder, track.path)),
        "Tonality": work.key.short_name if work.key else "",
    }
    if details.colour:
        attributes["Colour"] = f"0x{vocabulary.COLOURS[details.colour]:06X}"
    if track.play_count:
        attributes["PlayCount"] = track.play_count
    return attributes


def _mark_attributes(cue: Cue) -> dict[str, object]:
    kind = vocabulary.LOOP if cue.end_seconds else vocabulary.CUE
    attributes: dict[str, object] = {"Name": cue.name, "Type": kind, "Start": f"{cue.seconds:.3f}"}
    if cue.end_seconds:
        attributes["End"] = f"{cue.end_seconds:.3f}"
    attributes["Num"] = vocabulary.MEMORY_CUE if cue.pad is None else cue.pad
    if cue.colour:
        attributes.update(zip(("Red", "Green", "Blue"), bytes.fromhex(cue.colour[1:]), strict=True))
    return attributes


def _node(node: PlaylistNode, keys: Mapping[str, int], depth: int) -> Iterator[str]:
    if node.is_folder:
        yield tag(depth, "NODE", {"Name": node.name, "Type": vocabulary.FOLDER, "Count": len(node.children)}, ">")
        for child in node.children:
            yield from _node(child, keys, depth + 1)
    else:
        attributes = {"Name": node.name, "Type": vocabulary.PLAYLIST, "KeyType": 0, "Entries": len(node.paths)}
        yield tag(depth, "NODE", attributes, ">")
        for path in node.paths:
            yield tag(depth + 1, "TRACK", {"Key": keys[path]})
    yield f"{'  ' * depth}</NODE>\n"


def _bpm(bpm: float) -> str:
    """Two decimals, as rekordbox writes them, and more where the beats would otherwise drift."""
    return f"{bpm:.6f}".rstrip("0").ljust(len(f"{int(bpm)}.00"), "0")
