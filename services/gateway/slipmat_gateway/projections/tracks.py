"""Tracks, with a column for everything that can be filtered or sorted."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time
from itertools import compress
from operator import is_not

from msgspec.structs import astuple, replace

from slipmat_gateway.comparisons import shown_confidences
from slipmat_gateway.read_models.store import Change, Drop, Fold, Is, Put, Table, Value, Write
from slipmat_gateway.search.track_words import WORD_FIELDS, changed_words, track_words
from slipmat_gateway.search_words import sort_text
from slipmat_shared.contracts.audit import disagreement
from slipmat_shared.contracts.evolve_track import evolve
from slipmat_shared.contracts.format_1 import TrackRestoredV1
from slipmat_shared.contracts.messages import Record
from slipmat_shared.contracts.track_facts import TrackEvent, TrackFact, TrackRemoved, TrackRestored, TrackSnapshot
from slipmat_shared.contracts.tracks import Damage, ReviewStatus, Track
from slipmat_shared.messaging import routes
from slipmat_shared.music.songs import song_names
from slipmat_shared.sound import groups

UNKNOWN = -1000
"""Stands in for a number that has not been measured, below any that can be."""
SORTED_LETTERS = 40


def confidence(track: Track) -> float | None:
    """The weakest of the predictions that are shown."""
    figures = astuple(shown_confidences(track))
    return min((figure for figure in figures if figure is not None), default=None)


def song(track: Track) -> str:
    """The same for a song's copies and versions. Without an artist a title could be anything, such as `Track 1`."""
    artist, title = map(sort_text, song_names(track.details.artist, track.details.title))
    return f"{artist}\t{title}" if artist and title else track.pcm_id or track.id


def _details(track: Track) -> dict[str, Value]:
    details, album_id = track.details, track.album_id
    return {
        "title": sort_text(details.title),
        "artist": sort_text(details.artist),
        "album": f"{sort_text(details.album)}\t{album_id}" if album_id else "",
        "album_id": album_id or "",
        "song": song(track),
        "position": (details.disc_number or 1) * 10_000 + (details.track_number or 0),
        "genre": sort_text(details.genre),
        "year": details.year or 0,
        "rating": details.rating or 0,
        "record_label": sort_text(details.record_label),
        "comment": sort_text(details.comment)[:SORTED_LETTERS],
        "track_number": details.track_number or 0,
        "disc_number": details.disc_number or 0,
        "colour": details.colour or "",
        "energy": track.energy or UNKNOWN,
        "kind": track.kind.value,
        "wording": groups.wording(track),
    }


def _file(track: Track) -> dict[str, Value]:
    return {
        "library_id": track.file.library_id,
        "duration": track.duration_seconds,
        "format": f"{track.file.container} {track.file.codec}",
        "bitrate": track.file.bitrate_kbps or UNKNOWN,
        "sample_rate": track.file.sample_rate,
        "bit_depth": track.file.bit_depth or 0,
        "damaged": int(track.damage is not None),
        "cut_short": int(track.damage is Damage.CUT_SHORT),
        "sounding": groups.sounding_seconds(track),
        "has_art": int(track.art_id is not None),
        "available": int(track.available),
    }


def _music(track: Track) -> dict[str, Value]:
    shown, native, musical, review = track.shown, track.native, track.musical, track.review
    certainty, differs = confidence(track), disagreement(track)
    return {
        "bpm": shown.bpm or UNKNOWN,
        "key": shown.key.camelot.zfill(3) if shown.key else "",
        "vocals": musical.vocal_score if musical else UNKNOWN,
        "loudness": native.loudness_lufs if native and native.loudness_lufs is not None else UNKNOWN,
        "grid_fault": differs.grid.fault.value if differs.grid else "",
        "key_differs": int(differs.key),
        "review": review.value,
        # Rising order is the order to review in: flagged tracks, then the rest, each from the most doubtful.
        "confidence": _REVIEW_ORDER.index(review) * 2 + (1.5 if certainty is None else certainty),
        "offered": int(track.offer is not None),
        "pipelines": f"{track.native_pipeline} {track.musical_pipeline}",
    }


