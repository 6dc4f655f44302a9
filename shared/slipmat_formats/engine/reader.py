"""Reads Engine DJ's `m.db`, and its history from `hm.db`."""

import math
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from slipmat_formats import sqlite_files, times
from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play, PlaylistNode
from slipmat_formats.engine import blobs
from slipmat_formats.folders import find_within, list_or_folder, origin_of
from slipmat_formats.locations import plain_path
from slipmat_formats.program import Source
from slipmat_formats.sqlite_files import Tables
from slipmat_formats.values import TrackValues
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH
from slipmat_shared.music.keys import Key

_DATABASE = "Engine Library/Database2/m.db"
_HISTORY = "hm.db"
_RATING_PER_STAR = 20

_Origin = tuple[str, int]
"""The database that a track was first added to, and its id there. Copies on drives and in the history keep it."""


class _Information(Struct, rename="camel"):
    uuid: str = ""
    schema_version_major: int = 0


class _Track(Struct, rename="camel", kw_only=True):
    id: int
    path: str = ""
    origin_database_uuid: str = ""
    origin_track_id: int = 0
    title: str = ""
    artist: str = ""
    album: str = ""
    genre: str = ""
    comment: str = ""
    label: str = ""
    composer: str = ""
    remixer: str = ""
    year: int = 0
    play_order: int = 0
    rating: int = 0
    length: float = 0
    bpm_analyzed: float = 0
    key: int = -1
    date_added: float = 0
    time_last_played: float = 0
    track_data: bytes = b""
    beat_data: bytes = b""
    quick_cues: bytes = b""
    loops: bytes = b""


class _Link(Struct, kw_only=True):
    """Playlists and their entries are each in the order of a linked list."""

    id: int
    parent: int = 0
    next: int = 0


class _Playlist(_Link):
    title: str = ""


class _Entry(_Link):
    database: str = ""
    track: int = 0


class _Play(Struct, kw_only=True):
    session: int
    title: str = ""
    session_start: float = 0
    start: float = 0
    path: str = ""
    database: str = ""
    track: int = 0


L = TypeVar("L", bound=_Link)


def recognises(source: Source) -> bool:
    if source.path.is_dir():
        return find_within(source, _DATABASE) is not None
    return sqlite_files.has_columns(source, "Information", "schemaVersionMajor")


def files(source: Source) -> list[Path]:
    database = find_within(source, _DATABASE)
    if not database:
        return sqlite_files.with_journal(source.path)
    return sqlite_files.with_journal(database) + sqlite_files.with_journal(database.with_name(_HISTORY))


def read(source: Source) -> Collection:
    database = find_within(source, _DATABASE) or source.path
    collection = Collection(folder=origin_of(source, database.parent.parent))
    with sqlite_files.opened(database, source.check) as tables:
        information = next(tables.rows(_Information, "SELECT * FROM Information"), _Information())
        if information.schema_version_major < 2:
            raise Malformed("This library is from Engine Prime 1. Open it in Engine DJ once, to bring it up to date.")
        collection.library_id = information.uuid or None
        if sqlite_files.has_columns(Source(database), "Historylist", "startTime"):
            # This is `hm.db` by itself. Its tracks are old copies, so they only name what was played.
            return Collection(folder=collection.folder, whole_library=False, gigs=_read_gigs(tables, {}))
        paths = _read_tracks(collection, tables, information.uuid)
        collection.playlists = _read_playlists(collection, tables, paths)
    history = database.with_name(_HISTORY)
    if source.path.is_dir() and history.is_file():
        with sqlite_files.opened(history, source.check) as tables:
            collection.gigs = _read_gigs(tables, paths)
    return collection


def _read_tracks(collection: Collection, tables: Tables, uuid: str) -> dict[_Origin, str]:
    paths: dict[_Origin, str] = {}
    # Before schema 3 the blobs are in Track, and PerformanceData is a view of them.
    query = """
        SELECT Track.*, data.trackData, data.beatData, data.quickCues, data.loops
        FROM Track LEFT JOIN PerformanceData data ON data.trackId = Track.id WHERE path <> '' ORDER BY Track.id
    """
    for row in tables.rows(_Track, query):
        path = paths[uuid, row.id] = _path(row.path)
        paths.setdefault((row.origin_database_uuid, row.origin_track_id), path)
        collection.add(_track(TrackValues(collection, path), row))
    return paths


