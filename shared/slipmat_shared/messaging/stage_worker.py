"""A worker's side of the ledger: take the lease, keep it, run the stage, and report before acknowledging."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import structlog

from slipmat_shared import logs
from slipmat_shared.contracts.jobs import (
    DEADLINE_SECONDS,
    LEASE_SECONDS,
    RENEW_SECONDS,
    Assignment,
    FinishStage,
    Presence,
    ReleaseStage,
    RenewLease,
    ReportPresence,
    Stage,
    StageFailure,
    StageResult,
    StartStage,
    Work,
)
from slipmat_shared.contracts.messages import NOBODY, Caller, Command, new_id
from slipmat_shared.errors import Refusal
from slipmat_shared.failures import Outages, explain
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import PAUSE_AFTER_FAILURE_SECONDS, repeat, together

log = structlog.get_logger()

R = TypeVar("R")
Outcome = StageResult | StageFailure
Runner = Callable[[Assignment], Awaitable[Outcome]]

ASK_TIMEOUT_SECONDS = 10
RELEASE_TIMEOUT_SECONDS = 1


class StageWorker:
    def __init__(
        self,
        bus: Bus,
        runners: Mapping[Stage, Runner],
        slots: int,
        *,
        second_opinion: bool = False,
        outages: Outages = (),
    ) -> None:
        self._bus = bus
        self._outages = outages
        self._runners = runners
        self._presence = Presence(tuple(runners), slots, second_opinion)
        self._id = new_id()
        self._heard_at: float | None = None

    @property
    def ready(self) -> bool:
        """Whether the ledger has taken a recent heartbeat."""
        return self._heard_at is not None and time.monotonic() - self._heard_at < 3 * RENEW_SECONDS

    async def run(self) -> None:
        await together(
            repeat("worker heartbeat", self._report_presence, RENEW_SECONDS),
            self._bus.work(self._presence.stages, self._presence.slots, self.handle),
        )

    async def handle(self, work: Work) -> None:
        caller, token = Caller(work.workspace), new_id()
        with logs.caused_by(work.correlation_id):
            try:
                assignment = await ask_with_retries(self._bus, caller, StartStage(work, token))
                if assignment and (outcome := await self._run_under_lease(assignment, token)):
                    await ask_with_retries(self._bus, caller, FinishStage(work, token, outcome))
            except Refusal as refusal:
                # The ledger offers unclaimed work again, and lets a silent lease lapse.
                log.warning("ledger_refused", job=work.job_id, reason=refusal.reason)
            except asyncio.CancelledError:
                with suppress(Refusal):
                    await self._bus.ask(caller, ReleaseStage(work, token), RELEASE_TIMEOUT_SECONDS)
                raise

    async def _run_under_lease(self, assignment: Assignment, token: str) -> Outcome | None:
        """None if the lease was lost, in which case the stage is stopped."""
        running = asyncio.create_task(self._run(assignment))
        holding = asyncio.create_task(self._hold_lease(assignment.work, token))
        try:
            await asyncio.wait((running, holding), return_when=asyncio.FIRST_COMPLETED)
            return running.result() if running.done() else None
        finally:
            running.cancel()
            holding.cancel()

    async def _run(self, assignment: Assignment) -> Outcome:
        work = assignment.work
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await self._runners[work.stage](assignment)
        except TimeoutError:
            return StageFailure("deadline", f"The stage took more than {DEADLINE_SECONDS // 60} minutes.")
        except Exception as error:
            refusal = explain(error, self._outages, "stage_crashed", job=work.job_id, stage=work.stage.value)
            return StageFailure(refusal.reason, refusal.detail, permanent=refusal.status == 422)

    async def _hold_lease(self, work: Work, token: str) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            with suppress(Refusal):  # out of reach for now; the token protects the ledger either way
                if not await self._bus.ask(Caller(work.workspace), RenewLease(work, token), ASK_TIMEOUT_SECONDS):
                    return

    async def _report_presence(self) -> None:
        await self._bus.ask(NOBODY, ReportPresence(self._id, self._presence), ASK_TIMEOUT_SECONDS)
        self._heard_at = time.monotonic()


async def ask_with_retries(bus: Bus, caller: Caller, command: Command[R]) -> R:
    """Repeat a command through an outage, for as long as a lease could last."""
    deadline = time.monotonic() + LEASE_SECONDS
    while True:
        try:
            return await bus.ask(caller, command, ASK_TIMEOUT_SECONDS)
        except Refusal as refusal:
            if refusal.status != 503 or time.monotonic() > deadline:
                raise
        await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)
