"""Responses that routes share: accepted work, RFC 9457 problems, and files that honour `Range`."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from litestar import Request, Response
from litestar.background_tasks import BackgroundTask
from litestar.response import Stream
from msgspec import Struct

from slipmat_shared import paths
from slipmat_shared.errors import Refusal
from slipmat_shared.slow_disks import on_disk

AnyRequest = Request[Any, Any, Any]

_RANGE = re.compile(r"bytes=(\d{0,19})-(\d{0,19})")
_CHUNK_BYTES = 1 << 18


class Accepted(Struct):
    operation: str
    """Follow it at `GET /api/operations/{id}`."""


def problem(refusal: Refusal) -> Response[dict[str, Any]]:
    body = {"type": "about:blank", "title": HTTPStatus(refusal.status).phrase, "status": refusal.status}
    headers = {
        401: {"WWW-Authenticate": "Bearer"},
        429: {"Retry-After": str(refusal.extra.get("retry_seconds", 1))},
        503: {"Retry-After": "2"},
    }
    return Response(
        body | {"reason": refusal.reason, "detail": refusal.detail} | refusal.extra,
        status_code=refusal.status,
        media_type="application/problem+json",
        headers=headers.get(refusal.status),
    )


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}


class ByteRange(NamedTuple):
    """What to send of a body, and the status and headers that say so."""

    start: int
    end: int
    status: int
    headers: dict[str, str]


def byte_range(request: AnyRequest, size: int, version: str) -> ByteRange:
    tag = f'"{version}"'
    headers = {"Accept-Ranges": "bytes", "ETag": tag, "Cache-Control": "private, no-cache"}
    start, end, status = 0, size, 200
    wanted = _RANGE.fullmatch(request.headers.get("range", "").strip())
    if wanted and any(wanted.groups()) and request.headers.get("if-range", tag) == tag:
        first, last = wanted.groups()
        start = int(first) if first else max(size - int(last), 0)
        end = min(int(last) + 1, size) if first and last else size
        status, span = (206, f"{start}-{end - 1}") if start < end else (416, "*")
        headers["Content-Range"] = f"bytes {span}/{size}"
    headers["Content-Length"] = str(max(end - start, 0))
    return ByteRange(start, end, status, headers)


def file_response(request: AnyRequest, path: Path, media_type: str, download_name: str | None = None) -> Stream:
    """Raises OSError if the file cannot be opened."""
    # Without O_NONBLOCK, a pipe put in a file's place would hang the server.
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    stat = os.fstat(file.fileno())
    start, end, status, headers = byte_range(request, stat.st_size, f"{stat.st_size:x}-{stat.st_mtime_ns:x}")
    headers |= attachment(download_name) if download_name else {}

    def read(offset: int) -> bytes:
        file.seek(offset)
        return file.read(min(end - offset, _CHUNK_BYTES))

    async def chunks() -> AsyncIterator[bytes]:
        offset = start
        while offset < end and (chunk := await on_disk(stat.st_dev, read, offset)):
            offset += len(chunk)
            yield chunk

    async def close() -> None:
        with suppress(OSError):
            await on_disk(stat.st_dev, file.close)

    return Stream(
        chunks(), status_code=status, media_type=media_type, headers=headers, background=BackgroundTask(close)
    )


async def library_file_response(request: AnyRequest, root: bytes, path: bytes, media_type: str) -> Stream:
    async with reading_library(request):
        return await on_disk(root, lambda: file_response(request, paths.locate(root, path), media_type))


@asynccontextmanager
async def reading_library(request: AnyRequest) -> AsyncIterator[None]:
    """Around a wait for a library's disk. It ends when the caller hangs up, and says what is wrong with the disk."""

    async def end_at_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        patience.reschedule(0)

    try:
        async with asyncio.timeout(None) as patience:
            watching = asyncio.create_task(end_at_hang_up())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        raise Refusal(503, "disk_not_answering", "The disk that holds this file does not answer. Try again.") from None
    except OSError as error:
        raise Refusal(404, "file_unavailable", "The file cannot be read. Is its disk connected?") from error
