"""The fields that a query can name, and what each makes of a value."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from slipmat_gateway.read_models.store import AllOf, AnyOf, Between, Condition, In, Is, Not, Words
from slipmat_gateway.search import ranges
from slipmat_gateway.search.grammar import Term
from slipmat_gateway.search.ranges import Range, Reader
from slipmat_gateway.search.track_words import split_values
from slipmat_gateway.search_words import has_phrase, has_words, is_whole, label_word, starts_words
from slipmat_shared.contracts.tracks import Colour, Kind, ReviewStatus
from slipmat_shared.music.grid_comparison import GridFault
from slipmat_shared.music.keys import Key

SUNG_SHARE = 0.1

_EXTENSION = re.compile(r"(?<=.)\.(mp3|flac|wav|aif[fc]?|m4a|mp4|aac|og[ga]|opus|wma)$", re.IGNORECASE)


@dataclass(frozen=True)
class Field:
    """Each kind's `select` raises ValueError if the term's value or operator is not one that it takes."""

    hint: str

    def select(self, term: Term) -> Condition:
        raise ValueError(term.text)

    @property
    def examples(self) -> Sequence[str]:
        """Values to offer while the user types."""
        return ()

    @property
    def filled(self) -> Condition | None:
        """Selects the tracks that have a value, if any can lack one."""
        return None


@dataclass(frozen=True)
class Text(Field):
    word_field: str | None

    def select(self, term: Term) -> Condition:
        field, text = self.word_field, term.text
        if term.operator not in (":", "="):
            raise ValueError(term.operator)
        if field and not text.strip():
            return Not(has_words(field))
        if field and term.operator == "=":
            return self.whole(text)
        match = has_phrase if term.quoted else starts_words
        texts = {text, _EXTENSION.sub("", text)} if field in (None, "path") else {text}
        if field == "path" and "/" in text.strip("/"):
            return AnyOf([AllOf([match(name, field) for name in path.split("/") if name]) for path in sorted(texts)])
        return AnyOf([match(text, field) for text in sorted(texts)])

    def whole(self, text: str) -> Condition:
        field = self.word_field or ""
        if field == "labels":
            return Words([label_word(text)], field)
        return AllOf([is_whole(value, field) for value in split_values(text, field)])

    @property
    def filled(self) -> Condition | None:
        return has_words(self.word_field or "")


@dataclass(frozen=True)
class Number(Field):
    column: str
    read: Reader = ranges.number
    least: float = 0
    """Anything lower in the column means that the value is not known."""

    def select(self, term: Term) -> Condition:
        return AnyOf([self.within(ranges.compare(term.operator, text, self.read)) for text in _listed(term)])

    def within(self, selected: Range) -> Condition:
        return Between(self.column, max(selected.low, self.least), selected.high)

    @property
    def filled(self) -> Condition | None:
        return Between(self.column, self.least or 1, math.inf)


@dataclass(frozen=True)
class Tempo(Number):
    def select(self, term: Term) -> Condition:
        def selected(text: str) -> Range:
            # Somebody who asks for 128 also wants the track at 127.9.
            is_rough = term.operator in ":~" and ".." not in text
            return ranges.compare(term.operator, text, ranges.number if is_rough else self.read)

        return AnyOf([self.near(selected(text), half_double=term.operator == "~") for text in _listed(term)])

    def near(self, selected: Range, *, half_double: bool) -> Condition:
        factors = (0.5, 1, 2) if half_double else (1,)
        return AnyOf([self.within(Range(selected.low * factor, selected.high * factor)) for factor in factors])


@dataclass(frozen=True)
class Date(Number):
    least: float = 1

    def select(self, term: Term) -> Condition:
        return AnyOf([self.within(ranges.dates(term.operator, text, time.time())) for text in _listed(term)])

    @property
    def examples(self) -> Sequence[str]:
        return ("today", "yesterday", "7d", "30d", "1y")


@dataclass(frozen=True)
class Choice(Field):
    choices: Mapping[str, Condition]

    def select(self, term: Term) -> Condition:
        names = [_SYNONYMS.get(name, name) for name in _listed(term)]
        if term.operator not in (":", "=") or not self.choices.keys() >= set(names):
            raise ValueError(term.text)
        return AnyOf([self.choices[name] for name in names])

    @property
    def examples(self) -> Sequence[str]:
        return list(self.choices)


@dataclass(frozen=True)
class MusicalKey(Field):
    def select(self, term: Term) -> Condition:
        keys = [key for text in _listed(term) if (key := Key.parse(text))]
        if term.operator not in (":", "=", "~") or len(keys) < len(_listed(term)):
            raise ValueError(term.text)
        return self.among(keys, compatible=term.operator == "~")

    def among(self, keys: Sequence[Key], *, compatible: bool) -> Condition:
        return In(
            "key", [other.camelot.zfill(3) for key in keys for other in (key.compatible if compatible else [key])]
        )

    @property
    def examples(self) -> Sequence[str]:
        return [f"{hour}{letter}" for hour in range(1, 13) for letter in "AB"]

    @property
    def filled(self) -> Condition | None:
        return Not(Is("key", ""))


@dataclass(frozen=True)
class LookedUp(Field):
    """Its value names something outside the track's row, which `conditions` looks up."""


