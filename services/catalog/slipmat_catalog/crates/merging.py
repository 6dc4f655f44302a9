"""Merges a playlist's changes into its crate, entry by entry."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from slipmat_shared.contracts.crates import MAX_CRATE_TRACKS

_Entry = tuple[str, int]
"""A track, and which of its appearances in the list this is."""


def merge_tracks(base: Sequence[str], theirs: Sequence[str], ours: Sequence[str], *, complete: bool) -> tuple[str, ...]:
    """Both sides' additions and removals count. The order is theirs, unless it was changed here.

    If some of their entries matched no track, a track may only seem to have left, so none is removed.
    """
    old, new, held = _entries(base), _entries(theirs), _entries(ours)
    removed = (old.keys() - held.keys()) | (old.keys() - new.keys() if complete else set())
    is_in_old_order = [entry for entry in held if entry in old] == [entry for entry in old if entry in held]
    leading, following = (new, held) if is_in_old_order else (held, new)
    merged = [entry for entry in _woven(leading, following) if entry not in removed]
    return tuple(track_id for track_id, _ in merged[:MAX_CRATE_TRACKS])


def nearest(candidates: Iterable[Sequence[str]], theirs: Sequence[str]) -> Sequence[str]:
    """The earlier list that theirs was most likely made from. Of equals, the first."""
    new = _entries(theirs).keys()
    return min(candidates, key=lambda held: (len(new ^ _entries(held).keys()), tuple(held) != tuple(theirs)))


def _woven(leading: dict[_Entry, None], following: dict[_Entry, None]) -> list[_Entry]:
    """The leading list, with each entry that only the other has behind the one that it follows there."""
    behind: defaultdict[_Entry | None, list[_Entry]] = defaultdict(list)
    last_shared = None
    for entry in following:
        if entry in leading:
            last_shared = entry
        else:
            behind[last_shared].append(entry)
    return [*behind[None], *(each for entry in leading for each in (entry, *behind.get(entry, ())))]


def _entries(track_ids: Sequence[str]) -> dict[_Entry, None]:
    seen: Counter[str] = Counter()
    entries: dict[_Entry, None] = {}
    for track_id in track_ids:
        seen[track_id] += 1
        entries[track_id, seen[track_id]] = None
    return entries
