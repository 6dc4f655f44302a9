"""Analysis results, and people's work on tracks."""

from collections.abc import Sequence

import structlog

from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks import limits, sentences
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.exports import base_and_said
from slipmat_shared.contracts.activity import Remark
from slipmat_shared.contracts.cue_templates import Landmark, is_automatic
from slipmat_shared.contracts.imports import ImportWork, WorkOutcome
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.track_commands import (
    AddCue,
    ChangeCue,
    EditTrack,
    EditTracks,
    ListTracks,
    MarkPair,
    ReadTracks,
    RemoveCue,
    RestoreWork,
    ReviewTrack,
    SetCues,
    SetMixPoints,
    WithdrawApproval,
)
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.landmarks import CUE_NAMES
from slipmat_shared.messaging.routes import Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.storage.tasks import TaskKind

log = structlog.get_logger()


def review(catalog: Catalog, caller: Caller, command: ReviewTrack) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    catalog.expect(track, command.expected_revision, _under_review)
    track.review(command, caller.user, catalog.now())
    return _save(catalog, caller, track)


def withdraw_approval(catalog: Catalog, caller: Caller, command: WithdrawApproval) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    track.withdraw_approval()
    return _save(catalog, caller, track)


def edit(catalog: Catalog, caller: Caller, command: EditTrack) -> Track:
    limits.check_details(command.details)
    limits.check_labels(command.add_labels)
    track, fields = catalog.track(caller.workspace, command.track_id), [*command.details.given(), *command.revert]
    catalog.expect(track, command.expected_revision, lambda state: [getattr(state.details, name) for name in fields])
    track.edit(command.details, command.revert, command.add_labels, command.remove_labels)
    return _save(catalog, caller, track)


def start_bulk_edit(catalog: Catalog, caller: Caller, command: EditTracks) -> str:
    limits.check_details(command.details)
    limits.check_labels(command.add_labels)
    return catalog.tasks.submit(caller, BULK_EDIT, command)


def run_bulk_edit(task: Task[Catalog, EditTracks]) -> dict[str, int]:
    """A track that has been removed since it was selected is passed over."""
    catalog, command = task.service, task.request
    summary = sentences.describe_bulk_edit(command)

    def edit_some(track_ids: Sequence[str]) -> None:
        tracks = catalog.tracks(task.workspace, track_ids)
        for track in tracks:
            track.edit(command.details, command.revert, command.add_labels, command.remove_labels)
        task.saved["changed"] = task.saved.get("changed", 0) + sum(bool(track.unsaved) for track in tracks)
        catalog.save_action(task.caller, *tracks, summary=summary)

    task.total = len(command.track_ids)
    # Streams lie in the order of their ids, so that order reads and writes the fewest pages.
    task.in_chunks(sorted(command.track_ids), edit_some)
    return {"changed": task.saved.get("changed", 0)}


BULK_EDIT = TaskKind("bulk_edit", EditTracks, run_bulk_edit, lane="edits")


def set_cues(catalog: Catalog, caller: Caller, command: SetCues) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    catalog.expect(track, command.expected_revision, lambda state: (state.cues, state.audio_revision))
    track.set_cues(command.cues)
    return _save(catalog, caller, track)


def add_cue(catalog: Catalog, caller: Caller, command: AddCue) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    track.add_cue(command.cue, take_pad=command.take_pad)
    return _save(catalog, caller, track)


def change_cue(catalog: Catalog, caller: Caller, command: ChangeCue) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    track.change_cue(command.cue_id, command.changes)
    return _save(catalog, caller, track)


def remove_cue(catalog: Catalog, caller: Caller, command: RemoveCue) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    track.remove_cue(command.cue_id)
    return _save(catalog, caller, track)


