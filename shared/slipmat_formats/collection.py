"""What a DJ program's library holds, whichever program it is. Every reader returns one, and every writer takes one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from slipmat_shared.contracts.club import Remark
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH, MAX_CRATE_TRACKS
from slipmat_shared.contracts.tracks import Details, Preparation
from slipmat_shared.errors import Refusal
from slipmat_shared.music.grid import MAX_SECONDS
from slipmat_shared.wording import artist_and_title

MAX_TRACKS = 500_000
MAX_PLAYLISTS = 50_000


class Malformed(Refusal):
    """A file that is damaged, too large or of another kind."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        where = f"Line {line}: " if line else ""
        super().__init__(422, "malformed_file", f"{where}{cause} Nothing was imported.")
        self.cause = cause


class CollectionTrack(Struct, frozen=True, kw_only=True):
    """One track as the other program knows it. Its times are on that program's timeline."""

    path: str
    """As `locations.plain_path` spells it. A relative one starts from the collection's folder."""
    id: str | None = None
    """The program's own id, where that outlives a move of the file."""
    seconds: float | None = None
    name: str = ""
    """As `Artist - Title`. Readers leave it empty where there are details."""
    details: Details | None = None
    """None where the collection only names the track, as a playlist does."""
    work: Preparation = Preparation()
    added_on: date | None = None
    play_count: int | None = None
    last_played_on: date | None = None

    size_bytes: int | None = None
    sample_rate: int | None = None
    bitrate_kbps: int | None = None

    @property
    def shown_name(self) -> str:
        if self.name or not self.details:
            return self.name
        return artist_and_title(self.details.artist, self.details.title)


@dataclass(slots=True)
class PlaylistNode:
    """A playlist, or a folder of them. A folder holds no tracks."""

    name: str
    is_folder: bool = False
    id: str | None = None
    """The program's own id, where that outlives a new name or place."""
    paths: list[str] = field(default_factory=list)
    """In playing order, as keys of `Collection.tracks`."""
    children: list["PlaylistNode"] = field(default_factory=list)


class Play(Struct, frozen=True):
    path: str
    started_at: datetime | None = None
    """Without a time zone where the program records the time on the DJ's clock."""
    seconds: float | None = None
    heard: bool = True
    """False for a track that was loaded on a deck, but never played to the room."""


@dataclass(slots=True)
class Gig:
    """One session of a program's history."""

    name: str
    id: str | None = None
    """The same each time that this history is read, so that it is counted once."""
    started_at: datetime | None = None
    plays: list[Play] = field(default_factory=list)


@dataclass
class Collection:
    source: str = ""
    """The program's name, for people: `Traktor`. `programs.read` fills it in."""
    library_id: str | None = None
    """What tells this library from another of the same program wherever it lies, if the program keeps such an id."""
    edition: str = ""
    """Which of Slipmat's exports a stick holds. It is empty if the last one was interrupted."""
    folder: str = ""
    """Where relative paths start, if that is known."""
    whole_library: bool = True
    """False for a single playlist or a history, where what is left out has not been removed."""
    tracks: dict[str, CollectionTrack] = field(default_factory=dict)
    """By path."""
    playlists: list[PlaylistNode] = field(default_factory=list)
    gigs: list[Gig] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    """What was left out or changed in reading."""

    def add(self, track: CollectionTrack) -> None:
        if track.seconds is not None and not 0 <= track.seconds <= MAX_SECONDS:
            track = replace(track, seconds=None)
        if track.path in self.tracks:
            self.note(track.path, "The file is listed twice. Its first entry was used.")
        elif len(self.tracks) < MAX_TRACKS:
            self.tracks[track.path] = track
        else:
            raise Malformed(f"A collection can hold at most {MAX_TRACKS:,} tracks.")

    def note(self, location: str, reason: str) -> None:
        if len(self.notes) < MAX_TRACKS:
            self.notes.append(Remark(location, reason))

    def complete(self) -> None:
        """Check the playlists against the limits, and list the tracks that only a playlist or a gig names."""
        nodes = list(walk(self.playlists))
        if len(nodes) > MAX_PLAYLISTS:
            raise Malformed(f"A collection can hold at most {MAX_PLAYLISTS:,} playlists and folders.")
        for node in nodes:
            if len(node.paths) > MAX_CRATE_TRACKS:
                raise Malformed(f"A playlist can hold at most {MAX_CRATE_TRACKS:,} tracks.")
            self._add_unlisted(node.paths)
        for gig in self.gigs:
            self._add_unlisted(play.path for play in gig.plays)

    def _add_unlisted(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self.tracks:
                self.add(CollectionTrack(path=path))


def walk(nodes: Iterable[PlaylistNode], depth: int = 1) -> Iterator[PlaylistNode]:
    """Every playlist and folder, each folder before what it holds."""
    for node in nodes:
        if depth > MAX_CRATE_DEPTH:
            raise Malformed(f"Folders can nest at most {MAX_CRATE_DEPTH} deep.")
        yield node
        yield from walk(node.children, depth + 1)
