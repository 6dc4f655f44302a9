"""People's actions, and undoing them."""

from contextlib import suppress
from typing import Annotated

from litestar import get, post
from litestar.datastructures import MutableScopeHeaders
from litestar.di import NamedDependency
from litestar.params import FromPath, QueryParameter
from litestar.types import Message, Scope

from slipmat_gateway.paging import Page, Paging
from slipmat_gateway.responses import Accepted
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.activity import Action, FindAction, ListActions, NextStep, UndoAction
from slipmat_shared.errors import Refusal, not_found


@get("/api/activity")
async def list_actions(
    workspace: NamedDependency[Workspace],
    paging: NamedDependency[Paging],
    mine: Annotated[bool, QueryParameter(description="Only the signed-in user's.")] = False,
    next: Annotated[
        NextStep | None, QueryParameter(description="Only the one action that an Undo or a Redo key should undo.")
    ] = None,
) -> Page[Action]:
    """Newest first."""
    before = place[0] if (place := paging.after) and isinstance(place[0], int) else None
    page = await workspace.send(ListActions(paging.limit + 1, before, mine, next))
    return paging.page([((number, ""), action) for number, action in page.actions], page.total)


@get("/api/activity/{id:str}")
async def get_action(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Action:
    if not (action := await workspace.send(FindAction(id))):
        raise not_found("action")
    return action


@post("/api/activity/{id:str}/undo", status_code=202)
async def undo_action(workspace: NamedDependency[Workspace], id: FromPath[str]) -> Accepted:
    """Later work stays. The result names what was `left` for that reason, and the undo's own `action`, to redo by."""
    return Accepted(await workspace.act(UndoAction(id)))


async def name_action(message: Message, scope: Scope) -> None:
    """A write that changed something says which action it was, so that a page can offer to undo it."""
    workspace: Workspace | None = scope.get("state", {}).get("workspace")
    if message["type"] == "http.response.start" and workspace and workspace.action and message["status"] < 300:
        with suppress(Refusal):  # the write itself has succeeded
            if message["status"] == 202 or (await workspace.send(FindAction(workspace.action))) is not None:
                MutableScopeHeaders.from_message(message)["Slipmat-Action"] = workspace.action


ROUTES = (list_actions, get_action, undo_action)
