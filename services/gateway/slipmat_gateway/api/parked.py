"""Events and effects that a service could not handle."""

from litestar import get, post
from litestar.di import NamedDependency

from slipmat_gateway import parked
from slipmat_gateway.parked import ParkedList
from slipmat_gateway.workspace import Workspace


@get("/api/parked")
async def list_parked(workspace: NamedDependency[Workspace]) -> ParkedList:
    """What waits to be tried again, with the user's later events behind it. Usually there is nothing."""
    return await parked.gather(workspace.backend.bus, workspace.backend.projector, workspace.caller)


@post("/api/parked/retry", status_code=200)
async def retry_parked(workspace: NamedDependency[Workspace]) -> ParkedList:
    """Try everything again now. Answers with what is still parked."""
    return await parked.retry(workspace.backend.bus, workspace.backend.projector, workspace.caller)


ROUTES = (list_parked, retry_parked)
