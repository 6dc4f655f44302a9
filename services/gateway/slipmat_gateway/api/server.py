"""Operations, the signed-in user, and the server's own state."""

from typing import Annotated

from litestar import get, post
from litestar.datastructures import State
from litestar.di import NamedDependency
from litestar.params import FromPath, QueryParameter
from msgspec import Struct

from slipmat_gateway.workspace import Backend, Workspace
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.operations import Operation
from slipmat_shared.errors import conflict


class Status(Struct):
    status: str = "ok"


class Me(Struct):
    user: str
    name: str
    admin: bool


@get("/healthz", security=[])
async def healthz() -> Status:
    return Status()


@get("/readyz", security=[])
async def readyz(state: State) -> Status:
    """Ready means that pages can be read, which they can while the broker is down."""
    backend: Backend = state.backend
    await backend.projector.position(Source.CATALOG)
    return Status()


@get("/api/me")
async def me(workspace: NamedDependency[Workspace]) -> Me:
    identity = workspace.identity
    return Me(identity.user, identity.name, identity.admin)


@get("/api/operations/{id:str}")
async def get_operation(
    workspace: NamedDependency[Workspace],
    id: FromPath[str],
    wait: Annotated[float, QueryParameter(ge=0, le=30, description="Seconds to wait for it to end.")] = 0,
) -> Operation:
    await workspace.operation(id)
    return await workspace.await_operation(id, wait)


@post("/api/rebuild", status_code=200)
async def rebuild(workspace: NamedDependency[Workspace]) -> Status:
    """Recreate the read models from the logs, while the old ones go on serving. Answers when it is done."""
    workspace.require_admin()
    projector = workspace.backend.projector
    if projector.rebuilding.locked():
        raise conflict("rebuild_running", "The read models are already being rebuilt.")
    await projector.rebuild(workspace.backend.bus)
    return Status()


ROUTES = (healthz, readyz, me, get_operation, rebuild)
