"""The track aggregate: what may change a track, and what each change leaves alone."""

from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from slipmat_catalog.facts import FactAggregate
from slipmat_catalog.tracks import cues, importing, keeping, limits, undoing
from slipmat_shared.contracts.evolve_track import evolve
from slipmat_shared.contracts.jobs import FileStamp, Job, Stage, StageResult
from slipmat_shared.contracts.reports import NativeSummary
from slipmat_shared.contracts.track_commands import CueChanges, ReviewTrack
from slipmat_shared.contracts.track_facts import (
    AlbumRegrouped,
    ArtChanged,
    ArtChosen,
    AudioReplaced,
    DetailsEdited,
    DuplicateDismissed,
    FileLost,
    FileObserved,
    GigsCounted,
    Imported,
    MixingChanged,
    OfferAnswered,
    Outline,
    OutlinedFact,
    PairMarked,
    Predictions,
    Review,
    ReviewChanged,
    ShelfChanged,
    TrackAdded,
    TrackEvent,
    TrackFact,
    TrackMeasured,
    TrackRemoved,
    TrackRestored,
    TrackReviewed,
    WorkImported,
)
from slipmat_shared.contracts.tracks import (
    MAX_LABELS,
    MAX_PAIRS,
    Approval,
    AudioFile,
    Cue,
    Cues,
    Details,
    Plays,
    Preparation,
    ShelvedWork,
    SourceWork,
    Tags,
    Track,
)
from slipmat_shared.errors import conflict, invalid, not_found
from slipmat_shared.music.grid import MAX_SECONDS


