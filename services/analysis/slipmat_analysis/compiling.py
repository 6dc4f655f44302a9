"""Starts the compiler of the `kernels`. The server imports this module, so it stays free of the numeric libraries."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs

from slipmat_analysis import identity

COMPILER = (sys.executable, "-P", "-m", "slipmat_analysis.kernels.compiler")


@cache
def folder() -> Path:
    """Beside Python's own compiled files, unless the installation is read-only."""
    package = Path(__file__).parent
    if os.access(package, os.W_OK):
        return package / "__pycache__"
    return platformdirs.user_cache_path("slipmat", appauthor=False) / "kernels"


def finished_mark() -> Path:
    return folder() / f"compiled-{identity.musical_pipeline()}"


@contextmanager
def ahead_of_time() -> Iterator[None]:
    """After an install or an upgrade, compiles while the user is still choosing a folder or a scan is running."""
    if finished_mark().exists():
        yield
        return
    with subprocess.Popen(COMPILER, stdin=subprocess.DEVNULL, start_new_session=True) as compiler:
        try:
            yield
        finally:
            compiler.terminate()  # the modules that it has finished are kept
