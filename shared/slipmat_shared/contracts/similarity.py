"""Tracks that sound alike, and tracks that mix well."""

from msgspec import Struct

from slipmat_shared.contracts.messages import Query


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
