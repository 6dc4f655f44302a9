"""Staying in step with other programs: linked sources, exports that are kept current, and conflicts."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from litestar import delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct

from slipmat_gateway import kept_exports
from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.projections.operations import OPERATIONS
from slipmat_gateway.responses import Accepted
from slipmat_gateway.selection import Changed
from slipmat_gateway.workspace import Workspace
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.club import NO_INPUT, ExportTracks
from slipmat_shared.contracts.imports import TakeImported, TakeTheirs
from slipmat_shared.contracts.links import Conflict, ForgetConflicts, ListConflicts, ListLinks, RemoveLink, RunLink
from slipmat_shared.contracts.operations import Operation
from slipmat_shared.errors import not_found


class LinkItem(Struct, kw_only=True):
    id: str
    kind: Literal["import", "export"]
    program: str
    path: str
    last_run: Operation | None
    last_run_at: datetime | None


class ConflictItem(Struct, kw_only=True):
    id: str
    track_id: str
    name: str
    what: str
    program: str


class Answer(Struct, kw_only=True, forbid_unknown_fields=True):
    keep: Literal["ours", "theirs"]
    conflict_ids: Annotated[list[str], Meta(min_length=1, max_length=10_000)]


@get("/api/links")
async def list_links(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[LinkItem]:
    """Make one with `link=true` on an import, or `keep_current` on an export."""
    links = await workspace.send(ListLinks())
    runs = await workspace.rows(OPERATIONS, [link.operation_id for link in links])
    items = []
    for link in links:
        run = runs.get(link.operation_id)
        item = LinkItem(
            id=link.id,
            kind="export" if isinstance(link.transfer, ExportTracks) else "import",
            program=link.program,
            path=link.path,
            last_run=await workspace.operation(link.operation_id) if run else None,
            last_run_at=datetime.fromtimestamp(run.at, UTC) if run else None,
        )
        items.append(item)
    return paging.slice(items)


@post("/api/links/{id:str}/run", status_code=202)
async def run_link(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Accepted:
    """Read the source, or write the export, now."""
    link = next((link for link in await workspace.send(ListLinks()) if link.id == id), None)
    if link is None:
        raise not_found("link")
    if isinstance(link.transfer, ExportTracks):
        return await kept_exports.export_again(workspace, link, *await kept_exports.set_now(workspace, link))
    return Accepted(await workspace.act(RunLink(id, NO_INPUT)))


@delete("/api/links/{id:str}")
async def remove_link(workspace: NamedDependency[Workspace], id: FromPath[str]) -> None:
    """What was imported or exported stays."""
    await workspace.send(RemoveLink(id))


@get("/api/conflicts")
async def list_conflicts(workspace: NamedDependency[Workspace], paging: NamedDependency[Paging]) -> Page[ConflictItem]:
    """What was changed both here and in another program. Ours stands until it is answered."""
    page = paging.slice(await workspace.send(ListConflicts()))
    return page.holding([_item(conflict) for conflict in page.items])


@post("/api/conflicts/answer", status_code=200)
async def answer_conflicts(workspace: NamedDependency[Workspace], data: JSONBody[Answer]) -> Changed:
    """Counts the conflicts that were answered. One that has been answered already is passed over, unless all have."""
    wanted = set(data.conflict_ids)
    conflicts = [conflict for conflict in await workspace.send(ListConflicts()) if conflict.id in wanted]
    if not conflicts:
        raise not_found("conflict")
    for batch in in_batches(conflicts, 100):
        if data.keep == "theirs":
            await workspace.act(TakeTheirs([TakeImported(c.track_id, c.source, c.key) for c in batch]))
        await workspace.send(ForgetConflicts([conflict.id for conflict in batch]))
    return Changed(len(conflicts))


def _item(conflict: Conflict) -> ConflictItem:
    return ConflictItem(**{name: getattr(conflict, name) for name in ConflictItem.__struct_fields__})


ROUTES = (list_links, run_link, remove_link, list_conflicts, answer_conflicts)
