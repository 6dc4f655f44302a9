"""Cleaning up tracks' details, the rules for new arrivals, and writing tags to the files."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Annotated

from litestar import delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct

from slipmat_gateway import proposals
from slipmat_gateway.paging import Page
from slipmat_gateway.projections.tracks import REMOVED_TRACKS, TRACKS
from slipmat_gateway.proposals import CorrectionTable
from slipmat_gateway.read_models.store import In
from slipmat_gateway.responses import Accepted
from slipmat_gateway.selection import MAX_TRACK_IDS, TRACKS_PER_COMMAND, Selection, matching_ids
from slipmat_gateway.workspace import Workspace
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.preferences import ReadPreferences
from slipmat_shared.contracts.tag_writing import FilePlan, PreviewTagWrite, StopTagWrite, WriteOptions, WriteTags
from slipmat_shared.contracts.tidying import AddRules, ApplyCorrections, Correction, Fix, RemoveRule, Rule
from slipmat_shared.contracts.tracks import Details
from slipmat_shared.errors import not_found
from slipmat_shared.tidying.fixing import SUGGESTED, check_fixes

FILES_PER_PREVIEW = 250
PREVIEW_SECONDS = 300


class CleanUp(Selection, kw_only=True):
    fixes: list[Fix] | None = None
    """They run in this order. If they are left out, Slipmat suggests its own."""


class BeforeAndAfter(Struct):
    before: Details
    after: Details


class Corrections(Struct, forbid_unknown_fields=True):
    corrections: Annotated[dict[str, BeforeAndAfter], Meta(max_length=MAX_TRACK_IDS, description="By track id.")]


class NewRules(Struct, forbid_unknown_fields=True):
    fixes: list[Fix]


class WritePreviewRequest(Selection, kw_only=True):
    options: WriteOptions = WriteOptions()
    cursor: str = ""
    """The `next_cursor` of the answer before."""


class WritePreview(Struct, kw_only=True):
    items: list[FilePlan]
    """Of the files that were looked at, those that would change or cannot be written to."""
    checked: int
    """How many files were looked at for this answer."""
    tracks: int
    """How many are selected."""
    next_cursor: str | None


class Write(Struct, forbid_unknown_fields=True):
    digests: Annotated[dict[str, str], Meta(max_length=MAX_TRACK_IDS, description="From the preview, by track id.")]
    options: WriteOptions = WriteOptions()
    """The same as in the preview."""


@post("/api/tags/preview", status_code=200)
async def preview_clean_up(workspace: NamedDependency[Workspace], data: JSONBody[CleanUp]) -> CorrectionTable:
    """A before-and-after table of what the fixes would do. It changes nothing."""
    fixes = SUGGESTED if data.fixes is None else data.fixes
    check_fixes(fixes)
    selected = await data.resolve(workspace)
    wanted = await matching_ids(workspace, "") if proposals.needs_whole_library(fixes) else selected
    details: dict[str, Details] = {}
    for ids in in_batches(wanted, TRACKS_PER_COMMAND):
        details |= {id: track.details for id, track in (await workspace.rows(TRACKS, ids)).items()}
    return await asyncio.to_thread(proposals.propose, selected, details, fixes)


@post("/api/tags/apply", status_code=202)
async def apply_corrections(workspace: NamedDependency[Workspace], data: JSONBody[Corrections]) -> Accepted:
    """Rows of a preview, as one action. A track that no longer holds its `before` is `left`. No file is touched."""
    await _require_own(workspace, data.corrections)
    rows = [Correction(track_id=id, before=row.before, after=row.after) for id, row in data.corrections.items()]
    return Accepted(await workspace.act(ApplyCorrections(rows)))


@get("/api/tags/rules")
async def list_rules(workspace: NamedDependency[Workspace]) -> Page[Rule]:
    """The fixes that every new arrival gets, in the order in which they run."""
    return _all((await workspace.send(ReadPreferences())).rules)


@post("/api/tags/rules", status_code=200)
async def add_rules(workspace: NamedDependency[Workspace], data: JSONBody[NewRules]) -> Page[Rule]:
    check_fixes(data.fixes)
    return _all(await workspace.send(AddRules(data.fixes)))


@delete("/api/tags/rules/{id:str}", status_code=200)
async def remove_rule(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Page[Rule]:
    return _all(await workspace.send(RemoveRule(id)))


@post("/api/tags/write/preview", status_code=200)
async def preview_write(workspace: NamedDependency[Workspace], data: JSONBody[WritePreviewRequest]) -> WritePreview:
    """Opens up to 250 of the selected files, and says how their tags differ from what Slipmat shows."""
    selected = await data.resolve(workspace)
    waiting = sorted(id for id in selected if id > data.cursor)
    ids = waiting[:FILES_PER_PREVIEW]
    tracks = await workspace.rows(TRACKS, ids)
    plans = await workspace.send(PreviewTagWrite(list(tracks.values()), data.options), timeout=PREVIEW_SECONDS)
    return WritePreview(
        items=sorted((plan for plan in plans if plan.changes or plan.reason), key=lambda plan: plan.path),
        checked=len(ids),
        tracks=len(selected),
        next_cursor=ids[-1] if len(waiting) > len(ids) else None,
    )


@post("/api/tags/write", status_code=202)
async def write_tags(workspace: NamedDependency[Workspace], data: JSONBody[Write]) -> Accepted:
    """Changes the files, exactly as their previews showed. It is one action, and undoing it puts the old tags back."""
    await _require_own(workspace, data.digests)
    return Accepted(await workspace.act(WriteTags(data.digests, data.options)))


@post("/api/tags/write/{id:str}/stop", status_code=204)
async def stop_write(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    """By its operation's id. Files that have been written to keep their new tags until the action is undone."""
    await workspace.send(StopTagWrite(id))


async def _require_own(workspace: Workspace, ids: Collection[str]) -> None:
    """A track that has been removed since the preview refuses nothing. The result names it as left."""
    where, count = (workspace.own, In("id", list(ids))), workspace.models.count
    if await count(TRACKS, where) + await count(REMOVED_TRACKS, where) < len(ids):
        raise not_found("track")


def _all(rules: Sequence[Rule]) -> Page[Rule]:
    return Page(list(rules), len(rules))


ROUTES = (
    preview_clean_up,
    apply_corrections,
    list_rules,
    add_rules,
    remove_rule,
    preview_write,
    write_tags,
    stop_write,
)
