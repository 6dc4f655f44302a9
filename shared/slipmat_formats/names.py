"""File names that FAT32 accepts, and that stay apart on a disk that ignores case."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

MAX_FOLDER = 40
MAX_STEM = 80
"""In UTF-16 units, as FAT32 counts. At three bytes each, it still fits a Linux file name."""

_FORBIDDEN = re.compile(r'["*/:<>?\\|\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]')
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\.|$)", re.IGNORECASE)


def one_line(text: str) -> str:
    """So that a name can neither start a line of its own nor steer a terminal."""
    return _CONTROLS.sub(" ", text)


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def safe(text: str, limit: int) -> str:
    text = unicodedata.normalize("NFC", _FORBIDDEN.sub("_", text)).lstrip(". ")  # a leading dot would hide it
    text = _shortened(text, limit)
    return _shortened(f"_{text}", limit) if not text or _DEVICE.match(text) else text


def folded(name: str) -> str:
    """FAT32 compares capitals, and macOS also ignores how accents are composed."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


class Names:
    """Hands out paths within an export that clash neither with each other nor with what is there already."""

    def __init__(self, files: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        self._files = set(map(folded, files))
        self._folders = {folded(folder): folder for folder in folders}
        self._tries: Counter[str] = Counter()

    def claim(
        self, folders: Iterable[str], stem: str, suffix: str, limit: int = MAX_STEM, folder_limit: int = 0
    ) -> str:
        parent = ""
        for folder in folders:
            wanted, copy = parent + safe(folder, folder_limit or min(MAX_FOLDER, limit)), 1
            while folded(path := _numbered(wanted, copy)) in self._files:
                copy += 1
            parent = self._folders.setdefault(folded(path), path) + "/"
        wanted = parent + safe(stem, limit)
        key = folded(wanted + suffix)
        while True:
            self._tries[key] += 1
            path = _numbered(wanted, self._tries[key]) + suffix
            if folded(path) not in self._files and folded(path) not in self._folders:
                self._files.add(folded(path))
                return path


def _numbered(name: str, copy: int) -> str:
    return name if copy == 1 else f"{name} ({copy})"


def _shortened(text: str, limit: int) -> str:
    fitting = sum(total <= limit for total in accumulate(1 + (char > "\uffff") for char in text[:limit]))
    return text[:fitting].rstrip(". ")
