"""Merging copies, and carrying cues to another version. Each is one action, and so one undo."""

from collections.abc import Sequence

import msgspec

from slipmat_catalog.activity.actions import Step
from slipmat_catalog.activity.removals import carry_out, removal
from slipmat_catalog.application import Catalog
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.duplicates import carrying
from slipmat_catalog.gigs.carrying import carry_plays
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.sentences import track_name
from slipmat_catalog.wording import quoted
from slipmat_shared.contracts.activity import ActionKind, Remark
from slipmat_shared.contracts.deletions import MAX_SELECTED, CheckDeletion
from slipmat_shared.contracts.duplicates import CarryCues, CuesCarried, DismissDuplicates, Merge, MergeCopies, Merged
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.sounds import ALIGNMENT_SECONDS, AlignSounds, CompareSounds
from slipmat_shared.contracts.tracks import MAX_PAIRS, Track
from slipmat_shared.errors import Refusal, conflict, invalid, not_found
from slipmat_shared.messaging.routes import Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.remarks import add_while_room, note_left
from slipmat_shared.sound.groups import are_copies
from slipmat_shared.storage.tasks import TaskKind


def start_merge(catalog: Catalog, caller: Caller, command: MergeCopies) -> str:
    ids = [id for group in command.groups for id in (group.keep, *group.merge)]
    if not (command.groups and all(group.merge for group in command.groups)):
        raise invalid("invalid_request", "Name at least one copy to merge.")
    if catalog.unknown_tracks(caller.workspace, ids):
        raise not_found("track")
    if len(set(ids)) < len(ids):
        raise invalid("invalid_request", "A track is named twice. It is either kept or merged.")
    if len(ids) > MAX_SELECTED:
        raise invalid("too_many_tracks", f"One request merges at most {MAX_SELECTED:,} tracks.")
    return catalog.tasks.submit(caller, MERGE, command)


class Merging:
    """The work is carried over before any track is removed, so an interruption loses nothing."""

    def __init__(self, task: Task[Catalog, MergeCopies]) -> None:
        self._task, self._catalog, self._workspace = task, task.service, task.workspace
        self._shifts: dict[tuple[str | None, str | None], float] = {}
        """From the audio of a copy to that of the track that is kept."""
        self._summary = "Merged copies"

    def run(self) -> Merged:
        task, groups = self._task, self._task.request.groups
        task.total = 2 * len(groups)
        if not task.saved:
            task.saved.update(merged=0, cues=0, left=[], left_total=0, notes=[], unmerged=[])
        ids = [id for group in groups for id in group.merge]
        if task.request.remove and not task.resumed and (refusal := task.ask(CheckDeletion(ids, False)).refusal):
            raise refusal.error()
        for group in groups:
            self._compare(group)
            task.advance()
        task.in_chunks(groups, self._merge_groups)
        if not task.saved["merged"]:
            left = task.saved["left"]
            raise conflict("not_copies", f"{left[0]['what']}." if left else "They have been merged or removed already.")
        unmerged = set(task.saved["unmerged"])
        kept_ids = {id: group.keep for group in groups for id in group.merge if id not in unmerged}
        self._replace_in_crates(kept_ids)
        removed = self._remove(list(kept_ids)) if task.request.remove else 0
        return msgspec.convert(task.saved | {"removed": removed}, Merged)

    def _compare(self, group: Merge) -> None:
        """Whatever the request says, a version is never merged."""
        for kept in self._states([group.keep]):
            if len(self._task.request.groups) == 1:
                self._summary = f"Merged the copies of {quoted(track_name(kept))}"
            for copy in self._states(group.merge):
                if not (kept.pcm_id and copy.pcm_id):
                    continue
                if kept.pcm_id == copy.pcm_id:
                    self._shifts[copy.pcm_id, kept.pcm_id] = 0
                elif (likeness := self._task.ask(CompareSounds(copy.pcm_id, kept.pcm_id))) and are_copies(
                    copy, kept, likeness
                ):
                    self._shifts[copy.pcm_id, kept.pcm_id] = likeness.shift_seconds

    def _merge_groups(self, groups: Sequence[Merge]) -> None:
        catalog, caller, saved = self._catalog, self._task.caller, self._task.saved
        for group in groups:
            keeper = next(iter(catalog.tracks(self._workspace, [group.keep])), None)
            merged = [copy for copy in self._states(group.merge) if self._take_over(keeper, copy)]
            merged_ids = [copy.id for copy in merged]
            saved["unmerged"] += [id for id in group.merge if id not in merged_ids]
            if keeper and merged_ids:
                kind = ActionKind.REMOVAL if self._task.request.remove else ActionKind.EDIT
                catalog.actions.add(caller, Step(self._summary), kind)
                catalog.save_action(caller, keeper, summary=self._summary)
                if any(copy.gigs or copy.play_counts for copy in merged):
                    carry_plays(catalog, caller, keeper.id, merged_ids)
                saved["merged"] += len(merged_ids)

    def _replace_in_crates(self, kept_ids: dict[str, str]) -> None:
        """Each crate changes once, however many of its tracks were merged. Doing it again changes nothing."""
        catalog = self._catalog
        for id in [crate.id for crate in catalog.crates(self._workspace) if kept_ids.keys() & crate.state.track_ids]:
            with self._task.transaction():
                if (crate := catalog.find(CrateAggregate, id)) and not crate.state.deleted:
                    crate.replace_tracks(kept_ids)
                    catalog.save_action(self._task.caller, crate, summary=self._summary)

    def _take_over(self, keeper: TrackAggregate | None, copy: Track) -> bool:
        if not (keeper and keeper.state.available):
            self._leave(copy, "The copy to keep is missing, so nothing was merged into it")
            return False
        kept = keeper.state
        if (shift_seconds := self._shifts.get((copy.pcm_id, kept.pcm_id))) is None:
            self._leave(copy, "It is not known to sound the same from start to end, so it was not merged")
            return False
        cues, remarks = carrying.carried_cues(copy.cues, kept, carrying.everywhere(shift_seconds))
        keeper.set_cues(cues)
        keeper.edit(carrying.carried_details(copy, kept))
        keeper.take_music(*carrying.carried_music(copy, kept, shift_seconds))
        if copy.chosen_art_id and not kept.chosen_art_id:
            keeper.choose_art(copy.chosen_art_id)
        for next_id in copy.mixes_into[: MAX_PAIRS - len(kept.mixes_into)]:
            if next_id != kept.id:
                keeper.mark_pair(next_id, marked=True)
        self._task.saved["cues"] += len(cues) - len(kept.cues)
        for remark in remarks:
            self._note(copy, remark)
        return True

    def _remove(self, ids: list[str]) -> int:
        try:
            if tracks := self._catalog.tracks(self._workspace, ids):
                carry_out(self._task, removal(tracks, trash=False))
        except Refusal as refusal:
            for copy in self._states(ids):
                self._leave(copy, f"Its work was carried over, but it is still in the library. {refusal.detail}")
        return len(self._catalog.unknown_tracks(self._workspace, ids))

    def _states(self, ids: Sequence[str]) -> list[Track]:
        return [track.state for track in self._catalog.tracks(self._workspace, ids)]

    def _leave(self, track: Track, what: str) -> None:
        note_left(self._task.saved, [_remark(track, what)])

    def _note(self, track: Track, what: str) -> None:
        add_while_room(self._task.saved["notes"], [_remark(track, what)])


