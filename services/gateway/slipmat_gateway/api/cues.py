"""A track's hot cues, memory cues and loops: one by one, or as a whole list."""

from litestar import delete, patch, post, put
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Struct

from slipmat_gateway.api import track_views
from slipmat_gateway.api.track_views import TrackDetail
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.track_commands import AddCue, ChangeCue, CueChanges, RemoveCue, SetCues
from slipmat_shared.contracts.tracks import Cue, Cues


class NewCues(Struct, forbid_unknown_fields=True):
    expected_revision: int
    cues: Cues


class NewCue(Cue, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The caller may choose its `id`. Sending the same one again adds nothing."""

    replace: bool = False
    """Take the pad from the cue that is on it, which is removed."""


@put("/api/tracks/{id:str}/cues")
async def set_cues(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[NewCues]) -> TrackDetail:
    return await track_views.detail(workspace, await workspace.act(SetCues(id, data.expected_revision, data.cues)))


@post("/api/tracks/{id:str}/cues", status_code=200)
async def add_cue(workspace: NamedDependency[Workspace], id: FromPath[str], data: JSONBody[NewCue]) -> TrackDetail:
    cue = Cue(**{name: getattr(data, name) for name in Cue.__struct_fields__})
    return await track_views.detail(workspace, await workspace.act(AddCue(id, cue, data.replace)))


@patch("/api/tracks/{id:str}/cues/{cue_id:str}")
async def change_cue(
    workspace: NamedDependency[Workspace], id: FromPath[str], cue_id: FromPath[str], data: JSONBody[CueChanges]
) -> TrackDetail:
    return await track_views.detail(workspace, await workspace.act(ChangeCue(id, cue_id, data)))


@delete("/api/tracks/{id:str}/cues/{cue_id:str}", status_code=200)
async def remove_cue(workspace: NamedDependency[Workspace], id: FromPath[str], cue_id: FromPath[str]) -> TrackDetail:
    return await track_views.detail(workspace, await workspace.act(RemoveCue(id, cue_id)))


ROUTES = (set_cues, add_cue, change_cue, remove_cue)
