"""Prints this Python's path if Slipmat can run on it. Otherwise exits with the reason.

`scripts/setup` runs it on every Python that it finds, so it keeps to what an old one can parse.
"""

import importlib
import platform
import sys
import sysconfig


def obstacle():
    if platform.python_implementation() != "CPython" or not (3, 11) <= sys.version_info[:2] <= (3, 14):
        return "it is " + platform.python_implementation() + " " + platform.python_version()
    if sys.maxsize < 2**32 or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "it is a 32-bit or free-threaded build"
    older_mac = sys.platform == "darwin" and (platform.machine() == "x86_64" or platform.release().startswith("22."))
    if older_mac and sys.version_info[:2] == (3, 14):
        return "Intel Macs and macOS 13 need Python 3.13 or earlier"
    for module in ("ctypes", "sqlite3", "ssl", "zlib"):
        try:
            importlib.import_module(module)
        except ImportError:
            return "it was built without " + module
    return None


if __name__ == "__main__":
    reason = obstacle()
    if reason:
        sys.exit("Passing over " + sys.executable + ": " + reason + ".")
    sys.stdout.write(sys.executable + "\n")
