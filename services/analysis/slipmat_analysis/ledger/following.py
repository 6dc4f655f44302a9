"""What the ledger does on hearing from the catalog: new audio gets a job, and overtaken jobs go stale."""

from collections.abc import Iterator

from slipmat_analysis.ledger.application import KnownTrack, Ledger
from slipmat_analysis.ledger.effects import DiscardAllReports, DiscardReports
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared.contracts.jobs import FILE_UNREADABLE, Mode, Priority, RequestJobs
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

TRACKS_PER_STEP = 100


def follow_track(ledger: Ledger, record: Record[TrackEvent]) -> None:
    event, track, now = record.event, record.event.track, ledger.now()
    if ledger.is_deleted(record.workspace):
        return
    before = ledger.track(record.workspace, track.id) if isinstance(event, TrackObserved) else None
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
    if not pipeline.active and _needs_job(event, pipeline, before):
        request = RequestJobs({track.id: track.revision}, Mode.FULL, False, new_id())
        pipeline.queue(request.job(track.id, now, Priority.PICKED if track.uploaded else Priority.BACKLOG))
    if not track.available and pipeline.version and pipeline.job.needs_file:
        pipeline.cancel_for_missing_file(now)
    ledger.save(pipeline)


def follow_refusal(ledger: Ledger, record: Record[ResultRefused]) -> None:
    pipeline = ledger.pipeline(record.workspace, record.event.track_id)
    if pipeline.active and pipeline.job.id == record.event.job_id:
        pipeline.go_stale(record.event.detail, ledger.now())
        ledger.save(pipeline)


def close_workspace(ledger: Ledger, record: Record[WorkspaceDeleted]) -> Iterator[None]:
    """Its jobs fail, so a message still in the broker finds nothing to start."""
    workspace, database = record.workspace, ledger.database
    database.execute("INSERT INTO deleted_workspaces VALUES (?) ON CONFLICT DO NOTHING", workspace)
    database.execute("DELETE FROM offline_libraries WHERE workspace = ?", workspace)
    delete_some = "DELETE FROM tracks WHERE id IN (SELECT id FROM tracks WHERE workspace = ? LIMIT ?) RETURNING id"
    while rows := database.execute(delete_some, workspace, TRACKS_PER_STEP):
        active = [
            pipeline for pipeline in ledger.find_many(Pipeline, (id for (id,) in rows)).values() if pipeline.active
        ]
        for pipeline in active:
            pipeline.fail("workspace_deleted", "The workspace was deleted.", ledger.now())
        ledger.save(*active)
        yield
    ledger.effects.add(workspace, DiscardAllReports())


def forget_track(ledger: Ledger, workspace: str, track_id: str) -> None:
    """Its reports go too, unless another track has the same audio."""
    for (pcm_id,) in ledger.database.execute("DELETE FROM tracks WHERE id = ? RETURNING pcm_id", track_id):
        if pcm_id:
            ledger.effects.add(workspace, DiscardReports(pcm_id))


def _is_awaited(pipeline: Pipeline, track: Track) -> bool:
    if not pipeline.version or not pipeline.awaits_catalog:
        return False
    return track.last_result == (pipeline.job.id, pipeline.stage.stage)


def _needs_job(event: TrackEvent, pipeline: Pipeline, before: KnownTrack | None) -> bool:
    track = event.track
    if track.deleted:
        return False
    if isinstance(event, TrackAdded | AudioReplaced | TrackRestored):
        return True  # if the file is missing, the job is cancelled at once, and so remembers to follow its return
    if not (isinstance(event, TrackObserved) and track.available and pipeline.version):
        return False
    if pipeline.ended_early:
        return pipeline.job.reason == FILE_UNREADABLE
    # A fingerprint samples the audio, so a Clean edit can pass for a retag of the Dirty one. Decoding tells.
    stamp = track.file.size_bytes, track.file.modified_ns
    return before is not None and before.stamp not in (None, stamp)


def _remember(ledger: Ledger, record: Record[TrackEvent]) -> None:
    """Keep what workers need of the track."""
    workspace, track, file = record.workspace, record.event.track, record.event.track.file
    if isinstance(record.event, AudioReplaced):
        forget_track(ledger, workspace, track.id)
    # The PCM identity comes from our own workers, together with the stamp of the file that gave it.
    ledger.database.execute(
        "INSERT INTO tracks (id, workspace, revision, basis_revision, library_id, path, removed) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, "
        "basis_revision = excluded.basis_revision, library_id = excluded.library_id, path = excluded.path, "
        "removed = excluded.removed",
        *(track.id, workspace, track.revision, track.basis_revision, file.library_id, file.path, int(track.deleted)),
    )
    if track.deleted:
        forget_track(ledger, workspace, track.id)


ROUTES: Table = {TrackEvent: follow_track, ResultRefused: follow_refusal, WorkspaceDeleted: close_workspace}
