"""Which tag holds each of a track's details, in every format. Exported copies and written originals both go by it."""

# mypy: allow-untyped-calls, allow-subclassing-any

from typing import Any

import mediafile
from mediafile import MediaField, MP3StorageStyle, MP4StorageStyle, StorageStyle
from mutagen import id3
from mutagen.mp4 import MP4Tags

Tags = dict[str, Any]
"""By the names of `Media`'s fields. None clears a tag."""

TAG_NAMES = {
    "album_artist": "albumartist",
    "record_label": "label",
    "comment": "comments",
    "track_number": "track",
    "disc_number": "disc",
} | {
    name: name
    for name in ("title", "artist", "album", "genre", "composer", "remixer", "mix_name", "grouping", "year", "rating")
}
"""By the fields of `Details`."""

ITUNES = "----:com.apple.iTunes:"
DATE_FRAMES = ("TDRC", "TYER", "TDAT", "TIME")

_POPULARITY = (0, 1, 64, 128, 196, 255)
"""How an ID3 frame says no stars to five."""
_POPULARITY_OWNER = "Windows Media Player 9 Series"


class Media(mediafile.MediaFile):
    """With the fields that mediafile lacks, under the names that DJ programs read."""

    remixer = MediaField(MP3StorageStyle("TPE4"), MP4StorageStyle(f"{ITUNES}REMIXER"), StorageStyle("REMIXER"))
    mix_name = MediaField(MP3StorageStyle("TIT3"), MP4StorageStyle(f"{ITUNES}SUBTITLE"), StorageStyle("SUBTITLE"))

    def set_tags(self, tags: Tags) -> None:
        """In memory."""
        for name, value in tags.items():
            if name == "rating":
                self._set_rating(value or 0)
            elif name == "art":
                self.images = [mediafile.Image(value, type=mediafile.ImageType.front)]
            elif value is None:
                delattr(self, name)
            else:
                setattr(self, name, value)

    def _set_rating(self, stars: int) -> None:
        tags = self.mgfile.tags
        if isinstance(tags, id3.ID3):
            # Each program keeps a frame of its own, with its play count in it.
            for frame in tags.getall("POPM") or [id3.POPM(email=_POPULARITY_OWNER)]:
                frame.rating = _POPULARITY[stars]
                tags.add(frame)
        else:
            tags["rate" if isinstance(tags, MP4Tags) else "RATING"] = [str(stars * 20)]


class LoadedMedia(Media):
    """Of tags that mutagen has loaded already, so that the file's name has no say in what format it is."""

    def __init__(self, loaded: Any) -> None:
        self.mgfile = loaded
