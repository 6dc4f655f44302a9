"""People's actions. One request is one action, however many facts it causes, and it is undone as one."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from slipmat_shared.contracts.messages import Command, Event, Query


class Fact(Event, frozen=True, kw_only=True):
    """One change in the catalog. It holds what changed and, where a person can undo it, what that replaced."""

    action: str | None = None
    """The action that it is part of. None for what Slipmat saw or did by itself."""


class ActionKind(StrEnum):
    EDIT = "edit"
    """The catalog undoes it, fact by fact."""
    REMOVAL = "removal"
    """The library undoes it, by restoring the entries."""
    RESTORATION = "restoration"
    """The library undoes it, by removing the entries again."""
    TAG_WRITE = "tag_write"
    """The library undoes it, by giving the files their earlier tags."""
    FINAL = "final"
    """It cannot be undone, as when files were deleted for good."""


class Action(Struct, frozen=True, kw_only=True):
    id: str
    at: datetime
    user: str | None
    summary: str
    kind: ActionKind
    undoable: bool
    undone: bool
    undoes: str | None
    """The action that this one undid."""
    tracks: int
    crates: int
    gigs: int
    track_id: str | None
    """Set if it changed just one track."""
    crate_id: str | None
    gig_id: str | None


class ActionPage(Struct, frozen=True):
    actions: list[tuple[int, Action]]
    """Each with its place in the list, newest first."""
    total: int


class NextStep(StrEnum):
    UNDO = "undo"
    REDO = "redo"


class ListActions(Query[ActionPage], tag="catalog.list_actions", frozen=True):
    limit: int
    before: int | None = None
    mine: bool = False
    next: NextStep | None = None
    """Only the one action that an Undo or a Redo key should undo."""


class FindAction(Query[Action | None], tag="catalog.find_action", frozen=True):
    action_id: str


class UndoAction(Command[str], tag="catalog.undo_action", frozen=True):
    """Answers with an operation's id. Its result is an `Undone`."""

    action_id: str


class Remark(Struct, frozen=True, kw_only=True):
    """A sentence about one track or crate."""

    track_id: str | None = None
    crate_id: str | None = None
    name: str
    what: str
    key: str | None = None
    """The field or the cue's id that an import's conflict is about."""


class Undone(Struct, frozen=True, kw_only=True):
    action: str | None
    """The undo, which can be undone in turn. None if it changed nothing."""
    summary: str
    changed: int
    left: list[Remark]
    """What has changed since, and was left as it is. It names the first 200."""
    left_total: int
