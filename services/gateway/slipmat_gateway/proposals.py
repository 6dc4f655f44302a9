"""Runs fixes over tracks to make a before-and-after table. Nothing is changed."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from slipmat_gateway import spellings
from slipmat_shared.contracts.tidying import Fix, Spellings
from slipmat_shared.contracts.tracks import Details
from slipmat_shared.tidying.fixing import fix_details
from slipmat_shared.wording import artist_and_title

MAX_BYTES = 6 << 20
"""Of one table, so that all of it can be sent back in one request. That is some 30,000 rows."""


class CorrectionRow(Struct, kw_only=True):
    track_id: str
    name: str
    before: Details
    after: Details
    fixes: list[int]
    """Which of the `fixes` led to it, counted from 0."""


class CorrectionTable(Struct, kw_only=True):
    items: list[CorrectionRow]
    total: int
    """It can be more than the items. Apply those, and ask again."""
    tracks: int
    """How many were looked at."""
    fixes: list[Fix]
    """As they were run, with the `names` of any spellings. They can be sent as rules."""


def needs_whole_library(fixes: Sequence[Fix]) -> bool:
    return any(isinstance(fix, Spellings) and fix.names is None for fix in fixes)


def propose(selected: Sequence[str], details: dict[str, Details], fixes: Sequence[Fix]) -> CorrectionTable:
    """`details` is by track id. Which spelling is the common one is counted over all of it."""
    resolved: list[Fix] = []
    for fix in fixes:
        is_open = isinstance(fix, Spellings) and fix.names is None
        resolved.append(_with_names(fix, details, resolved) if is_open else fix)  # type: ignore[arg-type]
    items, total, size_bytes = [], 0, 0
    for id in selected:
        if id in details and (fixed := fix_details(details[id], resolved)):
            name = artist_and_title(details[id].artist, details[id].title)[:200]
            proposal = CorrectionRow(track_id=id, name=name, before=fixed.before, after=fixed.after, fixes=fixed.by)
            total, size_bytes = total + 1, size_bytes + len(msgspec.json.encode(proposal))
            if size_bytes <= MAX_BYTES:
                items.append(proposal)
    return CorrectionTable(items=items, total=total, tracks=len(selected), fixes=[_as_used(f, items) for f in resolved])


def _with_names(fix: Spellings, details: dict[str, Details], earlier: Sequence[Fix]) -> Spellings:
    """Names are counted as the earlier fixes leave them."""
    counts = Counter[str]()
    for name, tracks in Counter(getattr(each, fix.field) for each in details.values()).items():
        fixed = name and fix_details(Details(**{fix.field: name}), earlier)
        if tidied := (getattr(fixed.after, fix.field) if fixed else name):
            counts[tidied] += tracks
    return replace(fix, names=spellings.preferred(counts, typos=fix.typos))


def _as_used(fix: Fix, items: Sequence[CorrectionRow]) -> Fix:
    """Only the spellings that the table shows, so that a rule made from it holds nothing unseen."""
    if not isinstance(fix, Spellings):
        return fix
    shown = {getattr(item.after, fix.field) for item in items}
    return replace(fix, names={old: new for old, new in (fix.names or {}).items() if new in shown})
