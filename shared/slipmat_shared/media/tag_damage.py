"""Tells a damaged tag from a disk that fails, which the tag libraries report alike."""

import errno
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

_TAG_LIBRARIES = ("mutagen", "mediafile")


class DamagedTags(Exception):
    """The file's tags cannot be read or written back."""


@contextmanager
def noticing_damaged_tags() -> Iterator[None]:
    """Whatever mutagen or mediafile raises becomes `DamagedTags`, or the `OSError` that lay behind it.

    They have errors of their own, but on a damaged tag they also fail with an `IndexError` or a `ValueError`.
    """
    try:
        yield
    except Exception as error:
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
        if not any(module.startswith(_TAG_LIBRARIES) for module in modules):
            raise
        cause: BaseException | None = error
        while cause:
            # A damaged length can lead to a seek before the start of the file.
            if isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL):
                raise OSError(cause.errno, cause.strerror, cause.filename) from error
            cause = cause.__context__
        raise DamagedTags(str(error)) from error
