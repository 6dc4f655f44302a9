"""A bundle's list of tracks, for a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TextIO

from slipmat_formats.collection import CollectionTrack
from slipmat_formats.names import one_line
from slipmat_shared.contracts.club import TrackReadiness
from slipmat_shared.contracts.tracks import Details

# A spreadsheet that expects semicolons starts a new cell after one, and after a line break, quoted or not.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_COLUMNS = (
    *("Number", "Artist", "Title", "Album", "Genre", "Label", "BPM", "Key", "Camelot", "Length", "Rating", "Comment"),
    *("File", "Converted", "Verdict", "Notes"),
)


class Exported(NamedTuple):
    track_id: str
    track: CollectionTrack
    converted: bool


def write_csv(out: TextIO, tracks: Iterable[Exported], readiness: Mapping[str, TrackReadiness]) -> None:
    out.write("\ufeff")  # without it, Excel does not read UTF-8
    table = csv.writer(out)
    table.writerow(_COLUMNS)
    for number, (track_id, track, converted) in enumerate(tracks, 1):
        details, work, checked = track.details or Details(), track.work, readiness[track_id]
        minutes, seconds = divmod(round(track.seconds or 0), 60)
        row = (
            *(number, details.artist, details.title or track.name, details.album, details.genre, details.record_label),
            *(work.bpm and f"{work.bpm:.2f}", work.key, work.key and work.key.camelot),
            *(f"{minutes // 60}:{minutes % 60:02}:{seconds:02}", details.rating, details.comment, track.path),
            *("yes" if converted else "no", checked.verdict, " ".join(f.reason for f in checked.findings)),
        )
        table.writerow(_FORMULA.sub(r"\1'", one_line(str(cell or ""))) for cell in row)
