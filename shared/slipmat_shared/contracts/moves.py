"""Moving a whole workspace in from another Slipmat. Every service takes these commands, each for its own store."""

from typing import Any

from msgspec import Struct

from slipmat_shared.contracts.messages import Command, Source

MOVED = "moved"
"""The correlation id of an event that was moved in. What followed from it was moved in too, so only reads follow it."""
MAX_PART_BYTES = 11 << 20
"""In Base64, this still fits in one of RabbitMQ's messages."""

Cell = str | bytes | int | float | None


class StoreOutline(Struct, frozen=True):
    """What a service needs to know of its counterpart before it takes anything in."""

    migrations: list[str]
    first_stream: str | None


class MoveOutline(Struct, frozen=True):
    backup: str
    """A digest of the archive."""
    copy: str
    """Names one unpacking of it. Only the same one is sure to give the same parts again."""
    upload_bytes: int
    stores: dict[Source, StoreOutline]


class MoveState(Struct, frozen=True):
    tables: list[str]
    """The plain tables that the service wants, in order."""
    parts: int = 0
    """How many it has received."""
    finished: bool = False
    resumed: bool = False


class Events(Struct, frozen=True, tag=True):
    records: list[tuple[str, bytes]]
    """Each event's topic, and the event as it is stored."""


class Rows(Struct, frozen=True, tag=True):
    table: str
    columns: list[str]
    rows: list[list[Any]]


class FilePiece(Struct, frozen=True):
    path: bytes
    """Within the workspace's folder."""
    offset: int
    content: bytes
    modified_ns: int


class BeginMove(Command[MoveState], tag="any.begin_move", frozen=True):
    """Also finds a move that has begun. From then until it is finished, the service refuses other commands."""

    outline: MoveOutline
    only_check: bool


class ReceivePart(Command[None], tag="any.receive_part", frozen=True):
    number: int
    """From zero. A part that has been received already is ignored."""
    part: bytes
    """`Events` or `Rows`, in MessagePack."""


class FinishMove(Command[None], tag="any.finish_move", frozen=True): ...
