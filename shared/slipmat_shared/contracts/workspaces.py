"""A workspace is one user's whole library. Every aggregate, row, file and vector belongs to one."""

from slipmat_shared.contracts.messages import Event

EMBEDDED_WORKSPACE = "default"


class WorkspaceDeleted(Event, tag="gateway.workspace_deleted.v1", frozen=True):
    """Each service drops what it holds for the record's workspace."""

    owner: str | None = None
    """The user whose workspace it was. Their memberships of others' libraries end with it."""
