"""Reads VirtualDJ's `database.xml`."""

import re
from collections import defaultdict

from slipmat_formats import times
from slipmat_formats.collection import Collection, CollectionTrack, Malformed
from slipmat_formats.colours import colour_name
from slipmat_formats.locations import plain_path
from slipmat_formats.markers import add_markers
from slipmat_formats.program import Source
from slipmat_formats.values import TrackValues, leading_number
from slipmat_formats.xml_files import Attributes, XmlReader, number
from slipmat_shared.contracts.tracks import MAX_CUES, MAX_TEXT
from slipmat_shared.music.grid import MAX_SEGMENTS

_TEXTS = {
    "Title": "title",
    "Author": "artist",
    "Album": "album",
    "Genre": "genre",
    "Composer": "composer",
    "Label": "record_label",
    "Remix": "mix_name",
    "Remixer": "remixer",
    "Grouping": "grouping",
}
_DRIVE_LETTER = re.compile(r"[A-Za-z]:(?=/)")


def read_database(collection: Collection, source: Source, drive: str) -> None:
    """In a drive's own database, a drive letter stands for that drive, even on a Mac."""
    _Reader(collection, drive).parse(source)


class _Reader(XmlReader):
    def __init__(self, collection: Collection, drive: str) -> None:
        self._collection, self._drive = collection, drive
        self._song: defaultdict[str, Attributes] = defaultdict(dict)
        """The attributes of the song's own element and of its children, by their names."""
        self._points: list[Attributes] = []
        self._comment = ""
        self._in_comment = False

    def start(self, parent: str | None, name: str, attributes: Attributes) -> None:
        self._in_comment = name == "Comment"
        if name == "Song":
            self._song, self._points, self._comment = defaultdict(dict, Song=attributes), [], ""
        elif name == "Poi":
            if len(self._points) > MAX_CUES + MAX_SEGMENTS:
                raise Malformed(f"A track can have at most {MAX_CUES} cues and {MAX_SEGMENTS:,} grid markers.")
            self._points.append(attributes)
        elif parent == "Song":
            self._song[name] = attributes

    def text(self, text: str) -> None:
        if self._in_comment and len(self._comment) <= MAX_TEXT:
            self._comment += text

    def end(self, parent: str | None, name: str) -> None:
        self._in_comment = False
        if name == "Song":
            self._collection.add(self._track())

    def _track(self) -> CollectionTrack:
        path = plain_path(self._song["Song"].get("FilePath", ""))
        if not path:
            raise Malformed("A Song has no FilePath.")
        if self._drive and (letter := _DRIVE_LETTER.match(path)):
            path = self._drive + path[letter.end() :]
        values = TrackValues(self._collection, path)
        tags, infos, scan = self._song["Tags"], self._song["Infos"], self._song["Scan"]
        # Outside a grid marker, `Bpm` is the length of a beat in seconds.
        beat_seconds = number(scan, "Bpm") or number(tags, "Bpm")
        bpm = 60 / beat_seconds if beat_seconds > 0 else 0
        markers = self._grid_markers(bpm)
        add_markers(values, markers)
        self._add_cues(values, [(seconds, tempo) for seconds, tempo, _ in markers], bpm)
        seconds = number(infos, "SongLength")
        details = values.details(
            **{field: tags.get(name) for name, field in _TEXTS.items()},
            comment=self._comment,
            year=leading_number(tags.get("Year", "")),
            track_number=leading_number(tags.get("TrackNumber", "")),
            rating=number(tags, "Stars"),
            colour=colour_name(int(number(infos, "UserColor"))),
        )
        return CollectionTrack(
            path=path,
            seconds=seconds or None,
            details=details,
            work=values.work(bpm=None if markers else bpm, key=tags.get("Key") or scan.get("Key"), seconds=seconds),
            added_on=times.day(number(infos, "FirstSeen")),
            play_count=max(int(number(infos, "PlayCount")), 0) or None,
            last_played_on=times.day(number(infos, "LastPlay")),
        )

    def _grid_markers(self, bpm: float) -> list[tuple[float, float, int]]:
        points = [point for point in self._points if point.get("Type") == "beatgrid"]
        if not points and "Phase" in self._song["Scan"]:
            return [(number(self._song["Scan"], "Phase"), bpm, 0)]
        return sorted((number(point, "Pos"), number(point, "Bpm", bpm), 0) for point in points)

    def _add_cues(self, values: TrackValues, tempos: list[tuple[float, float]], main_bpm: float) -> None:
        """Its automix and remix points are the program's guesses, and are left out."""
        for point in self._points:
            kind = point.get("Type", "cue")
            if kind not in ("cue", "loop"):
                continue
            seconds, pad = number(point, "Pos"), int(number(point, "Num")) - 1
            bpm = next((tempo for start, tempo in reversed(tempos) if start <= seconds), main_bpm)
            values.add_cue(
                seconds,
                end_seconds=seconds + number(point, "Size") * 60 / bpm if kind == "loop" and bpm > 0 else None,
                pad=pad if pad >= 0 else None,
                name=point.get("Name", ""),
                rgb=int(number(point, "Color")) & 0xFFFFFF or None,
            )
