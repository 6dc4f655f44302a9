"""rekordbox's newer databases are encrypted. Slipmat holds no passphrase: the optional pyrekordbox opens them."""

import logging
from importlib.util import find_spec

from slipmat_shared.errors import invalid

HOW_TO_INSTALL = 'Install it with `pip install ".[rekordbox]"` in Slipmat\'s folder, and start Slipmat again.'

# It prints to the terminal that it finds no rekordbox on this machine, which Slipmat never asks it to look for.
for _module in ("config", "masterdb.database"):
    logging.getLogger(f"pyrekordbox.{_module}").disabled = True


def is_installed() -> bool:
    return find_spec("pyrekordbox") is not None


def require(purpose: str, other_way: str = "") -> None:
    """`purpose` begins the refusal's sentence, as in `Reading OneLibrary`."""
    if not is_installed():
        raise invalid(
            "extra_needed", f"{purpose} needs the optional rekordbox extra. {HOW_TO_INSTALL} {other_way}".strip()
        )
