"""Finds and saves gigs, and keeps each track's list of its gigs in step with them.

That list is never undone by itself: an undo changes the gig, and the tracks follow.
"""

from collections import Counter, defaultdict

from slipmat_catalog.application import Catalog
from slipmat_catalog.gigs.aggregate import GigAggregate
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.gigs import Gig
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.tracks import Plays


def known_gig(catalog: Catalog, workspace: str, gig: Gig) -> GigAggregate | None:
    """The one that came from the same session of the same program, even if it has been removed."""
    same = "SELECT id FROM gigs WHERE workspace = ? AND program = ? AND origin = ?"
    found = catalog.database.execute(same, workspace, gig.program, gig.origin)
    return catalog.find(GigAggregate, found[0][0]) if found else None


def save_gigs(catalog: Catalog, caller: Caller, *gigs: GigAggregate, summary: str, about_many: bool = False) -> None:
    """Save them as a person's action. Any track that the caller holds must have been saved, and is stale afterwards."""
    by_track: defaultdict[str, dict[str, Plays | None]] = defaultdict(dict)
    for gig in gigs:
        if gig.unsaved:
            row = (caller.workspace, gig.state.program, gig.state.origin, gig.id)
            catalog.database.execute("INSERT INTO gigs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)
            before, after = _plays_by_track(gig.saved_state), _plays_by_track(gig.state)
            for track_id in before | after:
                if before.get(track_id) != after.get(track_id):
                    by_track[track_id][gig.id] = after.get(track_id)
    catalog.save_action(caller, *gigs, summary=summary, about_many=about_many)
    # Removed tracks are included, so that one which is restored has the right count.
    tracks = [t for t in catalog.find_many(TrackAggregate, by_track).values() if t.workspace == caller.workspace]
    for track in tracks:
        track.note_gigs(by_track[track.id])
    catalog.save(*tracks)


def _plays_by_track(gig: Gig | None) -> dict[str, Plays]:
    if gig is None:
        return {}
    counts = Counter(play.track_id for play in gig.counted_plays if play.track_id)
    return {id: Plays(gig.program, count, gig.day) for id, count in counts.items()}
