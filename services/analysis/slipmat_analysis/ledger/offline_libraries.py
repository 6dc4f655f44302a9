"""Libraries whose disk is away. Their jobs wait in the ledger, and go on by themselves when it is back."""

import asyncio

import structlog

from slipmat_analysis.ledger.application import Ledger, lane_name
from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.libraries import CheckLibrary
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import repeat

log = structlog.get_logger()

CHECK_SECONDS = 3
READING_STAGES = (Stage.NATIVE, Stage.NEURAL)
"""The index stage needs no music, so it never waits."""


async def run(ledger: Ledger, bus: Bus) -> None:
    await repeat("look for offline libraries", lambda: resume_those_back(ledger, bus), CHECK_SECONDS)


def hold(ledger: Ledger, workspace: str, library_id: str) -> None:
    insert = "INSERT INTO offline_libraries VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING lane"
    if ledger.database.execute(insert, lane_name(workspace, library_id), workspace, library_id):
        log.warning("analysis_waits_for_disk", library=library_id)


def is_held(ledger: Ledger, workspace: str, library_id: str) -> bool:
    lane = lane_name(workspace, library_id)
    return bool(ledger.database.execute("SELECT 1 FROM offline_libraries WHERE lane = ?", lane))


def count_waiting(ledger: Ledger, workspace: str) -> dict[str, int]:
    """By library id."""
    rows = ledger.database.execute(
        "SELECT library_id, (SELECT count(*) FROM waiting WHERE stage IN (?, ?) AND lane = offline_libraries.lane) "
        "FROM offline_libraries WHERE workspace = ?",
        *(stage.value for stage in READING_STAGES),
        workspace,
    )
    return {library_id: count for library_id, count in rows if count}


async def resume_those_back(ledger: Ledger, bus: Bus) -> None:
    async def check(workspace: str, library_id: str) -> None:
        try:
            release = await bus.ask(Caller(workspace), CheckLibrary(library_id))
        except Refusal as refusal:
            release = refusal.status == 404  # the library has been removed, and its jobs with it
        if release:
            await asyncio.to_thread(_release, ledger, lane_name(workspace, library_id))

    held = await asyncio.to_thread(ledger.database.execute, "SELECT workspace, library_id FROM offline_libraries")
    await asyncio.gather(*(check(*row) for row in held))


def _release(ledger: Ledger, lane: str) -> None:
    with ledger.transaction():
        ledger.database.execute("DELETE FROM offline_libraries WHERE lane = ?", lane)
        ledger.call_after_commit(ledger.on_commit)  # it wakes the dispatcher
