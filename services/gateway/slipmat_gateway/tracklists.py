"""A gig's tracks, as the API shows them and as text to paste elsewhere."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from slipmat_formats.names import one_line
from slipmat_formats.spreadsheets import write_table
from slipmat_shared.contracts.gigs import Gig, Play
from slipmat_shared.contracts.tracks import Details, Track
from slipmat_shared.music.keys import Key

_COLUMNS = ("Number", "Artist", "Title", "Mix", "Label", "Album", "Year", "BPM", "Key", "Started", "Date", "Venue")


class PlayItem(Struct, kw_only=True):
    id: str
    number: int | None
    """Its place in the tracklist. Null if it is left out, and so does not count."""
    track_id: str | None
    """Null if the track is not in the library."""
    artist: str | None
    title: str
    mix_name: str | None
    record_label: str | None
    album: str | None
    year: int | None
    bpm: float | None
    key: Key | None
    camelot: str | None
    started_at: datetime | None
    offset_seconds: int | None
    """From the start of the first track that counts."""


def play_items(gig: Gig, tracks: Mapping[str, Track]) -> list[PlayItem]:
    """Tracks have the names that they have today."""
    counted = gig.counted_plays
    numbers = {play.id: number for number, play in enumerate(counted, 1)}
    start = counted[0].started_at if counted else None
    return [
        _item(play, numbers.get(play.id), tracks.get(play.track_id or ""), start) for play in gig.details.plays or ()
    ]


def as_text(gig: Gig, items: Sequence[PlayItem], *, with_times: bool) -> str:
    name, day = gig.details.name or "", str(gig.details.played_on or "")
    lines = [", ".join(filter(None, (name, gig.details.venue, "" if day in name else day))), ""]
    for item in items:
        if item.number:
            start = _clock(item.offset_seconds) if with_times else None
            mix = item.mix_name if item.mix_name and item.mix_name.casefold() not in item.title.casefold() else None
            parts = (item.artist and f"{item.artist} -", item.title, mix and f"({mix})")
            label = item.record_label and f"[{item.record_label}]"
            lines.append(" ".join(filter(None, (start or f"{item.number}.", *parts, label))))
    return "".join(f"{one_line(line)}\n" for line in lines)


def as_csv(gig: Gig, items: Sequence[PlayItem]) -> str:
    rows = (
        (
            *(item.number, item.artist, item.title, item.mix_name, item.record_label, item.album, item.year),
            *(item.bpm and f"{item.bpm:.2f}", item.camelot, _clock(item.offset_seconds)),
            *(gig.details.played_on, gig.details.venue),
        )
        for item in items
        if item.number
    )
    write_table(out := io.StringIO(), _COLUMNS, rows)
    return out.getvalue()


def _item(play: Play, number: int | None, track: Track | None, start: datetime | None) -> PlayItem:
    if track and track.details.title:
        details = track.details
    else:
        artist, dash, title = play.name.partition(" - ")
        details = Details(artist=artist, title=title) if dash else Details(title=play.name)
    offset = round((play.started_at - start).total_seconds()) if start and play.started_at and number else None
    key = track.shown.key if track else None
    return PlayItem(
        id=play.id,
        number=number,
        track_id=track.id if track else None,
        artist=details.artist or None,
        title=details.title or "",
        mix_name=details.mix_name or None,
        record_label=details.record_label or None,
        album=details.album or None,
        year=details.year or None,
        bpm=track.shown.bpm if track else None,
        key=key,
        camelot=key.camelot if key else None,
        started_at=play.started_at,
        offset_seconds=None if offset is None or offset < 0 else offset,
    )


def _clock(seconds: int | None) -> str | None:
    return None if seconds is None else f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
