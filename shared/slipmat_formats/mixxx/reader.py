"""Reads Mixxx's tracks, cues, playlists, crates and history."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from google.protobuf.message import DecodeError
from msgspec import Struct

from slipmat_formats import sqlite_files
from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play, PlaylistNode
from slipmat_formats.colours import colour_name
from slipmat_formats.folders import find_within
from slipmat_formats.locations import plain_path
from slipmat_formats.mixxx.beats import add_grid
from slipmat_formats.program import Source
from slipmat_formats.sqlite_files import Tables
from slipmat_formats.values import TrackValues, leading_number
from slipmat_shared.music.grid import MAX_SECONDS
from slipmat_shared.music.keys import Key

_DATABASE = "mixxxdb.sqlite"
_HOT_CUE, _MAIN_CUE, _LOOP, _INTRO, _OUTRO, _AUDIBLE = 1, 2, 4, 6, 7, 8
_NOT_SET = -1
_PLAYLIST, _HISTORY = 0, 2


class _Track(Struct, kw_only=True):
    id: int
    path: str
    title: str = ""
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    genre: str = ""
    composer: str = ""
    grouping: str = ""
    comment: str = ""
    year: str = ""
    tracknumber: str = ""
    rating: int = 0
    color: int = 0
    duration: float = 0
    samplerate: int = 0
    bpm: float = 0
    key_id: int = 0
    beats: bytes = b""
    beats_version: str = ""
    timesplayed: int = 0
    datetime_added: str = ""
    last_played_at: str = ""


class _Cue(Struct, kw_only=True):
    """Its position and length count the samples of two channels."""

    track_id: int
    type: int = 0
    position: float = _NOT_SET
    length: float = 0
    hotcue: int = _NOT_SET
    label: str = ""
    color: int | None = None

    @property
    def end(self) -> float:
        """An intro or an outro can have an end and no start. Then the length is that end."""
        if not self.length:
            return _NOT_SET
        return self.length if self.position == _NOT_SET else self.position + self.length


class _Entry(Struct, kw_only=True):
    list_id: int
    name: str = ""
    hidden: int = 0
    created: str = ""
    track_id: int = 0
    added: str = ""


def recognises(source: Source) -> bool:
    return find_within(source, _DATABASE) is not None or sqlite_files.has_columns(source, "library", "mixxx_deleted")


def files(source: Source) -> list[Path]:
    return sqlite_files.with_journal(find_within(source, _DATABASE) or source.path)


def read(source: Source) -> Collection:
    collection = Collection()
    with sqlite_files.opened(files(source)[0], source.check) as tables:
        paths = _read_tracks(collection, tables)
        _read_playlists(collection, tables, paths)
        _read_crates(collection, tables, paths)
    return collection


def _read_tracks(collection: Collection, tables: Tables) -> dict[int, str]:
    cues: defaultdict[int, list[_Cue]] = defaultdict(list)
    for cue in tables.rows(_Cue, "SELECT * FROM cues ORDER BY id"):
        cues[cue.track_id].append(cue)
    query = """
        SELECT library.*, place.location AS path FROM library JOIN track_locations place ON place.id = library.location
        WHERE mixxx_deleted IS NOT 1 AND place.location <> '' ORDER BY library.id
    """
    paths = {}
    for row in tables.rows(_Track, query):
        paths[row.id] = plain_path(row.path)
        collection.add(_track(TrackValues(collection, paths[row.id]), row, cues.pop(row.id, [])))
    return paths


def _track(values: TrackValues, row: _Track, cues: list[_Cue]) -> CollectionTrack:
    if row.samplerate > 0:
        _add_cues(values, cues, 2 * row.samplerate)
        try:
            add_grid(values, row.beats_version, row.beats, row.samplerate)
        except DecodeError:
            raise Malformed(f"The grid of {row.path} is damaged.") from None
    details = values.details(
        title=row.title,
        artist=row.artist,
        album=row.album,
        album_artist=row.album_artist,
        genre=row.genre,
        composer=row.composer,
        grouping=row.grouping,
        comment=row.comment,
        year=leading_number(row.year),
        track_number=leading_number(row.tracknumber),
        rating=row.rating,
        colour=colour_name(row.color),
    )
    key = Key.of(row.key_id - 1, minor=row.key_id > 12) if 1 <= row.key_id <= 24 else None
    return CollectionTrack(
        path=values.path,
        id=str(row.id),
        seconds=row.duration or None,
        details=details,
        work=values.work(bpm=row.bpm, key=key, seconds=row.duration),
        added_on=values.day(row.datetime_added),
        play_count=max(row.timesplayed, 0) or None,
        last_played_on=values.day(row.last_played_at),
    )


def _add_cues(values: TrackValues, cues: list[_Cue], samples_per_second: int) -> None:
    """Mixxx puts the main cue, the intro and the outro at the edges of the sound. They count once they are moved."""
    edges = {_NOT_SET, 0, *(edge for cue in cues if cue.type == _AUDIBLE for edge in (cue.position, cue.end))}
    for cue in cues:
        # Mixxx 2.3 takes the empty slots in an M4A file's Serato tags for cues, some 49 days into the track.
        if cue.position > MAX_SECONDS * samples_per_second:
            continue
        if cue.type in (_HOT_CUE, _LOOP) and cue.position != _NOT_SET:
            values.add_cue(
                cue.position / samples_per_second,
                end_seconds=cue.end / samples_per_second if cue.type == _LOOP else None,
                pad=cue.hotcue if cue.hotcue >= 0 else None,
                name=cue.label,
                rgb=cue.color if cue.hotcue >= 0 else None,
            )
        points = {
            _MAIN_CUE: {"": cue.position},
            _INTRO: {"Intro start": cue.position, "Intro end": cue.end},
            _OUTRO: {"Outro start": cue.position, "Outro end": cue.end},
        }
        for name, position in points.get(cue.type, {}).items():
            if position not in edges:
                values.add_cue(position / samples_per_second, name=name)


def _read_playlists(collection: Collection, tables: Tables, paths: dict[int, str]) -> None:
    query = """
        SELECT list.id AS list_id, name, hidden, date_created AS created, track_id, pl_datetime_added AS added
        FROM Playlists list LEFT JOIN PlaylistTracks entry ON entry.playlist_id = list.id
        ORDER BY list.position, list.id, entry.position
    """
    for first, entries in _lists(tables, query, paths):
        if first.hidden == _PLAYLIST:
            in_order = [paths[entry.track_id] for entry in entries]
            collection.playlists.append(PlaylistNode(first.name, id=f"playlist {first.list_id}", paths=in_order))
        elif first.hidden == _HISTORY and entries:
            plays = [Play(paths[entry.track_id], _moment(entry.added)) for entry in entries]
            collection.gigs.append(Gig(first.name, first.created or None, _moment(first.created), plays))


def _read_crates(collection: Collection, tables: Tables, paths: dict[int, str]) -> None:
    query = """
        SELECT id AS list_id, name, track_id FROM crates LEFT JOIN crate_tracks ON crate_id = id
        ORDER BY name COLLATE NOCASE, id, crate_tracks.rowid
    """
    for first, entries in _lists(tables, query, paths):
        held = [paths[entry.track_id] for entry in entries]
        collection.playlists.append(PlaylistNode(first.name, id=f"crate {first.list_id}", paths=held))


def _lists(tables: Tables, query: str, paths: dict[int, str]) -> list[tuple[_Entry, list[_Entry]]]:
    """Each list's first row, and those of its rows whose tracks are still in the library."""
    lists: dict[int, tuple[_Entry, list[_Entry]]] = {}
    for entry in tables.rows(_Entry, query):
        _, entries = lists.setdefault(entry.list_id, (entry, []))
        if entry.track_id in paths:
            entries.append(entry)
    return list(lists.values())


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=UTC)
    return None
