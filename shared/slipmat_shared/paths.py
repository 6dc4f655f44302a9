"""Paths in users' libraries: stored as bytes, relative to a root, and never allowed out of it."""

import os
from pathlib import Path

from slipmat_shared.errors import invalid


def display(path: bytes) -> str:
    """For people to read. It may lose bytes, so never open it."""
    return path.decode(errors="replace")


def within(path: bytes, folder: bytes) -> bool:
    """By name alone, without asking the disk."""
    return path == folder or path.startswith(folder.rstrip(b"/") + b"/")


def device_and_inode(path: bytes | Path) -> tuple[int, int] | None:
    """None if nothing is there, or its file system has no inode numbers."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


def lies_in(path: bytes | Path, folder: bytes | Path) -> bool:
    """Whether the path is the folder or lies under it, under whatever name. The path need not exist.

    Names alone cannot tell: on macOS `~/Music` is `~/music`, and a disk can be mounted in two places.
    """
    place, top = os.path.realpath(os.fsencode(path)), os.path.realpath(os.fsencode(folder))
    if within(place, top):
        return True
    wanted, start = device_and_inode(top), Path(os.fsdecode(place))
    return wanted is not None and wanted in map(device_and_inode, (start, *start.parents))


def locate(root: bytes, path: bytes) -> Path:
    """The real file behind a library path. Refuses a link that leads out of the root."""
    top = Path(os.fsdecode(os.path.realpath(root)))
    file = Path(os.fsdecode(os.path.realpath(os.path.join(root, path))))
    if not file.is_relative_to(top):
        raise invalid("outside_root", "The file lies outside its library's folder.")
    return file