class TrackAggregate(FactAggregate[Track]):
    kind = "track"
    state_type = Track
    snapshot_every = 100

    def apply(self, event: TrackEvent) -> None:
        self.state = evolve(getattr(self, "state", None), event)

    @classmethod
    def add(cls, id: str, workspace: str, file: AudioFile, tags: Tags, at: float, *, uploaded: bool = False) -> Self:
        aggregate = cls(id, workspace)
        track = Track(id=id, revision=1, basis_revision=1, added_at=at, file=file, tags=tags, uploaded=uploaded)
        aggregate.record(TrackAdded(track))
        return aggregate

    # What the library sees

    def observe(self, file: AudioFile, tags: Tags, retagged_from: FileStamp | None = None) -> None:
        """Its file was read again, here or at a new path."""
        track = self.state
        if file.fingerprint != track.file.fingerprint:
            self._revise(AudioReplaced(file, tags))
        elif (file, tags, True) != (track.file, track.tags, track.available):
            self._note(FileObserved(file, tags, retagged_from))
            self._lapse_approval(track)

    def lose(self) -> None:
        if self.state.available:
            self._note(FileLost())

    def set_art(self, art_id: str | None) -> None:
        if art_id != self.state.found_art_id:
            self._note(ArtChanged(art_id))

    def regroup(self, *, split: bool) -> None:
        if split != self.state.album_split:
            self._note(AlbumRegrouped(split))

    def note_gigs(self, gigs: dict[str, Plays | None]) -> None:
        if changed := {id: plays for id, plays in gigs.items() if plays != self.state.gigs.get(id)}:
            self._note(GigsCounted(changed))

    def delete(self, *, restorable: bool = False) -> None:
        """A track that was removed earlier can still go for good."""
        if not (self.state.deleted if restorable else self.state.purged):
            self._note(TrackRemoved(restorable))

    def restore(self) -> None:
        if self.state.deleted:
            self._note(TrackRestored(replace(self.state, deleted=False, purged=False)))

    # What analysis finds

    def take_result(self, job: Job, stage: Stage, result: StageResult, *, exported: bool = False) -> None:
        track = self.state
        if track.last_result == (job.id, stage):
            return
        if track.deleted or job.current_revision < track.basis_revision:
            raise conflict("stale", "The track was reviewed, or its file changed, during analysis.")
        other_audio = False
        if track.pcm_id not in (None, result.pcm_id):
            if stage is not Stage.NATIVE or not result.native:
                raise conflict("stale", "The file's audio has changed since it was measured.")
            other_audio = not _sound_alike(track.native, result.native)
        musical, offered, is_relied_on = result.musical, None, exported or bool(track.cues)
        if musical and not other_audio:
            musical, offered = keeping.keep_or_replace(track, musical, is_relied_on=is_relied_on)
        elif is_relied_on and track.pcm_id != result.pcm_id and not other_audio:
            musical = track.musical  # a new identity for the same sound would otherwise drop the grid
        measured = TrackMeasured(
            job_id=job.id,
            stage=stage,
            pcm_id=result.pcm_id,
            other_audio=other_audio,
            native=None if result.native == track.native else result.native,
            native_pipeline=result.native_pipeline if result.native else None,
            musical=musical,
            offered=offered,
            musical_pipeline=result.pipeline if result.musical else None,
            second_opinion=result.second_opinion,
        )
        self._revise(measured)
        self._lapse_approval(track)

    # What people do

    def answer_offer(self, *, accept: bool) -> None:
        track = self.state
        chosen = Predictions(track.offered if accept else track.musical)
        self._revise(OfferAnswered(Predictions(track.musical, track.offered), chosen))

    def review(self, command: ReviewTrack, user: str | None, at: float) -> None:
        """Fix what is shown, with the corrections, so that no later prediction can move it."""
        track, shown, bpm, grid = self.state, self.state.shown, command.bpm, command.grid
        if grid:
            self._check_inside(grid.segments[-1].start_seconds)
            if bpm and not importing.fits(bpm, Preparation(grid=grid)):
                raise invalid("bpm_contradicts_grid", "The BPM is not the grid's tempo. Send one or the other.")
            bpm = bpm or grid.main_bpm(track.duration_seconds)
        elif bpm and shown.grid and bpm != shown.bpm:
            grid = shown.grid.at_tempo(bpm)
        # Until the track is analysed, its file's tags only stand in for the values that are to be reviewed.
        approved = shown if track.musical else replace(track, tags=Tags()).shown
        review = Review(
            bpm=bpm or approved.bpm,
            key=command.key or approved.key,
            grid=grid or approved.grid,
            approval=Approval(user=user, revision=track.revision, at=at),
        )
        moved = cues.facts_between(track.cues, cues.shifted(track.cues, command.shift_cues_seconds))
        self._revise(TrackReviewed(*Review.of(track).compare(review)), *moved)

    def correct(self, corrections: Review) -> None:
        """Settle some of the tempo, grid and key, without approving the rest."""
        self._revise(*self._review_facts(corrections.over(Review.of(self.state))))

    def withdraw_approval(self) -> None:
        """Corrections stay. Values that were only fixed by the approval follow analysis and imports again."""
        track = self.state
        if not track.approval:
            return
        review, beneath = replace(Review.of(track), approval=None), replace(track, reviewed=Preparation()).shown
        if (review.bpm, review.grid) == (beneath.bpm, beneath.grid):
            review = replace(review, bpm=None, grid=None)
        if review.key == beneath.key:
            review = replace(review, key=None)
        self._revise(*self._review_facts(review))

    def edit(
        self,
        details: Details,
        revert: Sequence[str] = (),
        add_labels: Sequence[str] = (),
        remove_labels: Sequence[str] = (),
    ) -> None:
        """A reverted field goes back to what the file says or, where the file is silent, to what was imported."""
        track, facts = self.state, list[TrackFact]()
        edited = details.over(replace(track.edited_details, **dict.fromkeys(revert)))
        if add_labels or remove_labels:
            held = edited.over(track.unedited_details).labels or ()
            if (labels := _relabelled(held, add_labels, remove_labels)) != held:
                edited = replace(edited, labels=labels)
        if edited != track.edited_details:
            facts.append(DetailsEdited(*track.edited_details.compare(edited)))
        if in_file := [name for name in revert if getattr(track.tags.details, name) is not None]:
            imported = replace(track.imported_details, **dict.fromkeys(in_file))
            facts += importing.import_facts(track, None, replace(Imported.of(track, None), details=imported))
        self._revise(*facts)

    def choose_art(self, art_id: str | None) -> None:
        if art_id != self.state.chosen_art_id:
            self._revise(ArtChosen(self.state.chosen_art_id, art_id))

    def set_cues(self, listed: Cues) -> None:
        limits.check_cues(listed)
        self._change_cues(cues.identify(listed, self.state.cues, self.state.revision + 1))

    def add_cue(self, cue: Cue, *, take_pad: bool = False) -> None:
        held = self.state.cues
        if any(other.id == cue.id for other in held):
            return
        (cue,) = (cue,) if cue.id else cues.identify((cue,), (), self.state.revision + 1)
        kept = [other for other in held if not (take_pad and cue.pad is not None and other.pad == cue.pad)]
        self._change_cues((*kept, cue))

    def change_cue(self, cue_id: str, changes: CueChanges) -> None:
        if all(cue.id != cue_id for cue in self.state.cues):
            raise not_found("cue")
        self._change_cues(tuple(cues.changed(cue, changes) if cue.id == cue_id else cue for cue in self.state.cues))

    def remove_cue(self, cue_id: str) -> None:
        self._revise(*cues.facts_between(self.state.cues, tuple(cue for cue in self.state.cues if cue.id != cue_id)))

    def set_named_cue(self, name: str, seconds: float) -> None:
        self.set_cues(cues.with_named_cue(self.state.cues, name, seconds, self.state.duration_seconds))

    def take_template_cues(self, placed: Cues) -> None:
        self._revise(*cues.facts_between(self.state.cues, placed))

    def mark_pair(self, next_id: str, *, marked: bool) -> None:
        if marked == (next_id in self.state.mixes_into):
            return
        if next_id == self.id:
            raise invalid("same_track", "A track cannot follow itself.")
        if marked and len(self.state.mixes_into) >= MAX_PAIRS:
            raise invalid("too_many_pairs", f"At most {MAX_PAIRS} tracks can be marked to follow one track.")
        self._revise(PairMarked(next_id, marked))

    def import_work(
        self,
        source: str,
        said: SourceWork,
        added_at: float | None = None,
        base: SourceWork | None = None,
        played: Plays | None = None,
    ) -> list[importing.Conflict]:
        """From other DJ software. It outranks predictions, and never what a person did here."""
        track = self.state
        facts, conflicts = importing.merge_import(track, source, said, added_at, base, played)
        self._revise(*facts)
        self._lapse_approval(track)
        return conflicts

    def take_music(self, review: Review, imported: Imported) -> None:
        """The tempo, key and grid of a copy that is merged into it."""
        track = self.state
        self._revise(*self._review_facts(review), *importing.import_facts(track, None, imported))
        if track.approval:
            self._lapse_approval(track)

    def dismiss_as_duplicate(self, *, dismissed: bool) -> None:
        if dismissed != self.state.dismissed_as_duplicate:
            self._revise(DuplicateDismissed(dismissed))

    def carry_play_counts(self, duplicate: Track) -> None:
        """They are kept apart from its own, which the next import replaces."""
        for program in dict.fromkeys(plays.program for plays in duplicate.play_counts.values()):
            counts = {source: plays for source, plays in duplicate.play_counts.items() if plays.program == program}
            alone, source = replace(duplicate, gigs={}, play_counts=counts), f"{program}:{duplicate.id}"
            played = Plays(program, alone.play_count, alone.last_played_on, carried=True)
            now = replace(Imported.of(self.state, source), played=played)
            self._revise(*importing.import_facts(self.state, source, now))

    def note_own_words(self, source: str, said: SourceWork | None) -> None:
        """What a source holds now because Slipmat put it there. Only its changes from this are imported later."""
        for fact in importing.note_said(self.state, source, said or SourceWork()):
            self._note(fact)

    def restore_work(self, shelved_revision: int) -> None:
        """Put back the grid, key and cues of earlier audio. They still need a review against this audio."""
        track = self.state
        wanted = next((shelved for shelved in track.shelved if shelved.revision == shelved_revision), None)
        if wanted is None:
            raise not_found("earlier work")
        work, displaced = wanted.work, track.reviewed
        facts = self._review_facts(Review(bpm=work.bpm, key=work.key, grid=work.grid, audio_replaced=True))
        if work.cues is not None:
            displaced = replace(displaced, cues=track.cues or None)
            facts += cues.facts_between(track.cues, cues.identify(work.cues, (), track.revision + 1, track.cues))
        self._revise(ShelfChanged(taken=(wanted,), put=self._shelve(displaced)), *facts)

    def undo(self, facts: Sequence[TrackFact], later: Sequence[TrackFact]) -> list[str]:
        """Reverse the facts, newest first, and say what was left. Whatever the `later` facts touched is left."""
        revision, left = self.state.revision + 1, []
        for fact in facts:
            inverses, sentences = undoing.inverse(self.state, fact, later)
            for inverse in inverses:
                self._note(inverse, revision)
            left += sentences
        return list(dict.fromkeys(left))

    def _change_cues(self, wanted: Cues) -> None:
        limits.check_cues(wanted)
        places = {(cue.seconds, cue.end_seconds) for cue in self.state.cues}
        for cue in wanted:
            if (cue.seconds, cue.end_seconds) not in places:
                self._check_inside(cue.end_seconds or cue.seconds)
        self._revise(*cues.facts_between(self.state.cues, wanted))

    def _check_inside(self, seconds: float) -> None:
        if seconds > min(self.state.duration_seconds + 1, MAX_SECONDS):
            raise invalid("past_the_end", f"{seconds:.3f} seconds is past the end of the track.")

    def _review_facts(self, review: Review) -> list[TrackFact]:
        before, after = Review.of(self.state).compare(review)
        return [ReviewChanged(before, after)] if before != after else []

    def _shelve(self, work: Preparation) -> tuple[ShelvedWork, ...]:
        track = self.state
        return (ShelvedWork(revision=track.revision, pcm_id=track.pcm_id, work=work),) if work.given() else ()

    def _lapse_approval(self, before: Track) -> None:
        """An approval covers only the tempo, key and grid that were shown."""
        approval = self.state.approval
        if approval and replace(self.state.shown, cues=None) != replace(before.shown, cues=None):
            self._note(ReviewChanged(Review(approval=approval), Review()))

    def _revise(self, *facts: TrackFact) -> None:
        """Record facts that make one new revision together."""
        revision = self.state.revision + 1
        for fact in facts:
            self._note(fact, revision)

    def _note(self, fact: TrackFact, revision: int | None = None) -> None:
        fact = replace(fact, track_id=self.id, revision=revision or self.state.revision)
        if isinstance(fact, OutlinedFact):
            fact = replace(fact, outline=Outline.of(evolve(self.state, fact)))
        before = self.state
        self.record(fact)
        if before.musical and _changes_mixing(fact, before, self.state):
            self._note(MixingChanged())


