"""The folders of other programs: those that a library lies in, and those that its playlists are kept in."""

import os
import posixpath
from pathlib import Path

from slipmat_formats.collection import Malformed, PlaylistNode
from slipmat_formats.locations import is_absolute, plain_path
from slipmat_formats.program import Source
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH


def find_within(source: Source, path: str) -> Path | None:
    """The file at `path`, such as `Engine Library/Database2/m.db`, from any folder on the way to it."""
    parts = path.split("/")
    candidates = (source.path.joinpath(*parts[start:]) for start in range(len(parts)))
    return next((file for file in candidates if file.is_file()), None)


def origin_of(source: Source, place: Path) -> str:
    """Where a place in or near the source lay on the user's computer. Empty if that is not known."""
    origin = plain_path(source.origin)
    if not is_absolute(origin):
        return ""
    return posixpath.normpath(posixpath.join(origin, os.path.relpath(place, source.path)))


def list_or_folder(name: str, id: str | None, paths: list[str], children: list[PlaylistNode]) -> PlaylistNode:
    """In some programs a list holds tracks and other lists too. It becomes a folder, with its own tracks first."""
    own = PlaylistNode(name, id=id, paths=paths)
    if not children:
        return own
    return PlaylistNode(name, is_folder=True, id=id and f"{id}/", children=[own, *children] if paths else children)


def tree_of(lists: dict[tuple[str, ...], list[str]]) -> list[PlaylistNode]:
    """From each list's place, which is the names of its parents and then its own. A parent need not be listed."""
    if any(len(place) > MAX_CRATE_DEPTH for place in lists):
        raise Malformed(f"Folders can nest at most {MAX_CRATE_DEPTH} deep.")
    below: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for (name, *rest), paths in lists.items():
        below.setdefault(name, {})[tuple(rest)] = paths
    return [list_or_folder(name, None, within.pop((), []), tree_of(within)) for name, within in below.items()]


def nested(nodes: list[tuple[PlaylistNode, str | None]]) -> list[PlaylistNode]:
    """From each node and its folder's id. One whose folder is unknown goes at the top."""
    folders = {node.id: node for node, _ in nodes if node.is_folder and node.id}
    top: list[PlaylistNode] = []
    for node, parent in nodes:
        (folders[parent].children if parent in folders else top).append(node)
    return top
