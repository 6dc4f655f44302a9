"""The index stage: it takes a stored musical report's embedding to Qdrant, and neither decodes nor runs a model."""

import asyncio
import time

from slipmat_indexer.application import Indexer
from slipmat_shared.contracts.jobs import Assignment, Stage, StageResult
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.reports import MusicalReport
from slipmat_shared.errors import invalid
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.follower import Consumer, Follower
from slipmat_shared.messaging.stage_worker import StageWorker
from slipmat_shared.report_store import ReportStore

PAUSE_SECONDS = 0.05


def stage_worker(indexer: Indexer, consumer: Consumer, bus: Bus) -> StageWorker:
    async def run_stage(assignment: Assignment) -> StageResult:
        profile = await asyncio.to_thread(indexer.profile, assignment.work.workspace, assignment.job.track_id)
        if not profile.traits or profile.traits.pcm_id != assignment.job.pcm_id:
            # The ledger may have heard of this track's analysis before we did.
            await Follower(bus, Source.CATALOG, consumer).catch_up()
        return await asyncio.to_thread(index, indexer, assignment)

    return StageWorker(bus, {Stage.INDEX: run_stage}, slots=1, outages=indexer.database.outages)


def index(indexer: Indexer, assignment: Assignment) -> StageResult:
    workspace, job = assignment.work.workspace, assignment.job
    reports = ReportStore(indexer.settings.workspace_dir(workspace))
    report = reports.read(MusicalReport, job.pcm_id, assignment.musical_pipeline)
    if report is None:
        raise invalid("no_current_report", "The track has no current musical report. Run a full analysis first.")
    with indexer.transaction():
        profile = indexer.profile(workspace, job.track_id)
        profile.place(report.pcm_id, report.embedding, job.requested_at)
        indexer.save(profile)
        position = indexer.head()
    while not indexer.has_written(position):
        if not indexer.write_points():
            time.sleep(PAUSE_SECONDS)  # another replica is writing, and may take our point along
    return StageResult(pcm_id=report.pcm_id, pipeline=report.pipeline)
