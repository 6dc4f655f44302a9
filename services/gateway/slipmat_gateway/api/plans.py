"""Proposes an order for a crate, or a set of some length from a pool. Nothing here changes anything."""

import asyncio
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Annotated, NamedTuple

from litestar import post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import replace

from slipmat_gateway.api import track_views
from slipmat_gateway.api.matches import favoured_after
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.duplicates import songs_of
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import TRACKS, UNKNOWN
from slipmat_gateway.read_models.store import In
from slipmat_gateway.selection import Selection, crate_track_ids
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.reports import MusicalReport
from slipmat_shared.contracts.similarity import Candidate, JudgeOrder, Plan, PlanSet, Seam
from slipmat_shared.contracts.tracks import Kind, Track
from slipmat_shared.errors import invalid
from slipmat_shared.landmarks import played_seconds
from slipmat_shared.music.keys import Key
from slipmat_shared.report_store import ReportStore

MAX_SET_TRACKS = 300
MAX_POOL_TRACKS = 25_000

_LENGTH_TRIES = 3
_KEYS = {key.camelot.zfill(3): key for key in Key}


class PlanRequest(Struct, forbid_unknown_fields=True):
    first: str | None = None
    last: str | None = None
    pinned: dict[Annotated[int, Meta(ge=1, le=MAX_SET_TRACKS)], str] = {}
    """Track ids by their place, which counts from 1."""
    pool: Selection | None = None
    """Where to choose from. By default, the crate."""
    minutes: Annotated[float, Meta(gt=0, le=24 * 60)] | None = None
    """From each track's mix-in to its mix-out. By default the set has as many tracks as the crate."""
    energy: Annotated[list[Annotated[float, Meta(ge=1, le=10)]], Meta(max_length=MAX_SET_TRACKS)] = []
    """Points of a curve, evenly spaced from the first track to the last."""
    key_lock: bool = True


class PresentOrder(Struct):
    total: int
    tracks: list[TrackItem]
    """No more than a planned set can have."""
    reasons: list[Seam]


class _Draft(NamedTuple):
    tracks: list[Track]
    seams: list[Seam]
    seconds: float


class Proposal(Struct, kw_only=True):
    track_ids: list[str]
    tracks: list[TrackItem]
    reasons: list[Seam]
    """Why each track follows the one before it, so there is one fewer than tracks."""
    duration_seconds: float
    """From each track's mix-in to its mix-out."""
    present: PresentOrder
    leaving: int
    """How many of the crate's tracks the proposal does without."""
    revision: int
    """The crate's. To take the proposal, `PATCH` the crate with `track_ids` and this as `expected_revision`."""


@dataclass
class _Pool:
    ids: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    favoured: dict[tuple[int, int], str] = field(default_factory=dict)
    """Why the DJ would want one candidate after another."""


@post("/api/crates/{id:str}/plan", status_code=200)
async def plan_crate(
    workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[PlanRequest | None] = None
) -> Proposal:
    data = data or PlanRequest()
    crate = await workspace.row(CRATES, id, "crate")
    present = await crate_track_ids(workspace, crate)
    pinned = await Selection(track_ids=[*filter(None, (data.first, data.last)), *data.pinned.values()]).resolve(
        workspace
    )
    is_choosing = bool(data.pool or data.minutes)
    ids = await data.pool.resolve(workspace) if data.pool else present
    if len(ids) > MAX_POOL_TRACKS:
        raise invalid("pool_too_large", f"A pool holds at most {MAX_POOL_TRACKS:,} tracks. Narrow it with a search.")
    pool = await _load(workspace, [*ids, *(id for id in pinned if id not in ids)], pinned, is_choosing)
    songs = len({candidate.song for candidate in pool.candidates})
    if not songs:
        raise invalid("nothing_to_plan", "There are no tracks to plan with. A pool's tracks must have a tempo.")
    if data.minutes:
        draft = await _fill(workspace, data, pool, songs)
    elif present:
        draft = await _propose(workspace, data, pool, min(len(present), songs) if is_choosing else songs)
    else:
        raise invalid("length_needed", "The crate is empty, so say how many `minutes` the set should last.")
    track_ids = [track.id for track in draft.tracks]
    return Proposal(
        track_ids=track_ids,
        tracks=await track_views.items(workspace, draft.tracks),
        reasons=draft.seams,
        duration_seconds=round(draft.seconds, 3),
        present=await _present_order(workspace, present, data.key_lock),
        leaving=len(set(present) - set(track_ids)),
        revision=crate.revision,
    )


