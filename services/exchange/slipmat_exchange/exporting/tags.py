"""Gives an exported copy the tags that Slipmat shows, and keeps every other frame. Originals never come here."""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import mediafile
import mutagen
from mediafile import MediaField, MP3StorageStyle, MP4StorageStyle, StorageStyle
from mutagen import id3
from mutagen.flac import VCFLACDict
from mutagen.mp4 import MP4Tags

from slipmat_formats import my_tags
from slipmat_shared.contracts.tracks import Track

Tags = dict[str, Any]
"""By the names of `_Media`'s fields. None clears a tag."""

DAMAGE = (mutagen.MutagenError, mediafile.UnreadableFileError)
"""Raised for tags that are too broken to be written back."""

_TAG_NAMES = {
    "album_artist": "albumartist",
    "record_label": "label",
    "comment": "comments",
    "track_number": "track",
    "disc_number": "disc",
} | {
    name: name
    for name in ("title", "artist", "album", "genre", "composer", "remixer", "mix_name", "grouping", "year", "rating")
}
_ITUNES = "----:com.apple.iTunes:"
_DATE_FRAMES = ("TDRC", "TYER", "TDAT", "TIME")
_POPULARITY = (0, 1, 64, 128, 196, 255)
"""How an ID3 frame says no stars to five."""
_POPULARITY_OWNER = "Windows Media Player 9 Series"


class _Media(mediafile.MediaFile):
    """With the fields that mediafile lacks, under the names that DJ programs read."""

    remixer = MediaField(MP3StorageStyle("TPE4"), MP4StorageStyle(f"{_ITUNES}REMIXER"), StorageStyle("REMIXER"))
    mix_name = MediaField(MP3StorageStyle("TIT3"), MP4StorageStyle(f"{_ITUNES}SUBTITLE"), StorageStyle("SUBTITLE"))

    def set_rating(self, stars: int) -> None:
        tags = self.mgfile.tags
        if isinstance(tags, id3.ID3):
            # Each program keeps a frame of its own, with its play count in it.
            for frame in tags.getall("POPM") or [id3.POPM(email=_POPULARITY_OWNER)]:
                frame.rating = _POPULARITY[stars]
                tags.add(frame)
        else:
            tags["rate" if isinstance(tags, MP4Tags) else "RATING"] = [str(stars * 20)]


def shown_tags(track: Track) -> Tags:
    details, shown = my_tags.into_comment(track.details), track.shown
    tags = {name: value or None for field, name in _TAG_NAMES.items() if (value := getattr(details, field)) is not None}
    musical = {"bpm": shown.bpm and round(shown.bpm), "initial_key": shown.key and shown.key.short_name}
    return tags | {name: value for name, value in musical.items() if value}


def corrections(original: Path, track: Track) -> Tags:
    """What Slipmat shows and the file does not say. Nothing for a format without tags, such as raw AAC."""
    try:
        media = _Media(original)
    except mediafile.UnreadableFileError:
        return {}
    scanned = {name: getattr(track.tags.details, field) for field, name in _TAG_NAMES.items()}
    scanned["initial_key"] = track.tags.key and track.tags.key.short_name

    def says(name: str, value: object) -> bool:
        if name == "rating":
            return value == (scanned[name] or None)
        held = getattr(media, name) or None
        # The scan reads some tags in its own way: it joins two artists, and takes 8A for Am.
        return held == value or (held is not None and value is not None and value == scanned.get(name))

    return {name: value for name, value in shown_tags(track).items() if not says(name, value)}


def write_tags(copy: Path, tags: Tags) -> None:
    media = _Media(copy)
    frames = media.mgfile.tags
    if not isinstance(frames, id3.ID3):
        _update(media, tags)
        _save(media.mgfile)
        return
    # mutagen turns every tag into ID3v2.4 as it loads, and drops frames on the way there and back.
    stored = type(media.mgfile)(copy, translate=False).tags or {}
    loaded = set(frames)
    _update(media, tags)
    cleared = loaded - set(frames)
    # Frames that mutagen cannot parse survive only in their own version. Players prefer 2.3, so a new tag gets that.
    version = 4 if stored and frames.version >= (2, 4, 0) else 3
    if version == 3:
        frames.update_to_v23()
    for key, frame in stored.items():
        if key not in frames and key not in cleared and frame.FrameID not in _DATE_FRAMES:
            frames.add(frame)
    _save(media.mgfile, v2_version=version, v23_sep=None)


def carry_over(source: Path, aiff: Path, tags: Tags) -> None:
    """Give a converted file its source's tags and art, with `tags` on top."""
    media = _Media(aiff)
    frames = media.mgfile.tags
    with suppress(mediafile.UnreadableFileError):  # a format with no tags that can be read
        own = _Media(source)
        names = mediafile.MediaFile.fields()
        known = {name: value for name in names if name != "art" and (value := getattr(own, name))}
        for frame in _other_frames(own.mgfile.tags, known):
            frames.add(frame)
        _update(media, known | {"remixer": own.remixer, "mix_name": own.mix_name})
    _update(media, tags)
    frames.update_to_v23()
    _save(media.mgfile, v2_version=3)


def _other_frames(tags: Any, known: Tags) -> Iterator[id3.Frame]:
    """Without the cues that Serato and Traktor keep in a file, which would lie beside their sounds in another."""
    if isinstance(tags, id3.ID3):
        yield from (frame for key, frame in tags.items() if not key.startswith(("GEOB:Serato", "PRIV:TRAKTOR", "APIC")))
        return
    carried = {str(value) for value in known.values()}
    for name, values in tags.items() if isinstance(tags, VCFLACDict | MP4Tags) or hasattr(tags, "vendor") else ():
        if isinstance(tags, MP4Tags):
            if not name.startswith(_ITUNES):
                continue
            name, values = name.removeprefix(_ITUNES), [bytes(value).decode(errors="replace") for value in values]
        is_positional = name.lower().startswith(("serato", "traktor", "itunsmpb", "metadata_block_picture"))
        if not is_positional and not carried.issuperset(values):
            yield id3.TXXX(encoding=id3.Encoding.UTF16, desc=name.upper(), text=values)


def _update(media: _Media, tags: Tags) -> None:
    for name, value in tags.items():
        if name == "rating":
            media.set_rating(value or 0)
        elif value is None:
            delattr(media, name)
        else:
            setattr(media, name, value)


def _save(file: mutagen.FileType, **options: Any) -> None:
    try:
        file.save(**options)
    except mutagen.MutagenError as error:
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None  # so that a full disk is still reported as one
        raise
