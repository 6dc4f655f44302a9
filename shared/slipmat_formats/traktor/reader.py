"""Reads Traktor's NML, in one pass and without building its tree."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from slipmat_formats.collection import Collection, CollectionTrack, Gig, Malformed, Play, PlaylistNode, walk
from slipmat_formats.folders import find_within
from slipmat_formats.markers import add_markers
from slipmat_formats.program import Source
from slipmat_formats.traktor import vocabulary
from slipmat_formats.values import TrackValues
from slipmat_formats.xml_files import Attributes, XmlReader, number
from slipmat_shared.contracts.tracks import MAX_CUES
from slipmat_shared.music.grid import MAX_SEGMENTS
from slipmat_shared.music.keys import Key

_COLLECTION = "collection.nml"
_OWN_PLAYLIST = "_LOOPS"
"""Traktor keeps it in every collection, and puts it in no exported playlist."""
_RGB = re.compile(r"#[0-9A-Fa-f]{6}")


def recognises(source: Source) -> bool:
    return "<NML" in source.opening_text or find_within(source, _COLLECTION) is not None


def files(source: Source) -> list[Path]:
    if source.path.is_dir():
        return [source.path / _COLLECTION, *sorted(source.path.glob("History/[!.]*.nml"))]
    return [source.path]


def read(source: Source) -> Collection:
    main, *histories = files(source)
    collection = _read_file(Source(main, check=source.check))
    for history in histories:
        try:
            collection.gigs += _read_file(Source(history, check=source.check)).gigs
        except Malformed as error:
            raise Malformed(f"{history.name}: {error.cause}") from None
    collection.whole_library = any(node.name == _OWN_PLAYLIST for node in walk(collection.playlists))
    return collection


def _read_file(source: Source) -> Collection:
    reader = _Reader()
    reader.parse(source)
    return reader.finish()


class _Reader(XmlReader):
    def __init__(self) -> None:
        self._collection = Collection()
        self._entry: defaultdict[str, Attributes] | None = None
        """The attributes of the track's own element and of its children, by their names."""
        self._markers: list[Attributes] = []
        self._nodes = [PlaylistNode("", is_folder=True)]
        self._plays: list[Play] | None = None

    def start(self, parent: str | None, name: str, attributes: Attributes) -> None:
        match parent, name:
            case "COLLECTION", "ENTRY":
                self._entry, self._markers = defaultdict(dict, ENTRY=attributes), []
            case "ENTRY", "CUE_V2" if self._entry is not None:
                if len(self._markers) > MAX_CUES + MAX_SEGMENTS:
                    raise Malformed(f"A track can have at most {MAX_CUES} cues and {MAX_SEGMENTS:,} grid markers.")
                self._markers.append(attributes)
            case "CUE_V2", "GRID" if self._markers:
                self._markers[-1]["BPM"] = attributes.get("BPM", "")
            case "ENTRY", _ if self._entry is not None:
                self._entry[name] = attributes
            case _, "NODE":
                self._nodes.append(PlaylistNode(attributes.get("NAME", ""), attributes.get("TYPE") == "FOLDER"))
                self._nodes[-2].children.append(self._nodes[-1])
            case "NODE", "PLAYLIST":
                self._nodes[-1].id = attributes.get("UUID") or None
                self._plays = [] if attributes.get("TYPE") == "PROTOCOL" else None
            case "NODE", "SMARTLIST":
                self._collection.note(self._nodes[-1].name, "A smartlist holds a rule and no tracks, so it came empty.")
            case "ENTRY", "PRIMARYKEY" if attributes.get("KEY"):
                self._add_to_list(vocabulary.path_of(attributes["KEY"]))
            case "ENTRY", "EXTENDEDDATA" if self._plays:
                self._plays[-1] = _play(self._plays[-1].path, attributes)

    def end(self, parent: str | None, name: str) -> None:
        if (parent, name) == ("COLLECTION", "ENTRY") and self._entry is not None:
            self._collection.add(self._track(self._entry))
            self._entry = None
        elif name == "NODE":
            node = self._nodes.pop()
            if self._plays is not None:
                self._nodes[-1].children.pop()
                self._add_gig(node, self._plays)
                self._plays = None

    def finish(self) -> Collection:
        top = self._nodes[0].children
        self._collection.playlists = top[0].children if len(top) == 1 and top[0].is_folder else top
        return self._collection

    def _add_to_list(self, path: str) -> None:
        if self._plays is not None:
            self._plays.append(Play(path))
        elif self._nodes[-1].is_folder:
            raise Malformed("A folder holds a track, which only a playlist can.")
        else:
            self._nodes[-1].paths.append(path)

    def _add_gig(self, node: PlaylistNode, plays: list[Play]) -> None:
        if plays:
            started_at = plays[0].started_at
            name = f"Traktor, {started_at.date()}" if started_at else node.name
            self._collection.gigs.append(Gig(name, node.id, started_at, plays))

    def _track(self, entry: defaultdict[str, Attributes]) -> CollectionTrack:
        location, info, album = entry["LOCATION"], entry["INFO"], entry["ALBUM"]
        if not location.get("FILE"):
            raise Malformed("An ENTRY has no LOCATION with a FILE.")
        key = location.get("VOLUME", "") + location.get("DIR", vocabulary.SEPARATOR) + location["FILE"]
        values = TrackValues(self._collection, vocabulary.path_of(key))
        seconds = number(info, "PLAYTIME_FLOAT") or number(info, "PLAYTIME")
        bpm = number(entry["TEMPO"], "BPM")
        _add_cues_and_grid(values, self._markers, bpm)
        released = _day(info.get("RELEASE_DATE", ""))
        details = values.details(
            **{field: info.get(name) for name, field in vocabulary.INFO_TEXTS.items()},
            title=entry["ENTRY"].get("TITLE"),
            artist=entry["ENTRY"].get("ARTIST"),
            album=album.get("TITLE"),
            track_number=number(album, "TRACK"),
            year=released.year if released else None,
            rating=round(number(info, "RANKING") / vocabulary.RANKING_PER_STAR),
            colour=vocabulary.COLOURS.get(int(number(info, "COLOR"))),
        )
        return CollectionTrack(
            path=values.path,
            seconds=seconds or None,
            details=details,
            work=values.work(bpm=bpm, key=_key(entry["MUSICAL_KEY"]) or info.get("KEY"), seconds=seconds),
            added_on=_day(info.get("IMPORT_DATE", "")),
            play_count=max(int(number(info, "PLAYCOUNT")), 0) or None,
            last_played_on=_day(info.get("LAST_PLAYED", "")),
        )