async def _present_order(workspace: Workspace, ids: list[str], key_lock: bool) -> PresentOrder:
    rows = await workspace.rows(TRACKS, ids[:MAX_SET_TRACKS])
    tracks = [rows[id] for id in ids[:MAX_SET_TRACKS] if id in rows]
    seams = await workspace.send(JudgeOrder(list(map(Candidate.of, tracks)), key_lock))
    return PresentOrder(len(ids), await track_views.items(workspace, tracks), seams)


async def _load(workspace: Workspace, ids: list[str], pinned: list[str], is_choosing: bool) -> _Pool:
    """Putting in order keeps every entry. Choosing takes each song once, and only what can be mixed."""
    columns = ["id", "song", "bpm", "key", "energy", "duration", "kind", "available"]
    rows = {row[0]: row for row in await workspace.models.select(TRACKS, columns, [In("id", ids), workspace.own])}
    songs = await songs_of(workspace, {id: row[1] for id, row in rows.items()}) if is_choosing else {}
    pool = _Pool()
    for place, id in enumerate(id for id in ids if id in rows):
        _, _, bpm, key, energy, seconds, kind, available = rows[id]
        if is_choosing and id not in pinned and (bpm == UNKNOWN or kind != Kind.TRACK or not available):
            continue
        known = [None if value == UNKNOWN else value for value in (bpm, energy)]
        pool.ids.append(id)
        pool.candidates.append(Candidate(songs.get(id, str(place)), known[0], _KEYS.get(key), known[1]))
        pool.seconds.append(seconds)
    if len(pool.ids) <= MAX_SET_TRACKS:
        pool.favoured = await _favoured(workspace, pool.ids)
    return pool


async def _favoured(workspace: Workspace, ids: list[str]) -> dict[tuple[int, int], str]:
    """It reads each track whole, which a large pool has no time for."""
    places = {id: place for place, id in enumerate(ids)}
    favoured: dict[tuple[int, int], str] = {}
    for track in (await workspace.rows(TRACKS, ids)).values():
        after = await favoured_after(workspace, track)
        favoured |= {(places[track.id], places[id]): reason for id, reason in after.items() if id in places}
    return favoured


async def _fill(workspace: Workspace, data: PlanRequest, pool: _Pool, songs: int) -> _Draft:
    """How long the tracks play is known only once they are chosen, so the count is put right a few times."""
    wanted, seconds_each = 60 * (data.minutes or 0), max(fmean(pool.seconds), 1)
    fewest = max(max(data.pinned, default=0) + bool(data.last), bool(data.first) + bool(data.last), 1)
    tried: dict[int, _Draft] = {}
    for _ in range(_LENGTH_TRIES):
        count = min(max(round(wanted / seconds_each), fewest), songs)
        if count in tried:
            break
        tried[count] = await _propose(workspace, data, pool, count)
        seconds_each = max(tried[count].seconds / count, 1)
    return min(tried.values(), key=lambda draft: abs(draft.seconds - wanted))


async def _propose(workspace: Workspace, data: PlanRequest, pool: _Pool, count: int) -> _Draft:
    if count > MAX_SET_TRACKS:
        raise invalid("set_too_long", f"A planned set has at most {MAX_SET_TRACKS} tracks.")
    plan: Plan = await workspace.send(
        PlanSet(pool.candidates, count, _pins(data, pool, count), data.energy, data.key_lock, list(pool.favoured))
    )
    track_ids = [pool.ids[index] for index in plan.order]
    rows = await workspace.rows(TRACKS, track_ids)
    if len(rows) < len(set(track_ids)):
        raise invalid("track_removed", "A track was removed while the set was being planned. Plan it again.")
    tracks, reports = [rows[id] for id in track_ids], ReportStore(workspace.settings.workspace_dir(workspace.id))
    seams = [
        replace(seam, reasons=(pool.favoured[pair], *seam.reasons)) if pair in pool.favoured else seam
        for pair, seam in zip(pairwise(plan.order), plan.seams, strict=True)
    ]
    return _Draft(tracks, seams, await asyncio.to_thread(lambda: sum(_played(track, reports) for track in tracks)))


def _pins(data: PlanRequest, pool: _Pool, count: int) -> dict[int, int]:
    wanted = [(1, data.first), (count, data.last), *data.pinned.items()]
    pins: dict[int, int] = {}
    for place, id in wanted:
        if id and (place > count or pins.setdefault(place - 1, pool.ids.index(id)) != pool.ids.index(id)):
            raise invalid("bad_pin", f"Place {place} is pinned twice, or lies beyond the set's {count} tracks.")
    if len({pool.candidates[index].song for index in pins.values()}) < len(pins):
        raise invalid("bad_pin", "One song is pinned in two places.")
    return pins


def _played(track: Track, reports: ReportStore) -> float:
    return played_seconds(track, reports.read(MusicalReport, track.pcm_id, track.musical_pipeline))


ROUTES = (plan_crate,)
