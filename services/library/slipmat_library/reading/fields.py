"""What a file's tags say about its track. Each field comes from the best tag that has a value for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from slipmat_library.reading import names
from slipmat_library.reading.text import clean
from slipmat_shared.contracts.tracks import MAX_TEXT, Details, Tags
from slipmat_shared.music.grid import MAX_BPM, MIN_BPM
from slipmat_shared.music.keys import Key

Texts = Mapping[str, Sequence[object]]
"""One tag, such as a file's ID3v2 or its APE tag: every value of each item, by its name in lower case."""

_ITUNES = "----:com.apple.itunes:"
# For each field, in order of preference: ID3, MP4, ASF, then Vorbis comments, APE and FFmpeg's own names.
_TEXT_FIELDS = {
    "title": ("tit2", "©nam", "title"),
    "artist": ("tpe1", "©art", "artist", "author"),
    "album": ("talb", "©alb", "wm/albumtitle", "album"),
    "album_artist": ("tpe2", "aart", "wm/albumartist", "albumartist", "album artist", "album_artist"),
    "genre": ("tcon", "©gen", "wm/genre", "genre"),
    "composer": ("tcom", "©wrt", "wm/composer", "composer"),
    "remixer": ("tpe4", f"{_ITUNES}remixer", "wm/modifiedby", "remixer", "mixartist"),
    "mix_name": ("tit3", f"{_ITUNES}subtitle", "wm/subtitle", "subtitle", "mixname"),
    "record_label": ("tpub", f"{_ITUNES}label", "wm/publisher", "label", "publisher", "organization"),
    "grouping": ("grp1", "tit1", "©grp", "wm/contentgroupdescription", "grouping"),
    "comment": ("comm", "©cmt", "wm/comments", "comment", "txxx:comment", "description"),
}
_NUMBER_FIELDS = {
    "year": ("tdrc", "©day", "wm/year", "date", "year", "tdrl", "tdor"),
    "track_number": ("trck", "trkn", "wm/tracknumber", "tracknumber", "track"),
    "disc_number": ("tpos", "disk", "wm/partofset", "discnumber", "disc"),
}
_BPM = ("tbpm", f"{_ITUNES}bpm", "tmpo", "wm/beatsperminute", "bpm", "tempo", "txxx:bpm")
_KEY = ("tkey", f"{_ITUNES}initialkey", f"{_ITUNES}key", "wm/initialkey", "initialkey", "key", "txxx:initialkey")
_COMPILATION = ("tcmp", "cpil", "wm/iscompilation", "compilation")
_ENERGY = ("txxx:energylevel", f"{_ITUNES}energylevel", "energylevel")

# For each kind of rating, the least value that means one star, two, and so on.
# Out of 255, Windows writes 1, 64, 128, 196 and 255, and Traktor steps of 51. Half stars count as the lower one.
_OUT_OF_255 = (1, 60, 120, 190, 245)
_OUT_OF_100 = (1, 40, 60, 80, 100)
_OUT_OF_5 = (0.5, 2, 3, 4, 5)
_OUT_OF_1 = (0.1, 0.4, 0.6, 0.8, 1)
_RATINGS: dict[tuple[str, ...], Sequence[float] | None] = {
    ("popm", "rating wmp", f"{_ITUNES}rating wmp"): _OUT_OF_255,
    ("fmps_rating", "txxx:fmps_rating", f"{_ITUNES}fmps_rating"): _OUT_OF_1,
    ("wm/shareduserrating",): (1, 25, 50, 75, 99),
    ("rating", "txxx:rating", f"{_ITUNES}rating", "rate"): None,  # programs disagree, so its size tells its scale
}

ITEMS = _TEXT_FIELDS | _NUMBER_FIELDS | {"bpm": _BPM, "key": _KEY, "rating": tuple(chain.from_iterable(_RATINGS))}
"""Every item that a field can come from."""

