"""Uploads. Each file streams straight to the workspace's storage, and the library then proves what it is."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from litestar import post
from litestar.di import NamedDependency
from litestar.exceptions import InternalServerException
from litestar.openapi.spec import OpenAPIFormat, OpenAPIMediaType, OpenAPIType, Operation, RequestBody, Schema
from msgspec import Struct
from multipart import MultipartError, MultipartSegment, PushMultipartParser  # type: ignore[import-untyped]

from slipmat_gateway import zip_uploads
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
from slipmat_shared.contracts.tracks import Damage
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.file_names import has_audio_suffix, is_cover
from slipmat_shared.files import sync_to_disk
from slipmat_shared.zip_files import Member

MAX_FILES = 1000
ACCEPT_SECONDS = 120
JOB_WAIT_SECONDS = 15

_FILES = Schema(type=OpenAPIType.ARRAY, items=Schema(type=OpenAPIType.STRING, format=OpenAPIFormat.BINARY))
_FORM = Schema(type=OpenAPIType.OBJECT, properties={"files": _FILES}, required=["files"])


class UploadResult(Struct, kw_only=True):
    name: str
    archive: str | None = None
    """The ZIP that it came in, whose name also starts its own."""
    status: Literal["imported", "already_there", "cover", "skipped", "refused"]
    """A `cover` is kept as its folder's art. What is `skipped`, such as a ZIP's text file, is no failure."""
    track_id: str | None = None
    damage: Damage | None = None
    reason: str | None = None
    """Why it was refused; or `not_queued`, for a track that was imported but has no job yet."""
    detail: str | None = None


class UploadResults(Struct):
    items: list[UploadResult]
    """One for each file, in the order in which they were sent. A ZIP gives one for each file in it."""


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
                    sync_to_disk(file.fileno())
        except OSError as error:
            self.refusal = Refusal(507, "cannot_store", f"The server cannot store the file: {error.strerror}.")
        self.unwritten.clear()


class _Archive(NamedTuple):
    """The ZIP that is being unpacked."""

    upload_name: str
    budget: zip_uploads.Budget
    depth: int


class _Intake:
    """Hands one request's files to the library, and keeps the verdicts."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.results: list[UploadResult] = []
        self.last_operation_id: str | None = None

    async def take(self, arrival: _Arrival, within: _Archive | None = None, shown_name: str | None = None) -> None:
        name = shown_name or arrival.name
        result = partial(UploadResult, name=name, archive=within.upload_name if within else None)
        try:
            if arrival.refusal:
                raise arrival.refusal
            if await asyncio.to_thread(zip_uploads.is_zip, arrival.path):
                await self._unpack(arrival, name, within or _Archive(name, zip_uploads.Budget.full(), depth=0))
                return
            kept = await self._workspace.send(AcceptUpload(arrival.path.name, arrival.name), timeout=ACCEPT_SECONDS)
        except Refusal as refusal:
            self.results.append(result(status="refused", reason=refusal.reason, detail=refusal.detail))
        else:
            self.results.append(
                result(status=kept.status, track_id=kept.track_id, damage=kept.damage, detail=kept.detail)
            )
            self.last_operation_id = kept.operation_id or self.last_operation_id

    async def _unpack(self, packed: _Arrival, shown_name: str, outer: _Archive) -> None:
        """One file at a time, so that the disk needs room for only one more."""
        archive = outer._replace(depth=outer.depth + 1)
        with ExitStack() as stack:
            opening = zip_uploads.opened(packed.path, archive.budget, archive.depth)
            members = await asyncio.to_thread(stack.enter_context, opening)
            if not any(_may_hold_music(member.name) for member in members):
                raise invalid("not_audio", "The ZIP holds no audio files.")
            folder = zip_uploads.folder_for(packed.name, members)
            for member in members:
                name = f"{shown_name}/{member.name}"
                if not (_may_hold_music(member.name) or is_cover(member.name.encode(errors="replace"))):
                    detail = "It is neither music nor a cover."
                    self.results.append(
                        UploadResult(name=name, archive=archive.upload_name, status="skipped", detail=detail)
                    )
                    continue
                arrival = await _new_arrival(self._workspace, f"{folder}/{member.name}")
                try:
                    await _extract(member, arrival)
                    await self.take(arrival, archive, name)
                finally:
                    arrival.path.unlink(missing_ok=True)


def _may_hold_music(name: str) -> bool:
    return has_audio_suffix(name.encode(errors="replace")) or name.lower().endswith(".zip")


async def _extract(member: Member, arrival: _Arrival) -> None:
    chunks = zip_uploads.chunks_of(member)
    try:
        while not arrival.refusal and (chunk := await asyncio.to_thread(next, chunks, b"")):
            await arrival.add(chunk)
    except Refusal as refusal:
        arrival.refusal = refusal
    await asyncio.to_thread(arrival.write, last=True)


async def _new_arrival(workspace: Workspace, name: str) -> _Arrival:
    path = workspace.settings.workspace_dir(workspace.id) / INCOMING / new_id()
    return _Arrival(name, path, await workspace.send(UploadAllowance()))


@post("/api/uploads", status_code=200, request_max_body_size=None, operation_class=_DocumentedForm)
async def upload(request: AnyRequest, workspace: NamedDependency[Workspace]) -> UploadResults:
    """Up to 1,000 files or ZIPs of up to 2 GiB each, in the multipart field `files`.

    A file's name may start with its folders. A refused file leaves nothing behind.
    """
    intake = _Intake(workspace)
    async with aclosing(_arrivals(request, workspace)) as arrivals:
        async for arrival in arrivals:
            await intake.take(arrival)
    results, last_operation_id = intake.results, intake.last_operation_id
    if not results:
        raise invalid("no_files", "Send the files in a multipart field named `files`.")
    # Services follow the library's log in order, so the last file's job is the last to be made.
    if last_operation_id and not await _has_its_job(workspace, last_operation_id):
        for result in (result for result in results if result.status == "imported"):
            result.reason = "not_queued"
            advice = (
                "It is stored, but has no analysis job yet. If none appears in the queue, "
                "choose the track on the Analysis page, or send its id to POST /api/jobs."
            )
            result.detail = f"{result.detail} {advice}" if result.detail else advice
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
    arrival = None
    try:
        parser = PushMultipartParser(options["boundary"], max_segment_count=MAX_FILES)
        async for chunk in request.stream():
            for part in () if parser.closed else parser.parse(chunk):
                if isinstance(part, MultipartSegment):
                    if part.name == "files" and part.filename is not None:
                        arrival = await _new_arrival(workspace, part.filename)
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
