"""The release that wrote format 1: its own code from git's history, with its own locked dependencies."""

import io
import os
import shutil
import subprocess
import sys
import tarfile

from filelock import FileLock

from tests.support import servers_local as local

COMMIT = "ab25ea9"

# Once the file that HOLD_TRANSFERS names exists, the release accepts transfers and starts none of them.
_LAUNCHER = """
import os, sys
if "serve" in sys.argv or "catalog" in sys.argv:
    from slipmat_catalog.club import ledger
    claim = ledger.claim
    ledger.claim = lambda *arguments: None if os.path.exists(os.environ["HOLD_TRANSFERS"]) else claim(*arguments)
from slipmat.main import main
main(prog_name="slipmat")
"""


class Release:
    def __init__(self, python, hold):
        self.command = [str(python), "-P", "-c", _LAUNCHER]
        self.environment = {"HOLD_TRANSFERS": str(hold), "ORT_DISABLE_TELEMETRY": "1"}
        self.hold_transfers = hold.touch

    def options(self, data_dir, *arguments):
        """For `subprocess`, to run one of its commands."""
        settings = {"SLIPMAT_DATA_DIR": str(data_dir), "SLIPMAT_LOG_LEVEL": "warning", "SLIPMAT_WORKERS": "1"}
        environment = os.environ | self.environment | settings
        return {"args": [*self.command, *map(str, arguments)], "env": environment, "text": True}

    def run(self, data_dir, *arguments):
        return subprocess.run(**self.options(data_dir, *arguments), capture_output=True, timeout=120)


def installed_python():
    """The release's interpreter. It is installed under `.tools/` when first needed."""
    home = (local.ROOT / ".tools" / f"release-{COMMIT}").resolve()
    home.parent.mkdir(exist_ok=True)
    with FileLock(f"{home}.lock"):
        if not (home / "installed").exists():
            _install(home)
    return home / ".venv/bin/python"


def _install(home):
    # That release reads no audio on a later Python.
    python = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    uv = shutil.which("uv") or shutil.which(local.ROOT / ".tools/uv/bin/uv")
    if not (python and uv and shutil.which("git")):
        local.unavailable(f"Release {COMMIT} needs Python 3.11, uv and git")
    source = subprocess.run(["git", "archive", COMMIT], cwd=local.ROOT, capture_output=True)
    if source.returncode:
        local.unavailable(f"This clone's history lacks {COMMIT}")
    with tarfile.open(fileobj=io.BytesIO(source.stdout)) as files:
        files.extractall(home, filter="data")
    install = [uv, "sync", "--quiet", "--frozen", "--no-default-groups", "--python", python]
    subprocess.run(install, cwd=home, env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(home / ".venv")}, check=True)
    (home / "installed").touch()
