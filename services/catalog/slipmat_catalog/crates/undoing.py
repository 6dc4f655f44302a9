"""The inverse of each fact on a crate. It leaves what has changed since, and names it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from slipmat_catalog.application import Catalog
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.crates.tree import has_room
from slipmat_catalog.wording import quoted
from slipmat_shared.contracts.crate_facts import (
    CrateCreated,
    CrateDeleted,
    CrateFact,
    CrateMoved,
    CrateRenamed,
    CrateRestored,
    Entries,
    EntriesAdded,
    EntriesFact,
    EntriesMoved,
    Run,
    Runs,
    SearchChanged,
    entry_ids,
    with_runs,
    without,
)
from slipmat_shared.contracts.crates import MAX_CRATE_TRACKS, CrateEntry
from slipmat_shared.wording import counted

_PROPERTIES = {CrateRenamed: ("name", "name"), CrateMoved: ("parent_id", "folder"), SearchChanged: ("search", "search")}


def undo(catalog: Catalog, crate: CrateAggregate, facts: Sequence[CrateFact], later: Sequence[CrateFact]) -> list[str]:
    """Reverse the facts, newest first, and say what was left."""
    return [sentence for fact in facts for sentence in _undo_fact(catalog, crate, fact, later)]


def restore(catalog: Catalog, crate: CrateAggregate) -> None:
    """In its folder if that is still there, and at the top if not."""
    parent_id = crate.state.parent_id
    crate.restore(parent_id if has_room(catalog, crate.workspace, crate.id, parent_id) else None)


def _undo_fact(catalog: Catalog, crate: CrateAggregate, fact: CrateFact, later: Sequence[CrateFact]) -> Iterator[str]:
    state = crate.state
    match fact:
        case CrateCreated() | CrateRestored() if not state.deleted:
            if later or catalog.child_crate_ids(crate.workspace, crate.id):
                yield "It has been changed since, so it was kept"
            else:
                crate.delete()
        case CrateDeleted() if state.deleted:
            restore(catalog, crate)
        case CrateRenamed() | CrateMoved() | SearchChanged():
            field, word = _PROPERTIES[type(fact)]
            now = getattr(state, field)
            if now == fact.before:
                return
            if now != fact.after or any(type(other) is type(fact) for other in later):
                yield f"Its {word} has changed since"
            elif isinstance(fact, CrateMoved) and not has_room(catalog, crate.workspace, crate.id, fact.before):
                yield "Its earlier folder can no longer hold it"
            else:
                crate.change(**{field: fact.before})  # type: ignore[arg-type]
        case EntriesAdded():
            crate.remove(entry_ids(fact.after))
        case EntriesFact():
            yield from _put_back(catalog, crate, fact, later)


def _put_back(catalog: Catalog, crate: CrateAggregate, fact: EntriesFact, later: Sequence[CrateFact]) -> Iterator[str]:
    """Entries that were moved or removed return to their places."""
    held = {entry.id for entry in crate.state.entries}
    wanted = [entry for run in fact.before for entry in run.entries]
    if isinstance(fact, EntriesMoved):
        moved_since = {id for other in later if isinstance(other, EntriesMoved) for id in entry_ids(other.after)}
        wanted = [entry for entry in wanted if entry.id in held]
        left, cause = [entry for entry in wanted if entry.id in moved_since], "moved again since"
    else:
        added = {id for other in later if isinstance(other, EntriesAdded) for id in entry_ids(other.after)}
        back = {entry.track_id for entry in crate.state.entries if entry.id in added}
        wanted = [entry for entry in wanted if entry.id not in held]
        left, cause = [entry for entry in wanted if entry.track_id in back], "added again since"
    returning = {entry.id for entry in wanted} - {entry.id for entry in left}
    others = without(crate.state.entries, returning)
    if len(others) + len(returning) > MAX_CRATE_TRACKS:
        yield f"It has no room for {counted(len(returning), 'track')}"
        return
    crate.change(listed=with_runs(others, _anchored(fact.before, returning, others)), moved=returning)
    if left:
        yield f"{_named(catalog, left)} been {cause}"


def _anchored(runs: Runs, ids: set[str], entries: Entries) -> Iterator[Run]:
    """Each run goes behind its earlier neighbour or, if that has gone, in front of its later one."""
    places = [None, *(entry.id for entry in entries), None]
    leader = {later: earlier for earlier, later in pairwise(places)}
    for run in runs:
        follows = run.follows if run.follows in leader else leader.get(run.precedes, leader[None])
        yield replace(run, entries=tuple(entry for entry in run.entries if entry.id in ids), follows=follows)


def _named(catalog: Catalog, entries: Sequence[CrateEntry]) -> str:
    first = quoted(catalog.track_name(entries[0].track_id))
    return f"{first} has" if len(entries) == 1 else f"{first} and {counted(len(entries) - 1, 'other track')} have"
