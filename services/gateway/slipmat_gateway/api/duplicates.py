"""Copies and versions of a recording, known by their sound."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromQuery, JSONBody, QueryParameter
from msgspec import Meta, Struct
from msgspec.structs import asdict

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.duplicates import GroupKind, find_groups
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.responses import Accepted
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.deletions import MAX_SELECTED, Id, Ids
from slipmat_shared.contracts.duplicates import CarryCues, DismissDuplicates, Merge, MergeCopies
from slipmat_shared.contracts.sounds import CountComparisons, Links
from slipmat_shared.contracts.track_commands import ReadTracks
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import conflict, invalid
from slipmat_shared.sound.groups import same_samples
from slipmat_shared.sound.quality import best_first

MAX_ASKED = 200


class Duplicate(TrackItem, kw_only=True):
    size_bytes: int
    cutoff_hz: float | None
    """Where its treble ends."""
    faults: list[str]
    """What speaks against it, beside its copies."""
    version: int
    """Tracks of a group that share it are copies of each other."""
    dismissed: bool
    """It is wanted beside its copies."""
    owned_as: str | None
    """The copy that was in the library first, unless this is the one."""
    differs_at: tuple[float, ...]
    """The first few times, in seconds, at which it differs from another version of the same length."""


class DuplicateGroup(Struct, kw_only=True):
    track_ids: list[str]
    keep: str
    """The best one's id. Among versions it is only the best file, since they are never merged."""
    tracks: list[Duplicate]
    """The best first, and each version's copies together."""


class DuplicatesSummary(Struct, kw_only=True):
    compared: int
    waiting: int
    """Tracks that have been analysed, and will be compared shortly."""
    not_analysed: int
    """Tracks that have no sound print, since they have not been analysed, or only by an earlier version."""


class MergeRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    """Give `keep` and `merge`, or `groups` of them."""

    keep: Id | None = None
    merge: Ids = ()
    groups: Annotated[tuple[Merge, ...], Meta(max_length=MAX_SELECTED // 2)] = ()
    remove: bool = True
    """Take the merged tracks out of the library. Either way their files stay where they are."""


class DismissRequest(Struct, forbid_unknown_fields=True):
    track_ids: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=MAX_ASKED)]
    dismissed: bool = True


class CarryRequest(Struct, forbid_unknown_fields=True):
    source_id: Id
    target_id: Id


@get("/api/duplicates")
async def list_duplicates(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    kind: FromQuery[GroupKind] = GroupKind.COPIES,
    track_id: Annotated[
        list[Id] | None, QueryParameter(max_items=MAX_ASKED, description="Only the groups that hold these tracks.")
    ] = None,
    dismissed: Annotated[bool, QueryParameter(description="Also copies that have all been dismissed.")] = False,
) -> Page[DuplicateGroup]:
    """Among the user's own tracks. The group with the latest arrival comes first."""
    found = await find_groups(workspace, kind, track_id)
    everything = dismissed or kind is GroupKind.VERSIONS
    page = paging.slice([group for group in found.groups if everything or not found.dismissed.issuperset(group[0])])
    rows = await workspace.rows(TRACKS, [id for group in page.items for copies in group for id in copies])
    views = {view.id: view for view in await track_views.items(workspace, list(rows.values()))}
    evidence = _Evidence(found.links, set(views))
    # A track may have been removed since it was grouped.
    groups = ([same for ids in group if (same := [rows[id] for id in ids if id in rows])] for group in page.items)
    return page.holding([_shown(group, views, evidence) for group in groups if group])


@get("/api/duplicates/summary")
async def summarise_duplicates(workspace: NamedDependency[Workspace]) -> DuplicatesSummary:
    """How much of the library the groups cover."""
    counts, tracks = await workspace.send(CountComparisons()), await workspace.models.count(TRACKS, [workspace.own])
    return DuplicatesSummary(**asdict(counts), not_analysed=max(tracks - counts.compared - counts.waiting, 0))


