"""Marking tracks as played, correcting a gig, and taking in other programs' histories."""

from collections.abc import Container, Iterable

from msgspec.structs import replace

from slipmat_catalog.application import Catalog
from slipmat_catalog.gigs.aggregate import FIELD_NAMES, GigAggregate
from slipmat_catalog.gigs.store import known_gig, save_gigs
from slipmat_catalog.tracks.merging import changed_fields
from slipmat_catalog.tracks.sentences import track_name
from slipmat_catalog.wording import joined
from slipmat_shared.contracts.activity import Remark
from slipmat_shared.contracts.gigs import (
    MARKED_HERE,
    OUR_STICK,
    REKORDBOX,
    ChangeGig,
    Gig,
    GigDetails,
    GigsOutcome,
    ImportGigs,
    MarkPlayed,
    Play,
    RemoveGig,
)
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.errors import not_found
from slipmat_shared.messaging.routes import Table
from slipmat_shared.wording import counted

TELLING_PLAYS = 3
"""Two histories that agree on this many tracks, and differ on none, are taken for one night."""


def mark_played(catalog: Catalog, caller: Caller, command: MarkPlayed) -> Gig:
    names = {track.id: track_name(track.state) for track in catalog.tracks(caller.workspace, command.track_ids)}
    if not names.keys() >= set(command.track_ids):
        raise not_found("track")
    plays = tuple(Play(id=str(number), name=names[id], track_id=id) for number, id in enumerate(command.track_ids, 1))
    details = GigDetails(
        name=command.name.strip(), venue=command.venue.strip() or None, played_on=command.played_on, plays=plays
    )
    for gig in _gigs_of(catalog, caller, command.track_ids[:1]):
        if (gig.state.program, gig.state.details) == (MARKED_HERE, details):
            return gig.state
    gig = GigAggregate(new_id(), caller.workspace)
    gig.start(Gig(program=MARKED_HERE, origin=gig.id, details=details))
    save_gigs(catalog, caller, gig, summary="Marked as played")
    return gig.state


def change_gig(catalog: Catalog, caller: Caller, command: ChangeGig) -> Gig:
    gig = _gig(catalog, caller, command.gig_id)
    before = gig.state.details
    gig.change(command)
    fields = changed_fields(before, gig.state.details)
    save_gigs(catalog, caller, gig, summary=joined([f"{FIELD_NAMES[name].capitalize()} changed" for name in fields]))
    return gig.state


def remove_gig(catalog: Catalog, caller: Caller, command: RemoveGig) -> None:
    gig = _gig(catalog, caller, command.gig_id)
    gig.remove()
    save_gigs(catalog, caller, gig, summary="Gig removed")


def import_gigs(catalog: Catalog, caller: Caller, command: ImportGigs) -> GigsOutcome:
    incoming = {gig.origin: _with_own_tracks(catalog, caller, gig) for gig in command.gigs}
    gigs, added, changed = dict[str, GigAggregate](), [], []
    for read in incoming.values():
        gig, plays = known_gig(catalog, caller.workspace, read), read.details.plays or ()
        is_new = gig is None or gig.state.withdrawn
        if is_new and (twin := _same_night(catalog, caller, read, incoming)):
            if twin.state.program != read.program or len(twin.state.details.plays or ()) >= len(plays):
                continue
            gig, is_new = twin, False
        gig = gig or GigAggregate(new_id(), caller.workspace)
        if is_new:
            gig.start(read)
            added.append(_remark(gig.state, f"New gig of {counted(len(plays), 'track')}"))
        elif not gig.state.removed and gig.id not in gigs:
            gig.take_plays(plays)
            if gig.unsaved:
                changed.append(_remark(gig.state, "The gig's tracklist was brought up to date"))
        gigs.setdefault(gig.id, gig)
    if not command.preview:
        save_gigs(catalog, caller, *gigs.values(), summary=command.summary, about_many=True)
    return GigsOutcome(added=added, changed=changed)


def _same_night(catalog: Catalog, caller: Caller, read: Gig, listed: Container[str]) -> GigAggregate | None:
    """The gig, if it is known under another origin than those that are `listed` beside it.

    rekordbox keeps its own copy of a stick's history. On its sticks a history has no id, so it gets a new one as it
    grows.
    """
    track_ids = [play.track_id for play in read.details.plays or () if play.track_id]
    for gig in _gigs_of(catalog, caller, track_ids[:1]) if read.program == REKORDBOX else ():
        known, days = gig.state, {gig.state.details.played_on, read.details.played_on}
        is_other_night = known.program == REKORDBOX and None not in days and len(days) > 1
        if known.program in (REKORDBOX, OUR_STICK) and known.origin not in listed and not is_other_night:
            known_ids = [play.track_id for play in known.details.plays or () if play.track_id]
            if len(known_ids) >= TELLING_PLAYS and known_ids == track_ids[: len(known_ids)]:
                return gig
    return None


def _gigs_of(catalog: Catalog, caller: Caller, track_ids: list[str]) -> Iterable[GigAggregate]:
    tracks = catalog.tracks(caller.workspace, track_ids)
    return catalog.find_many(GigAggregate, (id for track in tracks for id in track.state.gigs)).values()


def _with_own_tracks(catalog: Catalog, caller: Caller, gig: Gig) -> Gig:
    plays = gig.details.plays or ()
    unknown = catalog.unknown_tracks(caller.workspace, (play.track_id for play in plays if play.track_id))
    plays = tuple(replace(play, track_id=None) if play.track_id in unknown else play for play in plays)
    return replace(gig, details=replace(gig.details, plays=plays))


def _gig(catalog: Catalog, caller: Caller, id: str) -> GigAggregate:
    gig = catalog.get(GigAggregate, id, caller.workspace)
    if gig.state.removed:
        raise not_found("gig")
    return gig


def _remark(gig: Gig, what: str) -> Remark:
    return Remark(name=gig.details.name or "", what=what)


ROUTES: Table = {MarkPlayed: mark_played, ChangeGig: change_gig, RemoveGig: remove_gig, ImportGigs: import_gigs}
