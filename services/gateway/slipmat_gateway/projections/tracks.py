"""Tracks, with a column for everything that can be filtered or sorted."""

from collections.abc import Iterator

from slipmat_gateway.read_models.store import Change, Drop, Is, Put, Table, Value
from slipmat_gateway.search_words import indexed_words, label_word, sort_text
from slipmat_shared.contracts.messages import Record
from slipmat_shared.contracts.tracks import ReviewStatus, Track, TrackEvent
from slipmat_shared.messaging import routes

UNKNOWN = -1000
"""Stands in for a number that has not been measured, below any that can be."""


def confidence(track: Track) -> float | None:
    """The weakest of the predictions."""
    if not (musical := track.musical):
        return None
    figures = (musical.tempo_confidence, musical.grid_confidence, musical.key_confidence)
    return min((figure for figure in figures if figure is not None), default=None)


def _values(track: Track) -> dict[str, Value]:
    details, shown, native, musical = track.details, track.shown, track.native, track.musical
    album_id, certainty = track.album_id, confidence(track)
    return {
        "library_id": track.file.library_id,
        "title": sort_text(details.title),
        "artist": sort_text(details.artist),
        "album": f"{sort_text(details.album)}\t{album_id}" if album_id else "",
        "album_id": album_id or "",
        "position": (details.disc_number or 1) * 10_000 + (details.track_number or 0),
        "genre": sort_text(details.genre),
        "bpm": shown.bpm or UNKNOWN,
        "key": shown.key.camelot.zfill(3) if shown.key else "",
        "energy": (musical and musical.energy) or UNKNOWN,
        "vocals": musical.vocal_score if musical else UNKNOWN,
        "loudness": native.loudness_lufs if native and native.loudness_lufs is not None else UNKNOWN,
        "duration": track.duration_seconds,
        "year": details.year or 0,
        "rating": details.rating or 0,
        "added": track.added_at,
        "kind": track.kind.value,
        "review": track.review.value,
        # Rising order is the order to review in: flagged tracks, then the rest, each from the most doubtful.
        "confidence": _REVIEW_ORDER.index(track.review) * 2 + (1.5 if certainty is None else certainty),
        "available": int(track.available),
        "pipelines": f"{track.native_pipeline} {track.musical_pipeline}",
        "revision": track.revision,
    }


def _words(track: Track) -> list[str]:
    details = track.details
    names = (details.title, details.artist, details.album, details.album_artist, details.remixer)
    return [*indexed_words(names), *map(label_word, details.labels or ())]


_REVIEW_ORDER = (ReviewStatus.NEEDS_REVIEW, ReviewStatus.UNREVIEWED, ReviewStatus.REVIEWED)
_INDEXED = ("title", "artist", "album", "genre", "bpm", "key", "added", "confidence")
SORTABLE = (*_INDEXED, "position", "energy", "vocals", "loudness", "duration", "year", "rating", "kind", "review")

TRACKS = Table(
    "tracks",
    Track,
    columns=(*SORTABLE, "library_id", "album_id", "available", "pipelines", "revision"),
    values=_values,
    indexes=tuple((column,) for column in (*_INDEXED, "album_id")),
    words=_words,
    free_filters=True,
)


def project_track(record: Record[TrackEvent]) -> Iterator[Change]:
    track = record.event.track
    yield Drop(TRACKS, [Is("id", track.id)]) if track.deleted else Put(TRACKS, track.id, record.workspace, track)


TABLES = (TRACKS,)
ROUTES: routes.Table = {TrackEvent: project_track}