def _changes_mixing(fact: TrackFact, before: Track, after: Track) -> bool:
    """For the facts that carry no outline."""
    if isinstance(fact, WorkImported):
        return Outline.of(before) != Outline.of(after)
    return isinstance(fact, DetailsEdited) and fact.before.energy != fact.after.energy


def _relabelled(held: tuple[str, ...], add: Sequence[str], remove: Sequence[str]) -> tuple[str, ...]:
    """Letter case does not tell tags apart, here as in a search."""
    unwanted = {label.casefold() for label in remove}
    labels = [label for label in held if label.casefold() not in unwanted]
    known = unwanted | {label.casefold() for label in labels}
    for label in add:
        if label.casefold() not in known:
            known.add(label.casefold())
            labels.append(label)
    if len(labels) > MAX_LABELS:
        raise invalid("too_many_labels", f"A track has at most {MAX_LABELS} tags.")
    return tuple(labels)


def _sound_alike(before: NativeSummary | None, now: NativeSummary) -> bool:
    """Another decoder version or processor rounds the last bit differently: a new PCM identity for the same audio."""
    if before is None:
        return False
    figures = ("duration_seconds", "leading_silence_seconds", "loudness_lufs", "true_peak_dbtp")
    return all(abs((getattr(before, name) or 0) - (getattr(now, name) or 0)) < 0.011 for name in figures)
