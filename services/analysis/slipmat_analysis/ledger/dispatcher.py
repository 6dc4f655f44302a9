"""Feeds the stage queues from the ledger, a little at a time.

The backlog stays in the ledger, where it can be reordered. Each workspace has at most two unclaimed messages for a
stage, so none can bury another; and each claim wakes the dispatcher, so a workspace alone keeps every worker busy.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.stage_leases import expire_leases
from slipmat_shared.contracts.jobs import RETRY_SECONDS, Stage, Work
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import commits, repeat

OFFERS_PER_WORKSPACE = 2
OFFER_AGAIN_SECONDS = 60
TICK_SECONDS = 2
MAX_HANDOVERS = 500
"""The native stage pauses when this many tracks wait for the neural one, since each has its features on disk."""

_WORK = "SELECT workspace, track_id, job_id, stage, correlation_id"


class Offer(NamedTuple):
    work: Work
    delayed: bool = False


async def run(ledger: Ledger, bus: Bus) -> None:
    with commits(ledger) as committed:
        await repeat("dispatch", lambda: dispatch(ledger, bus), TICK_SECONDS, committed)


async def dispatch(ledger: Ledger, bus: Bus) -> None:
    offers, failures = await asyncio.to_thread(plan, ledger)
    try:
        while offers:
            await bus.offer(offers[0].work, delayed=offers[0].delayed)
            del offers[0]
    except Exception:
        await asyncio.to_thread(_mark, ledger, [(None, offer.work.track_id) for offer in offers])
        raise
    for failure in failures:
        await bus.bury(msgspec.json.decode(failure, type=Work))
    if failures:
        await asyncio.to_thread(_forget_failures, ledger, failures)


def plan(ledger: Ledger) -> tuple[list[Offer], list[bytes]]:
    """What to publish now, already marked as offered; and the failures for the failed queue."""
    expire_leases(ledger)
    offers = _choose(ledger)
    if offers:
        with ledger.transaction():
            offers, now = _choose(ledger), ledger.now()  # again, now that no other replica can be choosing
            _mark(ledger, [(now + RETRY_SECONDS * offer.delayed, offer.work.track_id) for offer in offers])
    return offers, [bytes(work) for (work,) in ledger.database.execute("SELECT work FROM unburied LIMIT 500")]


def _choose(ledger: Ledger) -> list[Offer]:
    now, query = ledger.now(), ledger.database.execute
    offers: list[Offer] = []
    unclaimed: Counter[tuple[str, Stage]] = Counter()
    in_retry_queue: set[tuple[str, Stage]] = set()

    for *row, offered_at in query(f"{_WORK}, offered_at FROM waiting WHERE offered_at IS NOT NULL"):
        work = _work(row)
        unclaimed[work.workspace, work.stage] += 1
        if offered_at > now:
            in_retry_queue.add((work.workspace, work.stage))
        elif offered_at <= now - OFFER_AGAIN_SECONDS:
            offers.append(Offer(work))

    # One of a workspace's two messages may sit out its delay in the broker. Other retries wait here until due.
    just_failed = f"{_WORK} FROM waiting WHERE retry_at > ? AND offered_at IS NULL"
    for work in map(_work, query(just_failed, now + RETRY_SECONDS - TICK_SECONDS)):
        lane = work.workspace, work.stage
        if lane not in in_retry_queue and unclaimed[lane] < OFFERS_PER_WORKSPACE:
            offers.append(Offer(work, delayed=True))
            in_retry_queue.add(lane)
            unclaimed[lane] += 1

    for stage in Stage:
        for workspace in _workspaces_waiting(ledger, stage):
            room = OFFERS_PER_WORKSPACE - unclaimed[workspace, stage]
            if room > 0 and not (stage is Stage.NATIVE and _neural_is_behind(ledger, workspace)):
                due = (
                    f"{_WORK} FROM waiting WHERE stage = ? AND workspace = ? AND offered_at IS NULL "
                    "AND (retry_at IS NULL OR retry_at <= ?) ORDER BY priority, requested_at LIMIT ?"
                )
                offers += [Offer(_work(row)) for row in query(due, stage.value, workspace, now, room)]
    return offers


def _workspaces_waiting(ledger: Ledger, stage: Stage) -> Iterator[str]:
    """Hops along the index, where DISTINCT would read the whole backlog."""
    workspace, following = "", "SELECT min(workspace) FROM waiting WHERE stage = ? AND workspace > ?"
    while workspace := ledger.database.execute(following, stage.value, workspace)[0][0]:
        yield workspace


def _neural_is_behind(ledger: Ledger, workspace: str) -> bool:
    beyond = "SELECT 1 FROM waiting WHERE stage = ? AND workspace = ? LIMIT 1 OFFSET ?"
    return bool(ledger.database.execute(beyond, Stage.NEURAL.value, workspace, MAX_HANDOVERS))


def _work(row: Sequence[Any]) -> Work:
    workspace, track_id, job_id, stage, correlation_id = row
    return Work(workspace, track_id, job_id, Stage(stage), correlation_id)


def _mark(ledger: Ledger, offered_at_by_track: Sequence[tuple[float | None, str]]) -> None:
    with ledger.transaction():
        ledger.database.execute_many("UPDATE waiting SET offered_at = ? WHERE track_id = ?", offered_at_by_track)


def _forget_failures(ledger: Ledger, failures: list[bytes]) -> None:
    with ledger.transaction():
        ledger.database.execute_many("DELETE FROM unburied WHERE work = ?", [(failure,) for failure in failures])
