"""Starts the compiler of the `kernels`. The server imports this module, so it stays free of the numeric libraries."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

COMPILER = (sys.executable, "-P", "-m", "slipmat_analysis.kernels.compiler")
_PACKAGE = Path(__file__).parent


@cache
def folder() -> Path:
    """Beside Python's own compiled files, unless the installation is read-only."""
    if os.access(_PACKAGE, os.W_OK):
        return _PACKAGE / "__pycache__"
    return platformdirs.user_cache_path("slipmat", appauthor=False) / "kernels"


def finished_mark() -> Path:
    """Named by the code, since an upgrade can change a kernel and none of its results."""
    digest = hashlib.sha256(version("llvmlite").encode())
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return folder() / f"compiled-{digest.hexdigest()[:16]}"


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
