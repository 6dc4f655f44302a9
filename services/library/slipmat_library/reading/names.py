"""What a file's name says, for files whose tags say nothing."""

import os
import re
import unicodedata
from datetime import UTC, datetime

from slipmat_shared import paths
from slipmat_shared.contracts.tracks import Details

# "12 Title", "3. Title" and "1-03 Title" are numbered; "50 Cent - Title" and "808 State - Title" are not.
_NUMBERED = re.compile(
    r"(?:(\d)-(?=\d\d))?((?:0\d\d|[0-2]\d)(?= )|\d{1,3}(?=[.)] | - |\.\D)|(?<=-)\d\d(?= )|0\d(?=-))[ .)-]+(.+)"
)
_DASH = re.compile(r" [-–—] ")
_YEAR = re.compile(r"(?:19|20)\d\d")
_BRACKETED_YEAR = re.compile(r"(.+?)\s*[(\[]((?:19|20)\d\d)[)\]].*")


def of_track(path: bytes) -> Details:
    """From names like `03 Artist - Title.wav`."""
    name, disc, number = _stem(path), None, None
    if numbered := _NUMBERED.fullmatch(name):
        disc, number, name = numbered[1] and int(numbered[1]), int(numbered[2]), numbered[3]
    *artist, title = _DASH.split(name, maxsplit=1)
    return Details(title=title, artist=artist[0] if artist else None, track_number=number, disc_number=disc or None)


def of_video(path: bytes) -> tuple[str, int | None]:
    """The title and year, from names like `Title (1999).mkv` and `The.Title.1999.1080p.mkv`."""
    name = _stem(path)
    if bracketed := _BRACKETED_YEAR.fullmatch(name):
        title = bracketed[1] if " " in name else bracketed[1].replace(".", " ").strip()
        return title, int(bracketed[2])
    words = name.split(" " if " " in name else ".")
    # A number that is not yet a year is part of the title, as in "Blade Runner 2049".
    years = [at for at, word in enumerate(words) if at and _YEAR.fullmatch(word) and int(word) <= _next_year()]
    if years:
        return " ".join(words[: years[-1]]), int(words[years[-1]])
    return name, None


def _next_year() -> int:
    return datetime.now(UTC).year + 1


def _stem(path: bytes) -> str:
    name = unicodedata.normalize("NFC", paths.display(os.path.splitext(os.path.basename(path))[0]))
    return " ".join((name if " " in name else name.replace("_", " ")).split()) or name
