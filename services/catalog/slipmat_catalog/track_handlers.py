"""Analysis results, and people's work on tracks."""

from datetime import UTC, datetime

import structlog
from msgspec.structs import replace

from slipmat_catalog.application import Catalog
from slipmat_catalog.track import TrackEntry
from slipmat_shared import paths
from slipmat_shared.contracts.jobs import StageMeasured
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.tracks import (
    MAX_LABELS,
    AdoptWork,
    EditTrack,
    EditTracks,
    Moment,
    RestoreWork,
    ResultRefused,
    ReviewTrack,
    SetCues,
    Track,
    TrackEvent,
    TrackHistory,
)
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.messaging.routes import Table

log = structlog.get_logger()

HISTORY_EVENTS = 200


def apply_result(catalog: Catalog, record: Record[StageMeasured]) -> None:
    job = record.event.job
    assert job.pending
    try:
        entry = catalog.get(TrackEntry, job.track_id, record.workspace)
        entry.take_result(job, job.pending.stage, record.event.result)
    except Refusal as refusal:
        catalog.announce(record.workspace, ResultRefused(job.track_id, job.id, refusal.detail))
    else:
        catalog.save(entry)
        log.debug("result_applied", track=job.track_id, revision=entry.state.revision)


def review(catalog: Catalog, caller: Caller, command: ReviewTrack) -> Track:
    entry = _open(catalog, caller, command)
    entry.review(command.bpm, command.key, command.grid, caller.user, catalog.now())
    catalog.save(entry)
    return entry.state


def edit(catalog: Catalog, caller: Caller, command: EditTrack) -> Track:
    entry = _open(catalog, caller, command)
    entry.edit(command.details, command.revert)
    catalog.save(entry)
    return entry.state


def edit_many(catalog: Catalog, caller: Caller, command: EditTracks) -> int:
    changed = 0
    for track_id in command.track_ids:
        entry = catalog.track(caller.workspace, track_id)
        details = command.details
        if command.add_labels or command.remove_labels:
            labels = dict.fromkeys((*(entry.state.details.labels or ()), *command.add_labels))
            if len(labels) > MAX_LABELS:
                raise invalid("too_many_labels", f"A track has at most {MAX_LABELS} labels.")
            details = replace(details, labels=tuple(label for label in labels if label not in command.remove_labels))
        entry.edit(details)
        changed += bool(entry.unsaved)
        catalog.save(entry)
    return changed


def set_cues(catalog: Catalog, caller: Caller, command: SetCues) -> Track:
    entry = _open(catalog, caller, command)
    entry.set_cues(command.cues)
    catalog.save(entry)
    return entry.state


def restore_work(catalog: Catalog, caller: Caller, command: RestoreWork) -> Track:
    entry = _open(catalog, caller, command)
    entry.restore_work(command.shelved_revision)
    catalog.save(entry)
    return entry.state


def adopt_work(catalog: Catalog, caller: Caller, command: AdoptWork) -> int:
    entries = [catalog.track(caller.workspace, track_id) for track_id in command.work]
    for entry in entries:
        entry.adopt(command.work[entry.id], caller.user, catalog.now())
    changed = sum(bool(entry.unsaved) for entry in entries)
    catalog.save(*entries)
    return changed


def history(catalog: Catalog, caller: Caller, query: TrackHistory) -> list[Moment]:
    catalog.track(caller.workspace, query.track_id)
    return [_moment(record) for record in catalog.history(TrackEntry, query.track_id, HISTORY_EVENTS)]


def _open(catalog: Catalog, caller: Caller, command: ReviewTrack | EditTrack | SetCues | RestoreWork) -> TrackEntry:
    entry = catalog.track(caller.workspace, command.track_id)
    entry.expect(command.expected_revision)
    return entry


def _moment(record: Record[TrackEvent]) -> Moment:
    track = record.event.track
    return Moment(
        event=record.event.topic().split(".")[1],
        at=datetime.fromtimestamp(record.at, UTC),
        user=record.user,
        revision=track.revision,
        path=paths.display(track.file.path),
        bpm=track.shown.bpm,
        key=track.shown.key,
    )


ROUTES: Table = {
    StageMeasured: apply_result,
    ReviewTrack: review,
    EditTrack: edit,
    EditTracks: edit_many,
    SetCues: set_cues,
    RestoreWork: restore_work,
    AdoptWork: adopt_work,
    TrackHistory: history,
}
