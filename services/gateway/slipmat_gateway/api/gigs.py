"""Gigs: what was played, where and when."""

from datetime import date
from typing import Annotated, Any, Literal

from litestar import Response, delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody, QueryParameter
from msgspec import UNSET, Meta, Struct, UnsetType

from slipmat_gateway import tracklists
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.gigs import GIGS
from slipmat_gateway.projections.tracks import TRACKS
from slipmat_gateway.read_models.store import Condition, In, Order
from slipmat_gateway.responses import attachment
from slipmat_gateway.selection import Selection, crate_track_ids
from slipmat_gateway.tracklists import PlayItem
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.gigs import MAX_LETTERS, MAX_PLAYS, ChangeGig, Gig, MarkPlayed, RemoveGig, Text

PlayIds = Annotated[tuple[str, ...], Meta(max_length=MAX_PLAYS)]


class GigItem(Struct, kw_only=True):
    id: str
    name: str
    venue: str | None
    played_on: date | None
    found_on: date | None
    """When it was read from a stick. Players keep no dates, so this stands in until `played_on` is set."""
    source: str
    """The program, as in `serato` or `stick`. It is `slipmat` for tracks that were marked as played."""
    tracks: int


class GigDetail(GigItem, kw_only=True):
    plays: list[PlayItem]


class NewGig(Selection, kw_only=True):
    name: Annotated[Text, Meta(description="By default the crate's.")] | None = None
    venue: Text = ""
    played_on: Annotated[date, Meta(description="By default today.")] | None = None


class GigEdit(Struct, forbid_unknown_fields=True):
    """Fields left out stay as they are."""

    name: Text | None = None
    venue: Text | None = None
    played_on: date | UnsetType | None = UNSET
    leave_out: Annotated[PlayIds, Meta(description="Plays that should not count, such as a sound check.")] = ()
    put_back: PlayIds = ()


@get("/api/gigs")
async def list_gigs(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    track_id: Annotated[str | None, QueryParameter(description="Only those at which this track was played.")] = None,
) -> Page[GigItem]:
    """The latest first, and those without a date last."""
    where: list[Condition] = [workspace.own]
    if track_id is not None:
        tracks = await workspace.rows(TRACKS, [track_id])
        where.append(In("id", [id for track in tracks.values() for id in track.gigs]))
    page = await paging.rows(workspace.models, GIGS, where, Order("day", descending=True))
    return page.holding([GigItem(**_fields(gig)) for gig in page.items])


@post("/api/gigs")
async def mark_played(workspace: NamedDependency[Workspace], data: JSONBody[NewGig]) -> GigDetail:
    """Record a crate, or any tracks in order, as a gig. Marking the same again changes nothing."""
    selected, name = await data.resolve(workspace), data.name
    if data.crate_id is None:
        selected = data.track_ids or selected  # a track can be played twice
    else:
        crate = await workspace.row(CRATES, data.crate_id, "crate")
        selected, name = await crate_track_ids(workspace, crate), name or crate.name[:MAX_LETTERS]
    command = MarkPlayed(name or "Gig", data.played_on or date.today(), data.venue, selected[: MAX_PLAYS + 1])
    return await _detail(workspace, await workspace.act(command))


@get("/api/gigs/{id:str}")
async def get_gig(workspace: NamedDependency[Workspace], id: FromPath[str]) -> GigDetail:
    return await _detail(workspace, await workspace.row(GIGS, id, "gig"))


@patch("/api/gigs/{id:str}")
async def change_gig(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[GigEdit]) -> GigDetail:
    command = ChangeGig(id, data.name, data.venue, data.played_on, data.leave_out, data.put_back)
    return await _detail(workspace, await workspace.act(command))


@delete("/api/gigs/{id:str}")
async def remove_gig(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    """Its plays no longer count, and importing its history again does not bring it back. Undo does."""
    await workspace.act(RemoveGig(id))


@get("/api/gigs/{id:str}/tracklist", media_type="text/plain")
async def tracklist(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    format: Annotated[Literal["text", "csv"], QueryParameter()] = "text",
    times: Annotated[bool, QueryParameter(description="Start each line of text with its time, if known.")] = False,
) -> Response[str]:
    gig = await workspace.row(GIGS, id, "gig")
    plays = (await _detail(workspace, gig)).plays
    if format == "text":
        return Response(tracklists.as_text(gig, plays, with_times=times), media_type="text/plain")
    return Response(tracklists.as_csv(gig, plays), media_type="text/csv", headers=attachment(f"{gig.details.name}.csv"))


async def _detail(workspace: Workspace, gig: Gig) -> GigDetail:
    tracks = await workspace.rows(TRACKS, [play.track_id for play in gig.details.plays or () if play.track_id])
    return GigDetail(**_fields(gig), plays=tracklists.play_items(gig, tracks))


def _fields(gig: Gig) -> dict[str, Any]:
    return {
        "id": gig.id,
        "name": gig.details.name,
        "venue": gig.details.venue,
        "played_on": gig.details.played_on,
        "found_on": gig.found_on,
        "source": gig.program,
        "tracks": len(gig.counted_plays),
    }


ROUTES = (list_gigs, mark_played, get_gig, change_gig, remove_gig, tracklist)
