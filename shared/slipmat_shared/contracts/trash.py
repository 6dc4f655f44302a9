"""The trash: every removed track and video that can come back, and the files that were moved there with them."""

from typing import Annotated

from msgspec import Meta, Struct

from slipmat_shared.contracts.deletions import Ids
from slipmat_shared.contracts.files import FilePage
from slipmat_shared.contracts.messages import Command, Query


class TrashSummary(Struct, frozen=True, kw_only=True):
    entries: int
    """How many tracks and videos can be restored."""
    files: int
    """How many of them have their file in the trash."""
    bytes: int
    """The space that those files hold."""
    as_of: float
    """When the latest of those files arrived. Send it with a request to empty the trash."""


class SummariseTrash(Query[TrashSummary], tag="library.summarise_trash", frozen=True): ...


class ListTrash(Query[FilePage], tag="library.list_trash", frozen=True):
    """The latest removal first, then in order of id."""

    limit: Annotated[int, Meta(ge=1)]
    after: tuple[float, str] | None = None


class EmptyTrash(Command[str], tag="library.empty_trash", frozen=True):
    """Unlink trashed files. It never touches a file that was kept at its path. Answers with an operation's id."""

    ids: Ids | None
    """None for all of them."""
    as_of: float | None = None
    """Files that arrived later are spared."""