def set_mix_points(catalog: Catalog, caller: Caller, command: SetMixPoints) -> None:
    tracks = {id: catalog.track(caller.workspace, id) for id in (command.track_id, command.next_id)}
    tracks[command.track_id].set_named_cue(CUE_NAMES[Landmark.MIX_OUT], command.mix_out_seconds)
    tracks[command.next_id].set_named_cue(CUE_NAMES[Landmark.MIX_IN], command.mix_in_seconds)
    catalog.save_action(caller, *tracks.values(), summary="A seam's points kept as cues")


def mark_pair(catalog: Catalog, caller: Caller, command: MarkPair) -> Track:
    track, following = (catalog.track(caller.workspace, id) for id in (command.track_id, command.next_id))
    track.mark_pair(following.id, marked=command.marked)
    verb = "Marked" if command.marked else "No longer marked"
    catalog.save_action(caller, track, summary=f"{verb} to mix into {sentences.track_name(following.state)}")
    return track.state


def restore_work(catalog: Catalog, caller: Caller, command: RestoreWork) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    catalog.expect(track, command.expected_revision, lambda state: (_under_review(state), state.cues, state.shelved))
    track.restore_work(command.shelved_revision)
    return _save(catalog, caller, track)


def import_work(catalog: Catalog, caller: Caller, command: ImportWork) -> WorkOutcome:
    incoming = {imported.track_id: imported for imported in command.tracks}
    tracks, changed, left, reviews_kept = catalog.tracks(caller.workspace, incoming), [], [], 0
    for track in tracks:
        before, imported = track.state, incoming[track.id]
        reviews_kept += _has_own_work(before)
        base, said = base_and_said(before, command.source, imported)
        conflicts = track.import_work(command.source, said, imported.added_at, base, imported.played)
        name = sentences.track_name(track.state)
        left += [Remark(track_id=track.id, name=name, what=what, key=key) for key, what in conflicts]
        if _visible(track.state) != _visible(before):
            changed.append(Remark(track_id=track.id, name=name, what=sentences.describe(before, track.unsaved)))  # type: ignore[arg-type]
    if not command.preview:
        catalog.save_action(caller, *tracks, summary=command.summary, about_many=True)
    return WorkOutcome(changed=changed, left=left, reviews_kept=reviews_kept)


def read_tracks(catalog: Catalog, caller: Caller, query: ReadTracks) -> list[Track]:
    return [track.state for track in catalog.tracks(caller.workspace, query.track_ids)]


def list_tracks(catalog: Catalog, caller: Caller, query: ListTracks) -> list[Track]:
    page = "SELECT id FROM tracks WHERE workspace = ? AND id > ? ORDER BY id LIMIT ?"
    ids = [id for (id,) in catalog.database.execute(page, caller.workspace, query.after, query.limit)]
    return read_tracks(catalog, caller, ReadTracks(ids))


def _save(catalog: Catalog, caller: Caller, track: TrackAggregate) -> Track:
    catalog.save_action(caller, track)
    return track.state


def _under_review(track: Track) -> object:
    return track.shown.bpm, track.shown.key, track.shown.grid, track.approval, track.audio_revision


def _visible(track: Track) -> object:
    """All but the note of what each source said."""
    return track.imported_details, track.edited_details, track.imported, track.cues, track.added_at, track.play_counts


def _has_own_work(track: Track) -> bool:
    imported = {cue for said in track.imports.values() for cue in said.work.cues or ()}
    return bool(track.reviewed.given()) or not all(cue in imported or is_automatic(cue) for cue in track.cues)


ROUTES: Table = {
    ReviewTrack: review,
    WithdrawApproval: withdraw_approval,
    EditTrack: edit,
    EditTracks: start_bulk_edit,
    SetCues: set_cues,
    AddCue: add_cue,
    ChangeCue: change_cue,
    RemoveCue: remove_cue,
    SetMixPoints: set_mix_points,
    MarkPair: mark_pair,
    RestoreWork: restore_work,
    ImportWork: import_work,
    ReadTracks: read_tracks,
    ListTracks: list_tracks,
}
