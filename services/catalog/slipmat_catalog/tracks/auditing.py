"""Choosing between an import and the analysis, where they disagree. The choice is kept as a correction."""

from collections.abc import Sequence

from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.audit import ChooseSide, ChooseSides, Part, Side, disagreement
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.track_facts import Review
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.messaging.routes import Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.storage.tasks import TaskKind

_PARTS = {"grid": "tempo and grid", "key": "key", "both": "tempo, grid and key"}


def choose_side(catalog: Catalog, caller: Caller, command: ChooseSide) -> Track:
    track = catalog.track(caller.workspace, command.track_id)
    catalog.expect(track, command.expected_revision, _compared)
    chosen = _choose(track, command.keep, command.part)
    part: Part = "both" if chosen.bpm and chosen.key else "key" if chosen.key else "grid"
    catalog.save_action(caller, track, summary=_summary(command.keep, part))
    return track.state


def start_choosing(catalog: Catalog, caller: Caller, command: ChooseSides) -> str:
    return catalog.tasks.submit(caller, CHOOSE_SIDES, command)


def run_choosing(task: Task[Catalog, ChooseSides]) -> dict[str, int]:
    catalog, command = task.service, task.request

    def choose_some(track_ids: Sequence[str]) -> None:
        tracks = catalog.tracks(task.workspace, track_ids)
        changed = [track for track in tracks if _choose(track, command.keep, command.part).given()]
        task.saved["changed"] = task.saved.get("changed", 0) + len(changed)
        catalog.save_action(task.caller, *changed, summary=_summary(command.keep, command.part))

    task.total = len(command.track_ids)
    task.in_chunks(sorted(command.track_ids), choose_some)
    return {"changed": task.saved.get("changed", 0)}


def _choose(track: TrackAggregate, keep: Side, part: Part) -> Review:
    """Returns what was settled. A part on which both sides agree is left open."""
    state, differs = track.state, disagreement(track.state)
    side = state.sources["predicted"] if keep == "ours" else state.shown
    tempo = Review(bpm=side.bpm, grid=side.grid) if differs.grid and part != "key" else Review()
    chosen = Review(key=side.key).over(tempo) if differs.key and part != "grid" else tempo
    track.correct(chosen)
    return chosen


def _compared(track: Track) -> object:
    return track.sources, track.audio_revision


def _summary(keep: Side, part: Part) -> str:
    return f"Kept the {'analysed' if keep == 'ours' else 'imported'} {_PARTS[part]}"


CHOOSE_SIDES = TaskKind("choose_sides", ChooseSides, run_choosing, lane="edits")
ROUTES: Table = {ChooseSide: choose_side, ChooseSides: start_choosing}
