"""Libraries: registered folders, their members, their one claim and their scans."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from slipmat_shared.contracts.messages import Command, Event, Query

MAX_MEMBERS = 1000

Name = Annotated[str, Meta(min_length=1, max_length=200)]
UserId = Annotated[str, Meta(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]+\Z")]


class LibraryType(StrEnum):
    MUSIC = "music"
    MOVIES = "movies"
    VIDEO = "video"


class Holder(StrEnum):
    SCAN = "scan"
    DELETE = "delete"
    TRASH = "trash"
    """Entries are being restored, or the trash emptied."""
    TAGS = "tags"
    """Tags are being written to its files."""


class ScanMode(StrEnum):
    IMPORT = "import"
    FORCE = "force"
    """Reads every file again, changed or not."""
    INVENTORY = "inventory"
    """Lists new files as the library's backlog, and opens none."""
    AUTOMATIC = "follow_up"
    """Slipmat's own. It gives way to any other claim, and is recorded only in place of a scan that had failed."""


class ScanStatus(StrEnum):
    SCANNING = "scanning"
    COMPLETED = "completed"
    FAILED = "failed"


class Claim(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """The id of the work that holds it, which is also its operation's."""
    holder: Holder
    mode: ScanMode | None = None
    started_at: float | None = None
    """When an automatic scan began."""


class ScanCounts(Struct, kw_only=True):
    new: int = 0
    changed: int = 0
    moved: int = 0
    returned: int = 0
    missing: int = 0
    unreadable: int = 0
    pending: int = 0
    still_arriving: int = 0


class Problem(Struct, frozen=True):
    """Something that a scan had to pass over. Whatever was known about it stays as it was."""

    path: str
    detail: str


class Scan(Struct, frozen=True, kw_only=True):
    id: str
    mode: ScanMode
    status: ScanStatus
    started_at: float
    finished_at: float | None = None
    counts: ScanCounts | None = None
    problems: tuple[Problem, ...] = ()
    reason: str | None = None
    detail: str | None = None


class Totals(Struct, frozen=True, kw_only=True):
    """Files by state. The size and the duration are those of the imported ones."""

    imported: int = 0
    pending: int = 0
    missing: int = 0
    unreadable: int = 0
    excluded: int = 0
    trashed: int = 0
    size_bytes: int = 0
    duration_seconds: float = 0


class LibraryState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    name: str
    slug: str
    type: LibraryType
    root: bytes
    created_at: float
    uploads: bool = False
    """The workspace's built-in library, in Slipmat's own storage."""
    members: tuple[str, ...] = ()
    offline: bool = False
    root_inode: tuple[int, int] | None = None
    """The root's device and inode at its last scan."""
    removed: bool = False
    totals: Totals = Totals()
    claim: Claim | None = None
    scan: Scan | None = None
    """The latest."""
    next_scan: Claim | None = None
    """Starts when the claim is released."""

    @property
    def scans_itself(self) -> bool:
        """Never if its owner has only registered or inventoried it, or cancelled its last scan."""
        last = self.scan
        return bool(last and last.mode is not ScanMode.INVENTORY and last.reason != "cancelled" and not self.uploads)


class LibraryEvent(Event, frozen=True):
    """Each one carries the library as it then stands."""

    library: LibraryState


class LibraryRegistered(LibraryEvent, tag="library.library_registered.v1", frozen=True): ...


class LibraryChanged(LibraryEvent, tag="library.library_changed.v1", frozen=True): ...


class MembersChanged(LibraryEvent, tag="library.members_changed.v1", frozen=True): ...


class LibraryRemoved(LibraryEvent, tag="library.library_removed.v1", frozen=True): ...


class ClaimTaken(LibraryEvent, tag="library.claim_taken.v1", frozen=True): ...


class ClaimReleased(LibraryEvent, tag="library.claim_released.v1", frozen=True): ...


class ScanEnded(LibraryEvent, tag="library.scan_ended.v1", frozen=True):
    """It completed or failed, and its claim is released."""


class LibraryRoot(Query[bytes], tag="library.library_root", frozen=True):
    """Where a library's folder is now."""

    library_id: str


class CheckLibrary(Command[bool], tag="library.check_library", frozen=True):
    """Look at its folder now, and answer whether it is online. After False, an event tells of its return."""

    atomic = False

    library_id: str


class ValidateRoot(Query[bytes], tag="library.validate_root", frozen=True):
    """Answers with the folder as it would be stored, or refuses as registering it would."""

    path: bytes
    library_id: str | None = None
    """The library that would move there."""


class RegisterLibrary(Command[LibraryState], tag="library.register_library", frozen=True):
    """If the folder is an offline library under a new name, that library moves there instead."""

    path: bytes
    name: Name | None = None
    type: LibraryType = LibraryType.MUSIC


class EnsureLibrary(Command[str], tag="library.ensure_library", frozen=True):
    """The id of the library that holds a folder, even an absent one. If none does, it is registered as music."""

    path: bytes


class ChangeLibrary(Command[LibraryState], tag="library.change_library", frozen=True):
    library_id: str
    name: Name | None = None
    path: bytes | None = None


class RemoveLibrary(Command[str], tag="library.remove_library", frozen=True):
    """Its catalog entries go and its files stay. Answers with an operation's id."""

    library_id: str


class SetMembership(Command[LibraryState], tag="library.set_membership", frozen=True):
    library_id: str
    user: UserId
    member: bool


class ScanLibrary(Command[str], tag="library.scan_library", frozen=True):
    """Answers with an operation's id."""

    library_id: str
    mode: ScanMode = ScanMode.IMPORT
    queue: bool = True
    """If the library is busy, scan it as soon as it is free. Otherwise that is a refusal."""


class CancelScan(Command[LibraryState], tag="library.cancel_scan", frozen=True):
    library_id: str


class ReleaseClaim(Command[LibraryState], tag="library.release_claim", frozen=True):
    """By force. An approved deletion keeps it until its catalog and index entries have gone together."""

    library_id: str
