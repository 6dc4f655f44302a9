"""Accepted corrections, chosen cover art, and the rules that tidy new arrivals."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from slipmat_catalog import preferences
from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks import limits
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.sentences import field_name, track_name
from slipmat_shared.contracts.activity import Remark
from slipmat_shared.contracts.messages import Caller, Record, new_id
from slipmat_shared.contracts.tidying import (
    TEXT_FIELDS,
    AddRules,
    ApplyCorrections,
    ChooseArt,
    Correction,
    RemoveRule,
    Rule,
    Spellings,
)
from slipmat_shared.errors import invalid, not_found
from slipmat_shared.messaging.routes import Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.remarks import note_left
from slipmat_shared.storage.tasks import TaskKind
from slipmat_shared.tidying.fixing import check_fixes, fix_details


def start_correcting(catalog: Catalog, caller: Caller, command: ApplyCorrections) -> str:
    if len({correction.track_id for correction in command.corrections}) < len(command.corrections):
        raise invalid("invalid_request", "Each track can have only one correction.")
    for correction in command.corrections:
        limits.check_details(correction.after)
        fields = correction.after.given().keys()
        if fields != correction.before.given().keys() or not fields <= set(TEXT_FIELDS):
            raise invalid("invalid_request", "A correction's `before` and `after` must hold the same text fields.")
    return catalog.tasks.submit(caller, CORRECT, command)


def run_corrections(task: Task[Catalog, ApplyCorrections]) -> dict[str, Any]:
    """A correction is made whole or not at all, since half of a split title would lose the artist."""
    catalog, saved = task.service, task.saved
    saved |= {"changed": 0, "left": [], "left_total": 0} | saved

    def correct_some(corrections: Sequence[Correction]) -> None:
        tracks = {track.id: track for track in catalog.tracks(task.workspace, (each.track_id for each in corrections))}
        for correction in corrections:
            track = tracks.get(correction.track_id)
            if left := _obstacle(track, correction):
                note_left(saved, [left])
            elif track:
                track.edit(correction.after)
        saved["changed"] += sum(bool(track.unsaved) for track in tracks.values())
        catalog.save_action(task.caller, *tracks.values(), summary="Cleaned up details")

    task.total = len(task.request.corrections)
    task.in_chunks(sorted(task.request.corrections, key=lambda correction: correction.track_id), correct_some)
    return saved


def _obstacle(track: TrackAggregate | None, correction: Correction) -> Remark | None:
    if not track:
        return Remark(track_id=correction.track_id, name="A track", what="It is no longer in the library")
    for field, shown in correction.before.given().items():
        if (getattr(track.state.details, field) or "") not in (shown, getattr(correction.after, field)):
            what = f"Its {field_name(field)} has changed since the preview"
            return Remark(track_id=track.id, name=track_name(track.state), what=what)
    return None


def start_choosing_art(catalog: Catalog, caller: Caller, command: ChooseArt) -> str:
    return catalog.tasks.submit(caller, CHOOSE_ART, command)


def run_choosing_art(task: Task[Catalog, ChooseArt]) -> dict[str, int]:
    catalog, command = task.service, task.request
    summary = "Cover art set" if command.art_id else "Cover art put back to the file's"

    def choose_for_some(track_ids: Sequence[str]) -> None:
        tracks = catalog.tracks(task.workspace, track_ids)
        for track in tracks:
            track.choose_art(command.art_id)
        task.saved["changed"] = task.saved.get("changed", 0) + sum(bool(track.unsaved) for track in tracks)
        catalog.save_action(task.caller, *tracks, summary=summary)

    task.total = len(command.track_ids)
    task.in_chunks(sorted(command.track_ids), choose_for_some)
    return {"changed": task.saved.get("changed", 0)}


def add_rules(catalog: Catalog, caller: Caller, command: AddRules) -> list[Rule]:
    """A fix that is a rule already is not added again, and more spellings for a field join its rule."""
    rules = list(preferences.of(catalog, caller.workspace).rules)
    for fix in command.fixes:
        if isinstance(fix, Spellings):
            _add_spellings(rules, fix)
        elif all(rule.fix != fix for rule in rules):
            rules.append(Rule(id=new_id(), fix=fix))
    check_fixes([rule.fix for rule in rules])
    return list(preferences.change(catalog, caller.workspace, rules=tuple(rules)).rules)


def _add_spellings(rules: list[Rule], fix: Spellings) -> None:
    if fix.names is None:
        raise invalid("invalid_request", "A rule for spellings needs its `names`. A preview's `fixes` have them.")
    for number, rule in enumerate(rules):
        if isinstance(rule.fix, Spellings) and rule.fix.field == fix.field:
            earlier = {old: fix.names.get(new, new) for old, new in (rule.fix.names or {}).items()}
            names = {old: new for old, new in (earlier | fix.names).items() if old != new}
            rules[number] = replace(rule, fix=replace(rule.fix, names=names))
            return
    if fix.names:
        rules.append(Rule(id=new_id(), fix=replace(fix, typos=False)))


def remove_rule(catalog: Catalog, caller: Caller, command: RemoveRule) -> list[Rule]:
    rules = preferences.of(catalog, caller.workspace).rules
    kept = tuple(rule for rule in rules if rule.id != command.rule_id)
    if kept == rules:
        raise not_found("rule")
    return list(preferences.change(catalog, caller.workspace, rules=kept).rules)


def tidy_arrivals(catalog: Catalog, record: Record[Any], tracks: Sequence[TrackAggregate]) -> None:
    """All that the rules do to the tracks of one scan or upload is one action."""
    fixes = [rule.fix for rule in preferences.of(catalog, record.workspace).rules] if tracks else []
    for track in tracks if fixes else ():
        if fixed := fix_details(track.state.details, fixes):
            track.edit(fixed.after)
    caller = Caller(record.workspace, None, f"rules-{record.correlation_id}")
    catalog.save_action(caller, *tracks, summary="Cleaned up by your rules")


# They share a lane with undo, which therefore never overtakes them.
CORRECT = TaskKind("clean_up", ApplyCorrections, run_corrections, lane="edits")
CHOOSE_ART = TaskKind("choose_art", ChooseArt, run_choosing_art, lane="edits")
TASKS = (CORRECT, CHOOSE_ART)

ROUTES: Table = {
    ApplyCorrections: start_correcting,
    ChooseArt: start_choosing_art,
    AddRules: add_rules,
    RemoveRule: remove_rule,
}
