"""The words by which a track is found, field by field."""

import os
from collections.abc import Sequence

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
_WITH_SEVERAL_VALUES = ("artist", "album_artist", "genre", "remixer", "composer")


def values(track: Track, field: str) -> Sequence[str]:
    """A track's tags, its artists, or the names of its folders and its file."""
    if field == "labels":
        return track.details.labels or ()
    if field == "path":
        # With the extension, `wav` would find every WAV file instead of the track called Waves.
        return os.path.splitext(paths.display(track.file.path))[0].split("/")
    if not (text := getattr(track.details, field)):
        return ()
    return split_values(text, field)


def split_values(text: str, field: str) -> list[str]:
    several = [value.strip() for value in text.split(";") if value.strip()] if field in _WITH_SEVERAL_VALUES else []
    return several or [text]


def track_words(track: Track) -> dict[str, list[str]]:
    words = {
        field: [word for text in texts for word in indexed_words(text)]
        for field in WORD_FIELDS
        if (texts := values(track, field))
    }
    if labels := track.details.labels:
        words["labels"] += map(label_word, labels)
    return words
