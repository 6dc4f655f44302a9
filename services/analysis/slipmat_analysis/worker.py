"""A worker for the native stage, the neural stage or both. The numeric libraries load only in its child processes."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog
from msgspec.structs import replace

from slipmat_analysis import compiling, second_opinion
from slipmat_shared import paths
from slipmat_shared.contracts.jobs import (
    DEADLINE_SECONDS,
    FILE_UNREADABLE,
    LIBRARY_OFFLINE,
    Assignment,
    Stage,
    StageFailure,
    StageResult,
)
from slipmat_shared.contracts.libraries import CheckLibrary, LibraryRoot
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.errors import Refusal
from slipmat_shared.isolation import ProcessLost, ProcessPool
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.stage_worker import Outcome, StageWorker, ask_with_retries
from slipmat_shared.settings import Settings
from slipmat_shared.slow_disks import on_disk

log = structlog.get_logger()

NICENESS = 10  # pages stay quick while analysis uses every core
SLOW_STAGE_SECONDS = 15


@contextmanager
def stage_worker(bus: Bus, settings: Settings, stages: Sequence[Stage]) -> Iterator[StageWorker]:
    offers_opinion = Stage.NEURAL in stages and second_opinion.available()

    async def run_stage(assignment: Assignment) -> Outcome:
        work = assignment.work
        root = await ask_with_retries(bus, Caller(work.workspace), LibraryRoot(assignment.library_id))
        try:
            file = await on_disk(root, paths.locate, root, assignment.path)
        except OSError as error:
            return StageFailure(FILE_UNREADABLE, f"The file cannot be read: {error.strerror}.")
        try:
            workspace_dir = settings.workspace_dir(work.workspace)
            result = await pool.run(_run_in_child, assignment, file, workspace_dir, timeout=DEADLINE_SECONDS)
        except ProcessLost as error:
            return StageFailure("worker_lost", str(error))
        except OSError as error:
            return StageFailure("storage", f"The report could not be saved: {error.strerror}.")
        if work.stage is Stage.NEURAL and assignment.job.second_opinion and offers_opinion:
            return await _with_second_opinion(pool, file, result)
        return result

    async def run(assignment: Assignment) -> Outcome:
        return await unless_library_offline(bus, assignment, run_stage(assignment))

    with compiling.ahead_of_time(), ProcessPool(settings.workers, niceness=NICENESS) as pool:
        yield StageWorker(bus, dict.fromkeys(stages, run), settings.workers, second_opinion=offers_opinion)


async def unless_library_offline(bus: Bus, assignment: Assignment, stage: Coroutine[None, None, Outcome]) -> Outcome:
    """A stage that fails or hangs while its disk is away says nothing about the file."""
    caller, check = Caller(assignment.work.workspace), CheckLibrary(assignment.library_id)
    running = asyncio.create_task(stage)
    try:
        while True:
            ended, _ = await asyncio.wait([running], timeout=SLOW_STAGE_SECONDS)
            if ended and not running.exception() and isinstance(running.result(), StageResult):
                return running.result()
            with suppress(Refusal):  # without an answer, the stage's own outcome stands
                if not await bus.ask(caller, check):
                    return StageFailure(LIBRARY_OFFLINE, "The library's disk is away.")
            if ended:
                return running.result()
    finally:
        running.cancel()


async def _with_second_opinion(pool: ProcessPool, file: Path, result: StageResult) -> StageResult:
    """It only adds to a result, so its failure takes nothing away."""
    try:
        opinion = await pool.run(second_opinion.ask, file, result.pcm_id, timeout=DEADLINE_SECONDS / 2)
    except Exception:
        log.exception("second_opinion_failed")
        return result
    return replace(result, second_opinion=opinion)


def _run_in_child(assignment: Assignment, file: Path, workspace_dir: Path) -> StageResult:
    from slipmat_analysis.stages import TrackStages

    stages = TrackStages(assignment, file, workspace_dir)
    return stages.native() if assignment.work.stage is Stage.NATIVE else stages.neural()
