"""A track's changes in plain words, such as "Rated 3 to 5" and "Cue B moved"."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_uppercase

from slipmat_catalog.tracks.merging import changed_cue_parts, changed_fields, cue_pairs, part_of
from slipmat_catalog.wording import joined, quoted
from slipmat_shared import paths
from slipmat_shared.contracts import format_1
from slipmat_shared.contracts.evolve_track import evolve
from slipmat_shared.contracts.track_commands import EditTracks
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
    OfferAnswered,
    PairMarked,
    ReviewChanged,
    ShelfChanged,
    TrackAdded,
    TrackEvent,
    TrackMeasured,
    TrackRemoved,
    TrackRestored,
    TrackReviewed,
    WorkImported,
)
from slipmat_shared.contracts.tracks import Cue, Track
from slipmat_shared.wording import counted

CUES_NAMED = 3

_FIELD_NAMES = {"labels": "tags", "tempo": "tempo or grid", "added_at": "date added"}


def field_name(field: str) -> str:
    return _FIELD_NAMES.get(field, field.replace("_", " "))


def track_name(track: Track) -> str:
    details = track.details
    title = details.title or paths.display(os.path.basename(track.file.path))
    return (f"{details.artist} - {title}" if details.artist else title)[:200]


def cue_name(cue: Cue) -> str:
    kind = "Cue" if cue.end_seconds is None else "Loop"
    if cue.pad is not None:
        return f"{kind} {ascii_uppercase[cue.pad]}"
    minutes, seconds = divmod(int(cue.seconds), 60)
    return f"Memory {kind.lower()} at {minutes}:{seconds:02}"


def describe(track: Track | None, events: Sequence[TrackEvent]) -> str:
    """What the events did to the track, as it stood before them."""
    sentences: list[str] = []
    for event in events:
        after = evolve(track, event)
        sentences += _sentences(track or after, after, event)
        track = after
    return joined(list(dict.fromkeys(sentences))) or "Saved with no visible change"


def describe_bulk_edit(edit: EditTracks) -> str:
    sentences = [_detail_set(name, None, value) for name, value in edit.details.given().items() if name != "labels"]
    if edit.details.labels is not None:
        sentences.append("Tags replaced" if edit.details.labels else "Tags cleared")
    sentences += _labels_changed(edit.remove_labels, edit.add_labels)
    sentences += [f"{field_name(name).capitalize()} put back to the file's" for name in edit.revert]
    return joined(sentences)


def _sentences(before: Track, after: Track, event: TrackEvent) -> Iterator[str]:
    match event:
        case TrackAdded():
            yield "Uploaded" if after.uploaded else "Added to the library"
        case DetailsEdited() | format_1.TrackEditedV1():
            yield from _details(before, after)
        case CueFact() | format_1.CuesSetV1():
            yield from _cues(before, after)
        case TrackReviewed() | format_1.TrackReviewedV1():
            yield from _music(before, after)
            yield "Approved"
        case OfferAnswered():
            yield from _music(before, after)
            yield "Newer grid on offer again" if after.offered else "Offer of a newer grid answered"
        case ReviewChanged():
            yield from _music(before, after)
            if before.approval != after.approval:
                yield "Approved" if after.approval else "No longer approved"
            elif before.shown == after.shown and before.reviewed != after.reviewed:
                is_settled = len(after.reviewed.given()) > len(before.reviewed.given())
                yield "Tempo, grid or key settled as it was" if is_settled else "Tempo, grid or key no longer settled"
        case WorkImported() | format_1.WorkImportedV1():
            yield from _imported(before, after, event.source if isinstance(event, WorkImported) else None)
        case ShelfChanged(taken=()):
            yield "Work on other audio put on the shelf"
        case ShelfChanged() | format_1.WorkRestoredV1():
            yield "Earlier work taken from the shelf"
        case TrackMeasured() | format_1.TrackMeasuredV1():
            yield _measured(before, after)
        case ArtChosen():
            yield "Cover art set" if event.after else "Cover art put back to the file's"
        case FileObserved() if event.retagged_from:
            yield "Tags written to the file"
        case FileObserved() | FileLost() | ArtChanged() | format_1.TrackObservedV1():
            yield from _file(before, after)
        case PairMarked():
            yield "A track marked to follow it" if event.marked else "A track no longer marked to follow it"
        case DuplicateDismissed():
            yield "Kept beside its copies" if event.dismissed else "Listed among the duplicates again"
        case GigsCounted():
            yield _gigs(before, after)
        case AlbumRegrouped():
            yield "Album told apart from another of that title" if event.split else "Album grouped as one again"
        case AudioReplaced() | format_1.AudioReplacedV1():
            yield "The file's audio was replaced"
        case TrackRemoved() | format_1.TrackDeletedV1():
            yield "Removed"
        case TrackRestored() | format_1.TrackRestoredV1():
            yield "Restored"


def _details(before: Track, after: Track) -> Iterator[str]:
    for name in changed_fields(before.details, after.details) or changed_fields(
        before.edited_details, after.edited_details
    ):
        old, new = getattr(before.details, name), getattr(after.details, name)
        if name == "labels":
            gone = [label for label in old or () if label not in (new or ())]
            yield from _labels_changed(gone, [label for label in new or () if label not in (old or ())])
        else:
            yield _detail_set(name, old, new)


def _detail_set(name: str, old: object, new: object) -> str:
    field = field_name(name).capitalize()
    if not new:
        return f"{field} cleared"
    replaced = bool(old) and old != new
    if name == "rating":
        return f"Rated {old} to {new}" if replaced else f"Rated {new}"
    old, new = (value if isinstance(value, int) else quoted(value) for value in (old, new))
    return f"{field} changed from {old} to {new}" if replaced else f"{field} set to {new}"


def _labels_changed(removed: Sequence[str], added: Sequence[str]) -> list[str]:
    return [*(f"Tagged {quoted(label)}" for label in added), *(f"Tag {quoted(label)} removed" for label in removed)]


def _cues(before: Track, after: Track) -> Iterator[str]:
    changes: dict[str, list[Cue]] = {}
    for old, new in cue_pairs(before.cues, after.cues).values():
        if old and new:
            for part in changed_cue_parts(old, new):
                changes.setdefault(_cue_change(old, new, part), []).append(old)
        elif cue := old or new:
            changes.setdefault("added" if new else "removed", []).append(cue)
    for change, cues in changes.items():
        if len(cues) > CUES_NAMED:
            yield f"{counted(len(cues), 'cue')} {change}"
        else:
            yield from (f"{cue_name(cue)} {change}" for cue in cues)


def _cue_change(old: Cue, new: Cue, part: str) -> str:
    if part == "place":
        return "resized" if old.seconds == new.seconds else "moved"
    if part == "pad":
        return "taken off its pad" if new.pad is None else f"put on pad {ascii_uppercase[new.pad]}"
    if part == "name":
        return f"named {quoted(new.name)}" if new.name else "no longer named"
    return "recoloured"


def _music(before: Track, after: Track) -> Iterator[str]:
    old, new = before.shown, after.shown
    if old.bpm != new.bpm:
        tempos = [f"{bpm:g}" for bpm in (old.bpm, new.bpm) if bpm]
        yield f"Tempo {' to '.join(tempos)} BPM" if new.bpm else "Tempo cleared"
    elif old.grid != new.grid:
        yield "Grid adjusted"
    if old.key != new.key:
        yield f"Key {' to '.join(key for key in (old.key, new.key) if key)}" if new.key else "Key cleared"


def _imported(before: Track, after: Track, source: str | None) -> Iterator[str]:
    fields = changed_fields(before.imported_details, after.imported_details)
    fields += changed_fields(before.imported, after.imported)
    if is_counted := bool(after.play_counts) and before.play_counts != after.play_counts:
        fields.append("play_count")
    names = _listed(tuple(fields))
    kept = (getattr(layer, name, None) for name in fields for layer in (after.imported_details, after.imported))
    if names and not is_counted and all(value is None for value in kept):
        yield f"Imported {names} given up"
    else:
        origin = f" from {source.partition(':')[0]}" if source else ""
        yield f"Imported {names}{origin}" if names else f"Read{origin or ' from an import'}"


@lru_cache(maxsize=256)  # an import says the same of thousands of tracks
def _listed(fields: tuple[str, ...]) -> str:
    return ", ".join(dict.fromkeys(field_name(part_of(name)).replace(" or ", " and ") for name in fields))


def _gigs(before: Track, after: Track) -> str:
    if more := len(after.gigs) - len(before.gigs):
        return f"Played at {counted(more, 'gig')}" if more > 0 else f"No longer counted at {counted(-more, 'gig')}"
    return "A gig at which it was played changed"


def _measured(before: Track, after: Track) -> str:
    if after.basis_revision != before.basis_revision:
        return "Measured, and found to hold other audio"
    if after.offered and after.offered != before.offered:
        return "Analysed: the grid was kept, and a newer one is on offer"
    if after.second_opinion != before.second_opinion:
        return "Second opinion taken"
    if after.musical and after.last_result and after.last_result[1] != "native":
        found = [f"{after.musical.bpm:g} BPM"] if after.musical.bpm else []
        found += [after.musical.key] if after.musical.key else []
        return f"Analysed: {', '.join(found)}" if found else "Analysed"
    return "Loudness and waveform measured"


def _file(before: Track, after: Track) -> Iterator[str]:
    if before.available != after.available:
        yield "File found again" if after.available else "File went missing"
    if (before.file.library_id, before.file.path) != (after.file.library_id, after.file.path):
        yield f"File moved to {quoted(paths.display(after.file.path))}"
    if before.tags != after.tags:
        yield "The file's tags changed"
    elif before.file.modified_ns != after.file.modified_ns:
        yield "File saved again"
    if before.found_art_id != after.found_art_id:
        yield "Cover art found" if after.found_art_id else "Cover art gone"
