"""The track aggregate: what may change a track, and what each change leaves alone."""

from typing import Any, Self

from msgspec.structs import replace

from slipmat_shared.contracts.jobs import Job, Stage, StageResult
from slipmat_shared.contracts.reports import NativeSummary
from slipmat_shared.contracts.tracks import (
    Approval,
    AudioFile,
    AudioReplaced,
    Cue,
    CuesSet,
    Details,
    HumanWork,
    Preparation,
    ShelvedWork,
    Tags,
    Track,
    TrackAdded,
    TrackDeleted,
    TrackEdited,
    TrackEvent,
    TrackMeasured,
    TrackObserved,
    TrackRestored,
    TrackReviewed,
    WorkImported,
    WorkRestored,
)
from slipmat_shared.errors import conflict, invalid, not_found
from slipmat_shared.music.grid import Grid
from slipmat_shared.music.keys import Key
from slipmat_shared.storage.aggregate import StateAggregate


class TrackEntry(StateAggregate[Track]):
    kind = "track"

    def apply(self, event: TrackEvent) -> None:
        self.state = event.track

    @classmethod
    def add(cls, id: str, workspace: str, file: AudioFile, tags: Tags, at: float, *, uploaded: bool = False) -> Self:
        entry = cls(id, workspace)
        track = Track(id=id, revision=1, basis_revision=1, added_at=at, file=file, tags=tags, uploaded=uploaded)
        entry.record(TrackAdded(track))
        return entry

    # What the library sees

    def observe(self, file: AudioFile, tags: Tags) -> None:
        """Its file was read again, here or at a new path."""
        if file.fingerprint == self.state.file.fingerprint:
            self._note(TrackObserved, file=file, tags=tags, available=True)
        else:
            self.record(AudioReplaced(replace(_with_new_audio(self.state), file=file, tags=tags, available=True)))

    def lose(self) -> None:
        self._note(TrackObserved, available=False)

    def set_art(self, art_id: str | None) -> None:
        self._note(TrackObserved, art_id=art_id)

    def delete(self) -> None:
        self._note(TrackDeleted, deleted=True)

    def restore(self) -> None:
        """Back from deletion with all its human work. Its reports went with it, so it is analysed again."""
        self._note(TrackRestored, deleted=False)

    # What analysis finds

    def take_result(self, job: Job, stage: Stage, result: StageResult) -> None:
        track, marker = self.state, (job.id, stage)
        if track.last_result == marker:
            return
        if track.deleted or job.current_revision < track.basis_revision:
            raise conflict("stale", "The track was reviewed, or its file changed, during analysis.")
        revision = track.revision + 1
        if track.pcm_id not in (None, result.pcm_id):
            if stage is not Stage.NATIVE or not result.native:
                raise conflict("stale", "The file's audio has changed since it was measured.")
            if not _sound_alike(track.native, result.native):
                track = _with_new_audio(track)
            track = replace(track, musical=None, musical_pipeline=None)
        if result.native:
            track = replace(track, native=result.native, native_pipeline=result.native_pipeline)
        if result.musical:
            track = replace(track, musical=result.musical, musical_pipeline=result.pipeline)
        opinion = result.second_opinion or track.second_opinion
        self.record(
            TrackMeasured(
                replace(track, revision=revision, pcm_id=result.pcm_id, last_result=marker, second_opinion=opinion)
            )
        )

    # What people do

    def expect(self, revision: int | None) -> None:
        if revision not in (None, self.state.revision):
            detail = "This track has changed since you opened it. Reload it, and make your change again."
            raise conflict("stale_revision", detail, revision=self.state.revision)

    def review(self, bpm: float | None, key: Key | None, grid: Grid | None, user: str | None, at: float) -> None:
        """Fix what is shown, with the corrections, so that no later prediction can move it."""
        track, shown = self.state, self.state.shown
        if grid:
            self._check_inside(grid.segments[-1].start_seconds)
            tempos = [segment.bpm for segment in grid.segments]
            if bpm and not min(tempos) - 0.01 <= bpm <= max(tempos) + 0.01:
                raise invalid("bpm_contradicts_grid", "The BPM is not the grid's tempo. Send one or the other.")
            bpm = bpm or grid.main_bpm(track.duration_seconds)
        elif bpm and shown.grid and bpm != shown.bpm:
            grid = shown.grid.at_tempo(bpm)
        self._revise(
            TrackReviewed,
            reviewed=replace(track.reviewed, bpm=bpm or shown.bpm, key=key or shown.key, grid=grid or shown.grid),
            approval=Approval(user=user, revision=track.revision, at=at),
            basis_revision=track.revision + 1,
            last_result=None,
            audio_replaced=False,
        )

    def edit(self, details: Details, revert: tuple[str, ...] = ()) -> None:
        kept = replace(self.state.edited_details, **dict.fromkeys(revert))
        self._revise(TrackEdited, edited_details=details.over(kept))

    def set_cues(self, cues: tuple[Cue, ...]) -> None:
        pads = [cue.pad for cue in cues if cue.pad is not None]
        if len(pads) != len(set(pads)):
            raise invalid("pad_taken", "Two hot cues are on the same pad.")
        for cue in cues:
            self._check_inside(cue.end_seconds or cue.seconds)
        in_order = tuple(sorted(cues, key=lambda cue: cue.seconds))
        self._revise(CuesSet, reviewed=replace(self.state.reviewed, cues=in_order))

    def import_work(self, details: Details, work: Preparation, added_at: float | None = None) -> None:
        """From other DJ software. It outranks predictions, and never what a person did here."""
        added_at = added_at or self.state.added_at
        self._revise(WorkImported, imported_details=details, imported=work, added_at=added_at)

    def adopt(self, work: HumanWork, user: str | None, at: float) -> None:
        """From another Slipmat. What has been done here wins, and work on other audio goes on the shelf."""
        track = self.state
        changes: dict[str, Any] = {
            "added_at": work.added_at,
            "edited_details": track.edited_details.over(work.edited_details),
            "imported_details": track.imported_details.over(work.imported_details),
        }
        if not (track.approval or track.shelved) and track.reviewed == track.imported == Preparation():
            approval = Approval(user=user, revision=track.revision, at=at) if work.approved else None
            # Shelved work is named by its revision, which must not clash with one that is still to come.
            shelved = tuple(replace(old, revision=-number) for number, old in enumerate(work.shelved, 1))
            theirs = replace(track, imported=work.imported, reviewed=work.reviewed, approval=approval, shelved=shelved)
            if work.fingerprint != track.file.fingerprint:
                theirs = _with_new_audio(theirs)
            changes |= {
                name: getattr(theirs, name)
                for name in ("imported", "reviewed", "approval", "shelved", "audio_replaced")
            }
        self._revise(WorkImported, **changes)

    def restore_work(self, shelved_revision: int) -> None:
        """Put back the grid, key and cues of earlier audio. They still need a review against this audio."""
        track = self.state
        wanted = next((shelved for shelved in track.shelved if shelved.revision == shelved_revision), None)
        if wanted is None:
            raise not_found("earlier work")
        others = tuple(shelved for shelved in track.shelved if shelved is not wanted)
        shelved = (*others, *_shelve(track, track.reviewed))
        self._revise(WorkRestored, reviewed=wanted.work, shelved=shelved, approval=None, audio_replaced=True)

    def _check_inside(self, seconds: float) -> None:
        if seconds > self.state.duration_seconds + 1:
            raise invalid("past_the_end", f"{seconds:.3f} seconds is past the end of the track.")

    def _revise(self, event: type[TrackEvent], **changes: Any) -> None:
        if replace(self.state, **changes) != self.state:
            self._note(event, revision=self.state.revision + 1, **changes)