_FASTEST_LIKELY_BPM = 300
_LEADING_NUMBER = re.compile(r"[0-9]{1,4}")
_DECIMAL = re.compile(r"[0-9]{1,6}(?:[.,][0-9]+)?")
_ENERGY_IN_WORDS = re.compile(r"\bEnergy (10|[1-9])\b")
_UNDECODED = "\N{REPLACEMENT CHARACTER}"


def interpret(tags: Sequence[Texts], path: bytes) -> Tags:
    """The tags come in order, the most trusted first."""
    fields: dict[str, Any] = {field: _text(tags, items) for field, items in _TEXT_FIELDS.items()}
    for field, items in _NUMBER_FIELDS.items():
        numbers = (int(found[0]) for text in _texts(tags, items) if (found := _LEADING_NUMBER.match(text)))
        fields[field] = next(filter(None, numbers), None)
    if not fields["album_artist"] and _text(tags, _COMPILATION) in ("1", "True"):
        fields["album_artist"] = "Various Artists"
    details = Details(**fields, rating=_rating(tags))
    if not (details.title and details.artist):
        details = details.over(names.of_track(path))
    key_text = _text(tags, _KEY)
    return Tags(
        details=details,
        bpm=next(filter(None, map(_bpm, _texts(tags, _BPM))), None),
        key=Key.parse(key_text or ""),
        key_text=key_text,
        energy=_energy(tags, details),
    )


def text_of(tags: Sequence[Texts], field: str) -> str | None:
    return _text(tags, _TEXT_FIELDS[field])


def falls_short(tags: Sequence[Texts]) -> bool:
    """Whether another reader is worth asking: the title or the artist is missing, or some text was not decoded."""
    if not (_text(tags, _TEXT_FIELDS["title"]) and _text(tags, _TEXT_FIELDS["artist"])):
        return True
    values = (value for tag in tags for values in tag.values() for value in values)
    return any(isinstance(value, str) and _UNDECODED in value for value in values)


def _texts(tags: Sequence[Texts], items: Sequence[str]) -> Iterator[str]:
    """What each item says, if anything. Several values are joined; a slash is part of a name, as in AC/DC."""
    for tag in tags:
        for item in items:
            if item in tag and (values := dict.fromkeys(filter(None, (clean(str(value)) for value in tag[item])))):
                yield "; ".join(values)[:MAX_TEXT]


def _text(tags: Sequence[Texts], items: Sequence[str]) -> str | None:
    """The first that was decoded whole, or else the first."""
    first = None
    for text in _texts(tags, items):
        if _UNDECODED not in text:
            return text
        first = first or text
    return first


def _number(text: str | None) -> float:
    found = _DECIMAL.match(text or "")
    return float(found[0].replace(",", ".")) if found else 0


def _bpm(text: str) -> float | None:
    bpm = _number(text)
    if bpm > MAX_BPM and text.isdecimal():  # some programs leave out the point, and write 135.2 as 1352
        bpm = next((bpm / divisor for divisor in (10, 100, 1000) if bpm / divisor <= _FASTEST_LIKELY_BPM), 0)
    return bpm if MIN_BPM <= bpm <= MAX_BPM else None


def _rating(tags: Sequence[Texts]) -> int | None:
    for items, known_steps in _RATINGS.items():
        if value := _number(_text(tags, items)):
            steps = known_steps or (_OUT_OF_5 if value <= 5 else _OUT_OF_100 if value <= 100 else _OUT_OF_255)
            return sum(value >= step for step in steps) or None
    return None


def _energy(tags: Sequence[Texts], details: Details) -> int | None:
    """Mixed In Key's, from 1 to 10. It can also be set to write "8A - Energy 7" into the comment or the grouping."""
    if 1 <= (level := _number(_text(tags, _ENERGY))) <= 10:
        return int(level)
    in_words = _ENERGY_IN_WORDS.search(f"{details.comment or ''} {details.grouping or ''}")
    return int(in_words[1]) if in_words else None
