"""The crate aggregate."""

from collections import defaultdict
from typing import Any, Self

from msgspec.structs import replace

from slipmat_shared.contracts.crates import (
    MAX_CRATE_TRACKS,
    Crate,
    CrateChanged,
    CrateCreated,
    CrateDeleted,
    CrateEvent,
    CrateKind,
)
from slipmat_shared.errors import conflict, invalid
from slipmat_shared.storage.aggregate import StateAggregate


class CrateEntry(StateAggregate[Crate]):
    kind = "crate"

    def apply(self, event: CrateEvent) -> None:
        self.state = event.crate

    @classmethod
    def create(cls, workspace: str, crate: Crate) -> Self:
        entry = cls(crate.id, workspace)
        entry.record(CrateCreated(_checked(crate)))
        return entry

    def expect(self, revision: int | None) -> None:
        if revision not in (None, self.state.revision):
            detail = "This crate has changed since you opened it. Reload it, and make your change again."
            raise conflict("stale_revision", detail, revision=self.state.revision)

    def change(self, **changes: Any) -> None:
        if (changed := replace(self.state, **changes)) != self.state:
            self.record(CrateChanged(_checked(replace(changed, revision=self.state.revision + 1))))

    def with_hidden(self, track_ids: tuple[str, ...], hidden: set[str]) -> tuple[str, ...]:
        """A new order cannot name the deleted tracks, so each stays behind the track that it followed."""
        followers: defaultdict[str | None, list[str]] = defaultdict(list)
        listed, leader = set(track_ids), None
        for id in self.state.track_ids:
            if id in listed:
                leader = id
            elif id in hidden:
                followers[leader].append(id)
        return (*followers[None], *(each for id in track_ids for each in (id, *followers.pop(id, ()))))

    def add(self, track_ids: tuple[str, ...]) -> None:
        held = set(self.state.track_ids)
        self.change(track_ids=(*self.state.track_ids, *(id for id in dict.fromkeys(track_ids) if id not in held)))

    def delete(self) -> None:
        self.record(CrateDeleted(replace(self.state, deleted=True)))


def _checked(crate: Crate) -> Crate:
    if not crate.name.strip():
        raise invalid("name_required", "A crate needs a name.")
    if crate.track_ids and crate.kind is not CrateKind.CRATE:
        raise invalid("not_a_crate", "Tracks cannot be put in a folder or a saved search.")
    if (crate.search is not None) != (crate.kind is CrateKind.SEARCH):
        raise invalid("not_a_search", "A saved search needs a `search`, and nothing else takes one.")
    if len(crate.track_ids) > MAX_CRATE_TRACKS:
        raise invalid("crate_too_large", f"A crate holds at most {MAX_CRATE_TRACKS:,} tracks.")
    return crate
