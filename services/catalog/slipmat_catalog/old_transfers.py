"""In format 1 the catalog ran the transfers. Any that an upgrade found unfinished are handed to the exchange."""

import asyncio
from typing import Any

import msgspec
from msgspec import Struct

from slipmat_catalog.application import Catalog
from slipmat_shared.contracts.club import CheckReadiness, ExportTracks, ImportCollection, TakeOverTransfer
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import repeat

# During a rolling upgrade, a replica of the older release can still add one.
CHECK_SECONDS = 60

_COMMANDS: dict[str, type[CheckReadiness | ExportTracks | ImportCollection]] = {
    "catalog.check_readiness": CheckReadiness,
    "catalog.export_bundle": ExportTracks,
    "catalog.import_collection": ImportCollection,
}


class _Request(Struct):
    id: str
    caller: Caller
    command: dict[str, Any]


async def hand_over(catalog: Catalog, bus: Bus) -> None:
    async def hand_over_each() -> None:
        rows = await asyncio.to_thread(catalog.database.execute, "SELECT request FROM transfers ORDER BY requested_at")
        for (stored,) in rows:
            request = msgspec.json.decode(stored, type=_Request)
            kind = _COMMANDS[request.command.pop("topic")]
            command = TakeOverTransfer(request.id, msgspec.convert(request.command, kind))
            await bus.send(request.caller, command, idempotency_key=request.id)
            await asyncio.to_thread(_forget, catalog, request.id)

    await repeat("hand over transfers", hand_over_each, CHECK_SECONDS)


def _forget(catalog: Catalog, id: str) -> None:
    with catalog.transaction():
        catalog.database.execute("DELETE FROM transfers WHERE id = ?", id)
