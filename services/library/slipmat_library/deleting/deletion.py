"""The deletion aggregate: how far one deletion has come, so that any replica can take its next step."""

from enum import IntEnum, auto
from typing import Any, ClassVar, Literal, Self

from msgspec import Struct, field
from msgspec.structs import asdict

from slipmat_shared import paths
from slipmat_shared.contracts.deletions import DeletionApproved, DeletionClaimed, Refused, StartDeletion
from slipmat_shared.contracts.messages import Caller, Event
from slipmat_shared.contracts.operations import Operation, OperationStatus
from slipmat_shared.storage.aggregate import Aggregate


class Phase(IntEnum):
    CLAIMED = auto()
    PLANNED = auto()
    APPROVED = auto()
    """The catalog's entries are going. From here on, only the deletion's last step ends the claim."""
    UNLINKING = auto()
    """The files are being unlinked, or moved to the trash."""
    ENDED = auto()


class Target(Struct, frozen=True, kw_only=True):
    """A file as it was approved."""

    id: str
    library_id: str
    path: bytes
    identity: tuple[int, int, int] | None
    """Size, modification time and inode; None if it was missing."""

    @property
    def size_bytes(self) -> int:
        return self.identity[0] if self.identity else 0


class FileOutcome(Struct, frozen=True, omit_defaults=True):
    outcome: Literal["removed", "trashed", "missing", "left"]
    reason: str | None = None
    detail: str | None = None
    location: bytes | None = None
    """Where in the library's trash it now lies."""


class _Private(Event, frozen=True):
    public: ClassVar[bool] = False


class PlanReceived(_Private, tag="library.plan_received.v1", frozen=True):
    entry_ids: list[str]


class TargetsFixed(_Private, tag="library.targets_fixed.v1", frozen=True):
    targets: list[Target]


class StopRequested(_Private, tag="library.stop_requested.v1", frozen=True):
    cause: Refused


class IndexUpdated(_Private, tag="library.index_updated.v1", frozen=True): ...


class FilesHandled(_Private, tag="library.files_handled.v1", frozen=True):
    outcomes: list[FileOutcome] = field(name="fates")
    """What became of the next targets, in order. The stored name is the first release's."""


class DeletionEnded(_Private, tag="library.deletion_ended.v1", frozen=True):
    refusal: Refused | None


class Deletion(Aggregate):
    kind = "deletion"

    def __init__(self, id: str, workspace: str) -> None:
        super().__init__(id, workspace)
        self.phase = Phase.CLAIMED
        self.library_ids: list[str] = []
        self.delete_files = False
        self.trash = False
        self.expected: str | None = None
        self.action: str | None = None
        self.entry_ids: list[str] = []
        self.targets: list[Target] = []
        self.outcomes: list[FileOutcome] = []
        self.stop_cause: Refused | None = None
        self.refusal: Refused | None = None

    def apply(self, event: Event) -> None:
        match event:
            case DeletionClaimed():
                self.library_ids, self.delete_files = event.library_ids, event.delete_files
                self.trash, self.expected = event.trash and event.delete_files, event.expected
                self.action = event.action
            case PlanReceived():
                self.phase, self.entry_ids = Phase.PLANNED, event.entry_ids
            case TargetsFixed():
                self.targets = event.targets
            case DeletionApproved():
                self.phase = Phase.APPROVED
            case StopRequested():
                self.stop_cause = event.cause
            case IndexUpdated():
                self.phase = Phase.UNLINKING
            case FilesHandled():
                self.outcomes += event.outcomes
            case DeletionEnded():
                self.phase, self.refusal = Phase.ENDED, event.refusal

    @classmethod
    def claim(cls, id: str, caller: Caller, command: StartDeletion) -> Self:
        deletion = cls(id, caller.workspace)
        deletion.record(DeletionClaimed(id, **asdict(command), action=caller.action))
        return deletion

    @property
    def restorable(self) -> bool:
        return self.trash or not self.delete_files

    @property
    def remaining(self) -> list[Target]:
        return self.targets[len(self.outcomes) :]

    def take_plan(self, entry_ids: list[str]) -> None:
        self.record(PlanReceived(entry_ids))

    def approve(self, targets: list[Target]) -> None:
        self.record(TargetsFixed(targets))
        self.record(DeletionApproved(self.id, self.entry_ids, self.action, self.restorable, self.trash))

    def record_index_updated(self) -> None:
        self.record(IndexUpdated())
        self.record_outcomes([])

    def record_outcomes(self, outcomes: list[FileOutcome]) -> None:
        if outcomes:
            self.record(FilesHandled(outcomes))
        if not self.remaining:
            self.record(DeletionEnded(None))

    def stop(self, cause: Refused) -> None:
        """Before approval nothing changes. After it, the next steps spare the remaining files."""
        if self.phase < Phase.APPROVED:
            self.record(DeletionEnded(cause))
        elif self.phase is not Phase.ENDED and not self.stop_cause:
            self.record(StopRequested(cause))

    @property
    def operation(self) -> Operation:
        if self.refusal:
            reason, detail = self.refusal.reason, self.refusal.detail
            return Operation(id=self.id, kind="delete", status=OperationStatus.FAILED, reason=reason, detail=detail)
        ended = self.phase is Phase.ENDED
        return Operation(
            id=self.id,
            kind="delete",
            status=OperationStatus.COMPLETED if ended else OperationStatus.RUNNING,
            done=len(self.outcomes),
            total=len(self.targets) or None,
            result=self._result() if ended else None,
        )

    def _result(self) -> dict[str, Any]:
        files: dict[str, list[dict[str, Any]]] = {"removed": [], "trashed": [], "missing": [], "left": []}
        size_bytes = dict.fromkeys(files, 0)
        for target, handled in zip(self.targets, self.outcomes, strict=True):
            why = {"reason": handled.reason, "detail": handled.detail} if handled.reason else {}
            place = {"id": target.id, "library_id": target.library_id, "path": paths.display(target.path)}
            files[handled.outcome].append(place | why)
            size_bytes[handled.outcome] += target.size_bytes
        brought_back = len(files["left"]) if self.trash else 0
        return {
            "deleted": len(self.entry_ids) - brought_back,
            "removed_bytes": size_bytes["removed"],
            "trashed_bytes": size_bytes["trashed"],
            **files,
        }
