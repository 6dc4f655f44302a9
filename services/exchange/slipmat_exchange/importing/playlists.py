"""Tells which of a collection's playlists are ones that we know, under any name, and which have been removed."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

import msgspec

from slipmat_exchange.in_step.playlists import KnownPlaylist
from slipmat_formats.collection import Collection, PlaylistNode
from slipmat_formats.locations import is_absolute
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.imports import ImportedList

MAX_NAME = 480
ALIKE = 0.5
"""Two playlists are alike if they share at least this much of the longer one."""

_PROGRAMS_OF_FORMAT_1 = ("rekordbox", "m3u")
_NOT_IN_FILE_NAMES = re.compile(r'["*/:<>?\\|%％]')
"""Serato keeps a crate's name in its file's, so an exported name comes back without these."""


@dataclass(eq=False)
class Playlist:
    """One of the collection's playlists or folders."""

    node: PlaylistNode
    parent: "Playlist | None"
    names: tuple[str, ...]
    tree_place: str
    """Its place in the program's tree. That is its identity the first time that it is seen."""
    track_ids: tuple[str, ...]
    known: KnownPlaylist | None = None
    place: str = ""

    def for_catalog(self, listed: set[str]) -> ImportedList:
        """`listed` holds every track that the collection has matched."""
        # With entries unmatched, a track that has gone may be one of them, unless it was matched elsewhere.
        earlier = [id for held in _contents(self.known) for id in held] if self.known else None
        is_complete = len(self.track_ids) == len(self.node.paths) or (
            earlier is not None and listed.issuperset(earlier)
        )
        return ImportedList(
            place=self.place,
            name=self.names[-1],
            kind=CrateKind.FOLDER if self.node.is_folder else CrateKind.CRATE,
            parent_place=self.parent.place if self.parent else None,
            track_ids=self.track_ids,
            complete=is_complete,
            crate_id=self.known.crate_id if self.known else None,
            exports=self.known.exports if self.known else (),
        )

    def as_known(self, origin: str, crate_id: str | None) -> KnownPlaylist:
        known = self.known
        is_unchanged = known and known.origin and (known.names, known.track_ids) == (self.names, self.track_ids)
        return KnownPlaylist(
            place=self.place,
            names=self.names,
            is_folder=self.node.is_folder,
            id=self.node.id,
            track_ids=self.track_ids,
            origin=origin,
            crate_id=crate_id,
            exports=known.exports if known and is_unchanged else (),
        )


def flatten(workspace: str, program: str, collection: Collection, track_ids: Mapping[str, str]) -> list[Playlist]:
    """Each folder comes before what it holds."""

    def below(parent: Playlist | None, nodes: list[PlaylistNode], parent_place: str) -> Iterator[Playlist]:
        seen: Counter[tuple[str, bool]] = Counter()
        for node in nodes:
            name = node.name.strip()[:MAX_NAME] or "Untitled"
            seen[name, node.is_folder] += 1
            kind = CrateKind.FOLDER if node.is_folder else CrateKind.CRATE
            place = _digest(workspace, parent_place, name, kind, seen[name, node.is_folder])
            held = tuple(track_ids[path] for path in node.paths if path in track_ids)
            playlist = Playlist(node, parent, (*(parent.names if parent else ()), name), place, held)
            yield playlist
            yield from below(playlist, node.children, place)

    # Crates that format 1 imported are found by places that do not name the program.
    return list(below(None, collection.playlists, "" if program in _PROGRAMS_OF_FORMAT_1 else program))


