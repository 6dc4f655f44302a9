"""Reads rekordbox's own library: `master.db`, and the grids in the `share` folder beside it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from slipmat_formats import sqlite_files
from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play, PlaylistNode
from slipmat_formats.folders import find_within, nested
from slipmat_formats.locations import is_absolute, plain_path
from slipmat_formats.program import Program, Source
from slipmat_formats.rekordbox import extra
from slipmat_formats.rekordbox.vocabulary import COLOURS, lead_in
from slipmat_formats.sqlite_files import Tables
from slipmat_formats.values import TrackValues

_DATABASE = "Pioneer/rekordbox/master.db"
_PADS = {kind: pad for pad, kind in enumerate((1, 2, 3, *range(5, 18)))}
"""By a cue's kind. 0 is a memory cue, and 4 is not used."""
_FOLDER, _SMART_LIST = 1, 4
_COLOURS = dict(enumerate(COLOURS, 1))

_TRACKS = """
    SELECT t.ID AS id, FolderPath AS path, Title AS title, Subtitle AS mix_name, t.Commnt AS comment,
        ReleaseYear AS year, TrackNo AS track_number, DiscNo AS disc_number, Rating AS rating,
        CAST(ColorID AS INTEGER) AS colour, BPM AS bpm_x100, Length AS seconds, StockDate AS added,
        CAST(DJPlayCount AS INTEGER) AS plays, AnalysisDataPath AS analysis, album.Name AS album,
        (SELECT Name FROM djmdArtist WHERE ID = t.ArtistID) AS artist,
        (SELECT Name FROM djmdArtist WHERE ID = t.RemixerID) AS remixer,
        (SELECT Name FROM djmdArtist WHERE ID = t.ComposerID) AS composer,
        (SELECT Name FROM djmdArtist WHERE ID = album.AlbumArtistID) AS album_artist,
        (SELECT Name FROM djmdGenre WHERE ID = t.GenreID) AS genre,
        (SELECT Name FROM djmdLabel WHERE ID = t.LabelID) AS record_label,
        (SELECT ScaleName FROM djmdKey WHERE ID = t.KeyID) AS key
    FROM djmdContent t LEFT JOIN djmdAlbum album ON album.ID = t.AlbumID WHERE t.rb_local_deleted IS NOT 1
"""
_TEXTS = ("title", "artist", "album", "album_artist", "genre", "remixer", "mix_name", "composer", "record_label")


class _Track(Struct, kw_only=True):
    id: str
    path: str = ""
    title: str = ""
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    genre: str = ""
    remixer: str = ""
    mix_name: str = ""
    composer: str = ""
    record_label: str = ""
    comment: str = ""
    year: int = 0
    track_number: int = 0
    disc_number: int = 0
    rating: int = 0
    colour: int = 0
    key: str = ""
    bpm_x100: int = 0
    seconds: float = 0
    added: str = ""
    plays: int = 0
    analysis: str = ""


class _Cue(Struct, rename="pascal", kw_only=True):
    track: str = msgspec.field(default="", name="ContentID")
    in_msec: int = 0
    out_msec: int = -1
    kind: int = 0
    color: int = -1
    color_table_index: int = 0
    comment: str = ""


class _List(Struct, rename="pascal", kw_only=True):
    id: str = msgspec.field(name="ID")
    parent: str = msgspec.field(default="", name="ParentID")
    name: str = ""
    attribute: int = 0
    date_created: str = ""
    uuid: str | None = msgspec.field(default=None, name="UUID")


class _Member(Struct):
    owner: str = ""
    member: str = ""


def recognises(source: Source) -> bool:
    """The file is encrypted, so only its name can tell."""
    return find_within(source, _DATABASE) is not None or plain_path(source.origin).rpartition("/")[2] == "master.db"


def files(source: Source) -> list[Path]:
    database = find_within(source, _DATABASE)
    if not database:
        return sqlite_files.with_journal(source.path)
    return [*sqlite_files.with_journal(database), *database.parent.glob("share/PIONEER/USBANLZ/*/*/ANLZ*.DAT")]


def read(source: Source) -> Collection:
    extra.require("Reading rekordbox's master.db", "Or export the collection from rekordbox as XML, and import that.")
    database, collection = find_within(source, _DATABASE) or source.path, Collection()
    with _opened(database, source.check) as tables:
        paths = _read_tracks(collection, tables, database.parent / "share")
        collection.playlists = _read_playlists(collection, tables, paths)
        collection.gigs = _read_gigs(tables, paths)
    return collection


@contextmanager
def _opened(database: Path, check: Callable[[], None]) -> Iterator[Tables]:
    from pyrekordbox import MasterDatabase
    from sqlalchemy.exc import DBAPIError
    from sqlcipher3 import DatabaseError

    try:
        with sqlite_files.copied(database) as copy, MasterDatabase(copy) as master:
            try:
                with closing(master.engine.raw_connection()) as pooled:
                    yield Tables(pooled.driver_connection, copy, check)
            finally:
                master.engine.dispose()
    except (DBAPIError, DatabaseError, msgspec.ValidationError):
        raise Malformed("master.db is damaged, or is not from rekordbox 6 or 7.") from None