@post("/api/duplicates/merge", status_code=202)
async def merge_duplicates(workspace: NamedDependency[Workspace], data: JSONBody[MergeRequest]) -> Accepted:
    """The kept track gains the others' cues, grid, rating, tags, plays and places in crates. No file is deleted.

    The result counts what was `merged` and `removed` and the `cues` gained, and names the tracks that were `left`.
    """
    if bool(data.keep) == bool(data.groups) or bool(data.keep) != bool(data.merge):
        raise invalid("invalid_request", "Give `keep` and `merge`, or `groups`.")
    if data.keep:
        await _require_copies(workspace, data.keep, data.merge)
    groups = [Merge(data.keep, data.merge)] if data.keep else list(data.groups)
    return Accepted(await workspace.act(MergeCopies(groups, data.remove)))


@post("/api/duplicates/dismiss", status_code=204)
async def dismiss_duplicates(workspace: NamedDependency[Workspace], data: JSONBody[DismissRequest]) -> None:
    """Keep these copies side by side. Their group is listed again when another copy arrives."""
    await workspace.act(DismissDuplicates(data.track_ids, data.dismissed))


@post("/api/duplicates/carry-cues", status_code=202)
async def carry_cues(workspace: NamedDependency[Workspace], data: JSONBody[CarryRequest]) -> Accepted:
    """Gives the target each cue of the source that marks audio which it has too. The result's `notes` name the rest."""
    return Accepted(await workspace.act(CarryCues(data.source_id, data.target_id)))


async def _require_copies(workspace: Workspace, keep: str, merge: Ids) -> None:
    """The catalog checks each pair again, and refuses unknown tracks. This refuses a version before anything starts."""
    found = await find_groups(workspace, GroupKind.COPIES, [keep])
    # Afterwards, and of the catalog itself, since a request that is repeated may have merged them meanwhile.
    known = {track.id for track in await workspace.send(ReadTracks([keep, *merge]))}
    copies = {keep, *(id for (same,) in found.groups for id in same)}
    if keep in known and known - copies:
        detail = (
            "Only analysed copies that sound the same from start to end are merged. Carry a version's cues instead."
        )
        raise conflict("not_copies", detail)


class _Evidence:
    """What the links say about some tracks."""

    def __init__(self, links: Links, track_ids: set[str]) -> None:
        self.same_samples = same_samples(links)
        self.differences = defaultdict[str, tuple[float, ...]](tuple)
        for link in links.links:
            ours, theirs = (links.recordings[place].track_ids for place in (link.one, link.other))
            if (times := link.likeness.differences) and track_ids.intersection(ours):
                self.differences |= dict.fromkeys(ours, times)
                later = tuple(max(round(time + link.likeness.shift_seconds, 1), 0) for time in times)
                self.differences |= dict.fromkeys(theirs, later)


def _shown(group: list[list[Track]], views: dict[str, TrackItem], evidence: _Evidence) -> DuplicateGroup:
    tracks = list(_duplicates(group, views, evidence))
    return DuplicateGroup(track_ids=[track.id for track in tracks], keep=tracks[0].id, tracks=tracks)


def _duplicates(group: list[list[Track]], views: dict[str, TrackItem], evidence: _Evidence) -> Iterator[Duplicate]:
    by_best = {rated[0].track.id: rated for copies in group if (rated := best_first(copies, evidence.same_samples))}
    for version, (best, _) in enumerate(best_first([rated[0].track for rated in by_best.values()]), 1):
        first = min((track for track, _ in by_best[best.id]), key=lambda track: (track.added_at, track.id))
        for track, faults in by_best[best.id]:
            yield Duplicate(
                **asdict(views[track.id]),
                size_bytes=track.file.size_bytes,
                cutoff_hz=track.native.cutoff_hz if track.native else None,
                faults=faults,
                version=version,
                dismissed=track.dismissed_as_duplicate,
                owned_as=None if track is first else first.id,
                differs_at=evidence.differences[track.id] if len(group) > 1 else (),
            )


ROUTES = (list_duplicates, summarise_duplicates, merge_duplicates, dismiss_duplicates, carry_cues)
