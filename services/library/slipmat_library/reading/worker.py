"""What runs inside a reader process."""

import os
import traceback
from collections.abc import Sequence

import av

from slipmat_library.reading.audio import read_audio
from slipmat_library.reading.tasks import (
    Gone,
    MakeThumbnail,
    Outcome,
    PlanTags,
    ReadFile,
    Rejected,
    StillArriving,
    Task,
)
from slipmat_library.reading.video import read_video
from slipmat_shared.media import UndecodableAudio
from slipmat_shared.media.source import open_file


def perform_all(tasks: Sequence[Task]) -> list[Outcome]:
    return [perform(task) for task in tasks]


def perform(task: Task) -> Outcome:
    try:
        if isinstance(task, MakeThumbnail):
            from slipmat_library.reading.thumbnails import make_thumbnail  # a scan should not wait for Pillow

            return make_thumbnail(task)
        if isinstance(task, PlanTags):
            from slipmat_library.writing.plan import preview  # nor for mediafile

            return preview(task)
        return _read(task)
    except UndecodableAudio as error:
        return Rejected(str(error))
    except (FileNotFoundError, NotADirectoryError):
        return Gone()
    except OSError as error:
        return Rejected(f"The file cannot be read: {error.strerror}.", may_pass=True)
    except Exception as error:
        detail = (
            f"Slipmat failed while reading this file ({type(error).__name__}). That is Slipmat's fault, "
            "not the file's, and it will try again. The server's log has the details."
        )
        return Rejected(detail, may_pass=True, fault=traceback.format_exc())


def _read(task: ReadFile) -> Outcome:
    with open_file(task.location) as file:
        outcome: Outcome
        try:
            outcome = read_video(file, task) if task.video else read_audio(file, task)
        except UndecodableAudio as error:
            outcome = Rejected(str(error))
        except av.FFmpegError as error:
            outcome = Rejected(f"The file is damaged: {error.strerror}.")
        status = os.fstat(file.fileno())
        return outcome if (status.st_size, status.st_mtime_ns) == task.stamp else StillArriving()
