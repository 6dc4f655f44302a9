"""Tells a compilation from albums that only share a title and a folder, where no track names an album artist."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from slipmat_shared.contracts.tracks import Track

MAX_TRACKS_COMPARED = 300
"""More than this under one title is a record pool's or a chart's collection, which stays one album."""

_ANYONES_TITLE = re.compile(
    r"(the )?(greatest hits|(very )?best( of)?|hits|gold|anthology|collection|essential|singles|remixes|live|demos?"
    r"|unplugged|unreleased|untitled|unknown( album)?)( (vol\.?|volume)? ?[\divx]+)?"
)


def are_namesakes(tracks: Sequence[Track]) -> bool:
    """Two artists cannot both have an album's third track. Failing that sign, some titles are every artist's own."""
    if len({track.main_artist for track in tracks}) < 2:
        return False
    artists_by_place = defaultdict(set)
    for track in tracks:
        if number := track.details.track_number:
            folder = os.path.dirname(track.file.path)  # an album's discs may lie in folders of their own, unnumbered
            artists_by_place[folder, track.details.disc_number or 1, number].add(track.main_artist)
    if any(len(artists) > 1 for artists in artists_by_place.values()):
        return True
    return bool(_ANYONES_TITLE.fullmatch((tracks[0].details.album or "").casefold().strip()))
