"""Which workers are about."""

import msgspec

from slipmat_analysis import identity
from slipmat_analysis.ledger import offline_libraries
from slipmat_analysis.ledger.application import Ledger
from slipmat_shared.contracts.jobs import RENEW_SECONDS, Capacity, DescribeCapacity, Presence, ReportPresence
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.messaging.routes import Table

PRESENT_SECONDS = 3 * RENEW_SECONDS


def report_presence(ledger: Ledger, _caller: Caller, command: ReportPresence) -> None:
    now = ledger.now()
    ledger.database.execute("DELETE FROM workers WHERE id = ? OR seen_at < ?", command.worker_id, now - PRESENT_SECONDS)
    ledger.database.execute(
        "INSERT INTO workers VALUES (?, ?, ?)", command.worker_id, msgspec.json.encode(command.presence), now
    )


def describe_capacity(ledger: Ledger, caller: Caller, _query: DescribeCapacity) -> Capacity:
    waiting = offline_libraries.count_waiting(ledger, caller.workspace)
    return Capacity(present_workers(ledger), identity.native_pipeline(), identity.musical_pipeline(), waiting)


def present_workers(ledger: Ledger) -> list[tuple[Presence, float]]:
    now = ledger.now()
    rows = ledger.database.execute(
        "SELECT presence, seen_at FROM workers WHERE seen_at >= ? ORDER BY id", now - PRESENT_SECONDS
    )
    return [(msgspec.json.decode(presence, type=Presence), now - seen_at) for presence, seen_at in rows]


ROUTES: Table = {ReportPresence: report_presence, DescribeCapacity: describe_capacity}
