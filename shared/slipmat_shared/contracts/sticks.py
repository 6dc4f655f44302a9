"""USB sticks for club players: the drives that could be one, and what a check of one finds."""

from msgspec import Struct


class Problem(Struct, frozen=True):
    rule: str
    where: str
    detail: str


class Verification(Struct, frozen=True, kw_only=True):
    sound: bool
    """It has no faults."""
    tracks: int
    playlists: int
    faults: list[Problem]
    """The first few for each rule, as with the cautions."""
    cautions: list[Problem]
    counts: dict[str, int]
    """How often each rule is broken."""
