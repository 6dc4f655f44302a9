"""What the ledger does on hearing from the catalog: new audio gets a job, and overtaken jobs go stale."""

from collections.abc import Iterator

from slipmat_analysis import identity
from slipmat_analysis.ledger.application import KnownTrack, Ledger
from slipmat_analysis.ledger.effects import DiscardAllReports, DiscardReports
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_shared.contracts import format_1
from slipmat_shared.contracts.jobs import FILE_UNREADABLE, Mode, Priority, RequestJobs
from slipmat_shared.contracts.messages import Record, new_id
from slipmat_shared.contracts.track_facts import (
    AudioReplaced,
    FileObserved,
    MixingChanged,
    Outline,
    OutlinedFact,
    ResultRefused,
    TrackAdded,
    TrackMeasured,
    TrackRemoved,
    TrackRestored,
    TrackReviewed,
    TrackSnapshot,
)
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging.routes import Table, Together

TRACKS_PER_STEP = 100

TrackEvent = TrackSnapshot | OutlinedFact

# A ledger that was behind when Slipmat was upgraded still has format 1's events to hear.
_OBSERVED = FileObserved | format_1.TrackObservedV1
_NEW_AUDIO = AudioReplaced | format_1.AudioReplacedV1
_REVIEWED = TrackReviewed | format_1.TrackReviewedV1
_REMOVED = TrackRemoved | format_1.TrackDeletedV1
_RESTORED = TrackRestored | format_1.TrackRestoredV1


def follow_tracks(ledger: Ledger, records: list[Record[TrackEvent]]) -> None:
    workspace = records[0].workspace
    if ledger.is_deleted(workspace):
        return
    outlined = [(record, track) for record in records if (track := record.event.outline)]
    ids = [record.aggregate_id for record, _ in outlined]
    known = ledger.tracks(workspace, ids) if isinstance(records[0].event, _OBSERVED) else {}
    _remember(ledger, outlined)
    pipelines = {id: Pipeline(id, workspace) for id in ids} | ledger.find_many(Pipeline, ids)
    for id, (record, track) in zip(ids, outlined, strict=True):
        _update_job(ledger, pipelines[id], record.event, track, known.get(id))
    ledger.save(*pipelines.values())


def _update_job(
    ledger: Ledger, pipeline: Pipeline, event: TrackEvent, track: Outline, before: KnownTrack | None
) -> None:
    id, now = pipeline.id, ledger.now()
    if isinstance(event, FileObserved) and event.retagged_from and before and before.stamp == event.retagged_from:
        _keep_pcm_identity(ledger, id, track)
        before = None
    if isinstance(event, _REMOVED) and pipeline.version:
        pipeline.drop(now)
    if isinstance(event, _RESTORED) and _kept_its_analysis(ledger, pipeline, track):
        pipeline.reinstate(now)
        return
    if _is_awaited(pipeline, event):
        pipeline.confirm(event.revision, now)
    if pipeline.active and pipeline.job.current_revision < track.basis_revision:
        reviewed = isinstance(event, _REVIEWED)
        pipeline.go_stale("The track was reviewed." if reviewed else "The file's audio has changed.", now)
    if not pipeline.active and _needs_job(event, track, pipeline, before):
        request = RequestJobs({id: event.revision}, Mode.FULL, False, new_id())
        pipeline.queue(request.job(id, now, Priority.PICKED if track.uploaded else Priority.BACKLOG))
    if not (track.available or track.deleted) and pipeline.version and pipeline.job.needs_file:
        pipeline.cancel_for_missing_file(now)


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


def _keep_pcm_identity(ledger: Ledger, track_id: str, track: Outline) -> None:
    """The library has proved that the audio is the same, so writing tags to a whole library decodes nothing again."""
    restamp = "UPDATE tracks SET decoded_size = ?, decoded_modified_ns = ? WHERE id = ?"
    ledger.database.execute(restamp, track.size_bytes, track.modified_ns, track_id)


def _is_awaited(pipeline: Pipeline, event: TrackEvent) -> bool:
    if not pipeline.version or not pipeline.awaits_catalog:
        return False
    awaited = pipeline.job.id, pipeline.stage.stage
    if isinstance(event, format_1.TrackMeasuredV1):
        return event.track.last_result == awaited
    return isinstance(event, TrackMeasured) and (event.job_id, event.stage) == awaited


def _kept_its_analysis(ledger: Ledger, pipeline: Pipeline, track: Outline) -> bool:
    """Whether its last job had finished, and its reports are still there and are those of the file as it is now."""
    known = ledger.track(pipeline.workspace, pipeline.id)
    if not (known and known.pcm_id and known.stamp == (track.size_bytes, track.modified_ns)):
        return False
    return pipeline.version > 0 and pipeline.job.pending is None


def _needs_job(event: TrackEvent, track: Outline, pipeline: Pipeline, before: KnownTrack | None) -> bool:
    if track.deleted:
        return False
    if isinstance(event, TrackAdded | _NEW_AUDIO | _RESTORED):
        return True  # if the file is missing, the job is cancelled at once, and so remembers to follow its return
    if not (isinstance(event, _OBSERVED) and track.available and pipeline.version):
        return False
    if pipeline.ended_early:
        return pipeline.job.reason == FILE_UNREADABLE
    # A fingerprint samples the audio, so a Clean edit can pass for a retag of the Dirty one. Decoding tells.
    stamp = track.size_bytes, track.modified_ns
    return before is not None and before.stamp not in (None, stamp)


def _remember(ledger: Ledger, outlined: list[tuple[Record[TrackEvent], Outline]]) -> None:
    """Keep what workers need of each track. A removed one keeps its reports for as long as it can be restored."""
    rows, checked_for = [], identity.musical_pipeline()
    for record, track in outlined:
        workspace, id, revision = record.workspace, record.aggregate_id, record.event.revision
        if isinstance(record.event, _NEW_AUDIO) or track.purged:
            forget_track(ledger, workspace, id)
        if not track.purged:
            place = track.library_id, track.path
            rows.append((id, workspace, revision, track.basis_revision, *place, int(track.deleted), checked_for))
    # The PCM identity comes from our own workers, together with the stamp of the file that gave it.
    ledger.database.execute_many(
        "INSERT INTO tracks (id, workspace, revision, basis_revision, library_id, path, removed, checked_for) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, "
        "basis_revision = excluded.basis_revision, library_id = excluded.library_id, path = excluded.path, "
        "removed = excluded.removed",
        rows,
    )


ROUTES: Table = {
    TrackSnapshot: Together(follow_tracks),
    OutlinedFact: Together(follow_tracks),
    MixingChanged: None,
    ResultRefused: follow_refusal,
    WorkspaceDeleted: close_workspace,
}
