"""Feeds the stage queues from the ledger, a little at a time.

The backlog stays in the ledger, where it can be reordered. A stage's queue holds about one unclaimed message for each
of its workers' slots, and the next place goes to the workspace that has waited longest for one. So a DJ's new track is
the next to be offered, however many others have a backlog. Each claim wakes the dispatcher, so a workspace alone keeps
every worker busy.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from slipmat_analysis.ledger import lanes
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.presence import present_workers
from slipmat_analysis.ledger.stage_leases import expire_leases
from slipmat_shared.contracts.jobs import RETRY_SECONDS, Stage, Work
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import commits, repeat
from slipmat_shared.storage.database import marks

OFFERS_PER_WORKSPACE = 2
OFFER_AGAIN_SECONDS = 60
TICK_SECONDS = 2
MAX_HANDOVERS = 500
"""The native stage pauses when this many of a library's tracks wait for the neural one. Each has features on disk."""

_WORK = "SELECT workspace, track_id, job_id, stage, correlation_id"

_NTH_DUE = """(
    SELECT track_id FROM waiting
    WHERE stage = '{stage}' AND lane = lanes.lane AND offered_at IS NULL AND (retry_at IS NULL OR retry_at <= ?)
    ORDER BY priority, requested_at LIMIT 1 OFFSET {place}
)"""
_NEURAL_IS_BEHIND = """EXISTS (
    SELECT 1 FROM waiting WHERE stage = 'neural' AND lane = lanes.lane LIMIT 1 OFFSET {most}
)"""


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
        await asyncio.to_thread(_mark_offered, ledger, [(None, offer.work.track_id) for offer in offers])
        raise
    for failure in failures:
        await bus.dead_letter(msgspec.json.decode(failure, type=Work))
    if failures:
        await asyncio.to_thread(_forget_dead_letters, ledger, failures)


def plan(ledger: Ledger) -> tuple[list[Offer], list[bytes]]:
    """What to publish now, already marked as offered; and the failures for the failed queue."""
    expire_leases(ledger)
    offers = _choose(ledger)
    if offers:
        with ledger.transaction():
            offers, now = _choose(ledger), ledger.now()  # again, now that no other replica can be choosing
            _mark_offered(ledger, [(now + RETRY_SECONDS * offer.delayed, offer.work.track_id) for offer in offers])
            for offer in offers:
                ledger.last_turns[offer.work.workspace, offer.work.stage] = time.monotonic()
    return offers, [bytes(work) for (work,) in ledger.database.execute("SELECT work FROM dead_letters LIMIT 500")]


def _choose(ledger: Ledger) -> list[Offer]:
    """It takes the same few queries however many workspaces have work."""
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
        queue = work.workspace, work.stage
        if queue not in in_retry_queue and unclaimed[queue] < OFFERS_PER_WORKSPACE:
            offers.append(Offer(work, delayed=True))
            in_retry_queue.add(queue)
            unclaimed[queue] += 1

    workers = [presence for presence, _ in present_workers(ledger)]
    for stage in Stage:
        taken = Counter({workspace: count for (workspace, of), count in unclaimed.items() if of is stage})
        # With one place more than there are slots, a frozen worker cannot hold them all.
        places = max(sum(worker.slots for worker in workers if stage in worker.stages) + 1, OFFERS_PER_WORKSPACE)
        if (free := places - taken.total() + sum(of is stage for _, of in in_retry_queue)) > 0:
            offers += map(Offer, _in_turn(ledger, stage, now, taken)[:free])
    return offers


def _in_turn(ledger: Ledger, stage: Stage, now: float, taken: Counter[str]) -> list[Work]:
    """Every workspace's first job comes before anybody's second. `taken` counts each one's unclaimed messages."""
    full = {workspace for workspace, count in taken.items() if count >= OFFERS_PER_WORKSPACE}
    turns = []
    for work in _next_in_each_lane(ledger, stage, now, except_workspaces=full):
        if (ahead := taken[work.workspace]) < OFFERS_PER_WORKSPACE:
            turns.append(((ahead, ledger.last_turns.get((work.workspace, stage), 0)), work))
            taken[work.workspace] += 1
    return [work for _, work in sorted(turns, key=lambda turn: turn[0])]


def _next_in_each_lane(ledger: Ledger, stage: Stage, now: float, except_workspaces: set[str]) -> list[Work]:
    """The first jobs that are due in each library, with the most urgent first."""
    if not (ready := lanes.with_work(ledger, stage, except_workspaces)):
        return []
    due = [_NTH_DUE.format(stage=stage.value, place=place) for place in range(OFFERS_PER_WORKSPACE)]
    with_room = f"WHERE NOT {_NEURAL_IS_BEHIND.format(most=MAX_HANDOVERS)}" if stage is Stage.NATIVE else ""
    heads = ledger.database.execute(
        f"{lanes.as_table(ready)} SELECT {', '.join(due)} FROM lanes {with_room}",
        *ready,
        *[now] * len(due),
    )
    if not (track_ids := [id for row in heads for id in row if id]):
        return []
    in_order = f"{_WORK} FROM waiting WHERE track_id IN ({marks(track_ids)}) ORDER BY priority, requested_at"
    return [_work(row) for row in ledger.database.execute(in_order, *track_ids)]


def _work(row: Sequence[Any]) -> Work:
    workspace, track_id, job_id, stage, correlation_id = row
    return Work(workspace, track_id, job_id, Stage(stage), correlation_id)


def _mark_offered(ledger: Ledger, offered_at_by_track: Sequence[tuple[float | None, str]]) -> None:
    with ledger.transaction():
        ledger.database.execute_many("UPDATE waiting SET offered_at = ? WHERE track_id = ?", offered_at_by_track)


def _forget_dead_letters(ledger: Ledger, failures: list[bytes]) -> None:
    with ledger.transaction():
        ledger.database.execute_many("DELETE FROM dead_letters WHERE work = ?", [(failure,) for failure in failures])
