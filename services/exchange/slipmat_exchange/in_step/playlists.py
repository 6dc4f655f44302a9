"""The playlists that each program has shown us or been sent, so that one is known again after a rename or a move."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from slipmat_exchange.transfer import Transfer
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.exported import ExportedList

PLAYLISTS_PER_COMMIT = 50


class KnownPlaylist(Struct, frozen=True, kw_only=True, omit_defaults=True):
    place: str
    """Its identity, by which the catalog finds its crate."""
    names: tuple[str, ...]
    """The folders above it, and then its own name."""
    is_folder: bool = False
    id: str | None = None
    """The program's own."""
    track_ids: tuple[str, ...] = ()
    origin: str | None = None
    """The file or folder that it was last read from. None if it has only been exported."""
    crate_id: str | None = None
    """The crate that it became, or that was exported as it."""
    exports: tuple[ExportedList, ...] = ()
    """Those since it was last seen to change."""


def known(transfer: Transfer, program: str) -> list[KnownPlaylist]:
    statement = "SELECT state FROM playlists WHERE workspace = ? AND program = ? ORDER BY place"
    rows = transfer.exchange.database.execute(statement, transfer.workspace, program)
    return [msgspec.json.decode(state, type=KnownPlaylist) for (state,) in rows]


def places_in_use(transfer: Transfer) -> set[str]:
    rows = transfer.exchange.database.execute("SELECT place FROM playlists WHERE workspace = ?", transfer.workspace)
    return {place for (place,) in rows}


def remember(transfer: Transfer, program: str, playlists: Iterable[KnownPlaylist]) -> None:
    for batch in in_batches(playlists, PLAYLISTS_PER_COMMIT):
        with transfer.task.transaction():
            transfer.exchange.database.execute_many(
                "INSERT INTO playlists (workspace, program, place, state) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (workspace, program, place) DO UPDATE SET state = excluded.state",
                [(transfer.workspace, program, playlist.place, msgspec.json.encode(playlist)) for playlist in batch],
            )


def forget(transfer: Transfer, program: str, places: Iterable[str]) -> None:
    with transfer.task.transaction():
        transfer.exchange.database.execute_many(
            "DELETE FROM playlists WHERE workspace = ? AND program = ? AND place = ?",
            [(transfer.workspace, program, place) for place in places],
        )
