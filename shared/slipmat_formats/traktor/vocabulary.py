"""How Traktor spells things."""

import re

from slipmat_shared.contracts.tracks import Colour

INFO_TEXTS = {"GENRE": "genre", "LABEL": "record_label", "COMMENT": "comment", "REMIXER": "remixer", "MIX": "mix_name"}
COLOURS: dict[int, Colour] = {1: "red", 2: "orange", 3: "yellow", 4: "green", 5: "blue", 6: "purple", 7: "pink"}
RANKING_PER_STAR = 51
CUE, GRID_MARKER, LOOP = 0, 4, 5
NO_PAD = -1
NO_NAME = "n.n."
SEPARATOR = "/:"

_SYSTEM_VOLUME = "Macintosh HD"
_SYSTEM_FOLDERS = ("/Users/", "/Library/", "/Applications/")
_VOLUME = re.compile(r"/Volumes/([^/]+)|([A-Za-z]:|//[^/]+/[^/]+)")


def path_of(key: str) -> str:
    """From a volume, folder and file name run together, as in `C:/:Music/:a.mp3`."""
    volume, _, rest = key.partition(SEPARATOR)
    path = "/" + rest.replace(SEPARATOR, "/")
    if volume.endswith(":") or volume.startswith(("\\\\", "//")):
        return volume.replace("\\", "/") + path
    # A Mac's own disk can have any name, and only its folders give it away.
    if volume in ("", _SYSTEM_VOLUME) or path.startswith(_SYSTEM_FOLDERS):
        return path
    return f"/Volumes/{volume}{path}"


def location_of(path: str) -> tuple[str, str, str]:
    """The volume, the folder and the file name."""
    volume = _SYSTEM_VOLUME
    if named := _VOLUME.match(path):
        volume, path = named[1] or named[2].replace("/", "\\"), path[named.end() :]
    folder, _, file = path.rpartition("/")
    return volume, f"{folder}/".replace("/", SEPARATOR), file
