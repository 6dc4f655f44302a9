"""What can happen to a track. `evolve_track` says what each fact makes of it."""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from slipmat_shared.contracts.activity import Fact
from slipmat_shared.contracts.jobs import FileStamp, Stage
from slipmat_shared.contracts.messages import Event
from slipmat_shared.contracts.reports import MusicalSummary, NativeSummary, SecondOpinion
from slipmat_shared.contracts.tracks import (
    Approval,
    AudioFile,
    Cue,
    Cues,
    Details,
    Opinions,
    Plays,
    Preparation,
    ShelvedWork,
    SourceWork,
    Tags,
    Track,
)
from slipmat_shared.music.grid import Grid
from slipmat_shared.music.keys import Key


class Outline(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What analysis and mixing need to know of a track, so that they need not keep a copy of it."""

    basis_revision: int
    library_id: str
    path: bytes
    size_bytes: int
    modified_ns: int
    uploaded: bool = False
    available: bool = True
    deleted: bool = False
    purged: bool = False
    pcm_id: str | None = None
    analysed: bool = False
    bpm: float | None = None
    key: Key | None = None
    energy: int | None = None
    vocals_in_intro: bool = False
    vocals_in_outro: bool = False

    @classmethod
    def of(cls, track: Track) -> Self:
        musical = track.musical
        return cls(
            basis_revision=track.basis_revision,
            library_id=track.file.library_id,
            path=track.file.path,
            size_bytes=track.file.size_bytes,
            modified_ns=track.file.modified_ns,
            uploaded=track.uploaded,
            available=track.available,
            deleted=track.deleted,
            purged=track.purged,
            pcm_id=track.pcm_id,
            analysed=musical is not None,
            bpm=track.shown.bpm,
            key=track.shown.key,
            energy=track.energy,
            vocals_in_intro=bool(musical and musical.vocals_in_intro),
            vocals_in_outro=bool(musical and musical.vocals_in_outro),
        )


class TrackSnapshot(Event, frozen=True):
    """It carries the whole track: a new one, or any change that format 1 stored (see `format_1`)."""

    track: Track

    @property
    def state(self) -> Track:
        """The track in today's form."""
        return _from_snapshot(self.track)

    @property
    def track_id(self) -> str:
        return self.track.id

    @property
    def revision(self) -> int:
        return self.track.revision

    @property
    def outline(self) -> Outline:
        return Outline.of(self.state)


class TrackAdded(TrackSnapshot, tag="catalog.track_added.v1", frozen=True): ...


class TrackFact(Fact, frozen=True, kw_only=True):
    """The aggregate fills in these fields as it records the fact."""

    track_id: str = ""
    revision: int = 0
    """The track's revision from now on."""


class OutlinedFact(TrackFact, frozen=True, kw_only=True):
    """A fact that can matter to analysis or to mixing. Edits and imports, which come in bulk, are not such facts."""

    outline: Outline | None = None


TrackEvent = TrackSnapshot | TrackFact


# What the library sees


class FileObserved(OutlinedFact, tag="catalog.file_observed.v1", frozen=True):
    """Its file was moved, retagged or found again. The audio is the same."""

    file: AudioFile
    tags: Tags
    retagged_from: FileStamp | None = None
    """Slipmat itself wrote these tags into the file that had this stamp, and proved that its audio is the same."""


class FileLost(OutlinedFact, tag="catalog.file_lost.v1", frozen=True): ...


class AudioReplaced(OutlinedFact, tag="catalog.audio_replaced.v2", frozen=True):
    file: AudioFile
    tags: Tags


class ArtChanged(TrackFact, tag="catalog.art_changed.v1", frozen=True):
    art_id: str | None


class AlbumRegrouped(TrackFact, tag="catalog.album_regrouped.v1", frozen=True):
    """The tracks that share its album's title and folder turned out to be several artists' albums, or one again."""

    split: bool


class GigsCounted(TrackFact, tag="catalog.gigs_counted.v1", frozen=True):
    """Gigs at which it was played have changed. By each one's id, with None where it no longer counts."""

    gigs: dict[str, Plays | None]


class TrackRemoved(OutlinedFact, tag="catalog.track_removed.v1", frozen=True):
    restorable: bool
    """False once its file or its library has gone for good. Until then its reports are kept."""


class TrackRestored(OutlinedFact, tag="catalog.track_restored.v2", frozen=True):
    """It carries the whole track, so that a follower may forget a removed one."""

    track: Track


# What analysis finds


class TrackMeasured(OutlinedFact, tag="catalog.track_measured.v2", frozen=True, kw_only=True):
    """One stage's result. What is None stays as it was."""

    job_id: str
    stage: Stage
    pcm_id: str
    other_audio: bool = False
    """The file turned out to hold other audio than was measured before."""
    native: NativeSummary | None = None
    native_pipeline: str | None = None
    musical: MusicalSummary | None = None
    musical_pipeline: str | None = None
    second_opinion: SecondOpinion | None = None
    offered: MusicalSummary | None = None
    """It goes with `musical`: where that is given, None withdraws an earlier offer."""


class ResultRefused(Event, tag="catalog.result_refused.v1", frozen=True):
    track_id: str
    job_id: str
    detail: str


# What people do. `before` and `after` hold only what changed.


class Predictions(Struct, frozen=True):
    musical: MusicalSummary | None
    offered: MusicalSummary | None = None


class OfferAnswered(OutlinedFact, tag="catalog.offer_answered.v1", frozen=True):
    """A newer grid was taken or turned down, or that answer was undone."""

    before: Predictions
    after: Predictions


class DetailsEdited(TrackFact, tag="catalog.details_edited.v1", frozen=True):
    """A field that is missing from one side followed the file or an import at that time."""

    before: Details
    after: Details


class MixingChanged(OutlinedFact, tag="catalog.mixing_changed.v1", frozen=True):
    """It follows an edit or an import that changed an analysed track's tempo, key or energy, to carry the outline."""


class PairMarked(TrackFact, tag="catalog.pair_marked.v1", frozen=True):
    """Another track was marked as a good one to play after this one, or that mark was taken away."""

    next_id: str
    marked: bool


class DuplicateDismissed(TrackFact, tag="catalog.duplicate_dismissed.v1", frozen=True):
    """It is wanted beside its copies, or no longer is."""

    dismissed: bool


class ArtChosen(TrackFact, tag="catalog.art_chosen.v1", frozen=True):
    """None is the art of its file or its folder."""

    before: str | None
    after: str | None


class CueFact(TrackFact, frozen=True):
    before: Cues = ()
    after: Cues = ()


class CuesAdded(CueFact, tag="catalog.cues_added.v1", frozen=True): ...


class CuesChanged(CueFact, tag="catalog.cues_changed.v1", frozen=True): ...


class CuesRemoved(CueFact, tag="catalog.cues_removed.v1", frozen=True): ...


class Review(Opinions, frozen=True, kw_only=True):
    """What a person has settled about a track's music."""

    bpm: float | None = None
    key: Key | None = None
    grid: Grid | None = None
    approval: Approval | None = None
    audio_replaced: bool | None = None

    @classmethod
    def of(cls, track: Track) -> Self:
        work, flagged = track.reviewed, track.audio_replaced or None
        return cls(bpm=work.bpm, key=work.key, grid=work.grid, approval=track.approval, audio_replaced=flagged)


class ReviewFact(OutlinedFact, frozen=True):
    before: Review
    after: Review


class TrackReviewed(ReviewFact, tag="catalog.track_reviewed.v2", frozen=True):
    """It was approved, with any corrections."""


class ReviewChanged(ReviewFact, tag="catalog.review_changed.v1", frozen=True):
    """Its approval was withdrawn or has lapsed, or earlier corrections were put back."""


class Imported(Opinions, frozen=True, kw_only=True):
    """What imports have made of a track, and what one source said last. Cues have facts of their own."""

    details: Details | None = None
    work: Preparation | None = None
    added_at: float | None = None
    said: SourceWork | None = None
    played: Plays | None = None

    @classmethod
    def of(cls, track: Track, source: str | None) -> Self:
        return cls(
            details=track.imported_details,
            work=track.imported,
            added_at=track.added_at,
            said=track.imports.get(source) if source else None,
            played=track.play_counts.get(source) if source else None,
        )


class WorkImported(TrackFact, tag="catalog.work_imported.v2", frozen=True):
    source: str | None
    """None where imported values came from another Slipmat, or were given up for the file's."""
    before: Imported
    after: Imported


class ShelfChanged(TrackFact, tag="catalog.shelf_changed.v1", frozen=True):
    """Work on earlier audio was taken from the shelf, or put on it."""

    taken: tuple[ShelvedWork, ...] = ()
    put: tuple[ShelvedWork, ...] = ()


def _from_snapshot(track: Track) -> Track:
    """Format 1 kept cues, without identities, in two layers, and imported from rekordbox alone."""
    if track.deleted:
        track = replace(track, purged=True)  # it dropped a removed track's reports
    if track.reviewed.cues is None and track.imported.is_blank and track.imported_details.is_blank:
        return track
    mine, theirs = _identified(track.reviewed.cues), _identified(track.imported.cues)
    said = SourceWork(details=track.imported_details, work=replace(track.imported, cues=theirs))
    return replace(
        track,
        cues=(theirs if mine is None else mine) or (),
        reviewed=replace(track.reviewed, cues=None),
        imported=replace(track.imported, cues=None),
        imports={} if said == SourceWork() else {"rekordbox": said},
    )


def _identified(cues: Cues | None) -> Cues | None:
    """Named by pad or by place, so that a cue has one identity in both layers."""
    if cues is None:
        return None
    named: dict[str, Cue] = {}
    for cue in cues:
        id = f"at-{cue.seconds * 1000:.0f}" if cue.pad is None else f"pad-{cue.pad}"
        id = f"{id}-{len(named)}" if id in named else id
        named[id] = replace(cue, id=id)
    return tuple(named.values())
