"""What the ledger does on hearing from the catalog: new audio gets a job, and overtaken jobs go stale."""

from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared.contracts.jobs import FILE_UNREADABLE, JobState, Mode, Priority, RequestJobs
from slipmat_shared.contracts.messages import Record, new_id
from slipmat_shared.contracts.tracks import (
    AudioReplaced,
    ResultRefused,
    Track,
    TrackAdded,
    TrackEdited,
    TrackEvent,
    TrackMeasured,
    TrackObserved,
    TrackRestored,
    TrackReviewed,
)
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging.routes import Table
from slipmat_shared.report_store import ReportStore


def follow_track(ledger: Ledger, record: Record[TrackEvent]) -> None:
    event, track, now = record.event, record.event.track, ledger.now()
    if ledger.is_deleted(record.workspace):
        return
    _remember(ledger, record)
    if isinstance(event, TrackEdited):
        return  # tags are nothing to a job, and they are edited by the thousand
    pipeline = ledger.pipeline(record.workspace, track.id)
    if track.deleted and pipeline.version:
        pipeline.drop(now)
    if isinstance(event, TrackMeasured) and _is_awaited(pipeline, track):
        pipeline.confirm(track.revision, now)
    if pipeline.active and pipeline.job.current_revision < track.basis_revision:
        reviewed = isinstance(event, TrackReviewed)
        pipeline.go_stale("The track was reviewed." if reviewed else "The file's audio has changed.", now)
    if not pipeline.active and _needs_job(event, pipeline):
        request = RequestJobs({track.id: track.revision}, Mode.FULL, False, new_id())
        pipeline.queue(request.job(track.id, now, Priority.PICKED if track.uploaded else Priority.BACKLOG))
    ledger.save(pipeline)


def follow_refusal(ledger: Ledger, record: Record[ResultRefused]) -> None:
    pipeline = ledger.pipeline(record.workspace, record.event.track_id)
    if pipeline.active and pipeline.job.id == record.event.job_id:
        pipeline.go_stale(record.event.detail, ledger.now())
        ledger.save(pipeline)


def close_workspace(ledger: Ledger, record: Record[WorkspaceDeleted]) -> None:
    """Its jobs fail, so a message still in the broker finds nothing to start."""
    workspace, database = record.workspace, ledger.database
    database.execute("INSERT INTO deleted_workspaces VALUES (?) ON CONFLICT DO NOTHING", workspace)
    for (track_id,) in database.execute("DELETE FROM tracks WHERE workspace = ? RETURNING id", workspace):
        if (pipeline := ledger.pipeline(workspace, track_id)).active:
            pipeline.fail("workspace_deleted", "The workspace was deleted.", ledger.now())
            ledger.save(pipeline)
    ReportStore(ledger.settings.workspace_dir(workspace)).remove_all()


def _is_awaited(pipeline: Pipeline, track: Track) -> bool:
    if not pipeline.version or not pipeline.awaits_catalog:
        return False
    return track.last_result == (pipeline.job.id, pipeline.stage.stage)


def _needs_job(event: TrackEvent, pipeline: Pipeline) -> bool:
    if event.track.deleted:
        return False
    if isinstance(event, TrackObserved):
        failed = pipeline.version > 0 and pipeline.job.state is JobState.FAILED
        return event.track.available and failed and pipeline.job.reason == FILE_UNREADABLE
    return isinstance(event, TrackAdded | AudioReplaced | TrackRestored)


def _remember(ledger: Ledger, record: Record[TrackEvent]) -> None:
    """Keep what workers need of the track, and remove the reports that no track uses any more."""
    workspace, track, database = record.workspace, record.event.track, ledger.database
    before = ledger.track(workspace, track.id)
    released = track.deleted or isinstance(record.event, AudioReplaced)
    if released:
        database.execute("DELETE FROM tracks WHERE id = ?", track.id)
    if not track.deleted:
        # The PCM identity comes from our own workers, together with the stamp of the file that gave it.
        database.execute(
            "INSERT INTO tracks (id, workspace, revision, basis_revision, library_id, path) VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, basis_revision = excluded.basis_revision, "
            "library_id = excluded.library_id, path = excluded.path",
            *(track.id, workspace, track.revision, track.basis_revision, track.file.library_id, track.file.path),
        )
    if released and before and before.pcm_id:
        in_use = database.execute(
            "SELECT 1 FROM tracks WHERE workspace = ? AND pcm_id = ? LIMIT 1", workspace, before.pcm_id
        )
        if not in_use:
            ReportStore(ledger.settings.workspace_dir(workspace)).remove(before.pcm_id)


ROUTES: Table = {TrackEvent: follow_track, ResultRefused: follow_refusal, WorkspaceDeleted: close_workspace}
