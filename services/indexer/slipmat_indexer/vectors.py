"""The interface that Qdrant Edge and a Qdrant server both offer."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Point(NamedTuple):
    """Every field but the vector is payload that a search can filter on."""

    track_id: str
    vector: Sequence[float]
    workspace: str
    library_id: str
    bpm: float
    """0 where there is none."""
    camelot: str
    """Empty where there is none."""


class Within(NamedTuple):
    workspace: str
    library_id: str | None = None
    bpm_ranges: Sequence[tuple[float, float]] = ()
    """Any one of them will do."""
    camelots: Sequence[str] = ()
    among: Sequence[str] | None = None
    """Track ids. There must be at least one, or else None."""
    excluded: Sequence[str] = ()


class Vectors(Protocol):
    """Synchronous, and safe to call from several threads. Raises `errors.unavailable` when out of reach."""

    def write(self, points: Sequence[Point], removed_track_ids: Sequence[str]) -> None: ...

    def flush(self) -> None:
        """Everything written so far will survive a crash."""

    def is_empty(self) -> bool: ...

    def nearest(self, vector: Sequence[float], within: Within, limit: int) -> list[tuple[str, float]]:
        """Track ids with their cosine similarity, best first."""

    def close(self) -> None: ...
