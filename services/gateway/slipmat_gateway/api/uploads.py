"""Uploads. Each file streams straight to the workspace's storage, and the library then proves that it is audio."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from litestar import post
from litestar.di import NamedDependency
from litestar.exceptions import InternalServerException
from litestar.openapi.spec import OpenAPIFormat, OpenAPIMediaType, OpenAPIType, Operation, RequestBody, Schema
from msgspec import Struct
from multipart import MultipartError, MultipartSegment, PushMultipartParser  # type: ignore[import-untyped]

from slipmat_gateway.responses import AnyRequest
from slipmat_gateway.workspace import Workspace
from slipmat_shared.contracts.files import (
    INCOMING,
    MAX_UPLOAD_BYTES,
    AcceptUpload,
    UploadAllowance,
    quota_exceeded,
)
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.operations import OperationStatus
from slipmat_shared.errors import Refusal, invalid

MAX_FILES = 1000
ACCEPT_SECONDS = 120
JOB_WAIT_SECONDS = 15

_FILES = Schema(type=OpenAPIType.ARRAY, items=Schema(type=OpenAPIType.STRING, format=OpenAPIFormat.BINARY))
_FORM = Schema(type=OpenAPIType.OBJECT, properties={"files": _FILES}, required=["files"])


class UploadResult(Struct, kw_only=True):
    name: str
    status: Literal["imported", "already_there", "refused"]
    track_id: str | None = None
    reason: str | None = None
    """Why it was refused; or `not_queued`, for a track that was imported but has no job yet."""
    detail: str | None = None


class UploadResults(Struct):
    items: list[UploadResult]
    """One for each file, in the order in which they were sent."""


@dataclass
class _DocumentedForm(Operation):
    """Litestar would spool a declared form to a temporary folder, whole, before any limit could be checked."""

    def __post_init__(self) -> None:
        self.request_body = RequestBody({"multipart/form-data": OpenAPIMediaType(schema=_FORM)}, required=True)


@dataclass
class _Arrival:
    name: str
    path: Path
    allowance: int | None
    size_bytes: int = 0
    refusal: Refusal | None = None
    unwritten: bytearray = field(default_factory=bytearray)

    async def add(self, chunk: bytes | bytearray) -> None:
        self.size_bytes += len(chunk)
        if self.size_bytes > MAX_UPLOAD_BYTES:
            self.refusal = self.refusal or Refusal(413, "too_large", "The file is larger than the limit of 2 GiB.")
        elif self.allowance is not None and self.size_bytes > self.allowance:
            self.refusal = self.refusal or quota_exceeded()
        if not self.refusal:
            self.unwritten += chunk
            if len(self.unwritten) >= 1 << 20:
                await asyncio.to_thread(self.write)

    def write(self, *, last: bool = False) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(self.unwritten)
                if last:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            self.refusal = Refusal(507, "cannot_store", f"The server cannot store the file: {error.strerror}.")
        self.unwritten.clear()


@post("/api/uploads", status_code=200, request_max_body_size=None, operation_class=_DocumentedForm)
async def upload(request: AnyRequest, workspace: NamedDependency[Workspace]) -> UploadResults:
    """Up to 1,000 files of up to 2 GiB each, in the multipart field `files`. A refused file leaves nothing behind."""
    results, last_operation_id = [], None
    async with aclosing(_arrivals(request, workspace)) as arrivals:
        async for arrival in arrivals:
            try:
                if arrival.refusal:
                    raise arrival.refusal
                accepted = await workspace.send(AcceptUpload(arrival.path.name, arrival.name), timeout=ACCEPT_SECONDS)
            except Refusal as no:
                results.append(UploadResult(name=arrival.name, status="refused", reason=no.reason, detail=no.detail))
            else:
                results.append(UploadResult(name=arrival.name, status=accepted.status, track_id=accepted.track_id))
                last_operation_id = accepted.operation_id or last_operation_id
    if not results:
        raise invalid("no_files", "Send the files in a multipart field named `files`.")
    # Services follow the library's log in order, so the last file's job is the last to be made.
    if last_operation_id and not await _has_its_job(workspace, last_operation_id):
        for result in (result for result in results if result.status == "imported"):
            result.reason = "not_queued"
            result.detail = (
                "It is stored, but has no analysis job yet. If none appears in the queue, "
                "choose the track on the Analysis page, or send its id to POST /api/jobs."
            )
    return UploadResults(results)


async def _has_its_job(workspace: Workspace, operation_id: str) -> bool:
    try:
        return (await workspace.await_operation(operation_id, JOB_WAIT_SECONDS)).status is OperationStatus.COMPLETED
    except Refusal:
        return False


async def _arrivals(request: AnyRequest, workspace: Workspace) -> AsyncGenerator[_Arrival]:
    """Each file once it has all arrived. What the caller leaves of it is then removed."""
    media_type, options = request.content_type
    if media_type != "multipart/form-data" or not options.get("boundary"):
        raise Refusal(415, "not_multipart", "Send the files as multipart/form-data, in a field named `files`.")
    incoming = workspace.settings.workspace_dir(workspace.id) / INCOMING
    arrival = None
    try:
        parser = PushMultipartParser(options["boundary"], max_segment_count=MAX_FILES)
        async for chunk in request.stream():
            for part in () if parser.closed else parser.parse(chunk):
                if isinstance(part, MultipartSegment):
                    if part.name == "files" and part.filename is not None:
                        arrival = _Arrival(part.filename, incoming / new_id(), await workspace.send(UploadAllowance()))
                elif arrival and part is not None:
                    await arrival.add(part)
                elif arrival:
                    await asyncio.to_thread(arrival.write, last=True)
                    yield arrival
                    arrival.path.unlink(missing_ok=True)
                    arrival = None
        parser.close()
    except MultipartError as error:
        raise Refusal(400, "bad_multipart", f"The upload is cut short, malformed or too many files: {error}") from error
    except InternalServerException as error:
        raise Refusal(400, "bad_multipart", "The sender hung up.") from error
    finally:
        if arrival:
            arrival.path.unlink(missing_ok=True)


ROUTES = (upload,)
