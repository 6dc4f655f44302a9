"""Gives an exported copy the tags that Slipmat shows, and keeps every other frame. Originals never come here."""

# mypy: allow-untyped-calls

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import mediafile
from mutagen import id3
from mutagen.flac import VCFLACDict
from mutagen.mp4 import MP4Tags

from slipmat_formats import my_tags
from slipmat_formats.tag_fields import DATE_FRAMES, ITUNES, TAG_NAMES, Media, Tags
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.media.tag_damage import DamagedTags, noticing_damaged_tags


def shown_tags(track: Track, cover: bytes | None = None) -> Tags:
    """`cover` is the picture that a person has set."""
    details, shown = my_tags.into_comment(track.details), track.shown
    tags = {name: value or None for field, name in TAG_NAMES.items() if (value := getattr(details, field)) is not None}
    musical = {"bpm": shown.bpm and round(shown.bpm), "initial_key": shown.key and shown.key.short_name}
    return tags | {name: value for name, value in (musical | {"art": cover}).items() if value}


def corrections(original: Path, track: Track, cover: bytes | None) -> Tags:
    """What Slipmat shows and the file does not say. Nothing for a format without tags, such as raw AAC."""
    with noticing_damaged_tags():
        try:
            media = Media(original)
        except mediafile.FileTypeError:
            return {}
    scanned = {name: getattr(track.tags.details, field) for field, name in TAG_NAMES.items()}
    scanned["initial_key"] = track.tags.key and track.tags.key.short_name

    def says(name: str, value: object) -> bool:
        if name == "rating":
            return value == (scanned[name] or None)
        held = _held(media, name) or None
        # The scan reads some tags in its own way: it joins two artists, and takes 8A for Am.
        return held == value or (held is not None and value is not None and value == scanned.get(name))

    return {name: value for name, value in shown_tags(track, cover).items() if not says(name, value)}


@noticing_damaged_tags()
def write_tags(copy: Path, tags: Tags) -> None:
    media = Media(copy)
    frames = media.mgfile.tags
    if not isinstance(frames, id3.ID3):
        media.set_tags(tags)
        media.mgfile.save()
        return
    # mutagen turns every tag into ID3v2.4 as it loads, and drops frames on the way there and back.
    stored = type(media.mgfile)(copy, translate=False).tags or {}
    loaded = set(frames)
    media.set_tags(tags)
    cleared = loaded - set(frames)
    # Frames that mutagen cannot parse survive only in their own version. Players prefer 2.3, so a new tag gets that.
    version = 4 if stored and frames.version >= (2, 4, 0) else 3
    if version == 3:
        frames.update_to_v23()
    for key, frame in stored.items():
        if key not in frames and key not in cleared and frame.FrameID not in DATE_FRAMES:
            frames.add(frame)
    media.mgfile.save(v2_version=version, v23_sep=None)


@noticing_damaged_tags()
def carry_over(source: Path, aiff: Path, tags: Tags) -> None:
    """Give a converted file its source's tags and art, with `tags` on top."""
    media = Media(aiff)
    frames = media.mgfile.tags
    with suppress(DamagedTags), noticing_damaged_tags():  # also a format that has no tags
        own = Media(source)
        names = mediafile.MediaFile.fields()
        known = {name: value for name in names if name != "art" and (value := _held(own, name))}
        for frame in _other_frames(own.mgfile.tags, known):
            frames.add(frame)
        media.set_tags(known | {"remixer": own.remixer, "mix_name": own.mix_name})
    media.set_tags(tags)
    frames.update_to_v23()
    media.mgfile.save(v2_version=3)


def _other_frames(tags: Any, known: Tags) -> Iterator[id3.Frame]:
    """Without the cues that Serato and Traktor keep in a file, which would lie beside their sounds in another."""
    if isinstance(tags, id3.ID3):
        yield from (frame for key, frame in tags.items() if not key.startswith(("GEOB:Serato", "PRIV:TRAKTOR", "APIC")))
        return
    carried = {str(value) for value in known.values()}
    for name, values in tags.items() if isinstance(tags, VCFLACDict | MP4Tags) or hasattr(tags, "vendor") else ():
        if isinstance(tags, MP4Tags):
            if not name.startswith(ITUNES):
                continue
            name, values = name.removeprefix(ITUNES), [bytes(value).decode(errors="replace") for value in values]
        is_positional = name.lower().startswith(("serato", "traktor", "itunsmpb", "metadata_block_picture"))
        if not is_positional and not carried.issuperset(values):
            yield id3.TXXX(encoding=id3.Encoding.UTF16, desc=name.upper(), text=values)


def _held(media: Media, name: str) -> Any:
    """None for an item that is damaged, which must not cost the others."""
    with suppress(DamagedTags), noticing_damaged_tags():
        return getattr(media, name)
    return None
