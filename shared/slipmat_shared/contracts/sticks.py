"""USB sticks for club players: the drives that could be one, and what a check of one finds."""

from typing import Literal

from msgspec import Struct

from slipmat_shared.contracts.messages import Query


class Drive(Struct, frozen=True, kw_only=True):
    path: str
    name: str
    file_system: str | None
    """Such as `FAT32`, `exFAT`, `HFS+` or `NTFS`. Like the next two, it is None where the system does not say."""
    partition_table: str | None
    partition_type: str | None
    size_bytes: int
    free_bytes: int
    writable: bool
    written_by: Literal["slipmat", "other"] | None
    """Who wrote the players' library on it, if it has one."""


class ListDrives(Query[list[Drive]], tag="exchange.list_drives", frozen=True):
    """Those that are plugged into this machine. A cluster has none."""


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
