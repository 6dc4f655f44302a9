"""`evolve`, the one function that says what each fact makes of a track."""

from msgspec.structs import replace

from slipmat_shared.contracts.track_facts import (
    AlbumRegrouped,
    ArtChanged,
    ArtChosen,
    AudioReplaced,
    CueFact,
    DetailsEdited,
    DuplicateDismissed,
    FileLost,
    FileObserved,
    GigsCounted,
    Imported,
    MixingChanged,
    OfferAnswered,
    PairMarked,
    Review,
    ReviewFact,
    ShelfChanged,
    TrackEvent,
    TrackFact,
    TrackMeasured,
    TrackRemoved,
    TrackRestored,
    TrackReviewed,
    TrackSnapshot,
    WorkImported,
)
from slipmat_shared.contracts.tracks import (
    AudioFile,
    Cues,
    Preparation,
    ShelvedWork,
    SourceWork,
    Tags,
    Track,
)


def evolve(track: Track | None, event: TrackEvent) -> Track:
    """The track after the event. It decides nothing and cannot fail, so every stored history replays."""
    if isinstance(event, TrackSnapshot):
        return event.state
    if isinstance(event, TrackRestored):
        return event.track
    assert track, "A track's history starts with the whole track"
    return replace(_with_fact(track, event), revision=event.revision)


def _with_fact(track: Track, fact: TrackFact) -> Track:
    match fact:
        case DetailsEdited():
            return replace(track, edited_details=track.edited_details.changed(fact.before, fact.after))
        case TrackMeasured():
            return _with_result(track, fact)
        case WorkImported():
            return _with_import(track, fact)
        case OfferAnswered():
            return replace(track, musical=fact.after.musical, offered=fact.after.offered)
        case CueFact():
            gone = {cue.id for cue in fact.before}
            return replace(track, cues=in_order((*(cue for cue in track.cues if cue.id not in gone), *fact.after)))
        case ReviewFact():
            return _with_review(track, fact)
        case ShelfChanged():
            return replace(track, shelved=(*(work for work in track.shelved if work not in fact.taken), *fact.put))
        case FileObserved() if fact.retagged_from:
            return replace(track, file=fact.file, tags=fact.tags, available=True)  # no import gives way to these
        case FileObserved():
            return _with_file(track, fact.file, fact.tags)
        case AudioReplaced():
            return _with_file(_with_new_audio(track, fact.revision), fact.file, fact.tags)
        case PairMarked():
            others = tuple(id for id in track.mixes_into if id != fact.next_id)
            return replace(track, mixes_into=(*others, fact.next_id) if fact.marked else others)
        case DuplicateDismissed():
            return replace(track, dismissed_as_duplicate=fact.dismissed)
        case MixingChanged():
            return track
        case FileLost():
            return replace(track, available=False)
        case ArtChanged():
            return _with_art(track, fact.art_id, track.chosen_art_id)
        case ArtChosen():
            return _with_art(track, track.found_art_id, fact.after)
        case AlbumRegrouped():
            return replace(track, album_split=fact.split)
        case GigsCounted():
            return replace(track, gigs={id: plays for id, plays in (track.gigs | fact.gigs).items() if plays})
        case TrackRemoved():
            return replace(track, deleted=True, purged=not fact.restorable)
    raise NotImplementedError(fact.topic())


def in_order(cues: Cues) -> Cues:
    return tuple(sorted(cues, key=lambda cue: (cue.seconds, cue.pad is None, cue.pad, cue.id)))


def work_on_audio(track: Track) -> Preparation:
    """All that people and imports have said about the music, which goes on the shelf if the audio is replaced."""
    mine, theirs = track.reviewed, track.imported
    grid = mine.grid if mine.bpm else theirs.grid
    return Preparation(bpm=mine.bpm or theirs.bpm, key=mine.key or theirs.key, grid=grid, cues=track.cues or None)


def _with_file(track: Track, file: AudioFile, tags: Tags) -> Track:
    """An imported tag gives way to a later change in the file."""
    old, new = track.tags.details.compare(tags.details)
    imported = replace(track.imported_details, **dict.fromkeys(old.given() | new.given()))
    return replace(track, file=file, tags=tags, available=True, imported_details=imported)


def _with_art(track: Track, found: str | None, chosen: str | None) -> Track:
    return replace(track, art_id=chosen or found, chosen_art_id=chosen, hidden_art_id=found if chosen else None)


def _with_new_audio(track: Track, revision: int) -> Track:
    """Grids, keys and cues belong to the old audio, so they go on the shelf. Names and ratings stay."""
    work = work_on_audio(track)
    shelved = (ShelvedWork(revision=track.revision, pcm_id=track.pcm_id, work=work),) if work.given() else ()
    return replace(
        track,
        basis_revision=revision,
        audio_revision=revision,
        pcm_id=None,
        native=None,
        native_pipeline=None,
        musical=None,
        musical_pipeline=None,
        offered=None,
        second_opinion=None,
        last_result=None,
        imports={source: SourceWork(details=said.details) for source, said in track.imports.items()},
        imported=Preparation(),
        reviewed=Preparation(),
        cues=(),
        approval=None,
        shelved=(*track.shelved, *shelved),
        audio_replaced=track.audio_replaced or bool(shelved or track.approval),
    )


def _with_result(track: Track, fact: TrackMeasured) -> Track:
    if fact.other_audio:
        track = _with_new_audio(track, fact.revision)
    elif track.pcm_id not in (None, fact.pcm_id):
        track = replace(track, musical=None, musical_pipeline=None, offered=None)
    return replace(
        track,
        pcm_id=fact.pcm_id,
        last_result=(fact.job_id, fact.stage),
        native=fact.native or track.native,
        native_pipeline=fact.native_pipeline or track.native_pipeline,
        musical=fact.musical or track.musical,
        offered=fact.offered if fact.musical else track.offered,
        musical_pipeline=fact.musical_pipeline or track.musical_pipeline,
        second_opinion=fact.second_opinion or track.second_opinion,
    )


def _with_review(track: Track, fact: ReviewFact) -> Track:
    review = Review.of(track).changed(fact.before, fact.after)
    if isinstance(fact, TrackReviewed):
        track = replace(track, basis_revision=fact.revision, last_result=None)
    reviewed = Preparation(bpm=review.bpm, key=review.key, grid=review.grid)
    return replace(track, reviewed=reviewed, approval=review.approval, audio_replaced=bool(review.audio_replaced))


def _with_import(track: Track, fact: WorkImported) -> Track:
    now = Imported.of(track, fact.source).changed(fact.before, fact.after)
    imports = {source: said for source, said in track.imports.items() if source != fact.source}
    if fact.source and now.said:
        imports[fact.source] = now.said
    if fact.source and fact.before.played != fact.after.played:
        counts = track.play_counts | {fact.source: now.played}
        track = replace(track, play_counts={source: plays for source, plays in counts.items() if plays})
    return replace(track, imported_details=now.details, imported=now.work, added_at=now.added_at, imports=imports)
