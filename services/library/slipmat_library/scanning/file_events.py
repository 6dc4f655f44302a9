"""Hears from the operating system that something has changed under a library's root.

The listening is done by a process of its own. Setting up a watch walks every folder while it holds Python's lock, which
on a slow or stalled share would freeze the whole server.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

from slipmat_shared.file_names import AUDIO_SUFFIXES, COVER_NAMES, VIDEO_SUFFIXES, passed_over
from slipmat_shared.paths import within

QUIET_MS = 300
"""A burst of changes is reported once it has paused for this long."""
LONGEST_BURST_MS = 5000


class Listener:
    def __init__(self, root: bytes, data_dir: bytes) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, root, data_dir],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the server, which then closes this process's input
        )
        assert self._process.stdout
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._output, False)

    def heard(self) -> bool:
        """Whether anything may have changed since the last call."""
        try:
            return bool(os.read(self._output, 1 << 16))
        except BlockingIOError:
            return False

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        with self._process:
            self._process.kill()


def _listen(root: bytes, data_dir: bytes) -> None:
    """Writes a byte once it is listening, for whatever changed meanwhile, and one for each burst after that."""
    from watchfiles import watch
    from watchfiles._rust_notify import WatchfilesRustInternalError

    while True:
        bursts = watch(
            os.fsdecode(root),
            watch_filter=lambda _, path: _matters(os.fsencode(path), root, data_dir),
            step=QUIET_MS,
            debounce=LONGEST_BURST_MS,
            rust_timeout=1000,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        with suppress(WatchfilesRustInternalError):  # a change to a name that is not UTF-8 ends the watch
            for number, changes in enumerate(bursts):
                if changes or number == 0:
                    os.write(sys.stdout.fileno(), b".")
        os.write(sys.stdout.fileno(), b".")


def _matters(path: bytes, root: bytes, data_dir: bytes) -> bool:
    names = path[len(root) :].lower().split(b"/")
    if any(map(passed_over, names)) or (within(path, data_dir) and not within(root, data_dir)):
        return False
    is_media = names[-1].rpartition(b".")[2] in AUDIO_SUFFIXES | VIDEO_SUFFIXES
    # Whatever is no longer there may have been a folder.
    return is_media or names[-1] in COVER_NAMES or not os.path.isfile(path)


def _exit_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _listen(*map(os.fsencode, sys.argv[1:]))
