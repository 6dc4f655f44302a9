"""What one track takes over from another, as pure functions."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from slipmat_catalog.tracks.cues import same_place, shifted
from slipmat_catalog.tracks.sentences import cue_name
from slipmat_shared.contracts.sounds import Passage
from slipmat_shared.contracts.track_facts import Imported, Review
from slipmat_shared.contracts.tracks import MAX_CUES, MAX_LABELS, Cue, Cues, Details, Preparation, Track
from slipmat_shared.music.grid import grid_of

PADS = 8
"""A cue whose pad is taken gets a free one among those that every player has."""

_SAME_PLACE_SECONDS = 0.02
_EARLY_SECONDS = 0.05
_HEARD_SECONDS = 0.4
_ALBUM_FIELDS = ("album", "album_artist", "track_number", "disc_number")


def everywhere(shift_seconds: float) -> list[Passage]:
    """The one passage that two copies share."""
    return [Passage(-math.inf, math.inf, shift_seconds)]


def carried_cues(source: Cues, target: Track, passages: Sequence[Passage]) -> tuple[Cues, list[str]]:
    """All of the target's cues from now on, and a sentence for each of the source's that is not as it was."""
    held, remarks, arriving = list(target.cues), [], []
    for cue in source:
        moved = _moved(cue, passages, target.duration_seconds)
        if moved is None:
            remarks.append(f"{cue_name(cue)} marks audio that the other track does not have")
        else:
            arriving.append((cue, moved))
    # Those whose pads are free go first, so that a displaced cue cannot take one of them.
    for cue, moved in sorted(arriving, key=lambda pair: any(own.pad == pair[0].pad for own in target.cues)):
        # A program may keep a memory cue and a hot cue at one place, and both belong.
        twins = [own for own in held if same_place(own, moved, _SAME_PLACE_SECONDS)]
        taken = {own.pad for own in held} - {None}
        pad = cue.pad if cue.pad not in taken else min(set(range(PADS)) - taken, default=None)
        if twin := next((own for own in twins if (own.pad is None) in (cue.pad is None, pad is None)), None):
            held[held.index(twin)] = replace(twin, name=twin.name or cue.name, colour=twin.colour or cue.colour)
        elif len(held) >= MAX_CUES:
            remarks.append(f"{cue_name(cue)} was left out, since a track has at most {MAX_CUES} cues")
        else:
            held.append(replace(moved, pad=pad))
            if pad != cue.pad:
                remarks.append(f"{cue_name(cue)} became {cue_name(held[-1])}, since its pad was taken")
    return tuple(held), remarks


def carried_details(copy: Track, kept: Track) -> Details:
    """The edits that fill the kept track's blanks. What a person corrected on the copy also outranks a file's tags."""
    theirs, ours = copy.details.given(), kept.details.given()
    if kept.details.album:
        theirs = {name: value for name, value in theirs.items() if name not in _ALBUM_FIELDS}
    if copy.details.artist and not kept.details.artist:
        ours.pop("title", None)  # it was only the file's name
    wanted = {name: value for name, value in theirs.items() if value and not ours.get(name)}
    wanted |= copy.edited_details.given()
    wanted = {name: value for name, value in wanted.items() if name not in kept.edited_details.given()}
    wanted["rating"] = max(copy.details.rating or 0, kept.details.rating or 0) or None
    labels = {label.casefold(): label for label in (*(copy.details.labels or ()), *(kept.details.labels or ()))}
    own = kept.details.labels or ()
    new = [label for label in labels.values() if label not in own]
    wanted["labels"] = (*own, *new)[:MAX_LABELS] if new else None
    return Details(**{name: value for name, value in wanted.items() if value != getattr(kept.details, name)})


def carried_music(copy: Track, kept: Track, shift_seconds: float) -> tuple[Review, Imported]:
    """A review outranks an import, as ever, and within each the kept track's own comes first."""
    reviewed = _filled(kept.reviewed, copy.reviewed, shift_seconds)
    imported = _filled(kept.imported, copy.imported, shift_seconds)
    # The copy's approval covers the copy's values, so it comes along only if those are what will be shown.
    approval = kept.approval if kept.reviewed.given() else copy.approval or kept.approval
    review = replace(Review.of(kept), bpm=reviewed.bpm, key=reviewed.key, grid=reviewed.grid, approval=approval)
    return review, replace(Imported.of(kept, None), work=imported, added_at=min(kept.added_at, copy.added_at))


def _filled(ours: Preparation, theirs: Preparation, shift_seconds: float) -> Preparation:
    """A tempo and its grid go together."""
    if not ours.grid and theirs.grid and ours.bpm in (None, theirs.bpm):
        ours = replace(ours, bpm=theirs.bpm, grid=grid_of(theirs.grid.segments, shift_seconds, digits=6))
    return replace(ours, bpm=ours.bpm or theirs.bpm, key=ours.key or theirs.key)


def _moved(cue: Cue, passages: Sequence[Passage], duration_seconds: float) -> Cue | None:
    """A cue belongs to the sound that follows it."""
    heard_until = max(cue.seconds + _HEARD_SECONDS, (cue.end_seconds or 0) - _HEARD_SECONDS)
    for passage in passages:
        if passage.start_seconds <= cue.seconds + _HEARD_SECONDS and heard_until <= passage.end_seconds:
            # A cue in silence that the other file lacks goes to its start. A loop would lose its beat there.
            too_early = cue.end_seconds and cue.seconds + passage.shift_seconds < -_EARLY_SECONDS
            (moved,) = shifted((cue,), round(passage.shift_seconds, 4))
            too_late = (moved.end_seconds or moved.seconds) > duration_seconds + 1
            return None if too_early or too_late else replace(moved, id="")
    return None
