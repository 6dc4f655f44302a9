"""What a reader process is asked, and what it answers."""

from msgspec import Struct
from msgspec.structs import replace

from slipmat_shared.contracts.files import FileState, Reading, SourceFile
from slipmat_shared.contracts.tag_writing import FilePlan, WriteOptions
from slipmat_shared.contracts.tracks import Track


class ReadFile(Struct, frozen=True):
    location: bytes
    library_id: str
    path: bytes
    stamp: tuple[int, int]
    """Its size and modification time when it was listed."""
    video: bool = False
    prove: bool = False
    """Decode the audio, and not only its first frame."""


class MakeThumbnail(Struct, frozen=True):
    root: bytes
    path: bytes
    from_tags: bool
    """Otherwise from the cover image beside the file."""
    destination: bytes


class PlanTags(Struct, frozen=True):
    """Find out what writing a track's tags would change in its file."""

    location: bytes
    path: bytes
    track: Track
    options: WriteOptions
    art: bytes | None
    """Where the cover lies that was set in Slipmat."""


class Read(Struct, frozen=True):
    reading: Reading
    fingerprint: str
    picture: str = ""
    fault: str = ""
    """The traceback of an exception that cost the file some of its tags, for the log."""

    def entry(self, seen: SourceFile, old: SourceFile | None = None) -> SourceFile:
        """The index entry of a file that was listed as `seen`, and that had the entry `old` until now."""
        return replace(
            old or seen,
            library_id=seen.library_id,
            path=seen.path,
            size_bytes=seen.size_bytes,
            modified_ns=seen.modified_ns,
            cover=seen.cover,
            state=FileState.IMPORTED,
            fingerprint=self.fingerprint,
            duration_seconds=self.reading.file.duration_seconds,
            picture=self.picture,
            art_source="" if self.picture or seen.cover else (old or seen).art_source,
            detail=None,
            retry=False,
            rejected_by="",
        )


class Rejected(Struct, frozen=True):
    detail: str
    may_pass: bool = False
    """The cause may not be the file's content."""
    fault: str = ""
    """The traceback of an exception of Slipmat's own, for the log."""


class Gone(Struct, frozen=True): ...


class StillArriving(Struct, frozen=True): ...


class Made(Struct, frozen=True): ...


Task = ReadFile | MakeThumbnail | PlanTags
Outcome = Read | Rejected | Gone | StillArriving | Made | FilePlan
