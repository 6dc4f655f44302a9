"""Finds the songs of a request list in the collection, and chooses which version of each to play."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from heapq import nlargest
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from slipmat_formats.request_lists import Request
from slipmat_gateway.search_words import sort_text
from slipmat_shared import paths
from slipmat_shared.contracts.tracks import Kind, Track
from slipmat_shared.music.songs import song_names

ALIKE = 80
"""Of 100, for two names to be one with a slip in it."""
ALIKE_AS_A_LINE = 90
MAX_NAMESAKES = 200
MAX_SLIPS = 10

_SMALL_WORDS = {"the", "and", "n"}
_OTHER_ARTISTS = re.compile(r"\s(?:feat|ft|featuring|vs|with|and|x)\b\.?|[&,;/+(]", re.IGNORECASE)
_BY = re.compile(r"(.+) by (.+)", re.IGNORECASE)
_FEATURING = re.compile(r"[(\[](?:feat|ft|featuring|with|from)\b[^)\]]*[)\]]|\s(?:feat|ft)\b[^(\[]*", re.IGNORECASE)
_REISSUE = re.compile(r"\s-\s[^-]*\b(live|mono|stereo|single|from|bonus|acoustic|explicit)\b.*", re.I)
_CLEAN, _EXPLICIT = {"clean", "censored"}, {"dirty", "explicit", "uncensored"}
_SAME_PIECE = re.compile(
    r"\d+|original|mix|version|radio|edit|extended|single|album|main|intro|outro|remaster(ed)?|mono|stereo|club|"
    r"clean|censored|dirty|explicit|uncensored|official|music|video|audio|lyrics?|bonus|track"
)
"""Words that a guest would not notice in what was played. A remix or an instrumental is another matter."""
_OTHER_PIECE = {"remix", "rmx", "dub", "vip", "bootleg", "mashup", "flip", "rework", "live", "acoustic", "karaoke"}
_OTHER_PIECE |= {"instrumental", "acapella", "acappella", "cappella", "cover", "mix", "edit", "part", "pt"}


class Status(StrEnum):
    FOUND = "found"
    CHECK = "check"
    """A track was chosen, and the note says why it may be the wrong one."""
    MISSING = "missing"


class Match(NamedTuple):
    status: Status
    tracks: list[Track]
    """The best first. For a missing song they are other artists' songs of that title."""
    note: str | None = None


class Names(NamedTuple):
    """Of a song, as they are compared."""

    artists: frozenset[str]
    title: str


class _Spellings(NamedTuple):
    """How a requested song may be named in the collection."""

    names_artist: bool
    artists: set[str]
    own_titles: set[str]
    titles: set[str]
    """Also with an artist before them, since a track with no artist may have both names in its title."""
    lines: set[str]


def _spellings(request: Request) -> _Spellings:
    readings = _readings(request)
    return _Spellings(
        names_artist=bool(request.artist),
        artists={artist for names in readings for artist in names.artists},
        own_titles={names.title for names in readings},
        titles={artist + names.title for names in readings for artist in ("", *names.artists)},
        lines=set() if request.artist else set(_as_lines(request.title)),
    )


