"""What can happen to a crate, and `evolve`, the one function that says what each fact makes of it."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import asdict, replace

from slipmat_shared.contracts.activity import Fact
from slipmat_shared.contracts.crates import Crate, CrateEntry
from slipmat_shared.contracts.format_1 import CrateSnapshot

Entries = tuple[CrateEntry, ...]


class Run(Struct, frozen=True, omit_defaults=True):
    """Entries that lie together, and the ids of their neighbours. None is the start or the end of the crate."""

    entries: Entries
    follows: str | None = None
    precedes: str | None = None


Runs = tuple[Run, ...]


class CrateFact(Fact, frozen=True, kw_only=True):
    """The aggregate fills in these fields as it records the fact."""

    crate_id: str = ""
    revision: int = 0
    """The crate's revision from now on."""


CrateEvent = CrateSnapshot | CrateFact


class CrateCreated(CrateFact, tag="catalog.crate_created.v2", frozen=True):
    crate: Crate


class CrateRenamed(CrateFact, tag="catalog.crate_renamed.v1", frozen=True):
    before: str
    after: str


class CrateMoved(CrateFact, tag="catalog.crate_moved.v1", frozen=True):
    """From one folder to another. None is the top."""

    before: str | None
    after: str | None


class SearchChanged(CrateFact, tag="catalog.search_changed.v1", frozen=True):
    before: str
    after: str


class EntriesFact(CrateFact, frozen=True):
    """The entries in `before` leave their places, and those in `after` take theirs."""

    before: Runs = ()
    after: Runs = ()


class EntriesAdded(EntriesFact, tag="catalog.crate_entries_added.v1", frozen=True): ...


class EntriesMoved(EntriesFact, tag="catalog.crate_entries_moved.v1", frozen=True): ...


class EntriesRemoved(EntriesFact, tag="catalog.crate_entries_removed.v1", frozen=True): ...


class CrateDeleted(CrateFact, tag="catalog.crate_deleted.v2", frozen=True): ...


class CrateRestored(CrateFact, tag="catalog.crate_restored.v1", frozen=True):
    """It carries the whole crate, so that a follower may forget a deleted one."""

    crate: Crate


def evolve(crate: Crate | None, event: CrateEvent) -> Crate:
    """The crate after the event. It decides nothing and cannot fail, so every stored history replays."""
    if isinstance(event, CrateSnapshot):
        fields = asdict(event.crate)
        entries = tuple(CrateEntry(f"0-{number}", id) for number, id in enumerate(fields.pop("track_ids")))
        return Crate(**fields, entries=entries)
    if isinstance(event, CrateCreated | CrateRestored):
        return replace(event.crate, revision=event.revision)
    assert crate, "A crate's history starts with the whole crate"
    return replace(_with_fact(crate, event), revision=event.revision)


def _with_fact(crate: Crate, fact: CrateFact) -> Crate:
    match fact:
        case EntriesFact():
            return replace(crate, entries=with_runs(without(crate.entries, entry_ids(fact.before)), fact.after))
        case CrateRenamed():
            return replace(crate, name=fact.after)
        case CrateMoved():
            return replace(crate, parent_id=fact.after)
        case SearchChanged():
            return replace(crate, search=fact.after)
        case CrateDeleted():
            return replace(crate, deleted=True)
    raise NotImplementedError(fact.topic())


def entry_ids(runs: Runs) -> set[str]:
    return {entry.id for run in runs for entry in run.entries}


def without(entries: Entries, ids: set[str]) -> Entries:
    return tuple(entry for entry in entries if entry.id not in ids) if ids else entries


def with_runs(entries: Entries, runs: Iterable[Run]) -> Entries:
    """Each run goes behind the entry that it follows."""
    behind: defaultdict[str | None, Entries] = defaultdict(tuple)
    for run in runs:
        behind[run.follows] += run.entries
    if entries and behind.keys() == {entries[-1].id}:
        return entries + behind[entries[-1].id]  # most facts append, and replaying them need not walk the crate
    return (*behind[None], *(each for entry in entries for each in (entry, *behind.get(entry.id, ()))))
