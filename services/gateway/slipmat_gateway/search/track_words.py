"""The words by which a track is found, field by field."""

import os
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter

from slipmat_gateway.search_words import indexed_words, label_word
from slipmat_shared import paths
from slipmat_shared.contracts.tracks import Track

DETAILS = (
    "title",
    "artist",
    "album",
    "album_artist",
    "genre",
    "remixer",
    "mix_name",
    "composer",
    "record_label",
    "grouping",
    "comment",
)
WORD_FIELDS = (*DETAILS, "labels", "path")
_details_of = attrgetter(*DETAILS)
_WITH_SEVERAL_VALUES = ("artist", "album_artist", "genre", "remixer", "composer")


def values(track: Track, field: str) -> Sequence[str]:
    """A track's tags, its artists, or the names of its folders and its file."""
    if field == "labels":
        return track.details.labels or ()
    if field == "path":
        return _names_in_path(track)
    text = getattr(track.details, field)
    return split_values(text, field) if text else ()


def split_values(text: str, field: str) -> list[str]:
    several = [value.strip() for value in text.split(";") if value.strip()] if field in _WITH_SEVERAL_VALUES else []
    return several or [text]


def track_words(track: Track) -> dict[str, str]:
    details = {field: _words_of(text, field) for field in DETAILS if (text := getattr(track.details, field))}
    return details | {"labels": _label_words(track.details.labels or ()), "path": _path_words(track)}


def changed_words(track: Track, earlier: Track) -> dict[str, str]:
    now, then, words = track.details, earlier.details, {}
    if _details_of(now) != _details_of(then):
        words = {field: _words_of(getattr(now, field) or "", field) for field in DETAILS}
    if now.labels != then.labels:
        words["labels"] = _label_words(now.labels or ())
    if track.file.path != earlier.file.path:
        words["path"] = _path_words(track)
    return words


@lru_cache(maxsize=1024)
def _label_words(labels: tuple[str, ...]) -> str:
    return " ".join((*map(indexed_words, labels), *map(label_word, labels)))


def _path_words(track: Track) -> str:
    return " ".join(map(indexed_words, _names_in_path(track)))


def _words_of(text: str, field: str) -> str:
    return " ".join(map(indexed_words, split_values(text, field))) if ";" in text else indexed_words(text)


def _names_in_path(track: Track) -> list[str]:
    # With the extension, `wav` would find every WAV file instead of the track called Waves.
    return os.path.splitext(paths.display(track.file.path))[0].split("/")
