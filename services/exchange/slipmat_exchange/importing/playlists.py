"""A collection's playlists, as the catalog takes them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping

import msgspec

from slipmat_formats.collection import PlaylistNode
from slipmat_shared.contracts.crates import CrateKind
from slipmat_shared.contracts.imports import ImportedList

MAX_NAME = 480


def imported_lists(
    workspace: str, nodes: list[PlaylistNode], track_ids: Mapping[str, str], parent: str | None = None
) -> Iterator[ImportedList]:
    """Each is known by its place in the other program's tree."""
    seen: Counter[tuple[str, CrateKind]] = Counter()
    for node in nodes:
        name = node.name.strip()[:MAX_NAME] or "Untitled"
        kind = CrateKind.FOLDER if node.is_folder else CrateKind.CRATE
        seen[name, kind] += 1
        identity = msgspec.json.encode((workspace, parent or "", name, kind, seen[name, kind]))
        place = hashlib.blake2b(identity, digest_size=16).hexdigest()
        held = tuple(track_ids[path] for path in node.paths if path in track_ids)
        yield ImportedList(
            place=place,
            name=name,
            kind=kind,
            parent_place=parent,
            track_ids=held,
            complete=len(held) == len(node.paths),
        )
        yield from imported_lists(workspace, node.children, track_ids, place)
