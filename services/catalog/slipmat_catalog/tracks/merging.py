"""Three-way merges. Each takes a change from `base` to `theirs`, and makes it in `ours` where ours has not changed.

An import merges what its source changed. An undo merges a fact's own change backwards.
"""

from collections.abc import Collection, Iterable
from itertools import compress
from operator import ne
from typing import NamedTuple, TypeVar

from msgspec.structs import astuple, replace

from slipmat_shared.contracts.tracks import MAX_CUES, MAX_LABELS, Cue, Cues, Opinions

Layer = TypeVar("Layer", bound=Opinions)

_CUE_PARTS = {"place": ("seconds", "end_seconds"), "pad": ("pad",), "name": ("name",), "colour": ("colour",)}


class CueConflict(NamedTuple):
    cue: Cue
    cause: str
    """It completes a sentence that starts with the cue's name."""


def part_of(field: str) -> str:
    """A tempo and its grid only ever change together."""
    return "tempo" if field in ("bpm", "grid") else field


def changed_fields(before: Opinions, after: Opinions) -> list[str]:
    return [*compress(before.__struct_fields__, map(ne, astuple(before), astuple(after)))]


def merge_fields(base: Layer, theirs: Layer, ours: Layer, locked: Collection[str]) -> tuple[Layer, list[str]]:
    """The merged values, and the parts that were left because they differ from the base or are locked."""
    wanted = [name for name in changed_fields(base, theirs) if getattr(ours, name) != getattr(theirs, name)]
    left = [part_of(name) for name in wanted if getattr(ours, name) != getattr(base, name) or part_of(name) in locked]
    taken = {name: getattr(theirs, name) for name in wanted if part_of(name) not in left}
    return replace(ours, **taken), list(dict.fromkeys(left))


def merge_labels(
    base: tuple[str, ...], theirs: tuple[str, ...], ours: tuple[str, ...], locked: Collection[str] = ()
) -> tuple[str, ...]:
    if ours == base and not locked:
        return theirs
    kept = [label for label in ours if label in theirs or label not in base or label in locked]
    added = [label for label in theirs if label not in (*base, *ours) and label not in locked]
    return (*kept, *added)[:MAX_LABELS]


def changed_cue_parts(before: Cue | None, after: Cue | None) -> list[str]:
    if before is None or after is None:
        return list(_CUE_PARTS)
    return [part for part, names in _CUE_PARTS.items() if any(getattr(before, n) != getattr(after, n) for n in names)]


def cue_pairs(before: Cues, after: Cues) -> dict[str, tuple[Cue | None, Cue | None]]:
    """Each cue that differs, by its id."""
    if not before:
        return {cue.id: (None, cue) for cue in after}
    old, new = _by_id(before), _by_id(after)
    return {id: (old.get(id), new.get(id)) for id in old | new if old.get(id) != new.get(id)}


def merge_cues(
    base: Cues, theirs: Cues, ours: Cues, locked: Collection[tuple[str, str]] = ()
) -> tuple[Cues, list[CueConflict]]:
    """Cue by cue, and within a cue part by part. `locked` holds pairs of a cue's id and a part."""
    if base == theirs:
        return ours, []
    if not (base or ours or locked) and len(theirs) <= MAX_CUES:
        return _one_cue_a_pad(theirs, ())
    merged, conflicts = _by_id(ours), list[CueConflict]()
    for id, (old, new) in cue_pairs(base, theirs).items():
        mine = merged.get(id)
        if mine == new:
            continue
        touched = {part for part in _CUE_PARTS if (id, part) in locked}
        if mine != old:
            touched.update(changed_cue_parts(old, mine))
        wanted = [part for part in changed_cue_parts(old, new) if part in changed_cue_parts(mine, new)]
        free = [part for part in wanted if part not in touched]
        if free != wanted and (cue := mine or new):
            conflicts.append(CueConflict(cue, "has changed since" if mine else "has been removed since"))
        if mine and new:
            merged[id] = replace(mine, **{name: getattr(new, name) for part in free for name in _CUE_PARTS[part]})
        elif touched:
            continue
        elif new is None:
            del merged[id]
        elif len(merged) < MAX_CUES:
            merged[id] = new
        else:
            conflicts.append(CueConflict(new, f"was left out, since a track holds at most {MAX_CUES} cues"))
    cues, displaced = _one_cue_a_pad(merged.values(), ours)
    return cues, conflicts + displaced


def _one_cue_a_pad(cues: Iterable[Cue], earlier: Cues) -> tuple[Cues, list[CueConflict]]:
    """A cue that was on its pad already keeps it. A newcomer to that pad is kept too, as a memory cue."""
    settled = {(cue.id, cue.pad) for cue in earlier}
    kept, displaced, taken = [], [], set[int | None]()
    for cue in sorted(cues, key=lambda cue: (cue.id, cue.pad) not in settled):
        if cue.pad is not None and cue.pad in taken:
            displaced.append(CueConflict(cue, "was kept as a memory cue, since its pad is taken"))
            kept.append(replace(cue, pad=None))
        else:
            taken.add(cue.pad)
            kept.append(cue)
    return tuple(kept), displaced


def _by_id(cues: Cues) -> dict[str, Cue]:
    return {cue.id: cue for cue in cues}
