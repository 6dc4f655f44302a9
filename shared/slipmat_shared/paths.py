"""Paths in users' libraries: stored as bytes, relative to a root, and never allowed out of it."""

import os
from pathlib import Path

from slipmat_shared.errors import invalid


def display(path: bytes) -> str:
    """For people to read. It may lose bytes, so never open it."""
    return path.decode(errors="replace")


def locate(root: bytes, path: bytes) -> Path:
    """The real file behind a library path. Refuses a link that leads out of the root."""
    top = Path(os.fsdecode(os.path.realpath(root)))
    file = Path(os.fsdecode(os.path.realpath(os.path.join(root, path))))
    if not file.is_relative_to(top):
        raise invalid("outside_root", "The file lies outside its library's folder.")
    return file
