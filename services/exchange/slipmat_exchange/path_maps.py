"""`--map OLD=NEW`: a folder that goes by another path on another computer."""

import posixpath
import unicodedata
from collections.abc import Iterable

from slipmat_formats.locations import plain_path


class PathMaps:
    def __init__(self, maps: Iterable[tuple[str, str]]) -> None:
        pairs = ((folded(tidy(old)).split("/"), tidy(new)) for old, new in maps)
        self._longest_first = sorted(pairs, key=lambda pair: -len(pair[0]))

    def apply(self, path: str) -> str:
        if not self._longest_first:
            return path
        parts, folded_parts = path.split("/"), folded(path).split("/")
        for old, new in self._longest_first:
            if folded_parts[: len(old)] == old:
                return "/".join((new, *parts[len(old) :]))
        return path


def tidy(path: str) -> str:
    """With no `.`, `..`, or doubled or trailing slashes, except the two that start a server's name."""
    return posixpath.normpath(plain_path(path)).rstrip("/")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    return composed(composed(text).casefold())
