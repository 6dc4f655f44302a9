"""What an imported file holds, whichever program wrote it."""

from dataclasses import dataclass, field
from datetime import date

from slipmat_shared.contracts.club import Remark
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.tracks import Details, Preparation
from slipmat_shared.errors import Refusal, invalid

MAX_ENTRIES = 500_000


@dataclass(slots=True, frozen=True)
class Entry:
    """One track as the other program knows it. Times are on that program's timeline."""

    path: str
    seconds: float | None = None
    name: str = ""
    """As `Artist - Title`."""
    details: Details | None = None
    """None where the entry only names a track, as in a playlist."""
    work: Preparation = field(default_factory=Preparation)
    added_on: date | None = None


@dataclass(slots=True)
class Node:
    name: str
    kind: CrateKind
    paths: list[str] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)


@dataclass
class Collection:
    entries: dict[str, Entry] = field(default_factory=dict)
    """By path."""
    nodes: list[Node] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    folder: str = ""
    """Where relative paths start, if that is known."""


def malformed(cause: str, line: int | None = None) -> Refusal:
    where = f"Line {line}: " if line else ""
    return invalid("malformed_file", f"{where}{cause} Nothing was imported.")
