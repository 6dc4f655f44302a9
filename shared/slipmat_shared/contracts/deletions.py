"""Deleting catalog entries, and perhaps their files. docs/libraries.md gives the steps in order."""

from enum import StrEnum
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import Command, Event, Query
from slipmat_shared.errors import Refusal

MAX_SELECTED = 20_000
"""A result names every file, and has to fit in one message and one document."""

Id = Annotated[str, Meta(pattern=r"^[^\x00]{1,100}\Z")]
Ids = Annotated[tuple[Id, ...], Meta(max_length=MAX_SELECTED)]


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    track_ids: Ids = ()
    album_id: Id | None = None
    video_ids: Ids = ()


class Verdict(StrEnum):
    DELETABLE = "deletable"
    MISSING = "missing"
    OUTSIDE_ROOT = "outside_root"
    DIRECTORY_NOT_WRITABLE = "directory_not_writable"


class Refused(Struct, frozen=True):
    """An `errors.Refusal`, as data."""

    status: int
    reason: str
    detail: str
    extra: dict[str, Any]

    @classmethod
    def of(cls, error: Refusal) -> Self:
        return cls(error.status, error.reason, error.detail, error.extra)

    def error(self) -> Refusal:
        return Refusal(self.status, self.reason, self.detail, self.extra)


class AffectedCrate(Struct, frozen=True):
    id: str
    name: str
    tracks: int


class Plan(Struct, frozen=True, kw_only=True):
    entry_ids: list[str]
    """Of tracks and videos alike."""
    library_ids: list[str]
    crates: list[AffectedCrate]


class PlanDeletion(Query[Plan], tag="catalog.plan_deletion", frozen=True):
    """What a selection means at this moment. The plan that counts is made again under the claim."""

    selection: Selection
    delete_files: bool


class CheckedPath(Struct, frozen=True, kw_only=True):
    id: str
    library_id: str
    path: str
    verdict: Verdict
    size_bytes: int


class HeldLibrary(Struct, frozen=True):
    id: str
    name: str
    holder: Holder | None


class Findings(Struct, frozen=True, kw_only=True):
    files: list[CheckedPath]
    libraries: list[HeldLibrary]
    refusal: Refused | None
    digest: str
    """Identifies the very files that were checked, for `StartDeletion.expected`."""


class CheckDeletion(Query[Findings], tag="library.check_deletion", frozen=True):
    """Run a deletion's checks, and change nothing."""

    entry_ids: list[str]
    delete_files: bool


class StartDeletion(Command[str], tag="library.start_deletion", frozen=True):
    """Claim every library, or none. Answers with the deletion's id, which is also its operation's."""

    selection: Selection
    library_ids: list[str]
    delete_files: bool
    trash: bool = False
    """With `delete_files`, move the files to their library's trash instead of unlinking them."""
    expected: str | None = None
    """A preview's digest. If the files are no longer those, the deletion is refused."""


class IsDeletionApproved(Query[bool], tag="library.is_deletion_approved", frozen=True):
    """False while it is being checked. If it was refused, this is refused in the same words."""

    deletion_id: str


class StopDeletion(Command[None], tag="library.stop_deletion", frozen=True):
    """Once approved, its catalog and index entries still go together, and only its remaining files are spared."""

    deletion_id: str


class RestoreEntries(Command[str], tag="library.restore_entries", frozen=True):
    """Bring back removed tracks or videos, with any trashed files. Answers with an operation's id."""

    ids: Ids | None
    """None for all of them. Those that are not removed are passed over."""
    skip_unknown: bool = True
    """Otherwise an id that is gone for good, or is somebody else's, refuses them all."""


class DeletionClaimed(Event, tag="library.deletion_claimed.v1", frozen=True):
    """A barrier: every import into these libraries lies before it in the log, and none follows while it holds."""

    deletion_id: str
    selection: Selection
    library_ids: list[str]
    delete_files: bool
    trash: bool = False
    expected: str | None = None
    action: str | None = None


class DeletionPlanned(Event, tag="catalog.deletion_planned.v1", frozen=True):
    deletion_id: str
    entry_ids: list[str]
    refusal: Refused | None = None


class DeletionApproved(Event, tag="library.deletion_approved.v1", frozen=True):
    deletion_id: str
    entry_ids: list[str]
    action: str | None = None
    """The action of the person who asked for it."""
    restorable: bool = True
    """False if the files are unlinked."""
    trashed: bool = False


class EntriesDeleted(Event, tag="catalog.entries_deleted.v1", frozen=True):
    deletion_id: str


class EntriesRestored(Event, tag="library.entries_restored.v1", frozen=True):
    """Follows the `FilesChanged` that brought them back. One restoration may announce several."""

    action: str | None
    entry_ids: list[str]


class EntriesPurged(Event, tag="library.entries_purged.v1", frozen=True):
    """Their files were emptied from the trash, so they can never be restored."""

    entry_ids: list[str]
