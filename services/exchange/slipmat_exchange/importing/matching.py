"""Finds the track that each imported entry means. It compares names only, and opens nothing."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from slipmat_exchange.importing.own_exports import LENGTH_TOLERANCE_SECONDS, OwnExports
from slipmat_exchange.in_step.exported_tracks import ExportedFile
from slipmat_exchange.path_maps import PathMaps, composed, folded, tidy
from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_formats.locations import is_absolute
from slipmat_shared.music.audio_start import AudioStart

_NOT_FOUND = "No track has this path, or this name and length."
_AMBIGUOUS = "Several tracks fit it equally well. Map the old folder to the right one."
_TAKEN = "The only track with this name and length also fits another entry."


class Traits(NamedTuple):
    """What thousands of files have in common, and share one copy of."""

    library_id: str
    roots: tuple[str, ...]
    """The library's folder, by each name that it has."""
    container: str
    codec: str
    sample_rate: int
    start: AudioStart | None


class Candidate(NamedTuple):
    track_id: str
    traits: Traits
    path: str
    """Within its library."""
    name: str
    seconds: float

    @property
    def whole_paths(self) -> list[str]:
        return [tidy(f"{root}/{self.path}") for root in self.traits.roots]


class Match(NamedTuple):
    track: Candidate
    by_path: bool
    copy: ExportedFile | None = None
    """Set if the entry is a copy that Slipmat exported."""

    @property
    def is_original(self) -> bool:
        """The entry is the library's own file, and not only one like it."""
        return self.by_path and self.copy is None


@dataclass
class Matches:
    found: dict[str, Match] = field(default_factory=dict)
    """By the entry's path."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Each entry's path, and why."""


def match_tracks(
    collection: Collection, candidates: Mapping[str, Candidate], own: OwnExports, maps: Sequence[tuple[str, str]]
) -> Matches:
    index, path_maps = _ByPath(candidates.values()), PathMaps(maps)

    def by_path(entry: CollectionTrack, path: str) -> Match | None:
        whole = path if is_absolute(path) else tidy(posixpath.join(collection.folder, path))
        if found := index.at(path_maps.apply(whole)) or index.at(path_maps.apply(path)):
            return Match(found, by_path=True)
        if exported := own.at(whole, entry):
            return Match(candidates[exported.track_id], by_path=True, copy=exported if exported.is_copy else None)
        return None

    matches, strays = Matches(), []
    for entry in collection.tracks.values():
        if found := next(filter(None, (by_path(entry, path) for path in _spellings(entry))), None):
            matches.found[entry.path] = found
        elif entry.id and entry.id in candidates:
            matches.found[entry.path] = Match(candidates[entry.id], by_path=True)
        else:
            strays.append(entry)
    names = _ByName(candidates.values(), strays)
    for entry in strays:
        alike = next(filter(None, (names.like(entry, path) for path in _spellings(entry))), [])
        if len(alike) == 1:
            matches.found[entry.path] = Match(alike[0], by_path=False)
        elif copy := own.copy_named_like(entry):
            matches.found[entry.path] = Match(candidates[copy.track_id], by_path=False, copy=copy)
        else:
            matches.unmatched[entry.path] = _AMBIGUOUS if alike else _NOT_FOUND
    _drop_rivals(collection, matches)
    return matches


def _spellings(entry: CollectionTrack) -> list[str]:
    """VLC encodes a playlist's paths as in a URL, without saying so. A name that really holds `%20` comes first."""
    path = tidy(entry.path)
    return [path, tidy(unquote(path, errors="surrogateescape"))] if "%" in path else [path]


def _drop_rivals(collection: Collection, matches: Matches) -> None:
    """Two entries' cues cannot both be right for one track. A playlist, though, may name a track in two ways."""
    rivals = {path: match for path, match in matches.found.items() if not match.copy}
    claims = Counter(match.track.track_id for path, match in rivals.items() if collection.tracks[path].details)
    for path, match in rivals.items():
        if not match.by_path and claims[match.track.track_id] > 1:
            del matches.found[path]
            matches.unmatched[path] = _TAKEN


class _ByPath:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        # By hash, since a second copy of every path would take more memory than the candidates do.
        self._by_hash: dict[int, tuple[Candidate, ...]] = {}
        for candidate in candidates:
            for key in {hash(folded(path)) for path in candidate.whole_paths}:
                self._by_hash[key] = (*self._by_hash.get(key, ()), candidate)

    def at(self, path: str) -> Candidate | None:
        """The same spelling wins, then the same letters, then any case: Linux can hold all three side by side."""
        found = [(known, each) for each in self._by_hash.get(hash(folded(path)), ()) for known in each.whole_paths]
        for spelling in (str, composed, folded):
            if len(same := [candidate for known, candidate in found if spelling(known) == spelling(path)]) == 1:
                return same[0]
        return None


class _ByName:
    """Holds only the names that the entries ask for, since a track has many."""

    def __init__(self, candidates: Iterable[Candidate], entries: Sequence[CollectionTrack]) -> None:
        self._by_tail: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._by_library_path: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._by_length: defaultdict[tuple[str, int], list[Candidate]] = defaultdict(list)
        file_names = {_file_name(path) for entry in entries for path in _spellings(entry)}
        song_names = {folded(entry.shown_name) for entry in entries}
        for candidate in candidates if entries else ():
            keys = []
            if _file_name(candidate.path) in file_names:
                tails = _tails(folded(candidate.whole_paths[0]))
                self._by_library_path[folded(candidate.path)].append(candidate)
                for tail in tails:
                    self._by_tail[tail].append(candidate)
                keys += tails[-3:]
            if (name := folded(candidate.name)) in song_names:
                keys += [f"\0{name}", f"\0{name}\0{_suffix(candidate.path)}"]
            for key in keys:
                self._by_length[key, int(candidate.seconds)].append(candidate)

    def like(self, entry: CollectionTrack, path: str) -> list[Candidate]:
        """The tracks that fit an entry by name equally well."""
        tails = _tails(folded(path))
        ending_so = self._by_tail.get(tails[0], []) if tails and not is_absolute(path) else []
        if len(ending_so) == 1:
            return ending_so
        if entry.seconds is None:
            # A file name alone proves little, so the whole of the track's path within its library has to agree.
            return next(filter(None, map(self._by_library_path.get, tails)), ending_so)
        keys = tails[-3:]
        if entry.shown_name:
            # Another encoding of the same song starts at another moment, so cues would land beside their sounds.
            keys.append(f"\0{folded(entry.shown_name)}" + (f"\0{_suffix(path)}" if entry.details else ""))
        for key in keys:
            nearby = (c for step in range(-2, 3) for c in self._by_length.get((key, int(entry.seconds) + step), ()))
            fitting = (c for c in nearby if abs(c.seconds - entry.seconds) <= LENGTH_TOLERANCE_SECONDS)
            if first := next(fitting, None):
                return list(filter(None, (first, next(fitting, None))))
        return ending_so


def _tails(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`, for up to 16 levels."""
    parts = [part for part in path.split("/") if part not in ("", "..")][-16:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _file_name(path: str) -> str:
    return folded(path.replace("\\", "/").rpartition("/")[2])


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()