def _listed(term: Term) -> list[str]:
    """`key:8A,9A` is either of them."""
    return term.text.lower().removesuffix(",").split(",")


def _one_of(column: str, names: Sequence[str]) -> dict[str, Condition]:
    return {str(name): Is(column, str(name)) for name in names if name}


def _yes_or_no(yes: Condition, no: Condition | None = None) -> dict[str, Condition]:
    return {"yes": yes, "no": no or Not(yes)}


def _formats() -> dict[str, Condition]:
    """The column holds the container and the codec, with a space between."""

    def container(name: str) -> Condition:
        return Between("format", f"{name} ", f"{name} ~")

    formats = {name: container(name) for name in ("mp3", "flac", "wav", "aiff", "ogg")} | {"m4a": container("mp4")}
    for codec in ("aac", "alac", "opus", "vorbis"):
        formats[codec] = In("format", [f"{name} {codec}" for name in ("mp4", "ogg", "aac", "caf", "matroska")])
    lossless = AnyOf([formats[name] for name in ("flac", "wav", "aiff", "alac")])
    return formats | {"lossless": lossless, "lossy": Not(lossless)}


_SYNONYMS = {"true": "yes", "false": "no", "aif": "aiff", "mp4": "m4a"}

ANY_TEXT = Text("Words in any text field or the path", None)
BPM = Tempo("Tempo: 128, 124..128, or ~87 for half and double too", "bpm", ranges.tenths, least=1)
KEY = MusicalKey("8A, Am or 1m, or ~8A for the keys that mix with it")
ENERGY = Number("From 1 to 10", "energy")
VOCALS = Choice("yes or no", _yes_or_no(Between("vocals", SUNG_SHARE, 1), Between("vocals", 0, SUNG_SHARE - 1e-9)))
AUDIT = Choice(
    "How an import disagrees with the analysis",
    _yes_or_no(AnyOf([Not(Is("grid_fault", "")), Is("key_differs", 1)]))
    | _one_of("grid_fault", list(GridFault))
    | {"key": Is("key_differs", 1)},
)
ARTIST, GENRE, TAG = Text("Artist", "artist"), Text("Genre", "genre"), Text("One of my tags", "labels")

FIELDS: dict[str, Field] = {
    "artist": ARTIST,
    "title": Text("Title", "title"),
    "genre": GENRE,
    "bpm": BPM,
    "key": KEY,
    "tag": TAG,
    "crate": LookedUp("A crate, a folder or a saved search"),
    "label": Text("Record label", "record_label"),
    "rating": Number("Stars: 5, or >=4", "rating"),
    "added": Date("When it was added: <30d, or 2026-03", "added"),
    "plays": Number("How often it was played: 0, or >10", "plays"),
    "played": Date("When it was last played: <90d, or 2026", "played"),
    "energy": ENERGY,
    "year": Number("Year: 1999, or 1990..1999", "year", least=1),
    "album": Text("Album", "album"),
    "album_artist": Text("Album artist", "album_artist"),
    "remixer": Text("Remixer", "remixer"),
    "mix": Text("Mix name", "mix_name"),
    "composer": Text("Composer", "composer"),
    "grouping": Text("Grouping", "grouping"),
    "comment": Text("Comment", "comment"),
    "path": Text("The name of a folder or the file", "path"),
    "library": LookedUp("A library"),
    "colour": Choice("Colour", _one_of("colour", get_args(Colour))),
    "cues": Number("How many cues it has", "cues"),
    "length": Number("Length: <3:30, or >7m", "duration", ranges.length),
    "loudness": Number("In LUFS: >-9", "loudness", ranges.tenths, least=-200),
    "track": Number("Track number", "track_number", least=1),
    "disc": Number("Disc number", "disc_number", least=1),
    "format": Choice("mp3, flac, lossless and others", _formats()),
    "bitrate": Number("In kbps: <256", "bitrate"),
    "samplerate": Number("In Hz: >48000", "sample_rate"),
    "bitdepth": Number("16 or 24", "bit_depth", least=1),
    "vocals": VOCALS,
    "kind": Choice("track or sample", _one_of("kind", list(Kind))),
    "review": Choice("Review status", _one_of("review", list(ReviewStatus))),
    "audit": AUDIT,
    "available": Choice("no if its file is missing", _yes_or_no(Is("available", 1))),
    "damaged": Choice("yes if it is damaged or cut short", _yes_or_no(Is("damaged", 1))),
    "offered": Choice("yes if a newer grid is on offer", _yes_or_no(Is("offered", 1))),
    "outdated": LookedUp("yes unless today's pipeline has analysed it"),
}
FIELDS["has"] = Choice(
    "A field that is filled in. Write -has: for a blank one",
    {name: filled for name, field in FIELDS.items() if (filled := field.filled)}
    | {"colour": Not(Is("colour", "")), "art": Is("has_art", 1)},
)
ALIASES = {
    "albumartist": "album_artist",
    "color": "colour",
    "duration": "length",
    "file": "path",
    "folder": "path",
    "last_played": "played",
    "mix_name": "mix",
    "record_label": "label",
    "stars": "rating",
    "tempo": "bpm",
}


def named(name: str) -> Field | None:
    return FIELDS.get(ALIASES.get(name, name))