def _add_cues_and_grid(values: TrackValues, markers: list[Attributes], bpm: float) -> None:
    downbeats = []
    for marker in markers:
        kind, pad = number(marker, "TYPE"), int(number(marker, "HOTCUE", vocabulary.NO_PAD))
        seconds = number(marker, "START") / 1000
        if kind == vocabulary.GRID_MARKER:
            # Before Traktor 4, every marker has the track's one tempo.
            downbeats.append((seconds, number(marker, "BPM", bpm), 0))
            if pad < 0:
                continue
        name, colour = marker.get("NAME", ""), marker.get("COLOR", "")
        values.add_cue(
            seconds,
            end_seconds=seconds + number(marker, "LEN") / 1000 if kind == vocabulary.LOOP else None,
            pad=pad if pad >= 0 else None,
            name="" if name == vocabulary.NO_NAME else name,
            rgb=int(colour[1:], 16) if _RGB.fullmatch(colour) else None,
        )
    add_markers(values, downbeats)


def _key(musical_key: Attributes) -> Key | None:
    value = int(number(musical_key, "VALUE", -1))
    return Key.of(value, minor=value >= 12) if 0 <= value < 24 else None


def _day(text: str) -> date | None:
    with suppress(ValueError, TypeError, OverflowError):
        return date(*map(int, text.split("/")))
    return None


def _play(path: str, data: Attributes) -> Play:
    packed, started_at = int(number(data, "STARTDATE")), None
    with suppress(ValueError, OverflowError):
        midnight = datetime(packed >> 16, packed >> 8 & 255, packed & 255)
        started_at = midnight + timedelta(seconds=number(data, "STARTTIME"))
    return Play(path, started_at, number(data, "DURATION") or None, heard=data.get("PLAYEDPUBLIC") != "0")
