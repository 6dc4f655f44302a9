"""When duplicates are merged, the track that is kept gets the plays of the others."""

from collections.abc import Collection

from slipmat_catalog.application import Catalog
from slipmat_catalog.gigs.aggregate import GigAggregate
from slipmat_catalog.gigs.store import save_gigs
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_shared.contracts.messages import Caller


def carry_plays(catalog: Catalog, caller: Caller, keep_id: str, merged_ids: Collection[str]) -> None:
    """It loads and saves by itself, as a part of the caller's action, so save the tracks first."""
    found = catalog.find_many(TrackAggregate, merged_ids).values()
    merged = [track.state for track in found if track.workspace == caller.workspace]
    keep = catalog.track(caller.workspace, keep_id)
    for other in merged:
        keep.carry_play_counts(other)
    catalog.save_action(caller, keep, summary="Carried plays over")
    gigs = catalog.find_many(GigAggregate, (id for track in merged for id in track.gigs)).values()
    for gig in gigs:
        gig.credit_to(keep_id, merged_ids)
    save_gigs(catalog, caller, *gigs, summary="Carried plays over")
