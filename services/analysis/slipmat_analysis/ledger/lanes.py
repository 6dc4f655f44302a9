"""A lane is one library's waiting jobs. These are the questions about lanes that decide whose turn it is."""

from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.offline_libraries import READING_STAGES
from slipmat_shared.contracts.jobs import Stage, Work

# It hops along the index, where DISTINCT would read the whole backlog.
_LANES = """
WITH RECURSIVE lanes (lane) AS (
    SELECT min(lane) FROM waiting WHERE stage = ?
    UNION ALL
    SELECT (SELECT min(lane) FROM waiting WHERE stage = ? AND lane > lanes.lane) FROM lanes WHERE lane IS NOT NULL
)
SELECT lane, lane IN (SELECT lane FROM offline_libraries) FROM lanes WHERE lane IS NOT NULL
"""
_OFFER_FROM_A_BACKLOG = """
SELECT offered_at FROM waiting AS own WHERE track_id = ? AND offered_at IS NOT NULL
AND EXISTS (SELECT 1 FROM waiting WHERE stage = own.stage AND lane = own.lane AND offered_at IS NULL)
"""
_FIRST_REQUESTED_AT = """
SELECT requested_at FROM waiting WHERE stage = 'native' AND lane = lanes.lane ORDER BY priority, requested_at LIMIT 1
"""


def with_work(ledger: Ledger, stage: Stage, except_workspaces: set[str]) -> list[str]:
    """Without those that wait for their disk."""
    return [
        lane
        for lane, offline in ledger.database.execute(_LANES, stage.value, stage.value)
        if lane.rpartition("/")[0] not in except_workspaces and not (offline and stage in READING_STAGES)
    ]


def as_table(lanes: list[str]) -> str:
    """The start of a statement, which takes the lanes as its first parameters."""
    return f"WITH lanes (lane) AS (VALUES {', '.join(['(?)'] * len(lanes))})"


def must_give_way(ledger: Ledger, work: Work) -> bool:
    """Whether a job from a backlog was offered before another DJ's new track arrived. A queue cannot be reordered."""
    query = ledger.database.execute
    if work.stage is not Stage.NATIVE or not (others := with_work(ledger, work.stage, {work.workspace})):
        return False
    newer = f"{as_table(others)} SELECT 1 FROM lanes WHERE ({_FIRST_REQUESTED_AT}) > ({_OFFER_FROM_A_BACKLOG}) LIMIT 1"
    return bool(query(newer, *others, work.track_id))
