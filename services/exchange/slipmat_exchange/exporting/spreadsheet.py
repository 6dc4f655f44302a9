"""A bundle's list of tracks, for a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from slipmat_exchange.exporting.copies import Copy
from slipmat_formats.names import one_line
from slipmat_shared.contracts.club import Readiness

# A spreadsheet that expects semicolons starts a new cell after one, and after a line break, quoted or not.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_COLUMNS = (
    *("Number", "Artist", "Title", "Album", "Genre", "Label", "BPM", "Key", "Camelot", "Length", "Rating", "Comment"),
    *("File", "Converted", "Verdict", "Notes"),
)


def write_csv(out: TextIO, copies: Iterable[Copy], readiness: Readiness) -> None:
    checks = {checked.track_id: checked for checked in readiness.tracks}
    out.write("\ufeff")  # without it, Excel does not read UTF-8
    table = csv.writer(out)
    table.writerow(_COLUMNS)
    for number, copy in enumerate(copies, 1):
        track, details, checked = copy.listed, copy.track.details, checks[copy.track.id]
        work = track.work
        minutes, seconds = divmod(round(track.seconds or 0), 60)
        row = (
            *(number, details.artist, details.title or track.name, details.album, details.genre, details.record_label),
            *(work.bpm and f"{work.bpm:.2f}", work.key, work.key and work.key.camelot),
            *(f"{minutes // 60}:{minutes % 60:02}:{seconds:02}", details.rating, details.comment, track.path),
            *("yes" if copy.converted else "no", checked.verdict, " ".join(f.reason for f in checked.findings)),
        )
        table.writerow(_FORMULA.sub(r"\1'", one_line(str(cell or ""))) for cell in row)
