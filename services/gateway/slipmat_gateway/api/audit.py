"""Where imports disagree with analysis, and choosing between them."""

from collections import defaultdict
from typing import Annotated

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody, QueryParameter
from msgspec import Struct

from slipmat_gateway import comparisons
from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackDetail, TrackItem
from slipmat_gateway.comparisons import Difference
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import Is, Order
from slipmat_gateway.responses import Accepted
from slipmat_gateway.search.fields import AUDIT
from slipmat_gateway.selection import Selection
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.audit import ChooseSide, ChooseSides, Part, Side
from slipmat_shared.contracts.crates import CrateKind


class AuditItem(Struct):
    track: TrackItem
    crates: list[str]
    """The names of the crates that hold it."""
    differences: list[Difference]


class SideChoice(Struct, forbid_unknown_fields=True):
    """`ours` is Slipmat's analysis, and `theirs` is the import."""

    keep: Side
    part: Part = "both"
    expected_revision: int | None = None


class SideChoices(Selection, kw_only=True):
    keep: Side
    part: Part = "both"


@get("/api/audit")
async def list_disagreements(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    q: Annotated[str, QueryParameter(description="A query that narrows the list, such as `audit:phase`.")] = "",
) -> Page[AuditItem]:
    """Tracks in the most crates come first, and then the most played. A track's own `audit` has both grids."""
    where = [workspace.own, AUDIT.choices["yes"], *await TrackSearch(q=q).conditions(workspace)]
    plays = dict(await workspace.models.select(TRACKS, ["id", "plays"], where, Order("title")))
    crates = defaultdict(list)
    for _, crate in await workspace.models.find(
        CRATES, [workspace.own, Is("kind", CrateKind.CRATE.value)], Order("name")
    ):
        for id in plays.keys() & crate.track_ids:
            crates[id].append(crate.name)
    page = paging.slice(sorted(plays, key=lambda id: (-len(crates[id]), -plays[id])))
    rows = await workspace.rows(TRACKS, page.items)
    compared = {id: found for id in page.items if id in rows and (found := comparisons.compare(rows[id]))}
    items = await track_views.items(workspace, [rows[id] for id in compared])
    return page.holding([AuditItem(item, crates[item.id], compared[item.id].differences) for item in items])


@post("/api/audit", status_code=202)
async def choose_sides(workspace: NamedDependency[Workspace], data: JSONBody[SideChoices]) -> Accepted:
    """Keep one side wherever the selected tracks have a disagreement. It is one action, with one undo."""
    return Accepted(await workspace.act(ChooseSides(await data.resolve(workspace), data.keep, data.part)))


@post("/api/tracks/{id:str}/audit", status_code=200)
async def choose_side(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[SideChoice]
) -> TrackDetail:
    """The chosen value is kept as a correction. No cue moves, and the track is not approved by it."""
    track = await workspace.act(ChooseSide(id, data.expected_revision, data.keep, data.part))
    return await track_views.detail(workspace, track)


ROUTES = (list_disagreements, choose_sides, choose_side)
