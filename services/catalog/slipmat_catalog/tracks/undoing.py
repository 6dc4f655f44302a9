"""The inverse of each fact that a person can record on a track. It leaves what has changed since, and names it."""

from collections.abc import Sequence

from msgspec.structs import replace

from slipmat_catalog.tracks import cues
from slipmat_catalog.tracks.importing import import_facts
from slipmat_catalog.tracks.merging import (
    changed_cue_parts,
    changed_fields,
    cue_pairs,
    merge_cues,
    merge_fields,
    merge_labels,
    part_of,
)
from slipmat_catalog.tracks.sentences import cue_name, field_name
from slipmat_shared.contracts.track_facts import (
    ArtChosen,
    CueFact,
    DetailsEdited,
    DuplicateDismissed,
    Imported,
    MixingChanged,
    OfferAnswered,
    PairMarked,
    Predictions,
    Review,
    ReviewChanged,
    ReviewFact,
    ShelfChanged,
    TrackFact,
    WorkImported,
)
from slipmat_shared.contracts.tracks import Details, Preparation, Track

Inverse = tuple[Sequence[TrackFact], list[str]]
"""The facts to record, and a sentence for each thing that was left."""

_OTHER_AUDIO = "Its audio has been replaced since"


def inverse(track: Track, fact: TrackFact, later: Sequence[TrackFact]) -> Inverse:
    if isinstance(fact, CueFact | ReviewFact | ShelfChanged) and fact.revision < track.audio_revision:
        return [], [_OTHER_AUDIO]
    match fact:
        case DetailsEdited():
            return _details(track, fact, [other for other in later if isinstance(other, DetailsEdited)])
        case CueFact():
            return _cues(track, fact, [other for other in later if isinstance(other, CueFact)])
        case ReviewFact():
            return _review(track, fact, [other for other in later if isinstance(other, ReviewFact)])
        case OfferAnswered() if fact.after == Predictions(track.musical, track.offered):
            return [OfferAnswered(fact.after, fact.before)], []
        case OfferAnswered():
            return [], _changed_since(["analysis"])
        case WorkImported():
            return _import(track, fact)
        case PairMarked():
            stands = fact.marked == (fact.next_id in track.mixes_into)
            return [PairMarked(fact.next_id, not fact.marked)] if stands else [], []
        case DuplicateDismissed():
            stands = fact.dismissed == track.dismissed_as_duplicate
            return [DuplicateDismissed(not fact.dismissed)] if stands else [], []
        case MixingChanged():
            return [], []  # Undoing the fact before it records another.
        case ArtChosen():
            stands = track.chosen_art_id == fact.after and not any(isinstance(other, ArtChosen) for other in later)
            return ([ArtChosen(fact.after, fact.before)], []) if stands else ([], _changed_since(["cover_art"]))
        case ShelfChanged():
            taken = tuple(work for work in fact.put if work in track.shelved)
            put = tuple(work for work in fact.taken if work not in track.shelved)
            return [ShelfChanged(taken, put)] if taken or put else [], []
    raise NotImplementedError(f"{fact.topic()} was recorded in an action, and has no inverse")


def _details(track: Track, fact: DetailsEdited, later: Sequence[DetailsEdited]) -> Inverse:
    edited = track.edited_details
    locked = {name for other in later for name in changed_fields(other.before, other.after)}
    merged, left = merge_fields(fact.after, fact.before, edited, locked)
    if "labels" in left:
        # Tags are undone one by one, so those that were added or removed later stay as they are.
        left.remove("labels")
        touched = {
            label for other in later for label in {*_labels(track, other.before)} ^ {*_labels(track, other.after)}
        }
        labels = merge_labels(_labels(track, fact.after), _labels(track, fact.before), _labels(track, edited), touched)
        merged = replace(merged, labels=labels)
    return [DetailsEdited(*edited.compare(merged))] if merged != edited else [], _changed_since(left)


def _labels(track: Track, edited: Details) -> tuple[str, ...]:
    return edited.over(track.unedited_details).labels or ()


def _cues(track: Track, fact: CueFact, later: Sequence[CueFact]) -> Inverse:
    locked = {
        (id, part)
        for other in later
        for id, pair in cue_pairs(other.before, other.after).items()
        for part in changed_cue_parts(*pair)
    }
    merged, conflicts = merge_cues(fact.after, fact.before, track.cues, locked)
    return cues.facts_between(track.cues, merged), [f"{cue_name(cue)} {cause}" for cue, cause in conflicts]


def _review(track: Track, fact: ReviewFact, later: Sequence[ReviewFact]) -> Inverse:
    review = Review.of(track)
    locked = {part_of(name) for other in later for name in changed_fields(other.before, other.after)}
    merged, left = merge_fields(fact.after, fact.before, review, locked)
    if "approval" in left:
        # A later approval stands, so the track is not flagged again.
        merged = replace(merged, audio_replaced=review.audio_replaced)
    named = [part for part in left if part != "audio_replaced"]
    return [ReviewChanged(*review.compare(merged))] if merged != review else [], _changed_since(named)


def _import(track: Track, fact: WorkImported) -> Inverse:
    now, before, after = Imported.of(track, fact.source), fact.before, fact.after
    details, left = merge_fields(after.details or Details(), before.details or Details(), track.imported_details, ())
    base, theirs = (replace(side, details=None, work=None) for side in (after, before))
    merged, _ = merge_fields(base, theirs, replace(now, details=details), ())
    if fact.revision < track.audio_revision:
        sentences = [_OTHER_AUDIO] if after.work else []
    else:
        work, music = merge_fields(after.work or Preparation(), before.work or Preparation(), track.imported, ())
        merged, sentences = replace(merged, work=work), _changed_since(music)
    return import_facts(track, fact.source, merged), _changed_since(left) + sentences


def _changed_since(parts: Sequence[str]) -> list[str]:
    return [f"Its {field_name(part)} {'have' if part == 'labels' else 'has'} changed since" for part in parts]
