"""A workspace is one user's whole library. Every aggregate, row, file and vector belongs to one."""

from slipmat_shared.contracts.messages import Event

EMBEDDED_WORKSPACE = "default"
EMBEDDED_USER = "owner"


class WorkspaceDeleted(Event, tag="gateway.workspace_deleted.v1", frozen=True):
    """Each service drops what it holds for the record's workspace."""

    owner: str | None = None
    """The user whose workspace it was. Their memberships of others' libraries end with it."""


class WorkspaceErased(Event, tag="any.workspace_erased.v1", frozen=True):
    """The service has taken the workspace's events out of its log."""

    public = False
