"""Keeping a workspace's cue template, and applying it to a selection or to a track that has just been analysed."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from slipmat_catalog import preferences
from slipmat_catalog.application import Catalog
from slipmat_catalog.cue_templates.placing import place
from slipmat_catalog.tracks import limits
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.cue_templates import (
    ApplyCueTemplate,
    ChangeCueSettings,
    CuesApplied,
    CueSettings,
    CueTemplate,
)
from slipmat_shared.contracts.jobs import StageMeasured
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.reports import MusicalReport
from slipmat_shared.contracts.tracks import Cue, Kind
from slipmat_shared.errors import invalid
from slipmat_shared.landmarks import find_landmarks
from slipmat_shared.messaging.routes import Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.report_store import ReportStore
from slipmat_shared.storage.tasks import TaskKind

MAX_TEMPLATE_CUES = 24
MAX_BARS = 128


def change_settings(catalog: Catalog, caller: Caller, command: ChangeCueSettings) -> CueSettings:
    if command.template:
        _check(command.template)
    changes = {name: value for name, value in asdict(command).items() if value is not None}
    settings = replace(preferences.of(catalog, caller.workspace).cues, **changes)
    preferences.change(catalog, caller.workspace, cues=settings)
    return settings


def start_applying(catalog: Catalog, caller: Caller, command: ApplyCueTemplate) -> str:
    template = command.template or preferences.of(catalog, caller.workspace).cues.template
    _check(template)
    return catalog.tasks.submit(caller, APPLY_TEMPLATE, replace(command, template=template))


def run_applying(task: Task[Catalog, ApplyCueTemplate]) -> CuesApplied:
    catalog, command, template = task.service, task.request, task.request.template
    assert template
    reports, outcome = _reports(catalog, task.workspace), CuesApplied(**task.saved)

    def apply_to_some(track_ids: Sequence[str]) -> None:
        tracks = catalog.tracks(task.workspace, track_ids)
        for track in tracks:
            _apply(template, track, reports, outcome)
        task.saved.update(asdict(outcome))
        catalog.save_action(task.caller, *tracks, summary="Cues set from a template")

    task.total = len(command.track_ids)
    task.in_chunks(sorted(command.track_ids), apply_to_some)
    return outcome


APPLY_TEMPLATE = TaskKind("apply_cue_template", ApplyCueTemplate, run_applying, lane="edits")


def cue_new_track(catalog: Catalog, record: Record[StageMeasured], track: TrackAggregate) -> None:
    """For a track that has just been analysed for the first time. All those of one scan or upload are one action."""
    settings = preferences.of(catalog, track.workspace).cues
    if settings.new_tracks:
        _apply(settings.template, track, _reports(catalog, track.workspace), CuesApplied())
        caller = Caller(track.workspace, None, f"cues-{record.correlation_id}")
        catalog.save_action(caller, track, summary="Cues set from your template")


def _apply(template: CueTemplate, track: TrackAggregate, reports: ReportStore, outcome: CuesApplied) -> None:
    before = track.state
    report = reports.read(MusicalReport, before.pcm_id, before.musical_pipeline)
    landmarks = find_landmarks(before, report)
    if not (report and landmarks.bar_lines and before.kind is Kind.TRACK):
        outcome.not_ready += 1
        return
    placed = place(template, landmarks, before.cues)
    track.take_template_cues(placed.cues)
    outcome.changed += track.state.revision != before.revision
    outcome.cues += len(set(placed.cues) - set(before.cues))
    outcome.kept += placed.kept


def _reports(catalog: Catalog, workspace: str) -> ReportStore:
    return ReportStore(catalog.settings.workspace_dir(workspace))


def _check(template: CueTemplate) -> None:
    if len(template.cues) > MAX_TEMPLATE_CUES:
        raise invalid("bad_template", f"A template has at most {MAX_TEMPLATE_CUES} cues.")
    for cue in template.cues:
        if abs(cue.bars) > MAX_BARS or not 0 <= cue.loop_bars <= MAX_BARS:
            raise invalid(
                "bad_template", f"A cue lies within {MAX_BARS} bars of its landmark, and loops at most as many."
            )
    limits.check_cues(tuple(Cue(seconds=0, pad=cue.pad, name=cue.name) for cue in template.cues))


ROUTES: Table = {ChangeCueSettings: change_settings, ApplyCueTemplate: start_applying}
