"""The crate aggregate."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from slipmat_catalog.crates import entries
from slipmat_catalog.facts import FactAggregate
from slipmat_shared.contracts.crate_facts import (
    CrateCreated,
    CrateDeleted,
    CrateEvent,
    CrateFact,
    CrateMoved,
    CrateRenamed,
    CrateRestored,
    Entries,
    SearchChanged,
    evolve,
    without,
)
from slipmat_shared.contracts.crates import MAX_CRATE_TRACKS, Crate, CrateEntry, CrateKind
from slipmat_shared.errors import conflict, invalid


class CrateAggregate(FactAggregate[Crate]):
    kind = "crate"
    state_type = Crate
    snapshot_every = 50

    def apply(self, event: CrateEvent) -> None:
        self.state = evolve(getattr(self, "state", None), event)

    @classmethod
    def create(cls, workspace: str, crate: Crate, track_ids: Sequence[str] = ()) -> Self:
        crate = replace(crate, entries=entries.for_tracks(track_ids, (), crate.revision))
        _check(crate)
        aggregate = cls(crate.id, workspace)
        aggregate.record(CrateCreated(crate, crate_id=crate.id, revision=crate.revision))
        return aggregate

    def change(
        self,
        *,
        name: str | None = None,
        parent_id: str | UnsetType | None = UNSET,
        search: str | None = None,
        listed: Entries | None = None,
        moved: set[str] | None = None,
    ) -> None:
        """What is not given stays as it is."""
        crate, facts = self.state, list[CrateFact]()
        if name is not None and name != crate.name:
            facts.append(CrateRenamed(crate.name, name))
        if parent_id is not UNSET and parent_id != crate.parent_id:
            facts.append(CrateMoved(crate.parent_id, parent_id))
        if search is not None and search != crate.search:
            facts.append(SearchChanged(crate.search or "", search))
        if listed is not None:
            facts += entries.facts_between(crate.entries, listed, moved)
        self._revise(*facts)
        _check(self.state)

    def entries_for(self, track_ids: Sequence[str], hidden_track_ids: Collection[str] = ()) -> Entries:
        """The entries that would make it hold these tracks, with its removed tracks still in their places."""
        crate = self.state
        listed = entries.for_tracks(track_ids, crate.entries, crate.revision + 1)
        return entries.with_hidden(listed, crate.entries, hidden_track_ids)

    def add(self, track_ids: Sequence[str], before: str | None = None, *, repeat: bool = False) -> None:
        crate = self.state
        if not repeat:
            held = set(crate.track_ids)
            track_ids = [id for id in dict.fromkeys(track_ids) if id not in held]
        new = tuple(map(CrateEntry, entries.new_ids(crate.revision + 1), track_ids))
        place = self._place(before)
        self.change(listed=(*crate.entries[:place], *new, *crate.entries[place:]))

    def move(self, entry_ids: set[str], before: str | None) -> None:
        held, place = self.state.entries, self._place(before)
        moving = (entry for entry in held if entry.id in entry_ids)
        listed = (*without(held[:place], entry_ids), *moving, *without(held[place:], entry_ids))
        self.change(listed=listed, moved=entry_ids)

    def remove(self, entry_ids: set[str]) -> None:
        self.change(listed=without(self.state.entries, entry_ids))

    def replace_tracks(self, replacements: Mapping[str, str]) -> None:
        """Each takes the places of the track that it replaces, unless the crate holds it or another such track."""
        held, ids, listed = self.state.entries, entries.new_ids(self.state.revision + 1), []
        stands_for = {entry.track_id: entry.track_id for entry in held if entry.track_id not in replacements}
        for entry in held:
            if not (new_id := replacements.get(entry.track_id)):
                listed.append(entry)
            elif stands_for.setdefault(new_id, entry.track_id) == entry.track_id:
                listed.append(CrateEntry(next(ids), new_id))
        self.change(listed=tuple(listed))

    def delete(self) -> None:
        self._revise(CrateDeleted())

    def restore(self, parent_id: str | None) -> None:
        self._revise(CrateRestored(replace(self.state, deleted=False, parent_id=parent_id)))

    def _place(self, before: str | None) -> int:
        ids = [entry.id for entry in self.state.entries]
        if before is None:
            return len(ids)
        if before not in ids:
            raise conflict("entry_gone", "The track that they were to go in front of has left the crate. Try again.")
        return ids.index(before)

    def _revise(self, *facts: CrateFact) -> None:
        """Record facts that make one new revision together."""
        revision = self.state.revision + 1
        for fact in facts:
            self.record(replace(fact, crate_id=self.id, revision=revision))


def _check(crate: Crate) -> None:
    if not crate.name.strip():
        raise invalid("name_required", "A crate needs a name.")
    if crate.entries and crate.kind is not CrateKind.CRATE:
        raise invalid("not_a_crate", "Tracks cannot be put in a folder or a saved search.")
    if (crate.search is not None) != (crate.kind is CrateKind.SEARCH):
        raise invalid("not_a_search", "A saved search needs a `search`, and nothing else takes one.")
    if len(crate.entries) > MAX_CRATE_TRACKS:
        raise invalid("crate_too_large", f"A crate holds at most {MAX_CRATE_TRACKS:,} tracks.")
