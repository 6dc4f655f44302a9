"""The one runner of long work. It gives each task a thread, keeps its lease, and reports its progress and its end."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import msgspec
import structlog

from slipmat_shared import logs
from slipmat_shared.contracts.operations import Operation, OperationStatus
from slipmat_shared.errors import Refusal
from slipmat_shared.failures import explain
from slipmat_shared.messaging.bus import BlockingBus, Bus
from slipmat_shared.messaging.loops import repeat, signalled
from slipmat_shared.messaging.task import Stopped, Task
from slipmat_shared.storage.service import Service
from slipmat_shared.storage.tasks import LEASE_SECONDS, TaskKind

log = structlog.get_logger()

SLOTS = 4
POLL_SECONDS = 5
PROGRESS_SECONDS = 0.5

AnyTask = Task[Any, Any]


class TaskRunner:
    def __init__(self, service: Service, kinds: Sequence[TaskKind[Any]], bus: Bus | None = None) -> None:
        self._service = service
        self._kinds = {kind.name: kind for kind in kinds}
        self._bus = bus
        self._busy_lanes: set[str] = set()

    async def run(self) -> None:
        bus = BlockingBus(self._bus) if self._bus else None
        # Tasks have threads of their own, since the loop's are for short work.
        threads = ThreadPoolExecutor(SLOTS, "task")
        try:
            with signalled(self._service.tasks.on_change) as wake:
                async with asyncio.TaskGroup() as running:

                    async def fill_slots() -> None:
                        while len(self._busy_lanes) < SLOTS and (task := await asyncio.to_thread(self.claim, bus)):
                            self._busy_lanes.add(task.row.lane)
                            running.create_task(self._supervise(task, threads)).add_done_callback(lambda _: wake.set())

                    await repeat("start tasks", fill_slots, POLL_SECONDS, wake)
        finally:
            if bus:
                bus.close()
            await asyncio.to_thread(threads.shutdown)

    def run_waiting(self) -> None:
        """Do every task that can be started, on the calling thread."""
        while task := self.claim():
            self.perform(task)

    def claim(self, bus: BlockingBus | None = None) -> AnyTask | None:
        """A kind that this release does not know waits for one that does."""
        for row in self._service.tasks.startable():
            if row.kind in self._kinds and row.lane not in self._busy_lanes:
                with self._service.transaction():
                    if claimed := self._service.tasks.claim(row.id):
                        return Task(self._service, self._kinds[row.kind], claimed, bus)
        return None

    def perform(self, task: AnyTask) -> None:
        """Run a claimed task until it ends or is stopped."""
        tasks = self._service.tasks
        with logs.caused_by(task.row.correlation_id, task.caller.user):
            try:
                outcome = None if task.row.ended else self._outcome(task)
                with self._service.transaction():
                    if tasks.holds(task.row):
                        if outcome:
                            tasks.end(task.row, outcome)
                            log.info("task_ended", kind=outcome.kind, status=outcome.status, reason=outcome.reason)
                        else:
                            tasks.hand_back(task.row)
                if tasks.has_ended(task.row):
                    self._tidy_up(task)
            except self._service.database.outages as error:
                log.warning("task_interrupted", error=str(error))  # its lease lapses, and it is taken up again

    def _outcome(self, task: AnyTask) -> Operation | None:
        """None if it was stopped."""
        if task.attempt > task.kind.max_attempts:
            detail = "Slipmat stopped during this work. Run it again: what was done is not done twice."
            return task.row.failed(Refusal(503, "interrupted", detail))
        try:
            result = msgspec.to_builtins(task.kind.run(task))
        except Stopped:
            return None
        except self._service.database.outages:
            raise
        except Exception as error:
            if task.stop.is_set():
                return None  # the services that it was using are stopping too
            return task.row.failed(explain(error, (), "task_failed", kind=task.kind.name))
        completed = OperationStatus.COMPLETED
        return Operation(
            id=task.id, kind=task.kind.name, status=completed, done=task.done, total=task.done, result=result
        )

    def _tidy_up(self, task: AnyTask) -> None:
        try:
            if task.kind.after:
                task.kind.after(task)
        except Exception:
            log.exception("task_not_tidied", kind=task.kind.name)
        with self._service.transaction():
            self._service.tasks.forget(task.id)

    async def _supervise(self, task: AnyTask, threads: ThreadPoolExecutor) -> None:
        work = asyncio.get_running_loop().run_in_executor(threads, self.perform, task)
        reported: tuple[int, int | None] = (0, None)
        renew_at = time.monotonic() + LEASE_SECONDS / 3
        try:
            while not (await asyncio.wait([work], timeout=PROGRESS_SECONDS))[0]:
                progress = (task.done, task.total)
                with suppress(*self._service.database.outages):
                    if progress != reported or time.monotonic() > renew_at:
                        await asyncio.to_thread(self._heartbeat, task)
                        reported, renew_at = progress, time.monotonic() + LEASE_SECONDS / 3
                    if not await asyncio.to_thread(self._service.tasks.holds, task.row):
                        task.stop.set()
        finally:
            task.stop.set()  # its thread goes on until it sees this, and then hands the task back
            self._busy_lanes.discard(task.row.lane)

    def _heartbeat(self, task: AnyTask) -> None:
        with self._service.transaction():
            self._service.tasks.renew(task.row)
            if self._service.tasks.holds(task.row):
                self._service.progress.set(task.id, task.done, task.total)
