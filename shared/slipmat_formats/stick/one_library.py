"""`exportLibrary.db`, or OneLibrary: the encrypted SQLite database that the newest players read instead."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from slipmat_formats.sqlite_files import copied
from slipmat_formats.stick.layouts import Damaged, Fields
from slipmat_formats.stick.library import StickLibrary, library_of, rows_of
from slipmat_formats.stick.menus import HIDDEN
from slipmat_formats.stick.places import ONE_LIBRARY
from slipmat_formats.stick.rows import Table

COMPANIONS = ("-wal", "-shm")
"""SQLite's files beside the database. The first may hold a player's latest changes."""


class _Mapping(NamedTuple):
    table: str
    columns: dict[str, str]
    """For each column, the field that holds the same in a row of `export.pdb`."""
    constants: Fields = {}  # noqa: RUF012


def _named(table: str) -> _Mapping:
    return _Mapping(table, {f"{table}_id": "id", "name": "name"})


def _entries(table: str) -> _Mapping:
    return _Mapping(f"{table}_content", {f"{table}_id": "list_id", "content_id": "track_id", "sequenceNo": "position"})


_LINKS = {
    "artist_id_artist": "artist_id",
    "artist_id_remixer": "remixer_id",
    "artist_id_composer": "composer_id",
    "album_id": "album_id",
    "genre_id": "genre_id",
    "label_id": "label_id",
    "key_id": "key_id",
    "image_id": "artwork_id",
}
_CONTENT = {
    "content_id": "id",
    "title": "title",
    "subtitle": "mix_name",
    "bpmx100": "bpm_x100",
    "length": "seconds",
    "trackNo": "track_number",
    "discNo": "disc_number",
    "color_id": "colour_id",
    "djComment": "comment",
    "rating": "rating",
    "releaseYear": "year",
    "dateCreated": "date_added",
    "dateAdded": "date_added",
    "path": "path",
    "fileName": "file_name",
    "fileSize": "size_bytes",
    "fileType": "file_type",
    "bitrate": "bitrate_kbps",
    "bitDepth": "bit_depth",
    "samplingRate": "sample_rate",
    "djPlayCount": "play_count",
    "masterDbId": "master_database_id",
    "masterContentId": "master_id",
    "analysisDataFilePath": "analysis_path",
    "contentLink": "content_link",
}
_CONTENT_CONSTANTS = {
    "artist_id_lyricist": 0,
    "releaseDate": "",
    "isrc": "",
    "isHotCueAutoLoadOn": 1,
    "isKuvoDeliverStatusOn": 0,
    "kuvoDeliveryComment": "",
    "analysedBits": 41,
    "hasModified": 0,
}
_MENU_ENTRY = {"menuItem_id": "column_id", "sequenceNo": "position", "isVisible": "visible"}
_PLAYLIST = {"sequenceNo": "position", "attribute": "is_folder", "playlist_id_parent": "parent_id"}
_PROPERTY = {"deviceName": "name", "dbVersion": "version", "numberOfContents": "track_count", "createdDate": "date"}
_MAPPINGS = {
    Table.TRACKS: _Mapping("content", _CONTENT | _LINKS, _CONTENT_CONSTANTS),
    Table.GENRES: _named("genre"),
    Table.ARTISTS: _named("artist"),
    Table.ALBUMS: _Mapping("album", _named("album").columns | {"artist_id": "artist_id"}, {"isComplation": 0}),
    Table.LABELS: _named("label"),
    Table.KEYS: _named("key"),
    Table.COLOURS: _named("color"),
    Table.PLAYLISTS: _Mapping("playlist", _named("playlist").columns | _PLAYLIST),
    Table.PLAYLIST_ENTRIES: _entries("playlist"),
    Table.HISTORIES: _Mapping(
        "history", {"sequenceNo": "id"} | _named("history").columns, {"attribute": 0, "history_id_parent": 0}
    ),
    Table.HISTORY_ENTRIES: _entries("history"),
    Table.ARTWORK: _Mapping("image", {"image_id": "id", "path": "path"}),
    Table.COLUMNS: _Mapping("menuItem", _named("menuItem").columns | {"kind": "code"}),
    Table.CATEGORIES: _Mapping("category", {"category_id": "id"} | _MENU_ENTRY),
    Table.SORT_KEYS: _Mapping("sort", {"sort_id": "id", "isSelectedAsSubColumn": "beside"} | _MENU_ENTRY),
    Table.PROPERTIES: _Mapping("property", _PROPERTY, {"backGroundColorType": 0, "myTagMasterDBID": 0}),
}


def write_one_library(library: StickLibrary) -> bytes:
    """The whole file, in WAL mode as rekordbox leaves it, with nothing left in its log."""
    with TemporaryDirectory() as folder:
        path = Path(folder, ONE_LIBRARY)
        path.touch()
        with _connection(path) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = OFF")
            connection.executescript(Path(__file__).with_suffix(".sql").read_text())
            for table, rows in rows_of(library).items():
                name, columns, constants = _MAPPINGS[table]
                names = [*columns, *constants]
                statement = f"INSERT INTO {name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
                values = ([*(_value(row, field) for field in columns.values()), *constants.values()] for row in rows)
                connection.executemany(statement, values)
            connection.commit()
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return path.read_bytes()


def read_one_library(path: Path) -> StickLibrary:
    """Reads a copy, since SQLite writes beside whatever it opens. Raises Damaged."""
    from sqlalchemy.exc import DBAPIError
    from sqlcipher3 import DatabaseError

    try:
        with copied(path) as copy, _connection(copy) as connection:
            return library_of(partial(_rows, connection))
    except (DBAPIError, DatabaseError) as error:
        raise Damaged("It is not a whole OneLibrary database.") from error


def _value(row: Fields, field: str) -> object:
    if field == "visible":
        return HIDDEN not in (row.get("state"), row.get("hidden"))
    # A link to nothing is 0 in `export.pdb`, and NULL here.
    return (row[field] or None) if field in _LINKS.values() else row[field]


def _rows(connection: Any, table: Table) -> Iterator[Fields]:
    name, columns, _ = _MAPPINGS[table]
    # A view in a table's place could ask for work without end.
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", [name]).fetchone():
        raise Damaged(f"It has no table named {name}.")
    types = {row[1]: row[2].lower() for row in connection.execute(f"PRAGMA table_info({name})")}
    # SQLite lets any column hold anything, so each value is made to be of its column's type.
    selected = [
        f"CAST(COALESCE({column}, 0) AS INTEGER)"
        if "int" in types.get(column, "")
        else f"CAST(COALESCE({column}, '') AS TEXT)"
        for column in columns
    ]
    for values in connection.execute(f"SELECT {', '.join(selected)} FROM {name}"):
        yield dict(zip(columns.values(), values, strict=True))


@contextmanager
def _connection(path: Path) -> Iterator[Any]:
    from pyrekordbox import OneLibrary

    with OneLibrary(path) as database:
        try:
            with closing(database.engine.raw_connection()) as pooled:
                yield pooled.driver_connection
        finally:
            database.engine.dispose()
