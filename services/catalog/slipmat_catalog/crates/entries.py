"""Changes to a crate's list of entries, as pure functions of the list."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from itertools import count, groupby

from slipmat_shared.contracts.crate_facts import (
    Entries,
    EntriesAdded,
    EntriesFact,
    EntriesMoved,
    EntriesRemoved,
    Run,
    Runs,
    without,
)
from slipmat_shared.contracts.crates import CrateEntry


def new_ids(revision: int) -> Iterator[str]:
    return (f"{revision}-{number}" for number in count())


def for_tracks(track_ids: Sequence[str], earlier: Entries, revision: int) -> Entries:
    """Entries for a whole list of tracks. A track that the crate holds already keeps its entry."""
    held: defaultdict[str, deque[CrateEntry]] = defaultdict(deque)
    for entry in earlier:
        held[entry.track_id].append(entry)
    ids = new_ids(revision)
    return tuple(held[id].popleft() if held[id] else CrateEntry(next(ids), id) for id in track_ids)


def with_hidden(listed: Entries, earlier: Entries, hidden_track_ids: Collection[str]) -> Entries:
    """A new order cannot name removed tracks, so each stays behind the entry that it followed."""
    behind: defaultdict[CrateEntry | None, list[CrateEntry]] = defaultdict(list)
    kept, leader = set(listed), None
    for entry in earlier:
        if entry in kept:
            leader = entry
        elif entry.track_id in hidden_track_ids:
            behind[leader].append(entry)
    return (*behind[None], *(each for entry in listed for each in (entry, *behind.get(entry, ()))))


def facts_between(before: Entries, after: Entries, moved: set[str] | None = None) -> list[EntriesFact]:
    """`moved` names the entries that changed places. Without it, as few as possible count as having moved."""
    old, new = {entry.id for entry in before}, {entry.id for entry in after}
    stayed, arranged = without(before, old - new), without(after, new - old)
    facts: list[EntriesFact] = []
    if old - new:
        facts.append(EntriesRemoved(before=runs(before, old - new)))
    if stayed != arranged:
        moved = moved or _fewest_moves(stayed, arranged)
        facts.append(EntriesMoved(runs(stayed, moved), runs(arranged, moved)))
    if new - old:
        facts.append(EntriesAdded(after=runs(after, new - old)))
    return facts


def runs(entries: Entries, ids: set[str]) -> Runs:
    """Where the named entries lie."""
    found, start = [], 0
    for named, group in groupby(entries, key=lambda entry: entry.id in ids):
        together = tuple(group)
        end = start + len(together)
        if named:
            follows = entries[start - 1].id if start else None
            found.append(Run(together, follows, entries[end].id if end < len(entries) else None))
        start = end
    return tuple(found)


def _fewest_moves(before: Entries, after: Entries) -> set[str]:
    """All but a longest sequence of entries that kept their order."""
    place = {entry.id: number for number, entry in enumerate(before)}
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for entry in after:
        number = place[entry.id]
        length = bisect_left(ends, number)
        previous[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    moved, last = set(place), ends[-1] if ends else None
    while last is not None:
        moved.remove(before[last].id)
        last = previous[last]
    return moved
