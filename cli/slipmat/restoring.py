"""Swapping a backup in. `slipmat restore` unpacks and offers it, and whoever next locks the data folder accepts it.

Accepting and withdrawing are each one rename of the same folder, so exactly one of them happens. An offer counts only
while the command that made it is alive.
"""

import math
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slipmat import archive, integrity
from slipmat.data_folder import DataFolder, file_lock, is_held
from slipmat_shared.errors import Refusal, conflict
from slipmat_shared.files import sync_folder

_OFFER_PREFIX = ".slipmat-restore-"
_ACCEPTED = ".slipmat-accepted"
_RESTART_SECONDS = 2


@contextmanager
def offering(folder: DataFolder, backup: Path) -> Iterator[Path]:
    """Gives the unpacked backup's path, which stops existing once it is accepted."""
    folder.claim()
    integrity.check_room(folder.path)
    with tempfile.TemporaryDirectory(dir=folder.path, prefix=_OFFER_PREFIX) as scratch:
        unpacked, ready = Path(scratch, "unpacked"), Path(scratch, "ready")
        with file_lock(Path(scratch, "lock")):
            unpacked.mkdir()
            archive.unpack(backup, unpacked)
            DataFolder(unpacked).workspaces.mkdir(exist_ok=True)
            os.sync()
            unpacked.rename(ready)
            try:
                yield ready
            except KeyboardInterrupt:
                if not _withdraw(ready, unpacked):
                    raise conflict("too_late", "It was too late to stop: the backup is restored.") from None
                raise
            finally:
                _withdraw(ready, unpacked)


def wait_until_accepted(folder: DataFolder, offer: Path, on_waiting: Callable[[], object]) -> None:
    """A server restarts and accepts the offer. A command keeps the folder until it ends, and then we accept it."""
    ours_at, say_so_at = 0.0, time.monotonic() + 2 * _RESTART_SECONDS
    while offer.exists():
        if folder.in_use():
            # A restarting server lets go for a moment, and would give up if it then found the folder locked.
            ours_at = time.monotonic() + _RESTART_SECONDS
            if time.monotonic() > say_so_at:
                on_waiting()
                say_so_at = math.inf
        elif time.monotonic() > ours_at:
            with suppress(Refusal), folder.locked():  # somebody else was quicker, and accepts it
                accept_offer(folder)
        time.sleep(0.05)


def is_offered(folder: DataFolder) -> bool:
    return any(is_held(ready.with_name("lock")) for ready in folder.path.glob(f"{_OFFER_PREFIX}*/ready"))


def accept_offer(folder: DataFolder) -> None:
    """For the holder of the folder's lock. Also finishes a swap that a crash interrupted."""
    _swap_in(folder)
    for offer in list(folder.path.glob(f"{_OFFER_PREFIX}*")):
        with suppress(FileNotFoundError):  # it is not ready yet, or has just been withdrawn
            if is_held(offer / "lock"):
                (offer / "ready").rename(folder.path / _ACCEPTED)
            else:
                shutil.rmtree(offer)
        _swap_in(folder)


def _withdraw(ready: Path, to: Path) -> bool:
    try:
        ready.rename(to)
    except FileNotFoundError:
        return False
    return True


def _swap_in(folder: DataFolder) -> None:
    """Each step can be repeated, so a crash part of the way through is finished at the next start."""
    accepted = folder.path / _ACCEPTED
    if not accepted.exists():
        return
    folder.discard_read_models()
    folder.discard_vectors()
    replaced = folder.path / f"replaced-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    for place in (folder.format, folder.logs, folder.workspaces):
        if (accepted / place.name).exists():
            if place.exists():
                replaced.mkdir(mode=0o700, exist_ok=True)
                place.rename(replaced / place.name)
            (accepted / place.name).rename(place)
    folder.make_private()
    sync_folder(folder.path)
    shutil.rmtree(accepted)
