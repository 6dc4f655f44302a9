"""The library aggregate: a folder's name and members, its one claim, and the record of its scans."""

from typing import Any, Self

from slipmat_shared.contracts.libraries import (
    MAX_MEMBERS,
    Claim,
    ClaimReleased,
    ClaimTaken,
    Holder,
    LibraryChanged,
    LibraryEvent,
    LibraryRegistered,
    LibraryRemoved,
    LibraryState,
    MembersChanged,
    Scan,
    ScanEnded,
    ScanMode,
    ScanStatus,
)
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.storage.aggregate import StateAggregate

_DOING = {
    Holder.SCAN: "is being scanned",
    Holder.DELETE: "is being deleted from",
    Holder.TRASH: "is having its trash restored or emptied",
    Holder.TAGS: "is having tags written to its files",
}


class Library(StateAggregate[LibraryState]):
    kind = "library"

    def apply(self, event: LibraryEvent) -> None:
        self.state = event.library

    @classmethod
    def register(cls, workspace: str, state: LibraryState) -> Self:
        library = cls(state.id, workspace)
        library.record(LibraryRegistered(state))
        return library

    def change(self, **changes: Any) -> None:
        self._note(LibraryChanged, **changes)

    def set_membership(self, user: str, member: bool) -> None:
        members = set(self.state.members) | {user} if member else set(self.state.members) - {user}
        if len(members) > MAX_MEMBERS:
            raise invalid("too_many_members", f"A library has at most {MAX_MEMBERS:,} members.")
        self._note(MembersChanged, members=tuple(sorted(members)))

    def remove(self) -> None:
        self._note(LibraryRemoved, removed=True, members=(), claim=None, next_scan=None)

    def busy(self) -> Refusal:
        assert self.state.claim
        holder = self.state.claim.holder
        detail = f"“{self.state.name}” {_DOING[holder]}. Try again when that has finished."
        return conflict("library_busy", detail, holder=holder.value, library_id=self.id)

    def take_claim(self, claim: Claim, at: float) -> None:
        if self.state.claim:
            raise self.busy()
        scan = self.state.scan
        if claim.mode and claim.mode is not ScanMode.AUTOMATIC:
            scan = Scan(id=claim.id, mode=claim.mode, status=ScanStatus.SCANNING, started_at=at)
        waiting = None if self.state.next_scan == claim else self.state.next_scan
        self._note(ClaimTaken, claim=claim, scan=scan, next_scan=waiting)

    def release_claim(self) -> None:
        """Leaves the record of scans alone."""
        self._note(ClaimReleased, claim=None)

    def end_scan(self, scan: Scan) -> None:
        self._note(ScanEnded, claim=None, scan=scan)
