"""Tracks as the API shows them."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

from msgspec import Struct

from slipmat_gateway import comparisons
from slipmat_gateway.comparisons import Comparison, Confidences
from slipmat_gateway.projections.jobs import JOBS
from slipmat_gateway.projections.tracks import confidence
from slipmat_gateway.read_models.store import In
from slipmat_gateway.workspace import Workspace
from slipmat_shared import paths
from slipmat_shared.contracts.jobs import JobState
from slipmat_shared.contracts.reports import MusicalSummary, NativeSummary, SecondOpinion
from slipmat_shared.contracts.tracks import Cue, Damage, Details, Kind, ReviewStatus, ShelvedWork, Track
from slipmat_shared.music.grid import Grid
from slipmat_shared.music.keys import Key


class TrackItem(Struct, kw_only=True):
    id: str
    revision: int
    library_id: str
    path: str
    available: bool
    title: str | None
    artist: str | None
    album: str | None
    album_id: str | None
    album_artist: str | None
    genre: str | None
    remixer: str | None
    mix_name: str | None
    record_label: str | None
    comment: str | None
    year: int | None
    track_number: int | None
    disc_number: int | None
    rating: int
    colour: str | None
    labels: tuple[str, ...]
    duration_seconds: float
    container: str
    codec: str
    bitrate_kbps: int | None
    damage: Damage | None
    cue_count: int
    bpm: float | None
    key: Key | None
    camelot: str | None
    open_key: str | None
    energy: int | None
    vocal_score: float | None
    loudness_lufs: float | None
    confidence: float | None
    kind: Kind
    review: ReviewStatus
    added_at: datetime
    play_count: int
    last_played_on: date | None
    art_id: str | None
    pcm_id: str | None
    """Null until the audio has been measured and has a waveform."""
    job_state: JobState | None = None


class FileView(Struct, kw_only=True):
    container: str
    codec: str
    sample_rate: int
    channels: int
    bit_depth: int | None
    bitrate_kbps: int | None
    size_bytes: int
    key_text: str | None


class ApprovalView(Struct):
    user: str | None
    revision: int
    at: datetime


class TrackDetail(TrackItem, kw_only=True):
    composer: str | None
    grouping: str | None
    file: FileView
    grid: Grid | None
    cues: tuple[Cue, ...]
    provenance: dict[str, str]
    """Where `bpm`, `key` and `grid` come from: reviewed, imported, predicted or tagged. An `energy` may be edited."""
    confidences: Confidences
    audit: Comparison | None
    """Where an import disagrees with the analysis, until somebody chooses between them."""
    edited: tuple[str, ...]
    """The fields that a person has set, which tags no longer change."""
    native: NativeSummary | None
    musical: MusicalSummary | None
    offer: MusicalSummary | None
    """A newer prediction. The earlier tempo and grid were kept, because cues or an export rest on them."""
    second_opinion: SecondOpinion | None
    approval: ApprovalView | None
    shelved: tuple[ShelvedWork, ...]
    editable: bool
    """False in a library that somebody else has shared."""


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


async def items(workspace: Workspace, tracks: Sequence[Track]) -> list[TrackItem]:
    listed = In("id", [track.id for track in tracks])
    states: dict[str, JobState] = dict(await workspace.models.select(JOBS, ["id", "state"], [listed, workspace.own]))
    return [TrackItem(**_item_fields(track), job_state=states.get(track.id)) for track in tracks]


async def detail(workspace: Workspace, track: Track, *, editable: bool = True) -> TrackDetail:
    details, shown, file, approval = track.details, track.shown, track.file, track.approval
    job = (await workspace.rows(JOBS, [track.id])).get(track.id)
    return TrackDetail(
        **_item_fields(track),
        job_state=job.state if job else None,
        composer=details.composer or None,
        grouping=details.grouping or None,
        file=FileView(
            container=file.container,
            codec=file.codec,
            sample_rate=file.sample_rate,
            channels=file.channels,
            bit_depth=file.bit_depth,
            bitrate_kbps=file.bitrate_kbps,
            size_bytes=file.size_bytes,
            key_text=track.tags.key_text,
        ),
        grid=shown.grid,
        cues=track.cues,
        provenance={
            field: name
            for field in ("bpm", "key", "grid")
            for name, source in reversed(track.sources.items())
            if getattr(source, field)
        }
        | _energy_source(track),
        confidences=comparisons.shown_confidences(track),
        audit=comparisons.compare(track),
        edited=tuple(name for name in Details.__struct_fields__ if getattr(track.edited_details, name) is not None),
        native=track.native,
        musical=track.musical,
        offer=track.offer,
        second_opinion=track.second_opinion,
        approval=ApprovalView(approval.user, approval.revision, moment(approval.at)) if approval else None,
        shelved=track.shelved,
        editable=editable,
    )


def _energy_source(track: Track) -> dict[str, str]:
    sources = {"edited": track.details.energy, "tagged": track.tags.energy, "predicted": track.energy}
    return next(({"energy": name} for name, energy in sources.items() if energy), {})


def _item_fields(track: Track) -> dict[str, Any]:
    details, shown, musical = track.details, track.shown, track.musical
    return {
        "id": track.id,
        "revision": track.revision,
        "library_id": track.file.library_id,
        "path": paths.display(track.file.path),
        "available": track.available,
        "title": details.title or None,
        "artist": details.artist or None,
        "album": details.album or None,
        "album_id": track.album_id,
        "album_artist": details.album_artist or None,
        "genre": details.genre or None,
        "remixer": details.remixer or None,
        "mix_name": details.mix_name or None,
        "record_label": details.record_label or None,
        "comment": details.comment or None,
        "year": details.year or None,
        "track_number": details.track_number or None,
        "disc_number": details.disc_number or None,
        "rating": details.rating or 0,
        "colour": details.colour or None,
        "labels": details.labels or (),
        "duration_seconds": round(track.duration_seconds, 3),
        "container": track.file.container,
        "codec": track.file.codec,
        "bitrate_kbps": track.file.bitrate_kbps,
        "damage": track.damage,
        "cue_count": len(track.cues),
        "bpm": shown.bpm,
        "key": shown.key,
        "camelot": shown.key and shown.key.camelot,
        "open_key": shown.key and shown.key.open_key,
        "energy": track.energy,
        "vocal_score": musical and musical.vocal_score,
        "loudness_lufs": track.native and track.native.loudness_lufs,
        "confidence": confidence(track),
        "kind": track.kind,
        "review": track.review,
        "added_at": moment(track.added_at),
        "play_count": track.play_count,
        "last_played_on": track.last_played_on,
        "art_id": track.art_id,
        "pcm_id": track.pcm_id,
    }
