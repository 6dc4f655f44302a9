"""The tracks that a DJ has played straight after another."""

from collections import defaultdict
from itertools import pairwise

from slipmat_gateway.projections.gigs import GIGS
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.gigs import Gig
from slipmat_shared.contracts.tracks import Track


async def played_after(workspace: Workspace, track: Track) -> dict[str, str]:
    """By track id, each with a reason to show. Only the user's own gigs count."""
    nights: defaultdict[str, list[Gig]] = defaultdict(list)
    for gig in (await workspace.rows(GIGS, list(track.gigs))).values():
        for one, following in pairwise(gig.counted_plays):
            if one.track_id == track.id and following.track_id and following.track_id != track.id:
                nights[following.track_id].append(gig)
    return {track_id: _reason(gigs) for track_id, gigs in nights.items()}


def _reason(gigs: list[Gig]) -> str:
    if len(gigs) > 1:
        return f"You have played it next {len(gigs)} times"
    return f"You played it next at {gigs[0].details.venue or gigs[0].details.name}"
