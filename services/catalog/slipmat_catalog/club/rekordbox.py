"""Where a bundle will lie on the DJ's computer."""

from slipmat_formats.locations import is_absolute, plain_path
from slipmat_formats.names import units
from slipmat_shared.contracts.club import ExportBundle
from slipmat_shared.errors import invalid

MAX_BASE_PATH = 180


def base_path_of(command: ExportBundle) -> str:
    path = plain_path(command.base_path or command.folder or "")
    if not is_absolute(path):
        detail = "Give the whole path of the bundle's folder on the DJ's computer, such as /Users/me/Set or C:\\Set."
        raise invalid("bad_base_path", detail)
    if units(path) > MAX_BASE_PATH:
        detail = f"rekordbox refuses long paths, so the bundle's own can have at most {MAX_BASE_PATH} characters."
        raise invalid("bad_base_path", detail)
    return path.rstrip("/")
