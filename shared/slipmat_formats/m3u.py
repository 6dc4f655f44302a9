"""M3U playlists, which hold paths and names but no times."""

import io
import posixpath
import re
from collections.abc import Iterator

from slipmat_formats.collection import Collection, CollectionTrack, Malformed, PlaylistNode
from slipmat_formats.locations import is_absolute, plain_path
from slipmat_formats.names import one_line
from slipmat_formats.offsets import no_lead_in
from slipmat_formats.plain_text import decode_text
from slipmat_formats.program import Program, Source
from slipmat_shared.contracts.crates import MAX_CRATE_TRACKS

MAX_BYTES = 64 << 20
MAX_LINE = 8192

_TRACK_INFO = re.compile(r"#EXTINF:\s*(-?\d{1,9}(?:\.\d+)?)?[^,]*,?(.*)", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")


def recognises(source: Source) -> bool:
    """A plain M3U has no header, so there its name has to tell."""
    has_suffix = source.origin.lower().endswith((".m3u", ".m3u8"))
    return source.opening_text.lstrip().startswith("#EXT") or (has_suffix and source.path.is_file())


def read(source: Source) -> Collection:
    text = read_text(source)
    folder, file_name = posixpath.split(plain_path(source.origin))
    playlist = PlaylistNode(posixpath.splitext(file_name)[0])
    collection = Collection(playlists=[playlist], folder=folder if is_absolute(folder) else "", whole_library=False)
    seconds, title = 0.0, ""
    for number, raw in enumerate(io.StringIO(text, newline=None), 1):
        if len(raw) > MAX_LINE:
            raise Malformed(f"The line is longer than {MAX_LINE:,} characters.", number)
        line = raw.strip().lstrip("\ufeff")  # playlists that were joined end to end have a mark at each joint
        if info := _TRACK_INFO.match(line):
            seconds, title = float(info[1] or 0), info[2].strip()
        elif line.upper().startswith("#PLAYLIST:"):
            playlist.name = line.partition(":")[2].strip() or playlist.name
        elif line and not line.startswith("#"):
            path = plain_path(line[1:-1] if line[0] == line[-1] == '"' else line)  # Explorer's "Copy as path" quotes
            if path not in collection.tracks:
                collection.add(CollectionTrack(path=path, seconds=seconds if seconds > 0 else None, name=title))
            playlist.paths.append(path)
            seconds, title = 0.0, ""
            if len(playlist.paths) > MAX_CRATE_TRACKS:
                raise Malformed(f"A playlist can hold at most {MAX_CRATE_TRACKS:,} tracks.", number)
    if not playlist.paths and "#EXTM3U" not in text:
        raise Malformed("The playlist lists no tracks, or is not saved as UTF-8, UTF-16 or Windows-1252 text.")
    return collection


def lines(collection: Collection, playlist: PlaylistNode, way_up: str = "") -> Iterator[str]:
    """One playlist. `way_up` leads from where it will lie to the collection's folder, such as `..`."""
    yield f"#EXTM3U\n#PLAYLIST:{one_line(playlist.name)}\n"
    for path in playlist.paths:
        track = collection.tracks[path]
        yield f"#EXTINF:{round(track.seconds or -1)},{one_line(track.shown_name)}\n{posixpath.join(way_up, path)}\n"


def read_text(source: Source) -> str:
    if source.path.stat().st_size > MAX_BYTES:
        raise Malformed(f"A playlist can be at most {MAX_BYTES >> 20} MiB.")
    text = decode_text(source.path.read_bytes()) or ""
    if _CONTROLS.search(text) or text.lstrip().startswith(("<", "[playlist]")):
        raise Malformed("This is not an M3U playlist, which is plain text with a path on each line.")
    return text


PROGRAM = Program(key="m3u", name="M3U", recognises=recognises, read=read, lead_in=no_lead_in)
