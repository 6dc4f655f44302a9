"""The video aggregate."""

from typing import Self

from slipmat_shared.contracts.videos import (
    Video,
    VideoAdded,
    VideoDeleted,
    VideoEvent,
    VideoFile,
    VideoObserved,
    VideoRestored,
)
from slipmat_shared.storage.aggregate import StateAggregate


class VideoEntry(StateAggregate[Video]):
    kind = "video"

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
