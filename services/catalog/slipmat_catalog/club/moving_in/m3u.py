"""Reads M3U playlists."""

import io
import posixpath
import re
from pathlib import Path

import charset_normalizer

from slipmat_catalog.club.moving_in.collection import Collection, Entry, Node, malformed
from slipmat_catalog.club.rekordbox import is_absolute, plain_path
from slipmat_shared.contracts.crates import MAX_CRATE_TRACKS, CrateKind

MAX_BYTES = 64 << 20
MAX_LINE = 8192

_TRACK_INFO = re.compile(r"#EXTINF:\s*(-?\d{1,9}(?:\.\d+)?)?[^,]*,?(.*)", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")


def read_m3u(file: Path, name: str) -> Collection:
    if file.stat().st_size > MAX_BYTES:
        raise malformed(f"A playlist can be at most {MAX_BYTES >> 20} MiB.")
    text = str(charset_normalizer.from_path(file, threshold=9, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    if _CONTROLS.search(text) or text.lstrip().startswith(("<", "[playlist]")):
        raise malformed("This is not an M3U playlist, which is plain text with a path on each line.")
    folder, file_name = posixpath.split(plain_path(name))
    playlist = Node(posixpath.splitext(file_name)[0], CrateKind.CRATE)
    collection = Collection(nodes=[playlist], folder=folder if is_absolute(folder) else "")
    seconds, title = 0.0, ""
    for number, raw in enumerate(io.StringIO(text, newline=None), 1):
        if len(raw) > MAX_LINE:
            raise malformed(f"The line is longer than {MAX_LINE:,} characters.", number)
        line = raw.strip().lstrip("\ufeff")  # playlists that were joined end to end have a mark at each joint
        if info := _TRACK_INFO.match(line):
            seconds, title = float(info[1] or 0), info[2].strip()
        elif line.upper().startswith("#PLAYLIST:"):
            playlist.name = line.partition(":")[2].strip() or playlist.name
        elif line and not line.startswith("#"):
            path = plain_path(line[1:-1] if line[0] == line[-1] == '"' else line)  # Explorer's "Copy as path" quotes
            collection.entries.setdefault(path, Entry(path, seconds if seconds > 0 else None, title))
            playlist.paths.append(path)
            seconds, title = 0.0, ""
            if len(playlist.paths) > MAX_CRATE_TRACKS:
                raise malformed(f"A playlist can hold at most {MAX_CRATE_TRACKS:,} tracks.", number)
    if not playlist.paths and "#EXTM3U" not in text:
        raise malformed("The playlist lists no tracks, or is not saved as UTF-8, UTF-16 or Windows-1252 text.")
    return collection
