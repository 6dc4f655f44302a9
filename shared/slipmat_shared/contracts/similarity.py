"""Tracks that sound alike, tracks that mix well, and orders that mix."""

from typing import Self

from msgspec import Struct, field

from slipmat_shared.contracts.messages import Query
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.music.keys import Key


class Match(Struct, frozen=True, kw_only=True):
    track_id: str
    score: float
    """Higher is better; 1 at most."""
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class FindSimilar(Query[list[Match]], tag="indexer.find_similar", frozen=True):
    track_id: str
    limit: int
    library_id: str | None = None
    """Confines the answer, for a member who may see only that library."""


class FindNext(Query[list[Match]], tag="indexer.find_next", frozen=True):
    track_id: str
    limit: int
    library_id: str | None = None
    key_lock: bool = True
    among: list[str] | None = None
    excluded: list[str] = field(default_factory=list)
    favoured: dict[str, str] = field(default_factory=dict)
    """Tracks that the DJ has put after this one before, each with the reason to show."""
    then_id: str | None = None
    """A track that must mix in afterwards, which makes the matches bridges."""


class Candidate(Struct, frozen=True, array_like=True):
    song: str
    """Of the candidates that share one, only one is chosen."""
    bpm: float | None
    key: Key | None
    energy: int | None

    @classmethod
    def of(cls, track: Track) -> Self:
        return cls(track.id, track.shown.bpm, track.shown.key, track.energy)


class Seam(Struct, frozen=True):
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]
    clashes: bool


class JudgeOrder(Query[list[Seam]], tag="indexer.judge_order", frozen=True):
    """Answers with how each track follows the one before it."""

    tracks: list[Candidate]
    key_lock: bool = True


class Plan(Struct, frozen=True):
    order: list[int]
    """Indices of the candidates."""
    seams: list[Seam]


class PlanSet(Query[Plan], tag="indexer.plan_set", frozen=True):
    """There must be enough songs for the count."""

    candidates: list[Candidate]
    count: int
    pins: dict[int, int] = field(default_factory=dict)
    """The candidate that each of some places must have."""
    energy: list[float] = field(default_factory=list)
    """Evenly spaced from the first track to the last."""
    key_lock: bool = True
    favoured: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of candidates that the DJ has marked or played in that order."""
