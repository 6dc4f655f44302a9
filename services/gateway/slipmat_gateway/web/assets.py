"""Scripts and styles, under an address that changes with their content, so that a browser fetches each only once."""

import hashlib
import posixpath
import re
from functools import cache
from pathlib import Path

from litestar import Response, get
from litestar.params import FromPath
from litestar.response import Redirect

from slipmat_shared.errors import not_found

_FOLDER = Path(__file__).parent / "static"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {
    path.relative_to(_FOLDER).as_posix(): path.read_bytes()
    for path in sorted(_FOLDER.rglob("*"))
    if path.suffix in _MEDIA_TYPES
}
_VERSION = hashlib.sha256(repr(_FILES).encode()).hexdigest()[:12]

_IMPORT = re.compile(rb'^(?:import |} from |import .* from )"(\.[^"]+)";', re.MULTILINE)
_FIRST_STYLES = ("base", "shell", "parts", "tracks")

STATIC = f"/static/{_VERSION}"
STYLES = tuple(dict.fromkeys([*_FIRST_STYLES, *(Path(name).stem for name in _FILES if name.endswith(".css"))]))
"""Every style sheet is loaded with the first page, since later pages only replace its <main>."""


@cache
def scripts(page: str) -> list[str]:
    """Every module that a page needs. Told of them at once, a browser saves a round trip for each level of imports."""
    found = ["js/shell.js", *([f"js/pages/{page}.js"] if page else [])]
    for name in found:
        for relative in _IMPORT.findall(_FILES[name]):
            imported = posixpath.normpath(posixpath.join(name, "..", relative.decode()))
            if imported not in found:
                found.append(imported)
    return found


@get("/static/{path:path}", include_in_schema=False)
async def asset(path: FromPath[str]) -> Response[bytes]:
    path = path.lstrip("/")
    if path in _FILES:  # redirected, since a module reached by two addresses would run twice
        return Redirect(f"{STATIC}/{path}")
    version, _, name = path.partition("/")
    if name not in _FILES:
        raise not_found("file")
    # During a rolling upgrade, a page from one release may ask a replica of another.
    headers = {"Cache-Control": "public, max-age=31536000, immutable"} if version == _VERSION else {}
    return Response(_FILES[name], media_type=_MEDIA_TYPES[Path(name).suffix], headers=headers)
