"""Which song a track is, going by its names. Its edits, mixes and copies are all the same song."""

import re

_VERSION = re.compile(
    r"\([^)]*\)|\[[^\]]*\]|\s(feat|ft|featuring)\b.*"
    r"|\s-\s[^-]*\b(mix|remix|edit|version|dub|clean|dirty|intro|remaster|remastered)\b.*",
    re.IGNORECASE,
)
_OTHER_ARTISTS = re.compile(r"(\s(feat|ft|featuring|vs)\b|\s[&x]\s|[,;]).*", re.IGNORECASE)


def song_names(artist: str | None, title: str | None) -> tuple[str, str]:
    """The first artist, and the title without what names a version."""
    title = title or ""
    return _OTHER_ARTISTS.sub("", artist or ""), _VERSION.sub("", title).strip() or title
