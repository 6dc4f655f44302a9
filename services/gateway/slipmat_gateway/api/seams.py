"""The seam between two tracks: how they mix, keeping its points as cues, and marking the pair as a good one."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from litestar import delete, get, put
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, JSONBody, QueryParameter
from msgspec import Meta, Struct
from msgspec.structs import asdict

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackItem
from slipmat_gateway.seams import Analysed, Mix, work_out_mix
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.reports import MusicalReport
from slipmat_shared.contracts.similarity import Candidate, JudgeOrder
from slipmat_shared.contracts.track_commands import MarkPair, SetMixPoints
from slipmat_shared.report_store import ReportStore

MAX_MIX_BARS = 64

Bar = Annotated[int, Meta(ge=1)]


@dataclass(frozen=True)
class SeamOptions:
    out_bar: Annotated[int | None, QueryParameter(ge=1, description="Where to begin mixing out.")] = None
    in_bar: Annotated[int | None, QueryParameter(ge=1, description="Where the next track comes in.")] = None
    bars: Annotated[int | None, QueryParameter(ge=2, le=MAX_MIX_BARS, description="How long both play.")] = None
    key_lock: Annotated[bool, QueryParameter(description="Without it, matching a tempo moves the key.")] = True


class MixPoints(Struct, forbid_unknown_fields=True):
    """A bar that is left out is the one that the seam has by default."""

    out_bar: Bar | None = None
    in_bar: Bar | None = None


class SeamView(Mix, kw_only=True):
    tracks: list[TrackItem]
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]
    clashes: bool
    marked: bool
    """The DJ has marked this pair as a good one."""


class Pair(Struct):
    marked: bool


@get("/api/tracks/{id:str}/seam/{next_id:str}", dependencies={"options": Provide(SeamOptions, sync_to_thread=False)})
async def get_seam(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    next_id: FromPath[str],
    options: NamedDependency[SeamOptions],
) -> SeamView:
    """All that is needed to play the two tracks mixed. Their samples come from each track's `stream`."""
    return await _view(workspace, id, next_id, options)


@put("/api/tracks/{id:str}/seam/{next_id:str}")
async def keep_seam(
    workspace: NamedDependency[Workspace], id: FromPath[str], next_id: FromPath[str], data: JSONBody[MixPoints]
) -> SeamView:
    """Keep the two points as cues named "Mix out" and "Mix in". Cues that have those names already are moved."""
    mix = work_out_mix(await _analysed(workspace, id), await _analysed(workspace, next_id), data.out_bar, data.in_bar)
    await workspace.act(SetMixPoints(id, mix.outgoing.seconds, next_id, mix.incoming.seconds))
    return await _view(workspace, id, next_id, SeamOptions())


@put("/api/tracks/{id:str}/next/{next_id:str}")
async def mark_pair(workspace: NamedDependency[Workspace], id: FromPath[str], next_id: FromPath[str]) -> Pair:
    """Mark a track as a good one to play after this one. What to play next, and plans, then favour it."""
    await workspace.act(MarkPair(id, next_id, marked=True))
    return Pair(marked=True)


@delete("/api/tracks/{id:str}/next/{next_id:str}", status_code=200)
async def unmark_pair(workspace: NamedDependency[Workspace], id: FromPath[str], next_id: FromPath[str]) -> Pair:
    await workspace.act(MarkPair(id, next_id, marked=False))
    return Pair(marked=False)


async def _analysed(workspace: Workspace, id: str) -> Analysed:
    track, owner = await workspace.track(id)
    reports = ReportStore(workspace.settings.workspace_dir(owner))
    return Analysed(track, await asyncio.to_thread(reports.read, MusicalReport, track.pcm_id, track.musical_pipeline))


async def _view(workspace: Workspace, id: str, next_id: str, options: SeamOptions) -> SeamView:
    first, second = await _analysed(workspace, id), await _analysed(workspace, next_id)
    mix = work_out_mix(first, second, options.out_bar, options.in_bar, options.bars)
    tracks = [first.track, second.track]
    (seam,) = await workspace.send(JudgeOrder(list(map(Candidate.of, tracks)), options.key_lock))
    warnings = list(seam.warnings)
    if mix.vocal_clashes:
        warnings.append(f"Vocals overlap for {max(sum(end - start for start, end in mix.vocal_clashes), 1):.0f} s")
    if not (mix.outgoing.has_grid and mix.incoming.has_grid):
        warnings.append("Without a grid for both tracks, the beats cannot be matched")
    return SeamView(
        **asdict(mix),
        tracks=await track_views.items(workspace, tracks),
        reasons=seam.reasons,
        warnings=tuple(warnings),
        clashes=seam.clashes,
        marked=next_id in first.track.mixes_into,
    )


ROUTES = (get_seam, keep_seam, mark_pair, unmark_pair)
