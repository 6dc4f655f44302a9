"""A bundle's list of tracks, for a spreadsheet."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from slipmat_exchange.exporting.copies import Copy
from slipmat_formats.spreadsheets import write_table
from slipmat_shared.contracts.club import Readiness

_COLUMNS = (
    *("Number", "Artist", "Title", "Album", "Genre", "Label", "BPM", "Key", "Camelot", "Length", "Rating", "Comment"),
    *("File", "Converted", "Verdict", "Notes"),
)


def write_csv(out: TextIO, copies: Iterable[Copy], readiness: Readiness) -> None:
    write_table(out, _COLUMNS, _rows(copies, readiness))


def _rows(copies: Iterable[Copy], readiness: Readiness) -> Iterator[tuple[object, ...]]:
    checks = {checked.track_id: checked for checked in readiness.tracks}
    for number, copy in enumerate(copies, 1):
        track, details, checked = copy.listed, copy.track.details, checks[copy.track.id]
        work = track.work
        minutes, seconds = divmod(round(track.seconds or 0), 60)
        yield (
            *(number, details.artist, details.title or track.name, details.album, details.genre, details.record_label),
            *(work.bpm and f"{work.bpm:.2f}", work.key, work.key and work.key.camelot),
            *(f"{minutes // 60}:{minutes % 60:02}:{seconds:02}", details.rating, details.comment, track.path),
            *("yes" if copy.converted else "no", checked.verdict, " ".join(f.reason for f in checked.findings)),
        )
