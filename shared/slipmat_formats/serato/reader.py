"""Reads Serato's database, crates and history. The cues and grids are in `audio_tags`."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from slipmat_formats import times
from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play
from slipmat_formats.colours import colour_name
from slipmat_formats.folders import find_within, origin_of, tree_of
from slipmat_formats.locations import plain_path
from slipmat_formats.program import Source
from slipmat_formats.serato import records
from slipmat_formats.serato.records import number, text
from slipmat_formats.values import TrackValues, leading_number
from slipmat_shared.wording import artist_and_title

_HOME_LIBRARY = re.compile(r"([A-Za-z]:)?/(Users|home)/[^/]+/Music")
_LENGTH = re.compile(r"(?:(\d{1,2}):)?(\d{1,4}):(\d\d(?:\.\d+)?)")

# A play's fields have numbers for tags.
_ROW, _PATH, _TITLE, _ARTIST, _START, _END, _PLAYED = (field.to_bytes(4) for field in (1, 2, 6, 7, 28, 29, 50))


def recognises(source: Source) -> bool:
    if source.path.is_dir():
        return bool(files(source))
    return source.opening.startswith(b"vrsn") and "Serato" in source.opening_text


def files(source: Source) -> list[Path]:
    database = _database_in(source)
    if database:
        patterns = (records.CRATE_ORDER, f"{records.CRATES}/*.crate", "History/Sessions/*.session")
        return [database, *_files_in(database.parent, patterns)]
    return _files_in(source.path, ("*.session", "Sessions/*.session")) if source.path.is_dir() else [source.path]


def read(source: Source) -> Collection:
    collection = Collection(
        folder=_top_of_drive(source), whole_library=source.path.is_dir() and bool(_database_in(source))
    )
    crates: dict[str, list[str]] = {}
    order: list[str] = []
    for file in files(source):
        source.check()
        name = file.name if source.path.is_dir() else posixpath.basename(plain_path(source.origin))
        data = records.read_bytes(file)
        if name == records.CRATE_ORDER:
            order = re.findall(r"\[crate\]([^\r\n]*)", text(data))
            continue
        content = list(records.records(data, name))
        kind = text(content[0][1]) if content else ""
        if kind.endswith("Database"):
            _read_database(collection, content, name)
            if not source.path.is_dir():
                collection.note(name, f"It holds no crates or history. For those, import the {records.FOLDER} folder.")
        elif kind.endswith("Review"):
            _read_session(collection, content, name)
        elif kind.endswith("Crate"):
            crates[name.removesuffix(".crate")] = _crate_paths(content, name)
        else:
            raise Malformed(f"{name} is not a database, a crate or a history session of Serato's.")
    names = dict.fromkeys([*(name for name in order if name in crates), *crates])
    collection.playlists = tree_of({tuple(name.split(records.NESTING)): crates[name] for name in names})
    return collection


def _files_in(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """macOS puts a `._` file beside each file on a FAT drive."""
    return [file for pattern in patterns for file in sorted(folder.glob(pattern)) if not file.name.startswith("._")]


def _database_in(source: Source) -> Path | None:
    return find_within(source, f"{records.FOLDER}/{records.DATABASE}")


def _top_of_drive(source: Source) -> str:
    """Paths start at the top of the drive, also in the library that lies in a home folder."""
    above, found, _ = origin_of(source, files(source)[0]).rpartition(f"/{records.FOLDER}/")
    if home := _HOME_LIBRARY.fullmatch(above):
        return f"{home[1] or ''}/"
    return (above or "/") if found else ""


def _read_database(collection: Collection, content: list[tuple[bytes, bytes]], name: str) -> None:
    for tag, value in content:
        if tag == b"otrk":
            fields = defaultdict(bytes, records.records(value, name))
            if path := plain_path(text(fields[b"pfil"])):
                collection.add(_track(TrackValues(collection, path), fields))


def _track(values: TrackValues, fields: dict[bytes, bytes]) -> CollectionTrack:
    details: dict[str, Any] = {field: text(fields[tag]) for tag, field in records.TEXTS.items()}
    details |= {field: number(fields[tag]) for tag, field in records.NUMBERS.items()}
    length = _LENGTH.fullmatch(text(fields[b"tlen"]))
    return CollectionTrack(
        path=values.path,
        seconds=int(length[1] or 0) * 3600 + int(length[2]) * 60 + float(length[3]) if length else None,
        details=values.details(
            **details, year=leading_number(text(fields[b"ttyr"])), colour=colour_name(number(fields[b"ulbl"]))
        ),
        work=values.work(bpm=leading_number(text(fields[b"tbpm"])), key=text(fields[b"tkey"])),
        added_on=times.day(number(fields[b"uadd"])),
        play_count=number(fields[b"utpc"]) or None,
    )


def _crate_paths(content: list[tuple[bytes, bytes]], name: str) -> list[str]:
    entries = (dict(records.records(value, name)) for tag, value in content if tag == b"otrk")
    return [plain_path(text(entry[b"ptrk"])) for entry in entries if entry.get(b"ptrk")]


def _read_session(collection: Collection, content: list[tuple[bytes, bytes]], name: str) -> None:
    # Serato writes a row when a track is loaded, and again with its end when it is ejected.
    rows: dict[bytes, dict[bytes, bytes]] = {}
    for tag, value in content:
        if tag == b"oent":
            row = defaultdict(bytes, records.records(dict(records.records(value, name)).get(b"adat", b""), name))
            rows[row[_ROW]] = row
    in_order = sorted((row for row in rows.values() if text(row[_PATH])), key=lambda row: row[_START])
    if in_order:
        plays = [_play(collection, row) for row in in_order]
        first_start = number(in_order[0][_START])
        collection.gigs.append(Gig(f"Serato, {times.day(first_start)}", str(first_start), plays[0].started_at, plays))


def _play(collection: Collection, row: dict[bytes, bytes]) -> Play:
    path = plain_path(text(row[_PATH]))
    # A session holds whole paths, and the database those from the top of the drive.
    from_top = path.removeprefix(collection.folder).lstrip("/")
    if from_top in collection.tracks:
        path = from_top
    elif path not in collection.tracks:
        name = artist_and_title(text(row[_ARTIST]), text(row[_TITLE]))
        collection.add(CollectionTrack(path=path, name=name))
    start, end = number(row[_START]), number(row[_END])
    return Play(path, times.moment(start), end - start if end > start else None, heard=row[_PLAYED] != b"\0")
