"""Responses that routes share: accepted work, RFC 9457 problems, and files that honour `Range`."""

import os
import re
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

from litestar import Request, Response
from litestar.background_tasks import BackgroundTask
from litestar.response import Stream
from msgspec import Struct

from slipmat_shared.errors import Refusal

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


def file_response(request: AnyRequest, path: Path, media_type: str, download_name: str | None = None) -> Stream:
    """Raises OSError if the file cannot be opened."""
    # Without O_NONBLOCK, a pipe put in a file's place would hang the server.
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    stat = os.fstat(file.fileno())
    size, tag = stat.st_size, f'"{stat.st_size:x}-{stat.st_mtime_ns:x}"'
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
    headers |= attachment(download_name) if download_name else {}
    body = _chunks(file, start, end)
    return Stream(
        body, status_code=status, media_type=media_type, headers=headers, background=BackgroundTask(file.close)
    )


def _chunks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    while start < end and (chunk := os.pread(file.fileno(), min(end - start, _CHUNK_BYTES), start)):
        start += len(chunk)
        yield chunk