def _track(values: TrackValues, row: _Track) -> CollectionTrack:
    try:
        rate = blobs.sample_rate(row.track_data) if row.track_data else 0
        parts = ((blobs.add_grid, row.beat_data), (blobs.add_cues, row.quick_cues), (blobs.add_loops, row.loops))
        for add, blob in parts:
            if blob and 0 < rate < math.inf:
                add(values, blob, rate)
    except (struct.error, zlib.error):
        raise Malformed(f"The cues or the grid of {row.path} are damaged.") from None
    details = values.details(
        title=row.title,
        artist=row.artist,
        album=row.album,
        genre=row.genre,
        comment=row.comment,
        record_label=row.label,
        composer=row.composer,
        remixer=row.remixer,
        year=row.year,
        track_number=row.play_order,
        rating=round(row.rating / _RATING_PER_STAR),
    )
    # Keys go round the fifths from C major, each followed by its relative minor.
    key = Key.on_wheel(8 + row.key // 2, minor=row.key % 2 == 1) if 0 <= row.key < 24 else None
    work = values.work(key=key, seconds=row.length)
    return CollectionTrack(
        path=values.path,
        id=str(row.id),
        seconds=row.length or None,
        details=details,
        work=work if work.grid else values.work(bpm=row.bpm_analyzed, key=key),
        added_on=times.day(row.date_added),
        last_played_on=times.day(row.time_last_played),
    )


def _read_playlists(collection: Collection, tables: Tables, paths: dict[_Origin, str]) -> list[PlaylistNode]:
    query = "SELECT id, parentListId AS parent, nextListId AS next, title FROM Playlist"
    playlists = _by_parent(tables.rows(_Playlist, query))
    query = "SELECT id, listId AS parent, nextEntityId AS next, databaseUuid AS database, trackId AS track"
    entries = _by_parent(tables.rows(_Entry, f"{query} FROM PlaylistEntity"))

    def children_of(parent: int, depth: int) -> list[PlaylistNode]:
        if parent in playlists and depth > MAX_CRATE_DEPTH:
            raise Malformed(f"Folders can nest at most {MAX_CRATE_DEPTH} deep.")
        nodes = []
        for playlist in playlists.pop(parent, []):
            wanted = [(entry.database, entry.track) for entry in entries.get(playlist.id, [])]
            found = [paths[origin] for origin in wanted if origin in paths]
            if missing := len(wanted) - len(found):
                collection.note(playlist.title, f"{missing} of its tracks are in the library of another drive.")
            nodes.append(list_or_folder(playlist.title, str(playlist.id), found, children_of(playlist.id, depth + 1)))
        return nodes

    return children_of(0, 1)


def _by_parent(links: Iterable[L]) -> dict[int, list[L]]:
    groups: defaultdict[int, dict[int, L]] = defaultdict(dict)
    for link in links:
        groups[link.parent][link.id] = link
    return {parent: _in_order(group) for parent, group in groups.items()}


def _in_order(remaining: dict[int, L]) -> list[L]:
    """If the chain is broken, its pieces follow one another, so that nothing is lost."""
    followers = {link.next for link in remaining.values()}
    ordered = []
    for id in sorted(remaining, key=lambda id: (id in followers, id)):
        while link := remaining.pop(id, None):
            ordered.append(link)
            id = link.next
    return ordered


def _read_gigs(tables: Tables, paths: dict[_Origin, str]) -> list[Gig]:
    query = """
        SELECT session.id AS session, session.title, session.startTime AS session_start, play.startTime AS start,
            Track.path, Track.originDatabaseUuid AS database, Track.originTrackId AS track
        FROM Historylist session JOIN HistorylistEntity play ON play.listId = session.id
            JOIN Track ON Track.id = play.trackId
        WHERE session.isDeleted IS NOT 1 ORDER BY session.id, play.startTime, play.id
    """
    gigs: dict[int, Gig] = {}
    for row in tables.rows(_Play, query):
        if row.session not in gigs:
            name = row.title or f"Engine DJ, {times.day(row.session_start)}"
            # A session is copied from the drive to the computer under a new id, but keeps its start.
            gigs[row.session] = Gig(name, f"{row.session_start:.0f}", times.moment(row.session_start))
        path = paths.get((row.database, row.track)) or _path(row.path)
        gigs[row.session].plays.append(Play(path, times.moment(row.start)))
    return list(gigs.values())


def _path(stored: str) -> str:
    """The history tells its copies of a track apart by a suffix."""
    return plain_path(stored.partition("#history#")[0])
