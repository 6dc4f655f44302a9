"""Listing people's actions, and starting an undo."""

from slipmat_catalog.activity.undo import UNDO, undoable
from slipmat_catalog.application import Catalog
from slipmat_shared.contracts.activity import Action, ActionPage, FindAction, ListActions, UndoAction
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.messaging.routes import Table


def list_actions(catalog: Catalog, caller: Caller, query: ListActions) -> ActionPage:
    return catalog.actions.page(caller, query)


def find_action(catalog: Catalog, caller: Caller, query: FindAction) -> Action | None:
    row = catalog.actions.find(caller.workspace, query.action_id)
    return row.shown() if row else None


def start_undo(catalog: Catalog, caller: Caller, command: UndoAction) -> str:
    undoable(catalog, caller.workspace, command.action_id)
    return catalog.tasks.submit(caller, UNDO, command)


ROUTES: Table = {ListActions: list_actions, FindAction: find_action, UndoAction: start_undo}
