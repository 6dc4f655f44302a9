"""Cues in bulk, from a template."""

from litestar import get, patch, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec import Struct

from slipmat_gateway.responses import Accepted
from slipmat_gateway.selection import Selection
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.cue_templates import ApplyCueTemplate, ChangeCueSettings, CueSettings, CueTemplate
from slipmat_shared.contracts.preferences import ReadPreferences


class SuggestedCues(Selection, kw_only=True):
    template: CueTemplate | None = None
    """By default, the saved one."""


class CueSettingsEdit(Struct, forbid_unknown_fields=True):
    """Fields left out stay as they are."""

    template: CueTemplate | None = None
    new_tracks: bool | None = None


@post("/api/cues/suggested", status_code=202)
async def set_suggested_cues(workspace: NamedDependency[Workspace], data: JSONBody[SuggestedCues]) -> Accepted:
    """It never moves or replaces a person's or an imported cue, and is one undo."""
    return Accepted(await workspace.act(ApplyCueTemplate(await data.resolve(workspace), data.template)))


@get("/api/cues/settings")
async def cue_settings(workspace: NamedDependency[Workspace]) -> CueSettings:
    """The saved template, and whether new tracks get it."""
    return (await workspace.send(ReadPreferences())).cues


@patch("/api/cues/settings")
async def change_cue_settings(workspace: NamedDependency[Workspace], data: JSONBody[CueSettingsEdit]) -> CueSettings:
    return await workspace.send(ChangeCueSettings(data.template, data.new_tracks))


ROUTES = (set_suggested_cues, cue_settings, change_cue_settings)
