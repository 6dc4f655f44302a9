"""Paths as other programs write them, on any system."""

import os
import re
from urllib.parse import quote, unquote

_DRIVE = re.compile(r"/*([A-Za-z]:(/|$))")
_FILE_URL = re.compile(r"file:(//localhost|//(?=/))?", re.IGNORECASE)


def plain_path(text: str) -> str:
    """A path from any system, or a file URL, as `/a/b`, `C:/a/b`, `//server/a/b` or `a/b`."""
    if scheme := _FILE_URL.match(text):
        # Not urlsplit: rekordbox leaves `#` and `?` in names as they are.
        text = unquote(text[scheme.end() :], errors="surrogateescape")
    text = text.replace("\\", "/").removeprefix("//?/")
    if drive := _DRIVE.match(text):
        return text[drive.start(1) :]
    return text


def is_absolute(path: str) -> bool:
    return path.startswith("/") or bool(_DRIVE.match(path))


def file_url(path: str) -> str:
    slash = "" if path.startswith("/") else "/"
    return f"file://localhost{slash}{quote(os.fsencode(path), safe='/:')}"
