"""Lists of wanted songs: lines of "artist - title", or a table from a streaming service or a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from slipmat_formats.plain_text import decode_text
from slipmat_shared.errors import Refusal, invalid

MAX_BYTES = 4 << 20
MAX_REQUESTS = 2000
MAX_LETTERS = 300
ROWS_ABOVE_HEADINGS = 20

_HEADINGS = {
    "title": ("trackname", "tracktitle", "songtitle", "songname", "title", "song", "track", "name", "titel", "titre"),
    "artist": ("artistnames", "artistname", "artistname1", "artists", "artist", "interpret", "artiste", "artista"),
    "version": ("mixname", "mix", "version"),
}
"""Each in the order in which they are preferred, without spaces or punctuation."""
_NOT_TEXT = "This is not text. Save a spreadsheet as CSV first."
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\x1a]")
# A number or a time counts only with its punctuation, since `50 Cent` and `2 Unlimited` are artists.
_BULLET = re.compile(r"^([-*•·–—>]\s+|#?\d{1,4}[.):]\s+|\[?(\d{1,2}:)?\d{1,2}:\d\d\]?\s+(-\s+)?)+")
_SEPARATORS = tuple(map(re.compile, (r"\s*\t\s*", r" [-–—]+ ", r" ?[–—|] ?", r" -|- ")))


class Request(NamedTuple):
    line: int
    artist: str | None
    title: str
    """The whole line, where nothing parts it into an artist and a title."""


def decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise _too_long()
    if (text := decode_text(data)) is None:
        raise _unreadable(_NOT_TEXT)
    return text


def read_requests(text: str) -> list[Request]:
    if len(text) > MAX_BYTES:
        raise _too_long()
    if _CONTROLS.search(text):
        raise _unreadable(_NOT_TEXT)
    text = re.sub(r"\r\n?", "\n", _INVISIBLE.sub("", text))
    try:
        requests = list(islice(_from_table(text) or _from_lines(text), MAX_REQUESTS + 1))
    except csv.Error as error:
        raise _unreadable(f"The table cannot be read: {error}. Look for a quotation mark that is not closed.") from None
    if len(requests) > MAX_REQUESTS:
        raise _too_long()
    if not requests:
        raise _unreadable('The list is empty. Give one song on each line, as "artist - title".')
    for request in requests:
        if len(request.title) > MAX_LETTERS:
            raise _unreadable(f"Line {request.line} has over {MAX_LETTERS} letters. Give one song on each line.")
    return requests


def _from_table(text: str) -> Iterator[Request] | None:
    """None unless a row near the top has headings for both the title and the artist."""
    lines = text.split("\n")
    for above, line in enumerate(lines[:ROWS_ABOVE_HEADINGS]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            if {"title", "artist"} <= (columns := _columns(cells)).keys():
                return _rows("\n".join(lines[above + 1 :]), delimiter, columns, above + 1)
    if len(top := [line for line in lines[:ROWS_ABOVE_HEADINGS] if line.strip()]) > 1:
        widths = ({len(row) for row in csv.reader(top, delimiter=delimiter)} for delimiter in ",;")
        if any(min(width) > 2 for width in widths) and not any(" - " in line for line in top[:1]):
            raise _unreadable('This table needs a row of headings that include "Title" and "Artist".')
    return None


def _columns(cells: list[str]) -> dict[str, int]:
    headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    return {
        field: headings.index(name)
        for field, names in _HEADINGS.items()
        for name in reversed(names)
        if name in headings
    }


def _rows(text: str, delimiter: str, columns: dict[str, int], lines_above: int) -> Iterator[Request]:
    # Apple Music separates with tabs, and leaves the quotation marks in a title as they are.
    is_unquoted = delimiter == "\t" and re.search(r'(^|\t)"[^"\t\n]*("[^"\t\n]|\t|\n)', text, re.MULTILINE)
    rows = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, quotechar=None if is_unquoted else '"'
    )
    for row in rows:
        # An unclosed quotation mark takes the rows below it into its own cell.
        if any(re.search(f"\n.*{re.escape(delimiter)}", row[place]) for place in columns.values() if place < len(row)):
            raise csv.Error(f"a name runs on to line {lines_above + rows.line_num}")
        cells = {field: _tidy(row[place]) for field, place in columns.items() if place < len(row)}
        title = cells.get("title", "")
        if (title or cells.get("artist")) and _columns(row) != columns:
            named = f"{title} ({cells['version']})" if cells.get("version") else title
            yield Request(lines_above + rows.line_num, cells.get("artist", "")[:MAX_LETTERS] or None, named)


def _from_lines(text: str) -> Iterator[Request]:
    for number, line in enumerate(text.split("\n"), 1):
        line = _BULLET.sub("", re.sub(r"[^\S\t]+", " ", line[: 4 * MAX_LETTERS]).strip())
        if not line.strip("-=_*#,;\t "):
            continue
        splits = (separator.split(line, maxsplit=1) for separator in _SEPARATORS)
        artist, title = next((parts for parts in splits if len(parts) == 2 and all(parts)), ("", line))
        yield Request(number, _tidy(artist)[:MAX_LETTERS] or None, _tidy(title.partition("\t")[0]))


def _tidy(cell: str) -> str:
    return " ".join(cell.split())


def _unreadable(detail: str) -> Refusal:
    return invalid("bad_request_list", detail)


def _too_long() -> Refusal:
    return invalid("request_list_too_long", f"A list can have {MAX_REQUESTS:,} songs, in {MAX_BYTES >> 20} MiB.")
