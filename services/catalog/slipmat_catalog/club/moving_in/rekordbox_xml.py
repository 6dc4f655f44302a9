"""Reads a rekordbox XML collection, in one pass and without building its tree."""

import math
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

from slipmat_catalog.club import rekordbox
from slipmat_catalog.club.moving_in.collection import MAX_ENTRIES, Collection, Entry, Node, malformed
from slipmat_catalog.club.timeline import grid_of
from slipmat_shared.contracts.club import Remark
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH, MAX_CRATE_TRACKS, CrateKind
from slipmat_shared.contracts.tracks import MAX_CUES, MAX_TEXT, Cue, Details, Preparation
from slipmat_shared.music.grid import MAX_BPM, MAX_SECONDS, MAX_SEGMENTS, MIN_BPM, Segment
from slipmat_shared.music.keys import Key

MAX_PLAYLISTS = 50_000
MAX_TAG_BYTES = 1 << 20

Attributes = dict[str, str]

_COLOUR_NAMES = {f"0x{value:06x}": name for name, value in rekordbox.COLOURS.items()}
_OUTER_LEVELS = 4  # DJ_PLAYLISTS, PLAYLISTS and ROOT above the crates, and TRACK below them


def read_rekordbox_xml(file: Path, check: Callable[[], None]) -> Collection:
    """A file with a value that makes no sense is refused. A value that Slipmat cannot hold is left out, with a note."""
    return _Reader().read(file, check)


