"""The files that describe a bundle. Each is written a track at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import TextIO
from xml.sax.saxutils import escape

from msgspec import Struct

from slipmat_catalog.club import rekordbox
from slipmat_catalog.club.report import one_line
from slipmat_shared.contracts.club import Playlist, TrackReadiness
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.tracks import Cue, Details, Preparation

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ATTRIBUTE_ESCAPES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
# A spreadsheet that expects semicolons starts a new cell after one, and after a line break, quoted or not.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_COLUMNS = (
    *("Number", "Artist", "Title", "Album", "Genre", "Label", "BPM", "Key", "Camelot", "Length", "Rating", "Comment"),
    *("File", "Converted", "Verdict", "Notes"),
)


class Exported(Struct, frozen=True, kw_only=True):
    """One track as it stands in the bundle."""

    track_id: str
    path: str
    name: str
    details: Details
    work: Preparation
    """On rekordbox's timeline for the exported file."""
    added_at: float
    seconds: float
    size_bytes: int
    sample_rate: int
    bitrate_kbps: int | None
    converted: bool


def write_xml(
    out: TextIO, tracks: Iterable[Exported], count: int, playlists: Sequence[Playlist], base_path: str
) -> None:
    out.write('<?xml version="1.0" encoding="UTF-8"?>\n<DJ_PLAYLISTS Version="1.0.0">\n')
    out.write(_tag(1, "PRODUCT", {"Name": "Slipmat", "Version": version("slipmat"), "Company": "Slipmat"}))
    out.write(_tag(1, "COLLECTION", {"Entries": count}, ">"))
    keys: dict[str, int] = {}
    for key, track in enumerate(tracks, 1):
        keys[track.track_id] = key
        out.write(_tag(2, "TRACK", {"TrackID": key} | _track_attributes(track, base_path), ">"))
        for segment in track.work.grid.segments if track.work.grid else ():
            tempo = {"Inizio": f"{segment.start_seconds:.3f}", "Bpm": _bpm(segment.bpm)}
            out.write(_tag(3, "TEMPO", tempo | {"Metro": f"{segment.beats_per_bar}/4", "Battito": segment.beat_in_bar}))
        out.writelines(_tag(3, "POSITION_MARK", _mark_attributes(cue)) for cue in track.work.cues or ())
        out.write("    </TRACK>\n")
    out.write("  </COLLECTION>\n  <PLAYLISTS>\n")
    out.writelines(_node(Playlist(name="ROOT", kind=CrateKind.FOLDER, children=tuple(playlists)), keys, 2))
    out.write("  </PLAYLISTS>\n</DJ_PLAYLISTS>\n")


def m3u_entry(track: Exported) -> str:
    """For a playlist that lies one folder down from the top of the bundle."""
    return f"#EXTINF:{round(track.seconds)},{one_line(track.name)}\n../{track.path}\n"


def write_m3u(out: TextIO, playlist: Playlist, entries: Mapping[str, str]) -> None:
    out.write(f"#EXTM3U\n#PLAYLIST:{one_line(playlist.name)}\n")
    out.writelines(entries[track_id] for track_id in playlist.track_ids if track_id in entries)


def write_csv(out: TextIO, tracks: Iterable[Exported], readiness: Mapping[str, TrackReadiness]) -> None:
    out.write("\ufeff")  # without it, Excel does not read UTF-8
    table = csv.writer(out)
    table.writerow(_COLUMNS)
    for number, track in enumerate(tracks, 1):
        details, work, checked = track.details, track.work, readiness[track.track_id]
        minutes, seconds = divmod(round(track.seconds), 60)
        row = (
            *(number, details.artist, details.title or track.name, details.album, details.genre, details.record_label),
            *(work.bpm and f"{work.bpm:.2f}", work.key, work.key and work.key.camelot),
            *(f"{minutes // 60}:{minutes % 60:02}:{seconds:02}", details.rating, details.comment, track.path),
            *("yes" if track.converted else "no", checked.verdict, " ".join(f.reason for f in checked.findings)),
        )
        table.writerow(_FORMULA.sub(r"\1'", one_line(str(cell or ""))) for cell in row)


def _track_attributes(track: Exported, base_path: str) -> dict[str, object]:
    details, work = track.details, track.work
    attributes: dict[str, object] = {name: getattr(details, field) or "" for name, field in rekordbox.TEXTS.items()}
    attributes |= {name: getattr(details, field) or 0 for name, field in rekordbox.NUMBERS.items()}
    attributes |= {
        "Name": details.title or track.name,
        "Kind": f"{track.path.rpartition('.')[2].upper()} File",
        "Size": track.size_bytes,
        "TotalTime": max(int(track.seconds), 1),
        "AverageBpm": _bpm(work.bpm or 0),
        "DateAdded": datetime.fromtimestamp(track.added_at, UTC).date(),
        "BitRate": track.bitrate_kbps or 0,
        "SampleRate": track.sample_rate,
        "Rating": (details.rating or 0) * rekordbox.RATING_PER_STAR,
        "Location": rekordbox.location(f"{base_path}/{track.path}"),
        "Tonality": work.key.short_name if work.key else "",
    }
    if details.colour:
        attributes["Colour"] = f"0x{rekordbox.COLOURS[details.colour]:06X}"
    return attributes


def _mark_attributes(cue: Cue) -> dict[str, object]:
    kind = rekordbox.LOOP if cue.end_seconds else rekordbox.CUE
    attributes: dict[str, object] = {"Name": cue.name, "Type": kind, "Start": f"{cue.seconds:.3f}"}
    if cue.end_seconds:
        attributes["End"] = f"{cue.end_seconds:.3f}"
    attributes["Num"] = rekordbox.MEMORY_CUE if cue.pad is None else cue.pad
    if cue.colour:
        attributes.update(zip(("Red", "Green", "Blue"), bytes.fromhex(cue.colour[1:]), strict=True))
    return attributes


def _node(playlist: Playlist, keys: Mapping[str, int], depth: int) -> Iterator[str]:
    if playlist.kind is CrateKind.FOLDER:
        yield _tag(
            depth, "NODE", {"Name": playlist.name, "Type": rekordbox.FOLDER, "Count": len(playlist.children)}, ">"
        )
        for child in playlist.children:
            yield from _node(child, keys, depth + 1)
    else:
        held = [keys[track_id] for track_id in playlist.track_ids if track_id in keys]
        attributes = {"Name": playlist.name, "Type": rekordbox.PLAYLIST, "KeyType": 0, "Entries": len(held)}
        yield _tag(depth, "NODE", attributes, ">")
        yield from (_tag(depth + 1, "TRACK", {"Key": key}) for key in held)
    yield f"{'  ' * depth}</NODE>\n"


def _bpm(bpm: float) -> str:
    """Two decimals, as rekordbox writes them, and more where the beats would otherwise drift."""
    return f"{bpm:.6f}".rstrip("0").ljust(len(f"{int(bpm)}.00"), "0")


def _tag(depth: int, name: str, attributes: Mapping[str, object], ending: str = "/>") -> str:
    pairs = (f'{key}="{escape(_NOT_XML.sub("", str(value)), _ATTRIBUTE_ESCAPES)}"' for key, value in attributes.items())
    return f"{'  ' * depth}<{name} {' '.join(pairs)}{ending}\n"
