"""Staying in step with other programs: sources that are read again, exports that are kept current, and conflicts."""

from msgspec import Struct

from slipmat_shared.contracts.club import ExportTracks, ImportCollection
from slipmat_shared.contracts.messages import Caller, Command, Query


class Link(Struct, frozen=True, kw_only=True):
    """A transfer that is repeated whenever what it reads has changed."""

    id: str
    caller: Caller
    path: str
    program: str
    """For people."""
    transfer: ImportCollection | ExportTracks
    seen: str
    """A digest of what its latest run read: the source's files, or the set."""
    operation_id: str
    """Its latest run."""


class ListLinks(Query[list[Link]], tag="exchange.list_links", frozen=True):
    everybodys: bool = False
    """For Slipmat's own use."""


class RemoveLink(Command[None], tag="exchange.remove_link", frozen=True):
    link_id: str


class RunLink(Command[str], tag="exchange.run_link", frozen=True):
    """Answers with an operation's id. An export is given its set as it is now."""

    link_id: str
    input_id: str
    seen: str | None = None


class Conflict(Struct, frozen=True, kw_only=True):
    """Something that was changed both here and in another program. Ours stands until a person answers."""

    id: str
    track_id: str
    name: str
    what: str
    program: str
    source: str
    key: str
    """A field's name, `tempo`, or a cue's id."""


class ListConflicts(Query[list[Conflict]], tag="exchange.list_conflicts", frozen=True): ...


class ForgetConflicts(Command[None], tag="exchange.forget_conflicts", frozen=True):
    conflict_ids: list[str]
