"""Gigs: what was played, where and when. A gig comes from a program's history, from a stick, or from a crate."""

from datetime import date, datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from slipmat_shared.contracts.activity import Fact, Remark
from slipmat_shared.contracts.messages import Command
from slipmat_shared.contracts.tracks import Opinions

MAX_PLAYS = 5000
MAX_LETTERS = 200
MARKED_HERE = "slipmat"
"""The program of a gig that a person recorded."""
OUR_STICK = "stick"
REKORDBOX = "rekordbox"

Text = Annotated[str, Meta(max_length=MAX_LETTERS)]


class Play(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Unique within its gig, and the same each time that its history is read."""
    name: str
    """As `Artist - Title`, for when the track is not in the library."""
    track_id: str | None = None
    started_at: datetime | None = None
    """Without a time zone where the program records the time on the DJ's clock."""


class GigDetails(Opinions, frozen=True, kw_only=True):
    """What can change about a gig."""

    name: str | None = None
    venue: str | None = None
    played_on: date | None = None
    plays: tuple[Play, ...] | None = None
    left_out: tuple[str, ...] | None = None
    """The ids of plays that do not count, such as the sound check's."""


class Gig(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str = ""
    program: str
    origin: str
    """What tells it from that program's other sessions."""
    details: GigDetails
    found_on: date | None = None
    """The day on which it was read from a stick of ours. Players keep no dates, so it was played then or earlier."""
    removed: bool = False
    withdrawn: bool = False
    """Its recording was undone. Unlike one that a person removed, it comes back with the next import."""

    @property
    def day(self) -> date | None:
        return self.details.played_on or self.found_on

    @property
    def counted_plays(self) -> list[Play]:
        left_out = set(self.details.left_out or ())
        return [] if self.removed else [play for play in self.details.plays or () if play.id not in left_out]


class GigFact(Fact, frozen=True, kw_only=True): ...


class GigRecorded(GigFact, tag="catalog.gig_recorded.v1", frozen=True):
    """It carries the whole gig, so that a follower may forget a removed one."""

    gig: Gig
    was_removed: bool = False
    """A person had removed it, and this undoes that."""


class GigChanged(GigFact, tag="catalog.gig_changed.v1", frozen=True):
    before: GigDetails
    after: GigDetails


class GigRemoved(GigFact, tag="catalog.gig_removed.v1", frozen=True):
    withdrawn: bool = False


def evolve(gig: Gig | None, fact: GigFact) -> Gig:
    """The gig after the fact. It decides nothing and cannot fail, so every stored history replays."""
    if isinstance(fact, GigRecorded):
        return fact.gig
    assert gig, "A gig's history starts with the whole gig"
    if isinstance(fact, GigChanged):
        return replace(gig, details=gig.details.changed(fact.before, fact.after))
    assert isinstance(fact, GigRemoved), fact.topic()
    return replace(gig, removed=True, withdrawn=fact.withdrawn)


class MarkPlayed(Command[Gig], tag="catalog.mark_played", frozen=True):
    """The same tracks under the same name, day and venue are one gig, however often they are marked."""

    name: str
    played_on: date
    venue: str
    track_ids: list[str]


class ChangeGig(Command[Gig], tag="catalog.change_gig", frozen=True):
    gig_id: str
    name: str | None = None
    venue: str | None = None
    played_on: date | UnsetType | None = UNSET
    leave_out: tuple[str, ...] = ()
    put_back: tuple[str, ...] = ()


class RemoveGig(Command[None], tag="catalog.remove_gig", frozen=True):
    gig_id: str


class GigsOutcome(Struct, frozen=True, kw_only=True):
    added: list[Remark]
    changed: list[Remark]


class ImportGigs(Command[GigsOutcome], tag="catalog.import_gigs", frozen=True):
    """A gig that is known already only gains the plays and the tracks that it lacked."""

    summary: str
    gigs: list[Gig]
    preview: bool = False