class _Reader:
    def __init__(self) -> None:
        self._collection = Collection()
        self._open: list[str] = []
        self._paths_by_id: dict[str, str] = {}
        self._has_collection = False

        self._track: Attributes = {}
        self._path = ""
        self._segments: list[Segment] = []
        self._cues: list[Cue] = []

        self._nodes = [Node("", CrateKind.FOLDER)]
        self._playlists: list[tuple[Node, bool]] = []
        """Each node, and whether its keys are locations."""

        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        # Every entity trick needs a DOCTYPE, and rekordbox never writes one.
        self._parser.StartDoctypeDeclHandler = lambda *_: self._refuse(
            "The file has a DOCTYPE, which could declare entities. A rekordbox collection has none."
        )

    def read(self, file: Path, check: Callable[[], None]) -> Collection:
        try:
            with file.open("rb") as stream:
                while chunk := stream.read(MAX_TAG_BYTES):
                    check()
                    self._parser.Parse(chunk)
                    # Expat reads an unfinished tag from its start again with every chunk.
                    if stream.tell() - self._parser.CurrentByteIndex > 2 * MAX_TAG_BYTES:
                        self._refuse(f"A tag is larger than {MAX_TAG_BYTES >> 20} MiB.")
                self._parser.Parse(b"", True)
        except expat.ExpatError as error:
            cause = f"This is not well-formed XML: {expat.ErrorString(error.code)}, at column {error.offset + 1}."
            self._refuse(cause if self._open else f"{cause} Slipmat reads rekordbox XML, .m3u and .m3u8 files.")
        except (LookupError, ValueError) as error:
            self._refuse(f"The file's encoding cannot be read ({error}). Save it as UTF-8.")
        if not self._has_collection:
            raise malformed("The file has no COLLECTION.")
        for node, by_location in self._playlists:
            self._resolve(node, by_location)
        top = self._nodes[0].children
        self._collection.nodes = top[0].children if len(top) == 1 and top[0].kind is CrateKind.FOLDER else top
        return self._collection

    def _start(self, name: str, attributes: Attributes) -> None:
        parent = self._open[-1] if self._open else None
        self._open.append(name)
        if len(self._open) > MAX_CRATE_DEPTH + _OUTER_LEVELS - (name == "NODE"):
            self._refuse(f"Folders can nest at most {MAX_CRATE_DEPTH} deep.")
        match parent, name:
            case "TRACK", "TEMPO":
                self._add_segment(attributes)
            case "TRACK", "POSITION_MARK":
                self._add_cue(attributes)
            case "COLLECTION", "TRACK":
                self._track, self._segments, self._cues = attributes, [], []
                self._path = rekordbox.plain_path(attributes.get("Location", "").strip())
            case "NODE", "TRACK":
                self._add_to_playlist(attributes)
            case _, "NODE":
                self._add_node(attributes)
            case _, "COLLECTION":
                self._has_collection = True
            case None, _ if name != "DJ_PLAYLISTS":
                self._refuse(f"This is not a rekordbox collection: it starts with <{name[:40]}>, not <DJ_PLAYLISTS>.")

    def _end(self, name: str) -> None:
        self._open.pop()
        if name == "NODE":
            self._nodes.pop()
        elif name == "TRACK" and self._open[-1] == "COLLECTION":
            self._add_entry()

    def _add_segment(self, tempo: Attributes) -> None:
        start, bpm = self._seconds(tempo, "Inizio"), self._number(tempo, "Bpm")
        beats = int(self._number({"Metro": tempo.get("Metro", "").partition("/")[0]}, "Metro")) or 4
        place = int(self._number(tempo, "Battito")) or 1
        if len(self._segments) == MAX_SEGMENTS:
            self._refuse(f"A grid can have at most {MAX_SEGMENTS:,} segments.")
        if MIN_BPM <= bpm <= MAX_BPM and 1 <= beats <= 12:
            self._segments.append(Segment(start, bpm, (place - 1) % beats + 1, beats))
        else:
            self._note(f"The grid marker at {start:g} s was left out: {bpm:g} BPM in bars of {beats} is out of range.")

    def _add_cue(self, mark: Attributes) -> None:
        if len(self._cues) == MAX_CUES:
            self._refuse(f"A track can have at most {MAX_CUES} cues.")
        start, end = self._seconds(mark, "Start"), self._number(mark, "End")
        pad = int(self._number(mark, "Num", rekordbox.MEMORY_CUE))
        if pad > 15 or any(cue.pad == pad for cue in self._cues):
            self._note(f"The hot cue at {start:g} s has no free pad, and became a memory cue.")
            pad = rekordbox.MEMORY_CUE
        colour = None
        if "Red" in mark:
            colour = "#" + bytes(int(self._number(mark, part)) & 255 for part in ("Red", "Green", "Blue")).hex()
        self._cues.append(
            Cue(
                seconds=start,
                end_seconds=end if end > max(start, 0) else None,
                pad=pad if pad >= 0 else None,
                name=self._text(mark, "Name") or "",
                colour=colour,
            )
        )

    def _add_entry(self) -> None:
        track, entries = self._track, self._collection.entries
        if not self._path:
            self._refuse("A TRACK has no Location.")
        if len(self._paths_by_id) >= MAX_ENTRIES or len(entries) >= MAX_ENTRIES:
            self._refuse(f"A collection can hold at most {MAX_ENTRIES:,} tracks.")
        track_id = track.get("TrackID", "").strip()
        if track_id and self._paths_by_id.setdefault(track_id, self._path) != self._path:
            self._refuse(f"Two tracks have the TrackID {track_id[:40]}, so playlists could mean either.")
        if self._path in entries:
            self._note("The file is listed twice. Its first entry was used.")
            return
        details, seconds = self._details(), self._number(track, "TotalTime")
        name = " - ".join(filter(None, (details.artist, details.title)))
        entries[self._path] = Entry(self._path, seconds or None, name, details, self._work(seconds), self._added_on())

    def _details(self) -> Details:
        """rekordbox writes every field, so a blank or a zero is no opinion."""
        track = self._track
        fields: dict[str, Any] = {field: self._text(track, name) for name, field in rekordbox.TEXTS.items()}
        for name, field in rekordbox.NUMBERS.items():
            number = int(self._number(track, name))
            fields[field] = number if 0 < number <= 9999 else None
        rating = self._number(track, "Rating")
        stars = round(rating if rating <= 5 else min(rating / rekordbox.RATING_PER_STAR, 5))
        colour = _COLOUR_NAMES.get(track.get("Colour", "").strip().lower())
        return Details(**fields, rating=stars if stars > 0 else None, colour=colour)

    def _work(self, seconds: float) -> Preparation:
        grid, stated_bpm = grid_of(self._segments), self._number(self._track, "AverageBpm")
        bpm = stated_bpm if MIN_BPM <= stated_bpm <= MAX_BPM else None
        tonality = self._track.get("Tonality", "").strip()
        key = Key.parse(tonality)
        if tonality and not key:
            self._note(f"The key “{tonality[:40]}” was not understood.")
        return Preparation(
            bpm=bpm or (grid.main_bpm(seconds) if grid else None),
            key=key,
            grid=grid,
            cues=tuple(sorted(self._cues, key=lambda cue: cue.seconds)) or None,
        )

    def _added_on(self) -> date | None:
        text = self._track.get("DateAdded", "").strip()
        try:
            return date.fromisoformat(text[:10]) if text else None
        except ValueError:
            self._note(f"The date “{text[:40]}” was left out: it is not in the form 2024-12-31.")
            return None

    def _add_node(self, attributes: Attributes) -> None:
        if self._nodes[-1].kind is not CrateKind.FOLDER:
            self._refuse("A playlist holds a NODE, which only a folder can.")
        if len(self._playlists) > MAX_PLAYLISTS:
            self._refuse(f"A collection can hold at most {MAX_PLAYLISTS:,} playlists and folders.")
        kind = CrateKind.FOLDER if attributes.get("Type", "").strip() == rekordbox.FOLDER else CrateKind.CRATE
        node = Node(attributes.get("Name", ""), kind)
        self._nodes[-1].children.append(node)
        self._nodes.append(node)
        self._playlists.append((node, attributes.get("KeyType", "").strip() == "1"))

    def _add_to_playlist(self, attributes: Attributes) -> None:
        node = self._nodes[-1]
        if node.kind is CrateKind.FOLDER:
            self._refuse("A folder holds a TRACK, which only a playlist can.")
        if len(node.paths) == MAX_CRATE_TRACKS:
            self._refuse(f"A playlist can hold at most {MAX_CRATE_TRACKS:,} tracks.")
        node.paths.append(attributes.get("Key", "").strip())

    def _resolve(self, node: Node, by_location: bool) -> None:
        """Turn a playlist's keys into paths, now that every track is known."""
        keys, node.paths = node.paths, []
        for key in keys:
            if path := rekordbox.plain_path(key) if by_location else self._paths_by_id.get(key):
                node.paths.append(path)
                if path not in self._collection.entries:
                    self._collection.entries[path] = Entry(path)
        if missing := len(keys) - len(node.paths):
            self._collection.notes.append(Remark(node.name, f"{missing} of its tracks are not in the collection."))

    def _text(self, attributes: Attributes, name: str) -> str | None:
        text = attributes.get(name, "").strip()
        if len(text) > MAX_TEXT:
            self._note(f"{name} was cut to {MAX_TEXT:,} characters.")
        return text[:MAX_TEXT] or None

    def _number(self, attributes: Attributes, name: str, default: float = 0) -> float:
        text = attributes.get(name, "").strip()
        try:
            # Converters write a decimal comma in some locales. No value here is ever written with thousands apart.
            number = float(text.replace(",", ".")) if text else default
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            self._refuse(f"{name} is “{text[:40]}”, which is not a number.")
        return number

    def _seconds(self, attributes: Attributes, name: str) -> float:
        seconds = self._number(attributes, name, math.nan)
        if abs(seconds) > MAX_SECONDS:
            self._refuse(f"{name} is {seconds:g} seconds, which is beyond the longest track there can be.")
        return seconds

    def _note(self, reason: str) -> None:
        if len(self._collection.notes) < MAX_ENTRIES:
            self._collection.notes.append(Remark(self._path, reason))

    def _refuse(self, cause: str) -> NoReturn:
        raise malformed(cause, self._parser.CurrentLineNumber)