def _with_new_audio(track: Track) -> Track:
    """Grids, keys and cues belong to the old audio, so they go on the shelf. Names and ratings stay."""
    mine, theirs = track.reviewed, track.imported
    work = Preparation(
        bpm=mine.bpm or theirs.bpm,
        key=mine.key or theirs.key,
        grid=mine.grid if mine.bpm else theirs.grid,
        cues=theirs.cues if mine.cues is None else mine.cues,
    )
    newly_shelved = _shelve(track, work)
    return replace(
        track,
        revision=track.revision + 1,
        basis_revision=track.revision + 1,
        pcm_id=None,
        native=None,
        native_pipeline=None,
        musical=None,
        musical_pipeline=None,
        second_opinion=None,
        last_result=None,
        imported=Preparation(),
        reviewed=Preparation(),
        approval=None,
        shelved=(*track.shelved, *newly_shelved),
        audio_replaced=track.audio_replaced or bool(newly_shelved or track.approval),
    )


def _shelve(track: Track, work: Preparation) -> tuple[ShelvedWork, ...]:
    return () if work == Preparation() else (ShelvedWork(revision=track.revision, pcm_id=track.pcm_id, work=work),)


def _sound_alike(before: NativeSummary | None, now: NativeSummary) -> bool:
    """Another decoder version or processor rounds the last bit differently: a new PCM identity for the same audio."""
    if before is None:
        return False
    figures = ("duration_seconds", "leading_silence_seconds", "loudness_lufs", "true_peak_dbtp")
    return all(abs((getattr(before, name) or 0) - (getattr(now, name) or 0)) < 0.011 for name in figures)
