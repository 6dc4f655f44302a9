"""Slipmat's own record on a stick that it wrote. Players ignore it.

A line is added before the file that it describes appears, so after an interruption the journal describes both the old
library and the new. It tells Slipmat's files from other people's, and what the decks changed from what was written.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from slipmat_formats.stick.cues import StickCue, cue_checksum, read_cues
from slipmat_formats.stick.library import History, StickLibrary
from slipmat_formats.stick.places import JOURNAL
from slipmat_formats.stick.sections import Section
from slipmat_shared.digests import digest_of
from slipmat_shared.wording import artist_and_title

_MAX_BYTES = 256 << 20
# Files that the journal names get replaced and removed, so it can name none outside the stick's own folders.
_NAME = r"[^/\\.\x00][^/\\\x00]*"
AudioPath = Annotated[str, Meta(pattern=rf"^/Contents(/{_NAME}){{3}}\Z")]
AnalysisPath = Annotated[str, Meta(pattern=r"^/\.?PIONEER/USBANLZ/P[0-9A-F]{3}/[0-9A-F]{8}/ANLZ[0-9]{4}\.DAT\Z")]
Number = Annotated[int, Meta(ge=1, lt=1 << 31)]


class AudioWritten(Struct, tag="audio", frozen=True, kw_only=True):
    path: AudioPath
    track_id: str
    recipe: str
    """Changes whenever the file's bytes would."""
    size_bytes: int
    sample_checksum: int
    """Of a few places in the file."""


class AnalysisWritten(Struct, tag="analysis", frozen=True, kw_only=True):
    path: AnalysisPath
    audio_path: AudioPath
    recipe: str
    sizes: tuple[int, int, int]
    cues: tuple[StickCue, ...]
    cue_checksums: tuple[int, int]
    """Of the cue sections in the .DAT file and in the .EXT."""
    seconds: int | None = None
    """As decoded. A damaged file's header may claim more."""


class PictureWritten(Struct, tag="picture", frozen=True, kw_only=True):
    id: Number
    art_id: str


class Played(Struct, frozen=True):
    number: int
    path: str
    name: str
    track_id: str | None


class Session(Struct, frozen=True, kw_only=True):
    """One of a player's histories, whole. The database can list only the tracks that are still on the stick."""

    id: str
    database: str
    number: int
    name: str
    plays: tuple[Played, ...]
    deleted: bool = False
    """Someone deleted it on a player, so it is not put back there."""

    def listed(self, on_stick: set[int]) -> History:
        return History(self.number, self.name, tuple(play.number for play in self.plays if play.number in on_stick))


class LibraryWritten(Struct, tag="library", frozen=True, kw_only=True):
    stick_id: str
    edition: str = ""
    """It is new whenever an export changes anything."""
    track_numbers: dict[str, Number] = {}
    """The id on the stick of every track that it ever held."""
    playlist_numbers: dict[str, Number] = {}
    """By crate id. A selection, which is no crate, has the empty id."""
    sessions: tuple[Session, ...] = ()
    recipe: str = ""
    checksums: dict[str, int] = {}
    """Of each database, by its name."""


Line = AudioWritten | AnalysisWritten | PictureWritten | LibraryWritten

_DECODER = msgspec.json.Decoder(Line)


class Journal:
    """Each list is in the order of writing."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.audio: dict[str, AudioWritten] = {}
        """By path."""
        self.analyses: dict[str, list[AnalysisWritten]] = {}
        """By the audio's path."""
        self.pictures: dict[str, PictureWritten] = {}
        """By art id."""
        self.libraries: list[LibraryWritten] = []
        self.since_library: dict[str, AudioWritten] = {}
        """The audio that was written after the latest library, by an export that did not end."""
        for line in lines:
            self.add(line)

    @classmethod
    def read(cls, root: Path) -> "Journal":
        journal = cls()
        if (root / JOURNAL).is_file():
            with (root / JOURNAL).open("rb") as file:
                for line in re.finditer(rb".+", file.read(_MAX_BYTES)):
                    with suppress(msgspec.DecodeError, RecursionError):  # a line that was cut short or damaged
                        journal.add(_DECODER.decode(line[0]))
        return journal

    def add(self, line: Line) -> None:
        match line:
            case AudioWritten():
                self.audio[line.path] = self.since_library[line.path] = line
            case AnalysisWritten():
                self.analyses.setdefault(line.audio_path, []).append(line)
            case PictureWritten():
                self.pictures[line.art_id] = line
            case LibraryWritten():
                self.libraries.append(line)
                self.since_library.clear()

    @property
    def latest(self) -> LibraryWritten | None:
        return self.libraries[-1] if self.libraries else None

    @property
    def stick_id(self) -> str | None:
        return self.libraries[-1].stick_id if self.libraries else None

    @property
    def edition(self) -> str:
        """An export that ends leaves one library in the journal. With two, it is not known which is on the stick."""
        return self.libraries[0].edition if len(self.libraries) == 1 else ""

    def track_id(self, audio_path: str) -> str | None:
        return self.audio[audio_path].track_id if audio_path in self.audio else None

    def cues(self, audio_path: str, files: Sequence[Sequence[Section]]) -> tuple[StickCue, ...]:
        """A track's cues as they are now, from the sections of its .DAT file and its .EXT."""
        versions, checksums = self.analyses.get(audio_path, []), list(map(cue_checksum, files))
        # After an interruption the two files can be of two versions, and still no deck has touched them.
        matching = [[v for v in versions if v.cue_checksums[file] == found] for file, found in enumerate(checksums)]
        if matching and all(matching):
            return matching[-1][-1].cues
        sections = [section for sections in files for section in sections]
        untouched = [version for each in matching for version in each]
        return read_cues(sections, (untouched or versions)[-1].cues if versions else ())

    def sessions(self, libraries: dict[str, StickLibrary]) -> list[Session]:
        """Every session that the stick has had: those recorded here, and what players have added to its databases."""
        sessions = list(self.latest.sessions) if self.latest else []
        for database, library in libraries.items():
            sessions = self._with_histories(sessions, database, library)
        return sessions

    def _with_histories(self, earlier: Sequence[Session], database: str, library: StickLibrary) -> list[Session]:
        tracks = {
            track.id: Played(
                track.id, track.path, artist_and_title(track.artist, track.title), self.track_id(track.path)
            )
            for track in library.tracks
        }
        on_stick, unknown = set(tracks), {history.id: history for history in library.histories}

        def plays(numbers: Iterable[int]) -> tuple[Played, ...]:
            return tuple(tracks[number] for number in numbers if number in tracks)

        sessions = []
        for session in earlier:
            if session.database == database and not session.deleted:
                expected, history = session.listed(on_stick).track_ids, unknown.get(session.number)
                if history and (history.name, history.track_ids[: len(expected)]) == (session.name, expected):
                    session = replace(session, plays=session.plays + plays(history.track_ids[len(expected) :]))
                    del unknown[session.number]
                else:
                    session = replace(session, deleted=True)
            sessions.append(session)
        for history in sorted(unknown.values(), key=lambda history: history.id):
            played = plays(history.track_ids)
            # A history has no date, so it is known by its stick, its name and its tracks.
            identity = (self.stick_id, history.name, [play.path for play in played])
            id = digest_of(identity, 16)
            sessions.append(Session(id=id, database=database, number=history.id, name=history.name, plays=played))
        return sessions
