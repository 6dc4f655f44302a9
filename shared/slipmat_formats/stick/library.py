"""What a stick's database holds, and the same as rows. Both databases are made from those rows, so their ids agree."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import IntEnum
from itertools import count
from operator import itemgetter

from msgspec import Struct, field
from msgspec.structs import asdict

from slipmat_formats.stick.layouts import Fields
from slipmat_formats.stick.menus import MENUS
from slipmat_formats.stick.rows import Table
from slipmat_formats.stick.text import displayable

DATABASE_VERSION = "1000"
CONTENT_LINK = 0xC0700
DETAIL_TEXTS = ("title", "artist", "album", "album_artist", "remixer", "composer", "genre", "mix_name", "comment")
DETAILS = (*DETAIL_TEXTS, "year", "track_number", "disc_number", "rating")
"""The fields that a `StickTrack` and a track's `Details` both have, by the same names."""

_MASTER_DATABASE_ID = int.from_bytes(b"Slip")
_TEXTS = ("title", "mix_name", "comment")
_LINKS = {
    "artist": Table.ARTISTS,
    "remixer": Table.ARTISTS,
    "composer": Table.ARTISTS,
    "genre": Table.GENRES,
    "label": Table.LABELS,
    "key": Table.KEYS,
}
"""The fields that a track's row holds as ids, and the table of each."""


class FileType(IntEnum):
    MP3 = 1
    AAC = 4
    FLAC = 5
    ALAC = 6
    WAV = 11
    AIFF = 12


class StickTrack(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Paths begin with a slash, at the top of the stick. A zero or an empty text means that there is none."""

    id: int
    path: str
    analysis_path: str = ""
    title: str = ""
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    remixer: str = ""
    composer: str = ""
    genre: str = ""
    label: str = ""
    key: str = ""
    mix_name: str = ""
    comment: str = ""
    date_added: str = ""
    year: int = 0
    track_number: int = 0
    disc_number: int = 0
    rating: int = 0
    colour_id: int = 0
    artwork_id: int = 0
    play_count: int = 0
    bpm_x100: int = 0
    seconds: int = 0
    size_bytes: int = 0
    file_type: int = 0
    sample_rate: int = 0
    bit_depth: int = 0
    bitrate_kbps: int = 0


class StickPlaylist(Struct, frozen=True, kw_only=True):
    id: int
    name: str
    parent_id: int = 0
    position: int = 0
    is_folder: bool = False
    track_ids: tuple[int, ...] = ()


class History(Struct, frozen=True):
    """What a player recorded while the stick was in it, under a name such as `HISTORY 001`."""

    id: int
    name: str
    track_ids: tuple[int, ...]


class StickLibrary(Struct, kw_only=True):
    name: str = ""
    date: str = "2000-01-01"
    tracks: list[StickTrack] = field(default_factory=list)
    playlists: list[StickPlaylist] = field(default_factory=list)
    histories: list[History] = field(default_factory=list)
    artwork: dict[int, str] = field(default_factory=dict)
    """The path of each small picture, by id."""


def rows_of(library: StickLibrary) -> dict[Table, list[Fields]]:
    """Every text is made safe for a player to show."""
    ids: dict[Table, dict[Hashable, int]] = {table: defaultdict(count(1).__next__) for table in _LINKS.values()}
    albums: dict[tuple[str, int], int] = defaultdict(count(1).__next__)

    def id_of(table: Table, text: str) -> int:
        name = displayable(text)
        return ids[table][name] if name else 0

    tracks = []
    for track in library.tracks:
        row = asdict(track) | _constants(track, library.date)
        row |= {name: displayable(row[name]) for name in _TEXTS}
        row |= {f"{name}_id": id_of(table, row[name]) for name, table in _LINKS.items()}
        album = displayable(track.album)
        row["album_id"] = albums[album, id_of(Table.ARTISTS, track.album_artist)] if album else 0
        tracks.append(row)
    named = {table: [{"id": id, "id_again": id, "name": name} for name, id in ids[table].items()] for table in ids}
    properties = {"track_count": len(tracks), "date": library.date, "version": DATABASE_VERSION}
    return {
        **MENUS,
        **named,
        Table.TRACKS: tracks,
        Table.ALBUMS: [{"id": id, "name": name, "artist_id": artist} for (name, artist), id in albums.items()],
        Table.PLAYLISTS: [asdict(playlist) | {"name": displayable(playlist.name)} for playlist in library.playlists],
        Table.PLAYLIST_ENTRIES: list(_entries(library.playlists)),
        Table.HISTORIES: [{"id": history.id, "name": displayable(history.name)} for history in library.histories],
        Table.HISTORY_ENTRIES: list(_entries(library.histories)),
        Table.ARTWORK: [{"id": id, "path": path} for id, path in library.artwork.items()],
        Table.PROPERTIES: [properties | {"name": displayable(library.name)}],
    }


def library_of(rows: Callable[[Table], Iterable[Fields]]) -> StickLibrary:
    names = {table: {row["id"]: row["name"] for row in rows(table)} for table in set(_LINKS.values())}
    albums = {row["id"]: row for row in rows(Table.ALBUMS)}
    tracks = []
    for row in rows(Table.TRACKS):
        row |= {name: names[table].get(row[f"{name}_id"], "") for name, table in _LINKS.items()}
        if album := albums.get(row["album_id"]):
            row |= {"album": album["name"], "album_artist": names[Table.ARTISTS].get(album["artist_id"], "")}
        tracks.append(StickTrack(**{name: row[name] for name in StickTrack.__struct_fields__ if name in row}))
    listed, played = _track_ids(rows(Table.PLAYLIST_ENTRIES)), _track_ids(rows(Table.HISTORY_ENTRIES))
    playlists = [
        StickPlaylist(
            id=row["id"],
            name=row["name"],
            parent_id=row["parent_id"],
            position=row["position"],
            is_folder=bool(row["is_folder"]),
            track_ids=tuple(listed[row["id"]]),
        )
        for row in rows(Table.PLAYLISTS)
    ]
    library = StickLibrary(
        tracks=tracks,
        playlists=playlists,
        histories=[History(row["id"], row["name"], tuple(played[row["id"]])) for row in rows(Table.HISTORIES)],
        artwork={row["id"]: row["path"] for row in rows(Table.ARTWORK)},
    )
    for row in rows(Table.PROPERTIES):
        library.name, library.date = row["name"], row["date"]
    return library


def _constants(track: StickTrack, date: str) -> Fields:
    return {
        "content_link": CONTENT_LINK,
        "master_id": track.id,
        "master_database_id": _MASTER_DATABASE_ID,
        "original_artist_id": 0,
        "information_updates": "1",
        "analysis_updates": "1",
        "load_hot_cues": "ON",
        "date_analysed": date,
        "file_name": track.path.rpartition("/")[2],
    }


def _entries(lists: Iterable[StickPlaylist | History]) -> Iterator[Fields]:
    for each in lists:
        for position, track_id in enumerate(each.track_ids, 1):
            yield {"list_id": each.id, "position": position, "track_id": track_id}


def _track_ids(entries: Iterable[Fields]) -> dict[int, list[int]]:
    by_list = defaultdict(list)
    for entry in sorted(entries, key=itemgetter("position")):
        by_list[entry["list_id"]].append(entry["track_id"])
    return by_list
