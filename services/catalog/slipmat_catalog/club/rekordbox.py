"""How rekordbox spells things, for both reading and writing its XML."""

import os
import re
from urllib.parse import quote, unquote

from slipmat_catalog.club.bundle.names import units
from slipmat_shared.contracts.club import ExportBundle
from slipmat_shared.contracts.tracks import Colour
from slipmat_shared.errors import invalid

TEXTS = {
    "Name": "title",
    "Artist": "artist",
    "Composer": "composer",
    "Album": "album",
    "Grouping": "grouping",
    "Genre": "genre",
    "Comments": "comment",
    "Remixer": "remixer",
    "Label": "record_label",
}
NUMBERS = {"DiscNumber": "disc_number", "TrackNumber": "track_number", "Year": "year"}
COLOURS: dict[Colour, int] = {
    "pink": 0xFF007F,
    "red": 0xFF0000,
    "orange": 0xFFA500,
    "yellow": 0xFFFF00,
    "green": 0x00FF00,
    "aqua": 0x25FDE9,
    "blue": 0x0000FF,
    "purple": 0x660099,
}
RATING_PER_STAR = 51
CUE, LOOP = 0, 4
MEMORY_CUE = -1
FOLDER, PLAYLIST = "0", "1"
MAX_PATH = 255
"""rekordbox refuses to import a file with a longer one."""
MAX_BASE_PATH = 180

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


def base_path_of(command: ExportBundle) -> str:
    path = plain_path(command.base_path or command.folder or "")
    if not is_absolute(path):
        detail = "Give the whole path of the bundle's folder on the DJ's computer, such as /Users/me/Set or C:\\Set."
        raise invalid("bad_base_path", detail)
    if units(path) > MAX_BASE_PATH:
        detail = f"rekordbox refuses long paths, so the bundle's own can have at most {MAX_BASE_PATH} characters."
        raise invalid("bad_base_path", detail)
    return path.rstrip("/")


def location(path: str) -> str:
    return "file://localhost" + "/" * (not path.startswith("/")) + quote(os.fsencode(path), safe="/:")