def _read_tracks(collection: Collection, tables: Tables, share: Path) -> dict[str, str]:
    cues: defaultdict[str, list[_Cue]] = defaultdict(list)
    for cue in tables.rows(_Cue, "SELECT * FROM djmdCue WHERE rb_local_deleted IS NOT 1"):
        cues[cue.track].append(cue)
    labels = _members(
        tables,
        "SELECT ContentID AS owner, Name AS member FROM djmdSongMyTag link JOIN djmdMyTag tag ON tag.ID = MyTagID"
        " WHERE link.rb_local_deleted IS NOT 1 AND tag.rb_local_deleted IS NOT 1",
    )
    paths = {}
    for row in tables.rows(_Track, _TRACKS):
        if not is_absolute(path := plain_path(row.path)):
            collection.note(f"{row.artist} - {row.title}", "It has no file: it is streamed.")
            continue
        paths[row.id] = path
        values = TrackValues(collection, path)
        _add_grid(values, share, row.analysis)
        _add_cues(values, cues.pop(row.id, []))
        collection.add(_track(values, row, labels.get(row.id, [])))
    return paths


def _track(values: TrackValues, row: _Track, labels: list[str]) -> CollectionTrack:
    fields = (*_TEXTS, "comment", "year", "track_number", "disc_number", "rating")
    details = {field: getattr(row, field) for field in fields}
    return CollectionTrack(
        path=values.path,
        id=row.id,
        seconds=row.seconds or None,
        details=values.details(**details, colour=_COLOURS.get(row.colour), labels=labels),
        work=values.work(bpm=row.bpm_x100 / 100, key=row.key, seconds=row.seconds),
        added_on=values.day(row.added),
        play_count=max(row.plays, 0) or None,
    )


def _add_grid(values: TrackValues, share: Path, analysis_path: str) -> None:
    # These are loaded late, since listing the programs must not need numpy or construct.
    from slipmat_formats.stick.analysis import add_work, read_analysis
    from slipmat_formats.stick.layouts import Damaged

    if not analysis_path:
        return
    file = share / plain_path(analysis_path).lstrip("/")
    if ".." in file.relative_to(share).parts or not file.is_file():
        values.note("Its grid was left out: its analysis file is not in the `share` folder beside master.db.")
        return
    try:
        add_work(values, read_analysis([file]), cues=())
    except Damaged:
        values.note("Its grid was left out: its analysis file is damaged.")


def _add_cues(values: TrackValues, cues: list[_Cue]) -> None:
    from slipmat_formats.stick.cues import HOT_CUE_COLOURS

    for cue in cues:
        pad = _PADS.get(cue.kind)
        if pad is None:
            rgb = COLOURS[_COLOURS[cue.color + 1]] if cue.color + 1 in _COLOURS else None
        else:
            rgb = HOT_CUE_COLOURS[cue.color_table_index][0] if cue.color_table_index in HOT_CUE_COLOURS else None
        values.add_cue(cue.in_msec / 1000, end_seconds=cue.out_msec / 1000, pad=pad, name=cue.comment, rgb=rgb)


def _read_playlists(collection: Collection, tables: Tables, paths: dict[str, str]) -> list[PlaylistNode]:
    nodes: list[tuple[PlaylistNode, str | None]] = []
    for row, tracks in _lists(tables, "Playlist", paths):
        if row.attribute == _SMART_LIST:
            collection.note(row.name, "An intelligent playlist holds a rule and no tracks, so it came empty.")
        is_folder = row.attribute == _FOLDER
        nodes.append((PlaylistNode(row.name, is_folder, row.id, [] if is_folder else tracks), row.parent))
    return nested(nodes)


def _read_gigs(tables: Tables, paths: dict[str, str]) -> list[Gig]:
    gigs = []
    for row, tracks in _lists(tables, "History", paths):
        started_at = None
        with suppress(ValueError):
            started_at = datetime.fromisoformat(row.date_created[:19])
        if tracks:
            gigs.append(Gig(row.name, row.uuid or row.id, started_at, [Play(path) for path in tracks]))
    return gigs


def _lists(tables: Tables, kind: str, paths: dict[str, str]) -> Iterator[tuple[_List, list[str]]]:
    """Playlists and history are kept in tables of the same shape."""
    live = "WHERE rb_local_deleted IS NOT 1"
    members = _members(
        tables, f"SELECT {kind}ID AS owner, ContentID AS member FROM djmdSong{kind} {live} ORDER BY TrackNo"
    )
    for row in tables.rows(_List, f"SELECT * FROM djmd{kind} {live} ORDER BY Seq"):
        yield row, [paths[id] for id in members.get(row.id, []) if id in paths]


def _members(tables: Tables, query: str) -> dict[str, list[str]]:
    members: defaultdict[str, list[str]] = defaultdict(list)
    for row in tables.rows(_Member, query):
        members[row.owner].append(row.member)
    return members


PROGRAM = Program(
    key="rekordbox",
    name="rekordbox",
    recognises=recognises,
    read=read,
    lead_in=lead_in,
    files=files,
    usual_places=("Library/Pioneer/rekordbox", "AppData/Roaming/Pioneer/rekordbox"),
)
