"""Changes to a track's cues, as pure functions of the list."""

from collections.abc import Callable, Iterable
from itertools import count
from operator import attrgetter

from msgspec import UNSET
from msgspec.structs import asdict, replace

from slipmat_catalog.tracks.merging import cue_pairs
from slipmat_shared.contracts.evolve_track import in_order
from slipmat_shared.contracts.track_commands import CueChanges
from slipmat_shared.contracts.track_facts import CueFact, CuesAdded, CuesChanged, CuesRemoved
from slipmat_shared.contracts.tracks import Cue, Cues
from slipmat_shared.errors import invalid
from slipmat_shared.music.grid import MAX_SECONDS

SAME_PLACE_SECONDS = 0.002
"""Other programs round a cue's time to a millisecond, or to a sample."""


def same_place(one: Cue, other: Cue, within_seconds: float = SAME_PLACE_SECONDS) -> bool:
    ends = abs((one.end_seconds or 0) - (other.end_seconds or 0))
    return max(abs(one.seconds - other.seconds), ends) <= within_seconds


_LIKENESSES: tuple[Callable[[Cue, Cue], bool], ...] = (
    lambda cue, known: bool(cue.id) and cue.id == known.id,
    lambda cue, known: cue.pad == known.pad and same_place(cue, known),
    same_place,
    lambda cue, known: cue.pad is not None and cue.pad == known.pad,
    lambda cue, known: bool(cue.name) and cue.name == known.name,
)
"""Signs that a cue is one that we know, from the surest to the weakest."""
_SURE_LIKENESSES = _LIKENESSES[:2]
_ALL_BUT_ID = attrgetter(*(name for name in Cue.__struct_fields__ if name != "id"))


def identify(cues: Cues, earlier: Cues, revision: int, beside: Cues = ()) -> Cues:
    """Give each cue of a whole list the identity that it had in the earlier list, or else its own or a new one.

    `beside` holds other cues of the track. A cue takes one of their identities only if it is surely the same cue.
    """
    if not (earlier or beside or any(cue.id for cue in cues)):
        return tuple(replace(cue, id=f"{revision}-{number}") for number, cue in enumerate(cues))
    if [*map(_ALL_BUT_ID, cues)] == [*map(_ALL_BUT_ID, earlier)] and not any(cue.id for cue in cues):
        return earlier  # as for most tracks, each time that a library is read again
    ids: dict[int, str] = {}
    for known_cues, likenesses in ((earlier, _LIKENESSES[:3]), (beside, _SURE_LIKENESSES), (earlier, _LIKENESSES[3:])):
        for alike in likenesses if known_cues else ():
            free = [known for known in known_cues if known.id not in ids.values()]
            for number, cue in enumerate(cues):
                if number not in ids and (match := next((known for known in free if alike(cue, known)), None)):
                    ids[number] = match.id
                    free.remove(match)
    used = {cue.id for cue in (*earlier, *beside)}
    for number, cue in enumerate(cues):
        if number not in ids and cue.id and cue.id not in used:
            ids[number] = cue.id
            used.add(cue.id)
    new_ids = (id for number in count() if (id := f"{revision}-{number}") not in used)
    return tuple(replace(cue, id=ids.get(number) or next(new_ids)) for number, cue in enumerate(cues))


def changed(cue: Cue, changes: CueChanges) -> Cue:
    fields = {name: value for name, value in asdict(changes).items() if value is not UNSET}
    if "seconds" in fields and "end_seconds" not in fields and cue.end_seconds is not None:
        fields["end_seconds"] = round(cue.end_seconds + fields["seconds"] - cue.seconds, 6)
    try:
        return Cue(**asdict(cue) | fields)
    except ValueError as error:
        raise invalid("invalid_request", f"{error}.") from error


def with_named_cue(cues: Cues, name: str, seconds: float, duration_seconds: float) -> Cues:
    """Moves the cues that have this name, or adds a memory cue. A loop that would run past the end is opened."""

    def move(cue: Cue) -> Cue:
        moved = changed(cue, CueChanges(seconds=seconds))
        return moved if (moved.end_seconds or 0) <= duration_seconds else replace(moved, end_seconds=None)

    named = [cue for cue in cues if cue.name.casefold() == name.casefold()]
    if not named:
        return (*cues, Cue(seconds=seconds, name=name))
    return tuple(move(cue) if cue in named and abs(cue.seconds - seconds) > SAME_PLACE_SECONDS else cue for cue in cues)


def shifted(cues: Cues, seconds: float) -> Cues:
    """A cue stops at the start of the track, and a loop keeps its length."""

    def move(cue: Cue) -> Cue:
        step = min(max(seconds, -cue.seconds), MAX_SECONDS - (cue.end_seconds or cue.seconds))
        end = None if cue.end_seconds is None else cue.end_seconds + step
        return replace(cue, seconds=cue.seconds + step, end_seconds=end)

    return tuple(map(move, cues)) if seconds else cues


def facts_between(before: Cues, after: Cues) -> list[CueFact]:
    """Removals come first and additions last, so that no pad holds two cues in between."""
    if not before:
        return [CuesAdded(after=in_order(after))] if after else []
    pairs = cue_pairs(before, after).values()
    facts = (
        CuesRemoved(before=_sorted(old for old, new in pairs if not new)),
        CuesChanged(_sorted(old for old, new in pairs if new), _sorted(new for old, new in pairs if old)),
        CuesAdded(after=_sorted(new for old, new in pairs if not old)),
    )
    return [fact for fact in facts if fact.before or fact.after]


def _sorted(cues: Iterable[Cue | None]) -> Cues:
    return in_order(tuple(cue for cue in cues if cue))
