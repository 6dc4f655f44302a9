"""How much work waits, for scaling workers. It spans all workspaces, so only operators see it."""

from slipmat_analysis.ledger.application import Ledger
from slipmat_shared.contracts.jobs import Stage


def backlog(ledger: Ledger) -> dict[Stage, int]:
    counts = ledger.database.execute("SELECT stage, count(*) FROM waiting GROUP BY stage")
    return dict.fromkeys(Stage, 0) | {Stage(stage): tracks for stage, tracks in counts}
