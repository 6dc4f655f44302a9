"""The file index: what the library knows of each file under its roots, and what it tells the catalog."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from slipmat_shared.contracts.messages import Command, Event, Query
from slipmat_shared.contracts.tracks import AudioFile, Damage, SourceWork, Tags
from slipmat_shared.contracts.videos import VideoFile
from slipmat_shared.errors import Refusal

FILES_PER_EVENT = 500
MAX_UPLOAD_BYTES = 2 << 30
MAX_COVER_BYTES = 32 << 20
UPLOADS = "uploads"
"""The folder in a workspace's storage that is the root of its built-in library."""
INCOMING = "incoming"
"""The folder in a workspace's storage where an upload waits until it is accepted or refused."""
TRASH = b".slipmat-trash"
"""The folder in a library that holds its trashed files. It is hidden, so no scan enters it."""


class FileState(StrEnum):
    PENDING = "pending"
    """Inventoried, and not read yet."""
    IMPORTED = "imported"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    EXCLUDED = "excluded"
    """Only ever shown. It hides one of the others, which scans keep up to date."""
    TRASHED = "trashed"
    """Only ever shown, likewise. Scans know nothing of such an entry."""


class Trashed(Struct, frozen=True, kw_only=True):
    """A file in the trash. Both paths are relative to its library's root."""

    location: bytes
    original_path: bytes
    size_bytes: int


class SourceFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Also the id of its track or video."""
    library_id: str
    path: bytes
    size_bytes: int
    modified_ns: int
    state: FileState
    excluded: bool = False
    """Deleted from the catalog. No scan brings it back."""
    excluded_by: str = ""
    """The id of that deletion."""
    removed_at: float = 0
    """When it was excluded or, if its file is in the trash, trashed. 0 if that is not known."""
    trashed: Trashed | None = None
    fingerprint: str = ""
    """Empty unless it has been imported at some time."""
    duration_seconds: float = 0
    detail: str | None = None
    """Why it is unreadable."""
    retry: bool = False
    """The cause may pass, so the next scan reads it again."""
    rejected_by: str = ""
    """The version of the readers that found it unreadable. Any other version tries again."""
    picture: str = ""
    """Identifies the picture in its tags."""
    cover: str = ""
    """Identifies its folder's cover image."""
    art_source: str = ""
    """Which of those was last looked at."""
    art_id: str | None = None

    @property
    def shown_state(self) -> FileState:
        if self.trashed:
            return FileState.TRASHED
        return FileState.EXCLUDED if self.excluded else self.state

    @property
    def wanted_art(self) -> str:
        return self.picture or self.cover

    def restored(self) -> Self:
        return replace(self, excluded=False, excluded_by="", removed_at=0, trashed=None)


class AudioReading(Struct, tag="audio", frozen=True, omit_defaults=True):
    file: AudioFile
    tags: Tags
    serato: SourceWork | None = None
    """What Serato has written into the file."""


class VideoReading(Struct, tag="video", frozen=True):
    file: VideoFile


Reading = AudioReading | VideoReading


class FilesChanged(Event, tag="library.files_changed.v1", frozen=True):
    """Index entries as they now stand. The catalog imports by following these, and in no other way."""

    files: list[SourceFile]
    readings: dict[str, Reading] = {}  # noqa: RUF012
    """By id, for the files that were opened."""
    added: list[str] = []  # noqa: RUF012
    """The ids that the index has never had before."""
    uploaded: bool = False


class FilesForgotten(Event, tag="library.files_forgotten.v1", frozen=True):
    ids: list[str]


class FilePage(Struct, frozen=True):
    files: list[SourceFile]
    total: int


class ListFiles(Query[FilePage], tag="library.list_files", frozen=True):
    """In order of path, then id."""

    library_id: str
    state: FileState | None
    limit: Annotated[int, Meta(ge=1)]
    after: tuple[bytes, str] | None = None


class UploadAllowance(Query[int | None], tag="library.upload_allowance", frozen=True):
    """How many more bytes the workspace may store; None without a quota."""


def quota_exceeded() -> Refusal:
    return Refusal(413, "quota_exceeded", "The file would exceed your storage quota. Delete some uploads' files first.")


class Uploaded(Struct, frozen=True, kw_only=True):
    status: Literal["imported", "already_there", "cover", "skipped"]
    track_id: str | None = None
    damage: Damage | None = None
    detail: str | None = None
    operation_id: str | None = None
    """Ends once the new track is readable and has its job."""


class AcceptUpload(Command[Uploaded], tag="library.accept_upload", frozen=True):
    """Prove that a file in `INCOMING` is audio or a cover, and keep it. Its sender removes whatever is left there."""

    atomic = False

    incoming_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    name: str
