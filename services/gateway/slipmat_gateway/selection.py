"""Which tracks a request acts on. Only the user's own can be selected."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import In
from slipmat_gateway.track_search import TrackSearch
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.crates import Crate
from slipmat_shared.errors import invalid, not_found

MAX_TRACK_IDS = 100_000
TRACKS_PER_COMMAND = 500
"""Keeps each command's transaction short, so that other work goes on during a large request."""


class Selection(Struct, kw_only=True, forbid_unknown_fields=True):
    """Give one of the three."""

    track_ids: Annotated[list[str], Meta(max_length=MAX_TRACK_IDS)] | None = None
    search: Annotated[str, Meta(description="A query string of `GET /api/tracks`. Empty for every track.")] | None = (
        None
    )
    crate_id: str | None = None

    async def resolve(self, workspace: Workspace) -> list[str]:
        """Track ids in order, each once. One that is not the user's refuses the whole request."""
        if [self.track_ids, self.search, self.crate_id].count(None) != 2:
            raise invalid("bad_selection", "Give one of `track_ids`, `search` and `crate_id`.")
        if self.search is not None:
            return await matching_ids(workspace, self.search)
        if self.crate_id is not None:
            return list(
                dict.fromkeys(await crate_track_ids(workspace, await workspace.row(CRATES, self.crate_id, "crate")))
            )
        ids = list(dict.fromkeys(self.track_ids or ()))
        if len(await _existing(workspace, ids)) < len(ids):
            raise not_found("track")
        return ids


class Changed(Struct):
    """How many of the selected things a request changed."""

    changed: int


async def matching_ids(workspace: Workspace, query_string: str) -> list[str]:
    search = TrackSearch.parse(query_string)
    where = [workspace.own, *await search.conditions(workspace)]
    return [id for (id,) in await workspace.models.select(TRACKS, ["id"], where, search.order)]


async def crate_track_ids(workspace: Workspace, crate: Crate) -> list[str]:
    """In playing order, without deleted tracks. A folder has none of its own."""
    if crate.search is not None:
        return await matching_ids(workspace, crate.search)
    existing = await _existing(workspace, crate.track_ids)
    return [id for id in crate.track_ids if id in existing]


async def _existing(workspace: Workspace, ids: Sequence[str]) -> set[str]:
    return {id for (id,) in await workspace.models.select(TRACKS, ["id"], [In("id", ids), workspace.own])}
