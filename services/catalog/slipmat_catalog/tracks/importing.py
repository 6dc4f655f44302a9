"""Merges what another program says about a track with what it said last time, and with what was done here."""

from typing import NamedTuple

from msgspec.structs import replace

from slipmat_catalog.tracks import cues
from slipmat_catalog.tracks.merging import changed_fields, merge_cues, merge_labels
from slipmat_catalog.tracks.sentences import cue_name, field_name
from slipmat_catalog.wording import quoted
from slipmat_shared.contracts.cue_templates import is_automatic
from slipmat_shared.contracts.track_facts import DetailsEdited, Imported, TrackFact, WorkImported
from slipmat_shared.contracts.tracks import Cue, Cues, Details, Plays, Preparation, SourceWork, Track

TEMPO_TOLERANCE_BPM = 0.01
DAY_SECONDS = 24 * 3600


class Conflict(NamedTuple):
    """Something that the source changed and that was changed here too. Ours stays."""

    key: str
    """A field's name, "tempo", or a cue's id."""
    what: str


def merge_import(
    track: Track,
    source: str,
    incoming: SourceWork,
    added_at: float | None,
    base: SourceWork | None = None,
    played: Plays | None = None,
) -> tuple[list[TrackFact], list[Conflict]]:
    """Only what the source changed counts: since `base`, or else since it was last read. A blank changes nothing."""
    base = base or track.imports.get(source, SourceWork())
    work = _with_tempo(base.work, incoming.work)
    work = replace(work, key=incoming.work.key or base.work.key, cues=_cues_said(track, base.work, incoming.work))
    said = SourceWork(details=incoming.details.over(base.details), work=work)
    now = Imported(
        details=_details(track, base.details, said.details),
        work=_music(track.imported, base.work, work),
        added_at=_added_at(track.added_at, added_at),
        said=None if said == SourceWork() else said,
        played=played or track.play_counts.get(source),
    )
    merged_cues, cue_conflicts = merge_cues(
        base.work.cues or (), work.cues or (), _with_pads_freed(track.cues, base.work, work)
    )
    facts = [
        *import_facts(track, source, now),
        *_edit_facts(track, base.details, said.details),
        *cues.facts_between(track.cues, merged_cues),
    ]
    conflicts = _overruled(track, base, said)
    return facts, conflicts + [_cue_conflict(track, work, cue, cause) for cue, cause in cue_conflicts]


def note_said(track: Track, source: str, incoming: SourceWork) -> list[TrackFact]:
    """Take it as the base of the next merge, and change nothing else."""
    base = track.imports.get(source, SourceWork())
    listed = incoming.work.cues and cues.identify(incoming.work.cues, track.cues, track.revision)
    work = replace(_with_tempo(Preparation(), incoming.work), key=base.work.key, cues=listed)
    said = SourceWork(details=incoming.details.over(replace(base.details, colour=None)), work=work)
    return import_facts(track, source, replace(Imported.of(track, source), said=None if said == SourceWork() else said))


def import_facts(track: Track, source: str | None, now: Imported) -> list[TrackFact]:
    before, after = Imported.of(track, source).compare(now)
    return [WorkImported(source, before, after)] if before != after else []


def fits(bpm: float, work: Preparation) -> bool:
    """Whether a tempo can describe the grid."""
    tempos = [segment.bpm for segment in work.grid.segments] if work.grid else [bpm]
    return min(tempos) - TEMPO_TOLERANCE_BPM <= bpm <= max(tempos) + TEMPO_TOLERANCE_BPM


def _details(track: Track, base: Details, said: Details) -> Details:
    """An imported tag counts only where it differs from the file's."""
    changes = {name: getattr(said, name) for name in changed_fields(base, said)}
    if "labels" in changes:
        changes["labels"] = merge_labels(base.labels or (), said.labels or (), track.unedited_details.labels or ())
    tagged = track.tags.details
    return replace(track.imported_details, **{n: None if v == getattr(tagged, n) else v for n, v in changes.items()})


def _edit_facts(track: Track, base: Details, said: Details) -> list[TrackFact]:
    """An edit made here hides the imported value. It gives way if the source had that very value, and changed it."""
    mine = track.edited_details
    if mine.is_blank:
        return []
    followed = [
        name for name in changed_fields(base, said) if name != "labels" and getattr(mine, name) == getattr(base, name)
    ]
    edited = replace(mine, **dict.fromkeys(followed))
    if mine.labels is not None:
        edited = replace(edited, labels=merge_labels(base.labels or (), said.labels or (), mine.labels))
    return [DetailsEdited(*mine.compare(edited))] if edited != mine else []


