"""Reads VirtualDJ's lists, which are `.vdjfolder` XML or M3U, and its history."""

import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from slipmat_formats import m3u, times
from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play, PlaylistNode
from slipmat_formats.folders import tree_of
from slipmat_formats.locations import plain_path
from slipmat_formats.program import Source
from slipmat_formats.xml_files import Attributes, XmlReader, number
from slipmat_shared.wording import artist_and_title

_LIST_FOLDERS = ("MyLists", "Folders", "Playlists")
_LIST_SUFFIXES = (".vdjfolder", ".m3u", ".m3u8")
_CHILDREN_SUFFIX = ".subfolders"
_PLAYED_AT = re.compile(r"<lastplaytime>(\d{1,12})</lastplaytime>")


def list_files(library: Path) -> list[Path]:
    found = (file for folder in _LIST_FOLDERS for file in sorted((library / folder).rglob("[!.]*")))
    loose = sorted(library.glob("[!.]*.vdjfolder"))
    return [file for file in (*found, *loose) if file.suffix.lower() in _LIST_SUFFIXES and file.is_file()]


def history_files(library: Path) -> list[Path]:
    return sorted((library / "History").rglob("[!.]*.m3u"), key=lambda file: file.name)


def read_lists(collection: Collection, library: Path, check: Callable[[], None]) -> list[PlaylistNode]:
    lists: dict[tuple[str, ...], list[str]] = {}
    for file in list_files(library):
        folders = file.relative_to(library).parts[1:-1]
        place = (*(folder.removesuffix(_CHILDREN_SUFFIX) for folder in folders), file.stem)
        source = Source(file, check=check)
        try:
            if file.suffix.lower() != ".vdjfolder":
                lists.setdefault(place, m3u.read(source).playlists[0].paths if file.stat().st_size else [])
            # The same suffix serves for filters and for shortcuts to folders, which hold no tracks.
            elif "<VirtualFolder" in source.opening_text:
                lists.setdefault(place, read_list(collection, source).paths)
        except Malformed as error:
            raise Malformed(f"{file.name}: {error.cause}") from None
    return tree_of(lists)


def read_list(collection: Collection, source: Source) -> PlaylistNode:
    reader = _ListReader(collection)
    reader.parse(source)
    name = posixpath.splitext(posixpath.basename(plain_path(source.origin)))[0]
    return PlaylistNode(name, paths=[path for _, path in sorted(reader.songs, key=lambda song: song[0])])


def read_history(collection: Collection, library: Path) -> list[Gig]:
    gigs = []
    for file in history_files(library):
        plays, started_at = [], None
        for line in map(str.strip, m3u.read_text(Source(file)).splitlines()):
            if played_at := _PLAYED_AT.search(line):
                started_at = times.moment(int(played_at[1]))
            elif line and not line.startswith("#"):
                plays.append(Play(plain_path(line), started_at))
                started_at = None
        if plays:
            gigs.append(Gig(f"VirtualDJ, {file.stem}", file.stem, plays[0].started_at, plays))
    return gigs


class _ListReader(XmlReader):
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self.songs: list[tuple[float, str]] = []

    def start(self, parent: str | None, name: str, attributes: Attributes) -> None:
        if name == "song" and (path := plain_path(attributes.get("path", ""))):
            self.songs.append((number(attributes, "idx"), path))
            if path not in self._collection.tracks:
                shown = artist_and_title(attributes.get("artist"), attributes.get("title"))
                seconds = number(attributes, "songlength") or None
                self._collection.add(CollectionTrack(path=path, name=shown, seconds=seconds))

    def end(self, parent: str | None, name: str) -> None:
        """A song is all in its opening tag."""
