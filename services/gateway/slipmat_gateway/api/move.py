"""Taking in a whole library from another Slipmat. `slipmat restore --to` calls these routes, in this order."""

import asyncio
import os
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from litestar import post
from litestar.di import NamedDependency
from litestar.params import QueryParameter

from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.workspace import READ_YOUR_WRITES_SECONDS, Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.messages import Command, Source
from slipmat_shared.contracts.moves import (
    MAX_PART_BYTES,
    BeginMove,
    FilePiece,
    FinishMove,
    MoveOutline,
    MoveState,
    ReceivePart,
)
from slipmat_shared.errors import invalid
from slipmat_shared.storage.moves import no_move

T = TypeVar("T")


@post("/api/move", status_code=200)
async def begin_move(workspace: NamedDependency[Workspace], request: AnyRequest) -> dict[str, MoveState]:
    """Begin to move a library into an unused workspace, or learn how far that has got. The body is MessagePack."""
    workspace.require_admin()
    outline = _decoded(await request.body(), MoveOutline)
    for service in Source:  # a service that has begun takes no other command, so none begins unless all can
        await _send(workspace, service, BeginMove(outline, only_check=True))
    return {service: await _send(workspace, service, BeginMove(outline, only_check=False)) for service in Source}


@post("/api/move/files", status_code=204)
async def move_files(workspace: NamedDependency[Workspace], request: AnyRequest) -> None:
    """Pieces of the workspace's own files, such as uploads and reports. The body is MessagePack."""
    workspace.require_admin()
    pieces = _decoded(await request.body(), list[FilePiece])
    if not await asyncio.to_thread(workspace.backend.gateway.moves.is_under_way, workspace.id):
        raise no_move()
    await asyncio.to_thread(_write, workspace.settings.workspace_dir(workspace.id), pieces)


@post("/api/move/parts", status_code=204, request_max_body_size=MAX_PART_BYTES)
async def move_part(
    workspace: NamedDependency[Workspace],
    request: AnyRequest,
    service: Annotated[Source, QueryParameter(description="Whose store the part is of.")] = Source.LIBRARY,
    number: Annotated[int, QueryParameter(ge=0, description="Counts that service's parts, from zero.")] = 0,
) -> None:
    """The next events or rows of one service. The body is MessagePack."""
    workspace.require_admin()
    await _send(workspace, service, ReceivePart(number, await request.body()))


@post("/api/move/finish", status_code=204)
async def finish_move(workspace: NamedDependency[Workspace]) -> None:
    """Open the workspace for changes. Its folders are offline until each is given its path on this server."""
    workspace.require_admin()
    for service in Source:
        await _send(workspace, service, FinishMove())


async def _send(workspace: Workspace, service: Source, command: Command[T]) -> T:
    """Waiting for reads to show each part leaves the projector time for everybody else."""
    result, position = await workspace.backend.bus.send(workspace.caller, command, receiver=service)
    await workspace.backend.projector.reach(service, position, READ_YOUR_WRITES_SECONDS)
    return result


def _decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except msgspec.DecodeError as error:
        raise invalid("invalid_request", str(error)) from error


def _write(folder: Path, pieces: list[FilePiece]) -> None:
    for piece in pieces:
        if b"\0" in piece.path or (path := paths.locate(bytes(folder), piece.path)).is_dir():
            raise invalid("bad_part", "That is no name for a file.")
        if piece.offset and not (path.exists() and 0 < piece.offset <= path.stat().st_size):
            raise invalid("bad_part", "A piece of a file came before the one that it follows.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("r+b" if piece.offset else "wb") as file:
            file.seek(piece.offset)
            file.write(piece.content)
            file.flush()
            os.fsync(file.fileno())
        os.utime(path, ns=(piece.modified_ns, piece.modified_ns))  # or its track would be analysed again


ROUTES = (begin_move, move_files, move_part, finish_move)
