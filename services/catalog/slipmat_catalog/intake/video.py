"""The video aggregate."""

from typing import Any, Self

from msgspec.structs import replace

from slipmat_shared.contracts.videos import (
    Video,
    VideoAdded,
    VideoDeleted,
    VideoEvent,
    VideoFile,
    VideoObserved,
    VideoRestored,
)
from slipmat_shared.storage.aggregate import Aggregate


class VideoEntry(Aggregate):
    kind = "video"
    events_carry_state = True

    state: Video

    def apply(self, event: VideoEvent) -> None:
        self.state = event.video

    @classmethod
    def add(cls, id: str, workspace: str, file: VideoFile, at: float) -> Self:
        entry = cls(id, workspace)
        entry.record(VideoAdded(Video(id=id, added_at=at, file=file)))
        return entry

    def observe(self, file: VideoFile) -> None:
        self._note(VideoObserved, file=file, available=True)

    def lose(self) -> None:
        self._note(VideoObserved, available=False)

    def delete(self) -> None:
        self._note(VideoDeleted, deleted=True)

    def restore(self) -> None:
        self._note(VideoRestored, deleted=False)

    def _note(self, event: type[VideoEvent], **changes: Any) -> None:
        if (changed := replace(self.state, **changes)) != self.state:
            self.record(event(changed))
