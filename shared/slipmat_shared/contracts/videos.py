"""Movies and videos. They are probed, listed and deleted, but not analysed."""

from msgspec import Struct

from slipmat_shared.contracts.messages import Event


class VideoFile(Struct, frozen=True, kw_only=True):
    library_id: str
    path: bytes
    size_bytes: int
    title: str
    year: int | None
    duration_seconds: float
    container: str
    video_codec: str
    audio_codec: str | None
    width: int
    height: int


class Video(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    added_at: float
    file: VideoFile
    available: bool = True
    deleted: bool = False


class VideoEvent(Event, frozen=True):
    video: Video


class VideoAdded(VideoEvent, tag="catalog.video_added.v1", frozen=True): ...


class VideoObserved(VideoEvent, tag="catalog.video_observed.v1", frozen=True): ...


class VideoDeleted(VideoEvent, tag="catalog.video_deleted.v1", frozen=True): ...


class VideoRestored(VideoEvent, tag="catalog.video_restored.v1", frozen=True): ...