def _use(track: Track) -> dict[str, Value]:
    return {
        "cues": len(track.cues),
        "added": track.added_at,
        "dismissed": int(track.dismissed_as_duplicate),
        "plays": track.play_count,
        "played": datetime.combine(played, time(12), UTC).timestamp() if (played := track.last_played_on) else 0,
    }


def _values(track: Track) -> dict[str, Value]:
    return _details(track) | _file(track) | _music(track) | _use(track) | {"revision": track.revision}


_PART_THAT_READS: dict[str, Callable[[Track], dict[str, Value]] | None] = {
    **dict.fromkeys(("edited_details", "imported_details"), _details),
    **dict.fromkeys(("imported", "reviewed", "approval"), _music),
    **dict.fromkeys(("cues", "added_at", "gigs", "play_counts", "dismissed_as_duplicate"), _use),
    **dict.fromkeys(("revision", "basis_revision", "last_result", "imports", "mixes_into"), None),
}
"""For the fields that people's work changes. A change to any other field has every column worked out again."""


def _changes(track: Track, earlier: Track) -> tuple[dict[str, Value], dict[str, str]]:
    """Working out every column would be most of the cost of a bulk edit."""
    fields = [*compress(Track.__struct_fields__, map(is_not, astuple(track), astuple(earlier)))]
    if replace(track.edited_details, labels=earlier.edited_details.labels) == earlier.edited_details:
        fields = [field for field in fields if field != "edited_details"]  # labels have words, and no column
    values: dict[str, Value] = {"revision": track.revision}
    for part in dict.fromkeys(_PART_THAT_READS.get(field, _values) for field in fields):
        values |= part(track) if part else {}
    return values, changed_words(track, earlier)


_REVIEW_ORDER = (ReviewStatus.NEEDS_REVIEW, ReviewStatus.UNREVIEWED, ReviewStatus.REVIEWED)
_INDEXED = ("title", "artist", "album", "genre", "bpm", "key", "added", "confidence")
SORTABLE = (
    *_INDEXED,
    "position",
    "energy",
    "vocals",
    "loudness",
    "duration",
    "year",
    "rating",
    "kind",
    "review",
    "record_label",
    "comment",
    "format",
    "bitrate",
    "cues",
    "plays",
    "played",
)
_ONLY_SEARCHED = (
    "sample_rate",
    "bit_depth",
    "track_number",
    "disc_number",
    "colour",
    "damaged",
    "has_art",
    "grid_fault",
    "key_differs",
)
CLUE_COLUMNS = ("wording", "cut_short", "sounding")
"""They hold a track's `groups.Clues`."""

TRACKS = Table(
    "tracks",
    Track,
    columns=(
        *SORTABLE,
        *_ONLY_SEARCHED,
        *CLUE_COLUMNS,
        "dismissed",
        "library_id",
        "album_id",
        "song",
        "available",
        "offered",
        "pipelines",
        "revision",
    ),
    values=_values,
    indexes=tuple((column,) for column in (*_INDEXED, "album_id")),
    word_fields=WORD_FIELDS,
    words=track_words,
    changes=_changes,
    free_filters=True,
    version=4,
)
REMOVED_TRACKS = Table("removed_tracks", Track)
"""Each as it was when it was removed, for the trash to name."""


def project_track(record: Record[TrackEvent]) -> Iterator[Change]:
    event, id = record.event, record.aggregate_id

    def fold(track: Track | None) -> Iterator[Write]:
        # A removed track has no row here. It needs none, since `TrackRestored` carries it whole.
        if track or isinstance(event, TrackSnapshot | TrackRestored):
            track = evolve(track, event)
            if not track.deleted:
                yield Put(TRACKS, id, record.workspace, track)
                return
            yield Drop(TRACKS, [Is("id", id)])
            yield Put(REMOVED_TRACKS, id, record.workspace, track)

    yield Fold(TRACKS, id, fold)
    if isinstance(event, TrackRestored | TrackRestoredV1) or (isinstance(event, TrackRemoved) and not event.restorable):
        yield Drop(REMOVED_TRACKS, [Is("id", id)])


TABLES = (TRACKS, REMOVED_TRACKS)
ROUTES: routes.Table = {TrackSnapshot: project_track, TrackFact: project_track}
