"""`scripts/setup` chooses a Python that can work. The others are this one, made to misreport itself."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
UNUSABLE = {
    "too old": "sys.version_info = (3, 10, 0)",
    "too new": "sys.version_info = (3, 15, 0)",
    "PyPy": "platform.python_implementation = lambda: 'PyPy'",
    "free-threaded": "sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1",
    "without SQLite": "sys.modules['sqlite3'] = None",
    "3.14, Intel Mac": "sys.version_info = (3, 14, 0); sys.platform = 'darwin'; platform.machine = lambda: 'x86_64'",
}


def choose(folder, pythons):
    """Run the script with nothing on the path but these Pythons, and a uv that does nothing."""
    (programs := folder / "bin").mkdir()
    (programs / "dirname").symlink_to(shutil.which("dirname"))
    (programs / "uv").symlink_to(shutil.which("true"))
    for name, disguise in pythons.items():
        (programs / name).write_text(
            f"#!{sys.executable}\nimport platform, runpy, sys, sysconfig\nsysconfig.get_config_vars()\n"
            f"sys.executable = {name!r}\n{disguise}\n"
            "if sys.argv[-1]: runpy.run_path(sys.argv[-1], run_name='__main__')\n"
        )
        (programs / name).chmod(0o755)
    scripts = shutil.copytree(SCRIPTS, folder / "scripts")
    command = ["/bin/sh", "-euc", '. "$0"; echo "$python"', scripts / "setup"]
    return subprocess.run(command, env={"PATH": str(programs)}, capture_output=True, text=True)


@pytest.mark.parametrize("kind", UNUSABLE)
def test_a_python_that_cannot_work_is_passed_over(tmp_path, kind):
    assert choose(tmp_path, {"python3": UNUSABLE[kind], "python3.12": ""}).stdout == "python3.12\n"


def test_with_no_usable_python_it_says_what_is_wrong_with_each(tmp_path):
    done = choose(tmp_path, {"python3": UNUSABLE["without SQLite"]})
    assert done.returncode == 1
    assert "python3: it was built without sqlite3.\nSlipmat needs Python 3.11 to 3.14." in done.stderr