def _added_at(known: float, incoming: float | None) -> float:
    """Programs keep only the day, so on the same day our time stays."""
    return incoming if incoming and incoming // DAY_SECONDS != known // DAY_SECONDS else known


def _music(imported: Preparation, base: Preparation, said: Preparation) -> Preparation:
    if (said.bpm, said.grid) != (base.bpm, base.grid):
        imported = _with_tempo(imported, said)
    return replace(imported, key=said.key) if said.key != base.key else imported


def _with_tempo(earlier: Preparation, incoming: Preparation) -> Preparation:
    """Tempo and grid move together: a tempo that comes alone takes the earlier grid along."""
    if incoming.grid:
        return replace(earlier, bpm=incoming.bpm or incoming.grid.segments[0].bpm, grid=incoming.grid)
    if not incoming.bpm:
        return earlier
    if earlier.grid and not fits(incoming.bpm, earlier):
        return replace(earlier, bpm=incoming.bpm, grid=earlier.grid.at_tempo(incoming.bpm))
    return replace(earlier, bpm=incoming.bpm)


def _cues_said(track: Track, base: Preparation, incoming: Preparation) -> Cues | None:
    if incoming.cues is None:
        return base.cues
    earlier = base.cues or ()
    if base.grid and not incoming.grid:
        # A source that no longer has its grid has lost its work on the track, as when the file was added there
        # again. Nobody removed or moved the earlier cues, so its cues can only add to them.
        new = tuple(cue for cue in incoming.cues if not any(cues.same_place(cue, old) for old in earlier))
        return (*earlier, *cues.identify(new, (), track.revision + 1, beside=(*earlier, *track.cues)))
    return cues.identify(incoming.cues, earlier, track.revision + 1, beside=track.cues)


def _with_pads_freed(held: Cues, base: Preparation, said: Preparation) -> Cues:
    """A cue that a template set gives up its pad to one that the DJ has put there in the other program."""
    if not any(map(is_automatic, held)):
        return held
    earlier = {(cue.id, cue.pad) for cue in base.cues or ()}
    claims = {cue.pad for cue in said.cues or () if cue.pad is not None and (cue.id, cue.pad) not in earlier}
    theirs = {cue.id for cue in said.cues or ()}
    return tuple(cue for cue in held if cue.pad not in claims or cue.id in theirs or not is_automatic(cue))


def _overruled(track: Track, base: SourceWork, said: SourceWork) -> list[Conflict]:
    """The source's changes that stay hidden behind an edit or a review."""
    edited, reviewed, work = track.edited_details, track.reviewed, said.work
    if edited.is_blank and reviewed.is_blank:
        return []
    conflicts = [
        Conflict(name, _both(f"Its {field_name(name)}", getattr(edited, name), getattr(said.details, name)))
        for name in changed_fields(base.details, said.details)
        if name != "labels"
        and getattr(edited, name) not in (None, getattr(said.details, name), getattr(base.details, name))
    ]
    tempo_changed = (work.bpm, work.grid) != (base.work.bpm, base.work.grid)
    if tempo_changed and reviewed.bpm and (reviewed.bpm != work.bpm or work.grid not in (None, reviewed.grid)):
        what = _both("Its reviewed tempo", reviewed.bpm, work.bpm)
        is_same_tempo = reviewed.bpm == work.bpm
        conflicts.append(Conflict("tempo", "Its grid was reviewed here, and differs there" if is_same_tempo else what))
    if work.key != base.work.key and reviewed.key not in (None, work.key):
        conflicts.append(Conflict("key", _both("Its reviewed key", reviewed.key, work.key)))
    return conflicts


def _cue_conflict(track: Track, said: Preparation, cue: Cue, cause: str) -> Conflict:
    ours, theirs = (next((c for c in held or () if c.id == cue.id), None) for held in (track.cues, said.cues))
    if ours and theirs and ours.seconds != theirs.seconds:
        cause = f"is at {ours.seconds:.3f} s here, and at {theirs.seconds:.3f} s there"
    elif ours and not theirs:
        cause = "was changed here, and removed there"
    elif cause.endswith("since"):
        cause = f"was {'changed' if ours else 'removed'} here, and changed there"
    return Conflict(cue.id, f"{cue_name(cue)} {cause}")


def _both(subject: str, ours: object, theirs: object) -> str:
    def worded(value: object) -> str:
        if not value:
            return "blank"
        return f"{value:g}" if isinstance(value, int | float) else quoted(value)

    return f"{subject} is {worded(ours)} here, and {worded(theirs)} there"
