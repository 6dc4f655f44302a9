"""Turns a program's history into gigs, and its counters into play counts."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, datetime

from slipmat_exchange.in_step.exported_tracks import digest
from slipmat_formats import collection as formats
from slipmat_formats.names import one_line
from slipmat_shared import paths
from slipmat_shared.contracts.gigs import MAX_LETTERS, MAX_PLAYS, OUR_STICK, REKORDBOX, Gig, GigDetails, Play
from slipmat_shared.contracts.tracks import Plays

MAX_COUNT = 1_000_000


def played_in(program: str, collection: formats.Collection) -> str:
    """The program whose plays these are. A stick that rekordbox wrote shares its counts and its history with it."""
    return REKORDBOX if program == OUR_STICK and not collection.library_id else program


def counted_plays(program: str, entry: formats.CollectionTrack) -> Plays | None:
    if not (entry.play_count or entry.last_played_on):
        return None
    return Plays(program, min(entry.play_count or 1, MAX_COUNT), entry.last_played_on)


def gigs_in(program: str, collection: formats.Collection, track_ids: Mapping[str, str]) -> Iterator[Gig]:
    """`track_ids` is by path. A play that matched no track keeps its name, and gets its track in a later import."""
    for session in collection.gigs:
        name, heard = _text(session.name) or collection.source, [play for play in session.plays if play.heard]
        if len(heard) > MAX_PLAYS:
            collection.note(name, f"A gig holds at most {MAX_PLAYS:,} plays. The later ones were left out.")
        if heard:
            plays = tuple(_plays(heard[:MAX_PLAYS], collection, track_ids))
            yield Gig(
                program=program,
                origin=digest(session.id or f"{name}/{session.started_at}/{plays[0].id}"),
                details=GigDetails(name=name, played_on=_day(session.started_at), plays=plays),
                found_on=date.today() if program == OUR_STICK else None,
            )


def _plays(heard: list[formats.Play], collection: formats.Collection, track_ids: Mapping[str, str]) -> Iterator[Play]:
    """A play is known by its file's name, since its folder depends on where the history was read from."""
    times_heard = Counter[str]()
    for play in heard:
        file_name = _text(posixpath.basename(play.path))
        times_heard[file_name] += 1
        yield Play(
            id=f"{digest(file_name)[:10]}-{times_heard[file_name]}",
            name=_text(collection.tracks[play.path].shown_name) or posixpath.splitext(file_name)[0],
            track_id=track_ids.get(play.path),
            started_at=play.started_at,
        )


def _day(start: datetime | None) -> date | None:
    """By this machine's clock, which is most likely the DJ's."""
    return (start.astimezone() if start.tzinfo and start.year > 1970 else start).date() if start else None


def _text(text: str) -> str:
    return one_line(paths.display(os.fsencode(text))).strip()[:MAX_LETTERS]
