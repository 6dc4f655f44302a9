"""The XML that iTunes and Apple's Music export. It has ratings, play counts and playlists, but no cues or grids."""

import plistlib
from datetime import datetime
from xml.parsers.expat import ExpatError

import msgspec
from msgspec import Struct

from slipmat_formats.collection import Collection, CollectionTrack, Malformed, PlaylistNode
from slipmat_formats.folders import nested
from slipmat_formats.locations import plain_path
from slipmat_formats.offsets import no_lead_in
from slipmat_formats.program import Program, Source
from slipmat_formats.values import TrackValues
from slipmat_shared.wording import artist_and_title

MAX_BYTES = 512 << 20

_RATING_PER_STAR = 20


def _apple_name(field: str) -> str:
    return field.replace("_", " ").title().replace(" Id", " ID").replace(" Utc", " UTC")


class _Track(Struct, rename=_apple_name, kw_only=True):
    track_id: int
    persistent_id: str | None = None
    location: str = ""
    name: str = ""
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    genre: str = ""
    composer: str = ""
    grouping: str = ""
    comments: str = ""
    year: int = 0
    track_number: int = 0
    disc_number: int = 0
    rating: int = 0
    rating_computed: bool = False
    """The rating is the album's, and not one that was given to the track."""
    total_time: int = 0
    date_added: datetime | None = None
    play_count: int = 0
    play_date_utc: datetime | None = None


class _Item(Struct, rename=_apple_name):
    track_id: int


class _Playlist(Struct, rename=_apple_name, kw_only=True):
    name: str = ""
    playlist_persistent_id: str | None = None
    parent_persistent_id: str | None = None
    folder: bool = False
    master: bool = False
    distinguished_kind: int | None = None
    """It marks the program's own lists, such as Music and Podcasts."""
    playlist_items: list[_Item] = []


class _Library(Struct, rename=_apple_name, kw_only=True):
    library_persistent_id: str | None = None
    tracks: dict[str, _Track]
    playlists: list[_Playlist] = []


def recognises(source: Source) -> bool:
    return "<plist" in source.opening_text and "<key>Tracks</key>" in source.opening_text


def read(source: Source) -> Collection:
    library = _load(source)
    whole_library = any(playlist.master for playlist in library.playlists)
    collection = Collection(library_id=library.library_persistent_id, whole_library=whole_library)
    paths: dict[int, str] = {}
    for track in library.tracks.values():
        if track.location.lower().startswith("file:"):
            paths[track.track_id] = plain_path(track.location)
            collection.add(_track(TrackValues(collection, paths[track.track_id]), track))
        else:
            name = artist_and_title(track.artist, track.name)
            collection.note(name, "It has no file: it is streamed, or not downloaded.")
    collection.playlists = _tree(library.playlists, paths)
    return collection


def _load(source: Source) -> _Library:
    if source.path.stat().st_size > MAX_BYTES:
        raise Malformed(f"An Apple Music library can be at most {MAX_BYTES >> 20} MiB.")
    with source.path.open("rb") as file:
        try:
            return msgspec.convert(plistlib.load(file, fmt=plistlib.FMT_XML), _Library, strict=False)
        # plistlib lets out whatever a bad value or a misplaced element happens to raise.
        except (ExpatError, ValueError, LookupError, AttributeError, TypeError) as error:
            raise Malformed(f"This Apple Music library is damaged: {str(error)[:200]}.") from None


def _track(values: TrackValues, track: _Track) -> CollectionTrack:
    """Its BPM is only a copy of the file's tag, which a scan reads anyway."""
    details = values.details(
        title=track.name,
        artist=track.artist,
        album=track.album,
        album_artist=track.album_artist,
        genre=track.genre,
        composer=track.composer,
        grouping=track.grouping,
        comment=track.comments,
        year=track.year,
        track_number=track.track_number,
        disc_number=track.disc_number,
        rating=None if track.rating_computed else track.rating // _RATING_PER_STAR,
    )
    return CollectionTrack(
        path=values.path,
        id=track.persistent_id,
        seconds=track.total_time / 1000 if 0 < track.total_time < 1 << 32 else None,
        details=details,
        added_on=track.date_added.date() if track.date_added else None,
        play_count=track.play_count if 0 < track.play_count < 1 << 32 else None,
        last_played_on=track.play_date_utc.date() if track.play_date_utc else None,
    )


def _tree(playlists: list[_Playlist], paths: dict[int, str]) -> list[PlaylistNode]:
    nodes = []
    for playlist in playlists:
        if playlist.master or playlist.distinguished_kind is not None:
            continue
        node = PlaylistNode(playlist.name, playlist.folder, playlist.playlist_persistent_id)
        # A folder lists the tracks of all its playlists again.
        if not playlist.folder:
            node.paths = [paths[item.track_id] for item in playlist.playlist_items if item.track_id in paths]
        nodes.append((node, playlist.parent_persistent_id))
    return nested(nodes)


PROGRAM = Program(
    key="apple_music",
    name="Apple Music",
    recognises=recognises,
    read=read,
    lead_in=no_lead_in,
    usual_places=("Music/iTunes/iTunes *Library.xml", "Music/Music/Library.xml", "Music/Library.xml"),
)
