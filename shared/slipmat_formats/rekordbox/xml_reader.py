"""Reads a rekordbox XML collection."""

import math
from functools import lru_cache

from slipmat_formats.collection import MAX_PLAYLISTS, MAX_TRACKS, Collection, CollectionTrack, Malformed, PlaylistNode
from slipmat_formats.locations import plain_path
from slipmat_formats.program import Source
from slipmat_formats.rekordbox import vocabulary
from slipmat_formats.values import TrackValues
from slipmat_formats.xml_files import Attributes, XmlReader, number
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH, MAX_CRATE_TRACKS
from slipmat_shared.contracts.tracks import Details

_COLOUR_NAMES = {f"0x{value:06x}": name for name, value in vocabulary.COLOURS.items()}


def read(source: Source) -> Collection:
    """A file with a value that makes no sense is refused. A value that Slipmat cannot hold is left out, with a note."""
    reader = _Reader()
    reader.parse(source)
    return reader.finish()


@lru_cache(maxsize=256)  # a live recording's grid has a marker on every beat
def _place_in_bar(beat: str, metre: str) -> tuple[int, int]:
    """The beat's number, and how many beats the bar has."""
    texts = {"Battito": beat, "Metro": metre.partition("/")[0]}
    return int(number(texts, "Battito")) or 1, int(number(texts, "Metro")) or 4


class _Reader(XmlReader):
    def __init__(self) -> None:
        self._collection = Collection()
        self._paths_by_id: dict[str, str] = {}
        self._has_collection = False

        self._track: Attributes = {}
        self._values = TrackValues(self._collection, "")

        self._open_nodes = [PlaylistNode("", is_folder=True)]
        self._playlists: list[tuple[PlaylistNode, bool]] = []
        """Each node, and whether its keys are locations."""

    def start(self, parent: str | None, name: str, attributes: Attributes) -> None:
        match parent, name:
            case "TRACK", "TEMPO":
                self._add_segment(attributes)
            case "TRACK", "POSITION_MARK":
                self._add_cue(attributes)
            case "COLLECTION", "TRACK":
                self._track = attributes
                self._values = TrackValues(self._collection, plain_path(attributes.get("Location", "").strip()))
            case "NODE", "TRACK":
                self._add_to_playlist(attributes)
            case _, "NODE":
                self._add_node(attributes)
            case _, "PRODUCT":
                # Our own export may hold a few crates only.
                self._collection.whole_library = attributes.get("Name") != "Slipmat"
            case _, "COLLECTION":
                self._has_collection = True
            case None, _ if name != "DJ_PLAYLISTS":
                raise Malformed(f"This is not a rekordbox collection: it starts with <{name[:40]}>.")

    def end(self, parent: str | None, name: str) -> None:
        if name == "NODE":
            self._open_nodes.pop()
        elif name == "TRACK" and parent == "COLLECTION":
            self._add_track()

    def finish(self) -> Collection:
        if not self._has_collection:
            raise Malformed("The file has no COLLECTION.")
        for node, by_location in self._playlists:
            self._resolve(node, by_location)
        top = self._open_nodes[0].children
        self._collection.playlists = top[0].children if len(top) == 1 and top[0].is_folder else top
        return self._collection

    def _add_segment(self, tempo: Attributes) -> None:
        beat_in_bar, beats_per_bar = _place_in_bar(tempo.get("Battito", ""), tempo.get("Metro", ""))
        self._values.add_segment(number(tempo, "Inizio", math.nan), number(tempo, "Bpm"), beat_in_bar, beats_per_bar)

    def _add_cue(self, mark: Attributes) -> None:
        pad = int(number(mark, "Num", vocabulary.MEMORY_CUE))
        rgb = None
        if "Red" in mark:
            rgb = int.from_bytes(bytes(int(number(mark, part)) & 255 for part in ("Red", "Green", "Blue")))
        self._values.add_cue(
            number(mark, "Start", math.nan),
            end_seconds=number(mark, "End"),
            pad=pad if pad >= 0 else None,
            name=mark.get("Name", ""),
            rgb=rgb,
        )

    def _add_track(self) -> None:
        track, values = self._track, self._values
        if not values.path:
            raise Malformed("A TRACK has no Location.")
        if len(self._paths_by_id) >= MAX_TRACKS:
            raise Malformed(f"A collection can hold at most {MAX_TRACKS:,} tracks.")
        track_id = track.get("TrackID", "").strip()
        if track_id and self._paths_by_id.setdefault(track_id, values.path) != values.path:
            raise Malformed(f"Two tracks have the TrackID {track_id[:40]}, so playlists could mean either.")
        seconds = number(track, "TotalTime")
        self._collection.add(
            CollectionTrack(
                path=values.path,
                seconds=seconds or None,
                details=self._details(),
                work=values.work(bpm=number(track, "AverageBpm"), key=track.get("Tonality"), seconds=seconds),
                added_on=values.day(track.get("DateAdded", "")),
                play_count=max(int(number(track, "PlayCount")), 0) or None,
                last_played_on=values.day(track.get("LastPlayed", "")),
            )
        )

    def _details(self) -> Details:
        track = self._track
        rating = number(track, "Rating")
        # Some converters write the number of stars itself.
        stars = rating if rating <= 5 else min(rating / vocabulary.RATING_PER_STAR, 5)
        return self._values.details(
            **{field: track.get(name) for name, field in vocabulary.TEXTS.items()},
            **{field: number(track, name) for name, field in vocabulary.NUMBERS.items()},
            rating=round(stars),
            colour=_COLOUR_NAMES.get(track.get("Colour", "").strip().lower()),
        )

    def _add_node(self, attributes: Attributes) -> None:
        if not self._open_nodes[-1].is_folder:
            raise Malformed("A playlist holds a NODE, which only a folder can.")
        if len(self._open_nodes) > MAX_CRATE_DEPTH + 1:  # ROOT is not one of the user's folders
            raise Malformed(f"Folders can nest at most {MAX_CRATE_DEPTH} deep.")
        if len(self._playlists) > MAX_PLAYLISTS:
            raise Malformed(f"A collection can hold at most {MAX_PLAYLISTS:,} playlists and folders.")
        node = PlaylistNode(attributes.get("Name", ""), attributes.get("Type", "").strip() == vocabulary.FOLDER)
        self._open_nodes[-1].children.append(node)
        self._open_nodes.append(node)
        self._playlists.append((node, attributes.get("KeyType", "").strip() == "1"))

    def _add_to_playlist(self, attributes: Attributes) -> None:
        node = self._open_nodes[-1]
        if node.is_folder:
            raise Malformed("A folder holds a TRACK, which only a playlist can.")
        if len(node.paths) == MAX_CRATE_TRACKS:
            raise Malformed(f"A playlist can hold at most {MAX_CRATE_TRACKS:,} tracks.")
        node.paths.append(attributes.get("Key", "").strip())

    def _resolve(self, node: PlaylistNode, by_location: bool) -> None:
        """Turn a playlist's keys into paths, now that every track is known."""
        keys = node.paths
        paths = map(plain_path, keys) if by_location else map(self._paths_by_id.get, keys)
        node.paths = [path for path in paths if path]
        if missing := len(keys) - len(node.paths):
            self._collection.note(node.name, f"{missing} of its tracks are not in the collection.")
