"""Takes in the results of analysis: counted as the user likes, and leaving alone the grids that work rests on."""

from collections.abc import Sequence

import structlog
from msgspec.structs import replace

from slipmat_catalog import preferences
from slipmat_catalog.application import Catalog
from slipmat_catalog.cue_templates.handlers import cue_new_track
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.counting import counted
from slipmat_shared.contracts.jobs import StageMeasured
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.offers import AnswerOffers, SetTempoRange, TracksExported
from slipmat_shared.contracts.preferences import Preferences
from slipmat_shared.contracts.track_facts import ResultRefused
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.routes import Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.storage.tasks import TaskKind

log = structlog.get_logger()


def apply_result(catalog: Catalog, record: Record[StageMeasured]) -> None:
    job, result = record.event.job, record.event.result
    assert job.pending
    try:
        track = catalog.get(TrackAggregate, job.track_id, record.workspace)
        if result.musical:
            wanted, state = preferences.of(catalog, record.workspace).tempo_range, track.state
            result = replace(result, musical=counted(result.musical, state.duration_seconds, wanted, state.tags.bpm))
        exported = catalog.database.execute("SELECT 1 FROM exported_tracks WHERE id = ?", track.id)
        was_analysed = track.state.musical is not None
        track.take_result(job, job.pending.stage, result, exported=bool(exported))
    except Refusal as refusal:
        if refusal.reason not in ("stale", "not_found"):
            raise
        catalog.announce(record.workspace, ResultRefused(job.track_id, job.id, refusal.detail))
    else:
        catalog.save(track)
        if track.state.musical and not was_analysed:
            cue_new_track(catalog, record, track)
        log.debug("result_applied", track=job.track_id, revision=track.state.revision)


def note_export(catalog: Catalog, record: Record[TracksExported]) -> None:
    rows = [(id, record.workspace) for id in record.event.track_ids]
    catalog.database.execute_many("INSERT INTO exported_tracks VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def set_tempo_range(catalog: Catalog, caller: Caller, command: SetTempoRange) -> Preferences:
    return preferences.change(catalog, caller.workspace, tempo_range=command.tempo_range)


def start_answering(catalog: Catalog, caller: Caller, command: AnswerOffers) -> str:
    return catalog.tasks.submit(caller, ANSWER_OFFERS, command)


def answer_offers(task: Task[Catalog, AnswerOffers]) -> dict[str, int]:
    """Tracks with no offer are passed over."""
    catalog, command = task.service, task.request

    def answer_some(track_ids: Sequence[str]) -> None:
        tracks = [track for track in catalog.tracks(task.workspace, track_ids) if track.state.offer]
        for track in tracks:
            track.answer_offer(accept=command.accept)
        task.saved["changed"] = task.saved.get("changed", 0) + len(tracks)
        catalog.save_action(task.caller, *tracks, summary="Newer grid taken" if command.accept else "Grid kept")

    task.total = len(command.track_ids)
    task.in_chunks(sorted(command.track_ids), answer_some)
    return {"changed": task.saved.get("changed", 0)}


ANSWER_OFFERS = TaskKind("answer_offers", AnswerOffers, answer_offers, lane="edits")

ROUTES: Table = {
    StageMeasured: apply_result,
    TracksExported: note_export,
    SetTempoRange: set_tempo_range,
    AnswerOffers: start_answering,
}