def _remark(track: Track, what: str) -> Remark:
    return Remark(track_id=track.id, name=track_name(track), what=what)


def dismiss(catalog: Catalog, caller: Caller, command: DismissDuplicates) -> None:
    tracks = [catalog.track(caller.workspace, id) for id in dict.fromkeys(command.track_ids)]
    for track in tracks:
        track.dismiss_as_duplicate(dismissed=command.dismissed)
    catalog.save_action(caller, *tracks)


def start_carrying(catalog: Catalog, caller: Caller, command: CarryCues) -> str:
    source, target = (catalog.track(caller.workspace, id).state for id in (command.source_id, command.target_id))
    if source.id == target.id:
        raise invalid("same_track", "Choose another track to carry the cues to.")
    if not source.cues:
        raise conflict("no_cues", "That track has no cues to carry.")
    if not (source.pcm_id and target.pcm_id):
        raise conflict("not_analysed", "Both tracks must be analysed first.")
    return catalog.tasks.submit(caller, CARRY_CUES, command)


def carry_cues(task: Task[Catalog, CarryCues]) -> CuesCarried:
    def load() -> list[TrackAggregate]:
        return [task.service.track(task.workspace, id) for id in (task.request.source_id, task.request.target_id)]

    audio = [track.state.pcm_id or "" for track in load()]
    passages = task.ask(AlignSounds(*audio), timeout=ALIGNMENT_SECONDS)
    with task.transaction():
        source, target = load()
        if audio != [source.state.pcm_id, target.state.pcm_id]:
            raise conflict("stale", "The audio of one of the tracks has just been replaced. Try again.")
        before, name = target.state, track_name(source.state)
        cues, remarks = carrying.carried_cues(source.state.cues, before, passages)
        target.set_cues(cues)
        task.service.save_action(task.caller, target, summary=f"Cues carried over from {quoted(name)}")
    notes = [Remark(track_id=source.id, name=name, what=what) for what in remarks]
    return CuesCarried(cues=len(cues) - len(before.cues), notes=notes)


# It shares a lane with undo, so that an undo never overtakes the merge that it is to undo.
MERGE = TaskKind("merge", MergeCopies, lambda task: Merging(task).run(), lane="edits")
CARRY_CUES = TaskKind("carry_cues", CarryCues, carry_cues)
TASKS = (MERGE, CARRY_CUES)

ROUTES: Table = {MergeCopies: start_merge, DismissDuplicates: dismiss, CarryCues: start_carrying}
