"""Deleting tracks, albums and videos, with or without their files."""

from typing import Annotated

from litestar import post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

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
    trash: bool = False
    """With `delete_files`: move the files to the trash, from where they can be restored, instead of unlinking them."""
    expected: Annotated[str, Meta(max_length=64)] | None = None
    """From a preview's `confirm`. The deletion is refused if the files are no longer those that it showed."""

    async def selection(self, workspace: Workspace) -> Selection:
        if (self.track_ids, self.album_id, self.video_ids, self.search) == (None,) * 4:
            raise invalid("bad_selection", "Give `track_ids`, `album_id`, `video_ids` or `search`.")
        if self.trash and not self.delete_files:
            raise invalid("invalid_request", "`trash` says where deleted files go, so it needs `delete_files`.")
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
    confirm: DeletionRequest
    """Send this to `POST /api/deletions` to delete exactly what the preview shows."""


@post("/api/deletions/preview", status_code=200)
async def preview_deletion(workspace: NamedDependency[Workspace], data: JSONBody[DeletionRequest]) -> Preview:
    """Runs the checks of a delete, and changes nothing."""
    plan = await workspace.send(PlanDeletion(await data.selection(workspace), data.delete_files))
    findings = await workspace.send(CheckDeletion(plan.entry_ids, data.delete_files))
    size_bytes = sum(file.size_bytes for file in findings.files if file.verdict is Verdict.DELETABLE)
    video_ids = set(data.video_ids or ())
    confirm = DeletionRequest(
        track_ids=tuple(id for id in plan.entry_ids if id not in video_ids),
        video_ids=data.video_ids,
        delete_files=data.delete_files,
        trash=data.trash,
        expected=findings.digest if data.delete_files else None,
    )
    return Preview(
        entries=len(plan.entry_ids),
        files=findings.files,
        bytes=size_bytes,
        crates=plan.crates,
        libraries=findings.libraries,
        refusal=findings.refusal,
        confirm=confirm,
    )


@post("/api/deletions", status_code=202)
async def start_deletion(
    workspace: NamedDependency[Workspace], data: JSONBody[DeletionRequest], wait: FromQuery[bool] = True
) -> Accepted:
    """The operation's result lists the files `removed`, `trashed`, `missing` and `left`.

    It answers once every path has been checked, or with the refusal. With `wait=false`, or when the checks take
    over 20 seconds, it answers at once, and a refusal becomes the operation's failure.
    """
    selection = await data.selection(workspace)
    plan = await workspace.send(PlanDeletion(selection, data.delete_files))
    command = StartDeletion(selection, plan.library_ids, data.delete_files, data.trash, data.expected)
    deletion_id = await workspace.act(command)
    if wait:
        await wait_until(lambda: workspace.send(IsDeletionApproved(deletion_id)), VERDICT_WAIT_SECONDS)
    return Accepted(deletion_id)


@post("/api/deletions/{id:str}/stop", status_code=202)
async def stop_deletion(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Accepted:
    """Before approval nothing changes. After it, the remaining files are left, and with `trash` their tracks too."""
    await workspace.operation(id)
    await workspace.send(StopDeletion(id))
    return Accepted(id)


ROUTES = (preview_deletion, start_deletion, stop_deletion)