class Songs:
    """Every track by the title of its song, so that only the rows of likely ones need be read."""

    def __init__(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Each row is a track's id, `song` and `title`."""
        self._by_title: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._by_line: dict[str, list[str]] = defaultdict(list)
        for id, song, title in rows:
            artist, _, title = song.partition("\t") if "\t" in song else ("", "", title)
            artist, title = _squeezed(artist), _squeezed(title)
            self._by_title[title].append((artist, id))
            self._by_line[artist + title].append(id)
        self._titles, self._lines = list(self._by_title), list(self._by_line)

    def likely_ids(self, requests: Sequence[Request]) -> list[list[str]]:
        """For each request. Looking for a slip means comparing with every title, so only a missing song gets that."""
        spellings = list(map(_spellings, requests))
        missing = [spelled for spelled in spellings if not self._is_there(spelled)]
        near_titles = _nearest({title for spelled in missing for title in spelled.own_titles}, self._titles, ALIKE)
        near_lines = _nearest({line for spelled in missing for line in spelled.lines}, self._lines, ALIKE_AS_A_LINE)
        for spelled in missing:
            spelled.titles.update(*(near_titles[title] for title in spelled.own_titles))
            spelled.lines.update(*[near_lines[line] for line in spelled.lines])
        return list(map(self._ids, spellings))

    def _is_there(self, spelled: _Spellings) -> bool:
        artists = (artist for title in spelled.titles for artist, _ in self._by_title.get(title, ()))
        has_title = any(artist in spelled.artists or not spelled.names_artist for artist in artists)
        return has_title or not self._by_line.keys().isdisjoint(spelled.lines)

    def _ids(self, spelled: _Spellings) -> list[str]:
        tracks = sorted(pair for title in spelled.titles for pair in self._by_title.get(title, ()))
        tracks.sort(key=lambda pair: -max((fuzz.ratio(pair[0], artist) for artist in spelled.artists), default=0))
        whole = [id for line in sorted(spelled.lines) for id in self._by_line.get(line, ())]
        return list(dict.fromkeys((*whole, *(id for _, id in tracks))))[:MAX_NAMESAKES]


def match(request: Request, likely: Sequence[Track], *, prefer_clean: bool) -> Match:
    playable = [track for track in likely if track.kind is Kind.TRACK] or likely
    readings = _readings(request)
    scored = [(_likeness(request, readings, _names_of(track)), track) for track in playable]
    best = max((likeness for likeness, _ in scored), default=0)
    if not best:
        titles = {names.title for names in readings}
        return Match(Status.MISSING, [track for track in playable if _names_of(track).title in titles])
    wanted = _version_words(request.title)
    tracks = [track for likeness, track in scored if likeness == best]
    tracks.sort(key=lambda track: _rank(track, wanted, prefer_clean))
    chosen = tracks[0]
    doubts = {
        "The names are not quite the same.": best < 100,
        "Several artists have a song of this title.": not request.artist
        and any(not _names_of(track).artists & _names_of(chosen).artists for track in tracks[1:]),
        "You have another version than the one asked for.": _piece(_version_of(chosen)) != _piece(wanted),
        "You have only an explicit version.": prefer_clean and _is_explicit(chosen),
        "Its file is missing.": not chosen.available,
        "Its file is damaged.": chosen.damage,
    }
    note = " ".join(sentence for sentence, holds in doubts.items() if holds)
    return Match(Status.CHECK if note else Status.FOUND, tracks, note or None)


def _readings(request: Request) -> list[Names]:
    """People also write "title - artist" and "title by artist"."""
    if request.artist:
        return [_names(request.artist, request.title), _names(request.title, request.artist)]
    by = _BY.fullmatch(request.title)
    return [_names(None, request.title), *([_names(by[2], by[1])] if by else [])]


def _as_lines(text: str) -> list[str]:
    """With no sign of where the artist's name ends, any word may be the first of it."""
    words = sort_text(song_names(None, text)[1]).split()
    return [_squeezed(" ".join(words[start:] + words[:start])) for start in range(min(len(words), 8))]


def _names(artist: str | None, title: str | None) -> Names:
    people = (artist or "", *_OTHER_ARTISTS.split(artist or ""))
    song = song_names(None, _REISSUE.sub("", title or ""))[1]
    return Names(frozenset(_squeezed(sort_text(name)) for name in people if name.strip()), _squeezed(sort_text(song)))


def _names_of(track: Track) -> Names:
    artist, title = track.details.artist, track.details.title or ""
    if not artist and " - " in title:
        artist, title = title.split(" - ", 1)
    return _names(artist, title)


def _squeezed(words: str) -> str:
    """`The B-52's` is `B52s`, and `Salt and Smoke` is `Salt & Smoke`."""
    return "".join(filterfalse(_SMALL_WORDS.__contains__, words.split())) or words


def _nearest(texts: Collection[str], choices: Sequence[str], least: int) -> dict[str, list[str]]:
    """For each text. Many are compared at once several times as fast as one by one."""
    scores = process.cdist(list(texts), choices, scorer=fuzz.ratio, score_cutoff=least, dtype=np.uint8) if texts else ()
    return {
        text: [choices[place] for place in nlargest(MAX_SLIPS, np.flatnonzero(row).tolist(), key=row.__getitem__)]
        for text, row in zip(texts, scores, strict=True)
    }


def _likeness(request: Request, readings: Sequence[Names], owned: Names) -> float:
    """100 for the same names, and 0 for another song."""
    scores = [0.0]
    for asked in readings:
        title = _alike(asked.title, owned.title, ALIKE if asked.artists else ALIKE_AS_A_LINE)
        artists = [_alike(one, other, ALIKE) for one in asked.artists for other in owned.artists]
        scores.append(title * max(artists, default=0) / 100 if asked.artists else title)
    if not request.artist:
        lines = [artist + owned.title for artist in owned.artists]
        scores += [_alike(whole, line, ALIKE_AS_A_LINE) for whole in _as_lines(request.title) for line in lines]
    return max(scores)


def _alike(one: str, other: str, least: int) -> float:
    """`Part 1` and `Part 2` differ by one letter, and that is no slip."""
    same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
    return fuzz.ratio(one, other, score_cutoff=least) if same_numbers else 0


def _version_words(title: str) -> set[str]:
    """What the title says besides the song's name and its guests."""
    title = _FEATURING.sub(" ", title)
    words = sort_text(title).split()
    for word in sort_text(song_names(None, _REISSUE.sub("", title))[1]).split():
        if word in words:
            words.remove(word)
    return set(words)


def _version_of(track: Track) -> set[str]:
    return _version_words(track.details.title or "") | set(sort_text(track.details.mix_name).split())


def _piece(version: set[str]) -> set[str]:
    """Empty for the song as everybody knows it. `(I Can't Get No)` names no other version."""
    telling = {word for word in version if not _SAME_PIECE.fullmatch(word) or version & {"part", "pt"}}
    return telling - {"remix", "rmx"} or telling if version & _OTHER_PIECE else set()


def _marks(track: Track) -> set[str]:
    """Record pools put `Clean` or `Dirty` in the title, the file's name or the comment."""
    details, file_name = track.details, paths.display(track.file.path).rpartition("/")[2].rpartition(".")[0]
    if named := _version_of(track) & (_CLEAN | _EXPLICIT):
        return named
    notes = {sort_text(note) for note in (details.comment, details.grouping, *(details.labels or ()))}
    return (notes | _version_words(file_name)) & (_CLEAN | _EXPLICIT)


def _is_explicit(track: Track) -> bool:
    return bool(_marks(track) & _EXPLICIT)


def _rank(track: Track, wanted: set[str], prefer_clean: bool) -> tuple[object, ...]:
    """The lowest is the one to play. At a wedding, any clean version beats the explicit one that was named."""
    version, marks = _version_of(track), _marks(track)
    return (
        not track.available,
        prefer_clean and _is_explicit(track) and not wanted & _EXPLICIT,
        len(_piece(version) ^ _piece(wanted)) if _piece(wanted) & _piece(version) else 99 + len(_piece(version)),
        track.damage is not None,
        prefer_clean and not marks & _CLEAN,
        -len(wanted & (version | marks)),
        prefer_clean and "radio" not in version,
        -(track.details.rating or 0),
        -track.play_count,
        len(version - wanted),
        -(track.file.bitrate_kbps or 0),
        track.id,
    )
