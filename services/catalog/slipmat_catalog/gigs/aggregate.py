"""The gig aggregate."""

from collections.abc import Collection, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from slipmat_catalog.facts import FactAggregate
from slipmat_catalog.tracks.merging import changed_fields, merge_fields
from slipmat_shared.contracts.gigs import (
    MAX_PLAYS,
    ChangeGig,
    Gig,
    GigChanged,
    GigDetails,
    GigFact,
    GigRecorded,
    GigRemoved,
    Play,
    evolve,
)
from slipmat_shared.errors import invalid, not_found

FIELD_NAMES = {"name": "name", "venue": "venue", "played_on": "date", "plays": "tracklist", "left_out": "tracklist"}


class GigAggregate(FactAggregate[Gig]):
    kind = "gig"

    def apply(self, event: GigFact) -> None:
        self.state = evolve(getattr(self, "state", None), event)

    def start(self, gig: Gig) -> None:
        """Also for one whose recording was undone, which starts afresh."""
        _check(gig.details)
        self.record(GigRecorded(replace(gig, id=self.id, removed=False, withdrawn=False)))

    def change(self, command: ChangeGig) -> None:
        details = self.state.details
        if command.name is not None:
            details = replace(details, name=command.name.strip())
        if command.venue is not None:
            details = replace(details, venue=command.venue.strip() or None)
        if command.played_on is not UNSET:
            details = replace(details, played_on=command.played_on)
        if not {play.id for play in details.plays or ()}.issuperset((*command.leave_out, *command.put_back)):
            raise not_found("play")
        left_out = {*(details.left_out or ()), *command.leave_out} - {*command.put_back}
        self._change(replace(details, left_out=tuple(sorted(left_out)) or None))

    def take_plays(self, read: Sequence[Play]) -> None:
        """From its history, read again. An older copy of that history takes nothing away."""
        known = {play.id: play for play in self.state.details.plays or ()}
        # A play keeps its track, which may have been merged with another since, or have moved in the other program.
        plays = {play.id: ours if (ours := known.get(play.id)) and ours.track_id else play for play in read}
        if known.keys() >= plays.keys():
            plays = known | plays
        self._change(replace(self.state.details, plays=tuple(plays.values())))

    def credit_to(self, track_id: str, others: Collection[str]) -> None:
        """The plays of the other tracks become this one's."""
        details = self.state.details
        plays = (replace(play, track_id=track_id) if play.track_id in others else play for play in details.plays or ())
        self._change(replace(details, plays=tuple(plays)))

    def remove(self) -> None:
        self.record(GigRemoved())

    def undo(self, facts: Sequence[GigFact], later: Sequence[GigFact]) -> list[str]:
        """Reverse the facts, newest first, and say what was left. Whatever the `later` facts touched is left."""
        locked = {name for f in later if isinstance(f, GigChanged) for name in changed_fields(f.before, f.after)}
        left = []
        for fact in facts:
            gig = self.state
            match fact:
                case GigRecorded() if locked and not gig.removed:
                    left.append("The gig has been changed since")
                case GigRecorded() if not gig.removed:
                    self.record(GigRemoved(withdrawn=not fact.was_removed))
                case GigRemoved() if gig.removed:
                    whole = replace(gig, removed=False, withdrawn=False)
                    self.record(GigRecorded(whole, was_removed=not fact.withdrawn))
                case GigChanged():
                    merged, fields = merge_fields(fact.after, fact.before, gig.details, locked)
                    self._change(merged)
                    left += [f"Its {FIELD_NAMES[field]} has changed since" for field in fields]
        return list(dict.fromkeys(left))

    def _change(self, details: GigDetails) -> None:
        if details != self.state.details:
            _check(details)
            self.record(GigChanged(*self.state.details.compare(details)))


def _check(details: GigDetails) -> None:
    if not details.name:
        raise invalid("no_name", "Give the gig a name.")
    if not 0 < len(details.plays or ()) <= MAX_PLAYS:
        raise invalid("bad_tracklist", f"A gig has at least one track, and at most {MAX_PLAYS:,}.")