class Recognition:
    """Pairs playlists with known ones, from the surest sign to the weakest. Each is paired once."""

    def __init__(self, playlists: list[Playlist], known: list[KnownPlaylist], origin: str, whole_library: bool) -> None:
        self._playlists, self._origin, self._whole_library = playlists, origin, whole_library
        self._free = {playlist.place: playlist for playlist in known if self._could_be_here(playlist)}
        self._pair_by(lambda playlist: playlist.node.id, lambda known: known.id, lambda *_: True)
        self._pair_by(_plain_names, _plain_names, self._fits_in_place)
        self._pair_by(_plain_name, _plain_name, self._fits_elsewhere)
        self._pair_renamed_playlists()
        self._pair_renamed_folders()

    def give_places(self, in_use: set[str]) -> None:
        for playlist in self._playlists:
            if playlist.known:
                playlist.place = playlist.known.place
            else:
                others = (_digest(playlist.tree_place, number) for number in count())
                is_free = playlist.tree_place not in in_use
                playlist.place = playlist.tree_place if is_free else next(p for p in others if p not in in_use)
                in_use.add(playlist.place)

    def removed(self, listed: set[str]) -> list[KnownPlaylist]:
        """Those that this library had and has no more, what a folder held before the folder.

        A playlist whose tracks have gone with it is not counted: this may be another library under the same name.
        """
        gone = [known for known in self._free.values() if self._whole_library and known.origin == self._origin]
        sure = [known for known in gone if sum(id in listed for id in known.track_ids) >= ALIKE * len(known.track_ids)]
        return sorted(sure, key=lambda known: -len(known.names))

    def _could_be_here(self, known: KnownPlaylist) -> bool:
        """Playlist files in two folders are two playlists, however alike they are."""
        is_one_list = not self._whole_library and len(self._playlists) == 1
        lies_elsewhere = known.origin not in (None, self._origin) and is_absolute(known.origin or "")
        return not (is_one_list and lies_elsewhere and is_absolute(self._origin))

    def _fits_in_place(self, playlist: Playlist, known: KnownPlaylist) -> bool:
        # An uploaded playlist is known by its file's name alone, which many share.
        is_same_source = known.origin == self._origin and (self._whole_library or is_absolute(self._origin))
        if is_same_source or playlist.node.is_folder or not (playlist.track_ids and known.track_ids):
            return True
        return any(set(playlist.track_ids) & set(held) for held in _contents(known))

    def _fits_elsewhere(self, playlist: Playlist, known: KnownPlaylist) -> bool:
        is_ours_or_from_here = known.origin in (None, self._origin)
        return is_ours_or_from_here and not _have_other_ids(playlist, known) and _likeness(playlist, known) >= ALIKE

    def _pair_by(
        self,
        key: Callable[[Playlist], Hashable],
        known_key: Callable[[KnownPlaylist], Hashable],
        fits: Callable[[Playlist, KnownPlaylist], bool],
    ) -> None:
        by_key: defaultdict[Hashable, list[KnownPlaylist]] = defaultdict(list)
        for known in self._free.values():
            if known_key(known):
                by_key[known_key(known), known.is_folder].append(known)
        for playlist in self._unpaired():
            fitting = [known for known in by_key[key(playlist), playlist.node.is_folder] if fits(playlist, known)]
            self._pair_with_best(playlist, fitting)

    def _pair_renamed_playlists(self) -> None:
        """Only within a whole library, where the old name is seen to be gone."""
        holding: defaultdict[str, set[str]] = defaultdict(set)
        for known in self._free.values() if self._whole_library else ():
            if known.origin == self._origin:
                for track_id in known.track_ids:
                    holding[track_id].add(known.place)
        for playlist in self._unpaired():
            shared = Counter(place for track_id in playlist.track_ids for place in holding.get(track_id, ()))
            nearest = [self._free[place] for place, _ in shared.most_common(20) if place in self._free]
            self._pair_with_best(playlist, [known for known in nearest if self._fits_elsewhere(playlist, known)])

    def _pair_renamed_folders(self) -> None:
        """A folder is the one that its playlists were in. The deepest come first, so that they can tell of theirs."""
        folders = {known.names: known for known in self._free.values() if known.is_folder}
        for playlist in reversed(self._playlists):
            parent, known = playlist.parent, playlist.known
            if parent and known and not parent.known and (earlier := folders.get(known.names[:-1])):
                self._pair_with_best(parent, [] if _have_other_ids(parent, earlier) else [earlier])

    def _pair_with_best(self, playlist: Playlist, fitting: list[KnownPlaylist]) -> None:
        def rank(known: KnownPlaylist) -> tuple[bool, float, bool]:
            return known.origin == self._origin, _likeness(playlist, known), known.place == playlist.tree_place

        if free := [known for known in fitting if known.place in self._free]:
            known = playlist.known = self._free.pop(max(free, key=rank).place)
            if _plain_name(playlist) == _plain_name(known) and not _NOT_IN_FILE_NAMES.search(
                playlist.node.name.replace("％", "")
            ):
                playlist.names = (*playlist.names[:-1], known.names[-1])

    def _unpaired(self) -> list[Playlist]:
        return [playlist for playlist in self._playlists if not playlist.known]


def _plain_names(playlist: Playlist | KnownPlaylist) -> tuple[str, ...]:
    return tuple(_NOT_IN_FILE_NAMES.sub("_", name).strip(". ") for name in playlist.names)


def _plain_name(playlist: Playlist | KnownPlaylist) -> str:
    return _plain_names(playlist)[-1]


def _contents(known: KnownPlaylist) -> list[tuple[str, ...]]:
    return [known.track_ids, *(export.track_ids for export in known.exports)]


def _likeness(playlist: Playlist, known: KnownPlaylist) -> float:
    held = set(playlist.track_ids)
    return max(len(held.intersection(other)) / max(len(held), len(set(other)), 1) for other in _contents(known))


def _have_other_ids(playlist: Playlist, known: KnownPlaylist) -> bool:
    """A program may give an id of its own to what it takes in from us, so only ids that it gave count."""
    return bool(playlist.node.id and known.id and known.origin) and playlist.node.id != known.id


def _digest(*parts: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).hexdigest()
