"""Writes the `_Serato_` folder of a drive. Serato takes the cues and grids from the audio files."""

import calendar
from collections.abc import Iterator
from pathlib import Path

from slipmat_formats.collection import Collection, CollectionTrack, PlaylistNode
from slipmat_formats.names import Names, safe
from slipmat_formats.serato import records
from slipmat_formats.serato.audio_tags import left_out
from slipmat_formats.serato.payloads import track_colour
from slipmat_formats.serato.records import record
from slipmat_shared.contracts.tracks import Details

_MAX_NAME = 60
_MAX_FILE_BYTES = 240
_COLUMNS = ("song", "artist", "bpm", "key", "album", "length", "comment")
_FILE_TYPES = {"m4a": "quicktime", "mp4": "quicktime", "aif": "aiff", "wav": "wave", "ogg": "oggvorbis"}


def write(collection: Collection, folder: Path) -> None:
    library = folder / records.FOLDER
    (library / records.CRATES).mkdir(parents=True)
    with (library / records.DATABASE).open("wb") as database:
        database.write(record(b"vrsn", "2.0/Serato Scratch LIVE Database"))
        for track in collection.tracks.values():
            database.write(record(b"otrk", _track(track)))
            for reason in left_out(track):
                collection.note(track.path, reason)
    order = ""
    for name, node in _crate_names(collection.playlists, "", Names()):
        (library / records.CRATES / f"{name}.crate").write_bytes(_crate(node))
        order += f"[crate]{name}\n"
    (library / records.CRATE_ORDER).write_text(f"[begin record]\n{order}[end record]\n", "utf-16-be", newline="")


def _track(track: CollectionTrack) -> bytes:
    details, work = track.details or Details(), track.work
    suffix = track.path.rpartition(".")[2].lower()
    minutes, hundredths = divmod(round((track.seconds or 0) * 100), 6000)
    added = calendar.timegm(track.added_on.timetuple()) if track.added_on else 0
    fields: dict[bytes, str | int | None] = {
        b"ttyp": _FILE_TYPES.get(suffix, suffix),
        b"pfil": track.path,
        **{tag: getattr(details, field) for tag, field in (records.TEXTS | records.NUMBERS).items()},
        b"tsng": details.title or track.name,
        b"tlen": f"{minutes:02}:{hundredths / 100:05.2f}",
        b"tbit": f"{track.bitrate_kbps:.1f}kbps" if track.bitrate_kbps else None,
        b"tsmp": f"{track.sample_rate / 1000:.1f}k" if track.sample_rate else None,
        b"tbpm": f"{work.bpm:.2f}" if work.bpm else None,
        b"ttyr": str(details.year or ""),
        b"tkey": work.key.short_name if work.key else None,
        b"uadd": max(added, 0),
        b"ulbl": track_colour(details.colour),
        b"ufsb": track.size_bytes,
        b"utpc": track.play_count,
    }
    grid_locked = record(b"bbgl", bytes([work.grid is not None]))
    return b"".join(record(tag, value) for tag, value in fields.items() if value) + grid_locked


def _crate_names(nodes: list[PlaylistNode], parent: str, taken: Names) -> Iterator[tuple[str, PlaylistNode]]:
    """A crate's file is named for all its parents. One that lies too deep for a file name moves to the top."""
    for node in nodes:
        own = safe(node.name.replace("%", "％"), _MAX_NAME)
        wanted = parent + own if len((parent + own).encode()) <= _MAX_FILE_BYTES else own
        name = taken.claim((), wanted, "", _MAX_FILE_BYTES)
        yield name, node
        yield from _crate_names(node.children, name + records.NESTING, taken)


def _crate(node: PlaylistNode) -> bytes:
    return b"".join(
        [
            record(b"vrsn", "1.0/Serato ScratchLive Crate"),
            record(b"osrt", record(b"tvcn", "#") + record(b"brev", b"\0")),
            *(record(b"ovct", record(b"tvcn", column) + record(b"tvcw", "0")) for column in _COLUMNS),
            *(record(b"otrk", record(b"ptrk", path)) for path in node.paths),
        ]
    )
