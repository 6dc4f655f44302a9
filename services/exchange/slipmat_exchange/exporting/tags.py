"""Gives an exported copy the tags that Slipmat shows. Originals never come here."""

from typing import Any

from slipmat_shared.contracts.tracks import Track

_TAG_NAMES = {
    "album_artist": "albumartist",
    "record_label": "label",
    "comment": "comments",
    "track_number": "track",
    "disc_number": "disc",
} | {name: name for name in ("title", "artist", "album", "genre", "composer", "grouping", "year")}


def corrections(track: Track) -> dict[str, Any]:
    """What Slipmat shows that the file itself does not say, under mediafile's names."""
    details, own, shown = track.details, track.tags.details, track.shown
    tags = {
        name: value or None
        for field, name in _TAG_NAMES.items()
        if (value := getattr(details, field)) != getattr(own, field) or (value and field in ("title", "artist"))
    }
    musical = {"bpm": shown.bpm and round(shown.bpm), "initial_key": shown.key and shown.key.short_name}
    return tags | {name: value for name, value in musical.items() if value}
