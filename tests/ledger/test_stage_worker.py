import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from slipmat_indexer.application import Indexer
from slipmat_indexer.index_stage import stage_worker
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.errors import invalid
from slipmat_shared.messaging.stage_worker import StageWorker


def bus_to(world):
    async def ask(caller, command, _timeout):
        return world.ask(command, caller.workspace)

    return SimpleNamespace(ask=ask)


def handle(world, worker, track_id):
    """The job's state and reason afterwards, and the levels of what was logged."""
    with capture_logs() as lines:
        asyncio.run(worker.handle(world.work(track_id)))
    job = world.job(track_id)
    return job.state, job.reason, [line["log_level"] for line in lines if line["event"] == "stage_crashed"]


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (invalid("undecodable", "It is not audio."), ("failed", "undecodable", [])),
        (OSError(28, "No space left on device"), ("retrying", "unavailable", ["warning"])),
        (ZeroDivisionError(), ("retrying", "internal_error", ["error"])),
    ],
)
def test_only_an_unforeseen_error_in_a_stage_is_logged_as_a_fault(world, error, outcome):
    async def fail(_assignment):
        raise error

    assert handle(world, StageWorker(bus_to(world), {Stage.NATIVE: fail}, slots=1), world.add_track()) == outcome


@pytest.mark.servers
@pytest.mark.parametrize("world", ["sqlite"], indirect=True)
def test_an_index_stage_that_loses_its_database_is_an_outage_and_is_retried(
    world, postgres, postgres_database, settings
):
    track_id = world.add_track()
    world.run_stage(track_id)
    world.run_stage(track_id)
    with closing(EdgeVectors(settings.data_dir / "vectors")) as vectors:
        worker = stage_worker(Indexer(postgres_database("indexer"), settings, vectors), None, bus_to(world))
        with postgres.crashed():
            assert handle(world, worker, track_id) == ("retrying", "unavailable", ["warning"])
