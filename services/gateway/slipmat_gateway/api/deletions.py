"""Deleting tracks, albums and videos, with or without their files; and restoring those whose files were kept."""

import msgspec
from litestar import post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from slipmat_gateway.projector import wait_until
from slipmat_gateway.responses import Accepted
from slipmat_gateway.selection import matching_ids
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.deletions import (
    MAX_SELECTED,
    AffectedCrate,
    CheckDeletion,
    CheckedPath,
    HeldLibrary,
    Id,
    Ids,
    IsDeletionApproved,
    PlanDeletion,
    Refused,
    RestoreEntries,
    Selection,
    StartDeletion,
    StopDeletion,
    Verdict,
)
from slipmat_shared.errors import invalid

VERDICT_WAIT_SECONDS = 20


class DeletionRequest(Struct, forbid_unknown_fields=True):
    track_ids: Ids | None = None
    album_id: Id | None = None
    video_ids: Ids | None = None
    search: str | None = None
    """A query string of `GET /api/tracks`, for every track that matches."""
    delete_files: bool = False

    async def selection(self, workspace: Workspace) -> Selection:
        if (self.track_ids, self.album_id, self.video_ids, self.search) == (None,) * 4:
            raise invalid("bad_selection", "Give `track_ids`, `album_id`, `video_ids` or `search`.")
        matches = () if self.search is None else await matching_ids(workspace, self.search)
        track_ids = (*(self.track_ids or ()), *matches)
        if len(track_ids) > MAX_SELECTED:
            raise invalid("too_many_tracks", f"One request deletes at most {MAX_SELECTED:,} tracks.")
        return Selection(track_ids=track_ids, album_id=self.album_id, video_ids=self.video_ids or ())


class Preview(Struct, kw_only=True):
    entries: int
    """How many tracks and videos would leave the catalog."""
    files: list[CheckedPath]
    bytes: int
    """Of the deletable files."""
    crates: list[AffectedCrate]
    libraries: list[HeldLibrary]
    refusal: Refused | None
    """What the delete itself would answer at this moment."""


class Restoration(Struct, forbid_unknown_fields=True):
    ids: Ids
    """Of tracks or videos, which are also the ids of their `excluded` files."""


@post("/api/deletions/preview", status_code=200)
async def preview_deletion(workspace: NamedDependency[Workspace], data: JSONBody[DeletionRequest]) -> Preview:
    """Runs the checks of a delete, and changes nothing."""
    plan = await workspace.send(PlanDeletion(await data.selection(workspace), data.delete_files))
    findings = await workspace.send(CheckDeletion(plan.entry_ids, data.delete_files))
    size_bytes = sum(file.size_bytes for file in findings.files if file.verdict is Verdict.DELETABLE)
    return Preview(
        entries=len(plan.entry_ids), bytes=size_bytes, crates=plan.crates, **msgspec.structs.asdict(findings)
    )


@post("/api/deletions", status_code=202)
async def start_deletion(
    workspace: NamedDependency[Workspace], data: JSONBody[DeletionRequest], wait: FromQuery[bool] = True
) -> Accepted:
    """The operation's result lists the files `removed`, `missing` and `left`.

    It answers once every path has been checked, or with the refusal. With `wait=false`, or when the checks take
    over 20 seconds, it answers at once, and a refusal becomes the operation's failure.
    """
    selection = await data.selection(workspace)
    plan = await workspace.send(PlanDeletion(selection, data.delete_files))
    deletion_id = await workspace.send(StartDeletion(selection, plan.library_ids, data.delete_files))
    if wait:
        await wait_until(lambda: workspace.send(IsDeletionApproved(deletion_id)), VERDICT_WAIT_SECONDS)
    return Accepted(deletion_id)


@post("/api/deletions/{id:str}/stop", status_code=202)
async def stop_deletion(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Accepted:
    """Before approval nothing changes. After it, the entries go all the same, and the remaining files are left."""
    await workspace.operation(id)
    await workspace.send(StopDeletion(id))
    return Accepted(id)


@post("/api/restorations", status_code=202)
async def restore_entries(workspace: NamedDependency[Workspace], data: JSONBody[Restoration]) -> Accepted:
    """They come back with their reviews, cues and places in crates."""
    return Accepted(await workspace.send(RestoreEntries(data.ids)))


ROUTES = (preview_deletion, start_deletion, stop_deletion, restore_entries)
