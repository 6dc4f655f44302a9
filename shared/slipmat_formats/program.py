"""What Slipmat needs to know about a program in order to read and write its files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_shared.music.audio_start import AudioStart

_OPENING_BYTES = 8192


@dataclass(frozen=True)
class Source:
    """A file or a folder to read. It belongs to another program, so nothing may write to it or beside it."""

    path: Path
    name: str = ""
    """Where it lay on the user's computer, or just its name, if `path` is an uploaded copy."""
    check: Callable[[], None] = lambda: None
    """Raises if the work was cancelled. A reader calls it now and then."""

    @property
    def origin(self) -> str:
        return self.name or str(self.path)

    @cached_property
    def opening(self) -> bytes:
        """The first bytes of a file. A folder has none."""
        if not self.path.is_file():
            return b""
        with self.path.open("rb") as file:
            return file.read(_OPENING_BYTES)

    @cached_property
    def opening_text(self) -> str:
        """The ASCII in those bytes, whether the file is in UTF-8 or UTF-16."""
        return self.opening.replace(b"\0", b"").decode("ascii", "ignore")


def _the_file_itself(source: Source) -> Iterable[Path]:
    return [source.path]


@dataclass(frozen=True, kw_only=True)
class Program:
    key: str
    """A stable name, which is stored with imported work: `traktor`."""
    name: str
    """For people: `Traktor`."""
    recognises: Callable[[Source], bool]
    """Judges by content, quickly, and never raises for what belongs to another program."""
    read: Callable[[Source], Collection]
    lead_in: Callable[[AudioStart], int]
    """The decoder offset: how many samples to add to a time on Slipmat's timeline to get the program's."""
    marks_bars: bool = True
    """False where its grids have beats but no beat one, so that Slipmat's own bars are kept."""
    rounds_tempos: bool = False
    """It keeps two decimals, so the grids written for it need `anchors`."""
    files: Callable[[Source], Iterable[Path]] = _the_file_itself
    """All that `read` opens. They are watched for changes, and they are what is sent to a remote server."""
    usual_places: tuple[str, ...] = ()
    """Patterns for its library's path within the home folder, on any system."""
    places_on_drives: tuple[str, ...] = ()
    """The same, within the top folder of a drive."""
    read_audio_tags: Callable[[Path], CollectionTrack | None] | None = None
    """For a program that keeps cues and grids inside the audio files. What it finds goes on top of what `read` gave."""
    write: Callable[[Collection, Path], None] | None = None
    """Writes the program's files into an empty folder."""
    write_audio_tags: Callable[[Path, CollectionTrack], None] | None = None
    """Puts a track's cues and grid into an exported copy. It is never given an original."""
