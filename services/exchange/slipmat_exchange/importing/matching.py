"""Finds the track that each imported entry means. It compares names only, and opens nothing."""

import posixpath
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_formats.locations import is_absolute, plain_path

LENGTH_TOLERANCE_SECONDS = 1.5  # other programs state whole seconds, and count the encoder's padding

_NOT_FOUND = "No track has this path, or this name and length."
_AMBIGUOUS = "Several tracks fit it equally well. Map the old folder to the right one."
_TAKEN = "The only track with this name and length also fits another entry."


class Candidate(NamedTuple):
    track_id: str
    roots: tuple[str, ...]
    """Its library's folder, by each name that it has."""
    path: str
    name: str
    seconds: float


@dataclass
class Matches:
    by_path: dict[str, str] = field(default_factory=dict)
    by_name: dict[str, str] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)
    """Each entry's path, and why."""


def match(collection: Collection, candidates: Sequence[Candidate], maps: Sequence[tuple[str, str]]) -> Matches:
    index, matches, strays = _ByPath(candidates), Matches(), []
    prefixes = sorted(((_folded(_tidy(old)).split("/"), _tidy(new)) for old, new in maps), key=lambda m: -len(m[0]))
    for entry in collection.tracks.values():
        path = _tidy(entry.path)
        whole = path if is_absolute(path) else _tidy(posixpath.join(collection.folder, path))
        if found := index.at(_remapped(whole, prefixes)) or index.at(_remapped(path, prefixes)):
            matches.by_path[entry.path] = found.track_id
        else:
            strays.append(entry)
    names = _ByName(candidates, strays)
    for entry in strays:
        if len(alike := names.like(entry)) == 1:
            matches.by_name[entry.path] = alike[0].track_id
        else:
            matches.unmatched[entry.path] = _AMBIGUOUS if alike else _NOT_FOUND
    # Two entries' cues cannot both be right for one track. A playlist, though, may name a track in two ways.
    claims = Counter(id for path, id in (matches.by_path | matches.by_name).items() if collection.tracks[path].details)
    for path in [path for path, track_id in matches.by_name.items() if claims[track_id] > 1]:
        del matches.by_name[path]
        matches.unmatched[path] = _TAKEN
    return matches


class _ByPath:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._by_path: defaultdict[str, list[tuple[str, Candidate]]] = defaultdict(list)
        for candidate in candidates:
            for path in (_tidy(f"{root}/{candidate.path}") for root in candidate.roots):
                self._by_path[_folded(path)].append((path, candidate))

    def at(self, path: str) -> Candidate | None:
        """The same spelling wins, then the same letters, then any case: Linux can hold all three side by side."""
        found = self._by_path.get(_folded(path), [])
        for spelling in (str, _composed, _folded):
            if len(same := [candidate for known, candidate in found if spelling(known) == spelling(path)]) == 1:
                return same[0]
        return None


class _ByName:
    """Holds only the names that the entries ask for, since a track has many."""

    def __init__(self, candidates: Iterable[Candidate], entries: Sequence[CollectionTrack]) -> None:
        self._by_tail: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._by_library_path: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._by_length: defaultdict[tuple[str, int], list[Candidate]] = defaultdict(list)
        file_names = {_file_name(_tidy(entry.path)) for entry in entries}
        song_names = {_folded(entry.shown_name) for entry in entries}
        for candidate in candidates:
            keys = []
            if _file_name(candidate.path) in file_names:
                tails = _tails(_folded(_tidy(f"{candidate.roots[0]}/{candidate.path}")))
                self._by_library_path[_folded(candidate.path)].append(candidate)
                for tail in tails:
                    self._by_tail[tail].append(candidate)
                keys += tails[-3:]
            if (name := _folded(candidate.name)) in song_names:
                keys += [f"\0{name}", f"\0{name}\0{_suffix(candidate.path)}"]
            for key in keys:
                self._by_length[key, int(candidate.seconds)].append(candidate)

    def like(self, entry: CollectionTrack) -> list[Candidate]:
        """The tracks that fit an entry by name equally well."""
        path = _tidy(entry.path)
        tails = _tails(_folded(path))
        ending_so = self._by_tail.get(tails[0], []) if tails and not is_absolute(path) else []
        if len(ending_so) == 1:
            return ending_so
        if entry.seconds is None:
            # A file name alone proves little, so the whole of the track's path within its library has to agree.
            return next(filter(None, map(self._by_library_path.get, tails)), ending_so)
        keys = tails[-3:]
        if entry.shown_name:
            # Another encoding of the same song starts at another moment, so cues would land beside their sounds.
            keys.append(f"\0{_folded(entry.shown_name)}" + (f"\0{_suffix(path)}" if entry.details else ""))
        for key in keys:
            nearby = (c for step in range(-2, 3) for c in self._by_length.get((key, int(entry.seconds) + step), ()))
            fitting = (c for c in nearby if abs(c.seconds - entry.seconds) <= LENGTH_TOLERANCE_SECONDS)
            if first := next(fitting, None):
                return list(filter(None, (first, next(fitting, None))))
        return ending_so


def _remapped(path: str, prefixes: list[tuple[list[str], str]]) -> str:
    parts, folded = path.split("/"), _folded(path).split("/")
    for old, new in prefixes:
        if folded[: len(old)] == old:
            return "/".join((new, *parts[len(old) :]))
    return path


def _tidy(path: str) -> str:
    """With no `.`, `..`, or doubled or trailing slashes."""
    path = plain_path(path)
    return posixpath.normpath("/" + path.lstrip("/") if path.startswith("/") else path).rstrip("/")


def _tails(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`, for up to 16 levels."""
    parts = [part for part in path.split("/") if part not in ("", "..")][-16:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _file_name(path: str) -> str:
    return _folded(path.replace("\\", "/").rpartition("/")[2])


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return _composed(_composed(text).casefold())
