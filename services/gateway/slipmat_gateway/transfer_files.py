"""Hands a transfer's input to the exchange, and its report or its ZIP back to the caller."""

import hashlib
from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence

import anyio
import msgspec
from litestar.response import Stream

from slipmat_gateway.responses import Accepted, AnyRequest, file_response
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.club import Setlist, TransferFiles
from slipmat_shared.contracts.messages import Command, new_id
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.errors import Refusal, conflict, invalid, not_found


async def encoded(setlist: Setlist) -> AsyncIterator[bytes]:
    yield msgspec.json.encode(setlist)


async def start(
    workspace: Workspace,
    content: AsyncIterable[bytes],
    command: Callable[[str], Command[str]],
    *,
    is_action: bool = False,
) -> Accepted:
    """Leave the input where the exchange finds it. A request repeated with its idempotency key names the same file."""
    files = TransferFiles(workspace.settings, workspace.id)
    digest = hashlib.sha256((workspace.idempotency_key or new_id()).encode())
    path = anyio.Path(files.input(new_id()))
    await path.parent.mkdir(parents=True, exist_ok=True)
    try:
        async with await path.open("wb") as file:
            async for chunk in content:
                digest.update(chunk)
                await file.write(chunk)
        path = await path.replace(files.input(digest.hexdigest()))
        deliver = workspace.act if is_action else workspace.send
        return Accepted(await deliver(command(digest.hexdigest())))
    except Exception as error:
        if not (isinstance(error, Refusal) and error.status == 503):  # the command may yet arrive
            await path.unlink(missing_ok=True)
        raise


async def send(workspace: Workspace, request: AnyRequest, kind: str, id: str, *, archive: bool = False) -> Stream:
    operation, files = await workspace.operation(id), TransferFiles(workspace.settings, workspace.id)
    if operation.kind != kind or (archive and (operation.result or {}).get("folder")):
        raise not_found("download" if archive else kind)
    if operation.status is not OperationStatus.COMPLETED:
        raise conflict("not_completed", operation.detail or "It has not completed yet.")
    try:
        if archive:
            name = f"slipmat-{(operation.result or {}).get('to', 'bundle')}.zip"
            return file_response(request, files.archive(operation.id), "application/zip", name)
        return file_response(request, files.report(operation.id), "application/json")
    except FileNotFoundError:
        raise Refusal(410, "expired", "It is no longer kept. Make it again.") from None


def path_maps(texts: Sequence[str] | None, example: str) -> tuple[tuple[str, str], ...]:
    pairs = tuple((old, new) for old, _, new in (text.partition("=") for text in texts or ()))
    if not all(old and new for old, new in pairs):
        raise invalid("bad_map", f"Write each map as OLD=NEW: {example}.")
    return pairs
