"""Moves a backed-up library into a workspace on another server, such as a cluster, through that server's API.

The server scans the music for itself and analyses it again. What travels is uploads, crates and all human work.
"""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qsl, urlencode

import msgspec
from msgspec import Struct

from slipmat.client import Api, connect_to
from slipmat.embedded import Embedded
from slipmat_shared import paths
from slipmat_shared.contracts.libraries import LibraryState
from slipmat_shared.contracts.tracks import HumanWork, Track
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal

TRACKS_PER_REQUEST = 100


class Moved(Struct):
    tracks: int
    crates: int
    left_behind: list[str]
    """The paths of tracks whose files the other server did not find. Their work stays in the backup."""


class Move:
    """Running it again completes an interrupted move, and repeats nothing."""

    def __init__(self, backup: Embedded, target: Api, roots: Sequence[tuple[str, str]]) -> None:
        self._backup = backup
        self._target = target
        self._roots = roots
        self._new_ids: dict[str, str] = {}

    def run(self, announce: Callable[[str], None]) -> Moved:
        catalog = self._backup.catalog
        tracks = [catalog.track(EMBEDDED_WORKSPACE, id).state for id in catalog.track_ids(EMBEDDED_WORKSPACE)]
        for entry in self._backup.library.libraries(EMBEDDED_WORKSPACE):
            announce(entry.state.name)
            own = [track for track in tracks if track.file.library_id == entry.id]
            if entry.state.uploads:
                self._upload(entry.state, own)
            else:
                self._scan(entry.state, own)
        found = [track for track in tracks if track.id in self._new_ids]
        for start in range(0, len(found), TRACKS_PER_REQUEST):
            work = {self._new_ids[t.id]: HumanWork.of(t) for t in found[start : start + TRACKS_PER_REQUEST]}
            self._target.post("/api/tracks/adopt", msgspec.to_builtins({"work": work}))
        left = sorted(paths.display(track.file.path) for track in tracks if track.id not in self._new_ids)
        return Moved(len(found), self._copy_crates(), left)

    def _scan(self, library: LibraryState, tracks: list[Track]) -> None:
        target, root = self._target, PurePosixPath(paths.display(library.root))
        root = next((new / root.relative_to(old) for old, new in self._roots if root.is_relative_to(old)), root)
        there = next((known for known in target.items("/api/libraries") if known["path"] == str(root)), None)
        there = there or target.post("/api/libraries", {"name": library.name, "path": str(root), "type": library.type})
        self._new_ids[library.id] = there["id"]
        scan = target.finish(target.post(f"/api/libraries/{there['id']}/scan"))
        if scan["status"] == "failed":
            raise Refusal(409, scan["reason"], f"{library.name} could not be scanned: {scan['detail']}")
        ids = {
            file["path"]: file["id"] for file in target.items(f"/api/libraries/{there['id']}/files", state="imported")
        }
        self._new_ids |= {track.id: id for track in tracks if (id := ids.get(paths.display(track.file.path)))}
        deleted = [id for file in self._excluded(library) if (id := ids.get(file["path"]))]
        if deleted:
            target.finish(
                target.post("/api/deletions", {"track_ids" if library.type == "music" else "video_ids": deleted})
            )

    def _excluded(self, library: LibraryState) -> list[Any]:
        with connect_to(self._backup.address) as backup:
            return list(backup.items(f"/api/libraries/{library.id}/files", state="excluded"))

    def _upload(self, library: LibraryState, tracks: list[Track]) -> None:
        for track in tracks:
            if (path := paths.locate(library.root, track.file.path)).is_file():
                with path.open("rb") as file:
                    form = {"files": (paths.display(track.file.path), file)}
                    (result,) = self._target.call("POST", "/api/uploads", files=form)["items"]
                if result["track_id"]:
                    self._new_ids[track.id] = result["track_id"]

    def _copy_crates(self) -> int:
        crates = [entry.state for entry in self._backup.catalog.crates(EMBEDDED_WORKSPACE)]
        already_there = list(self._target.items("/api/crates"))
        level = [crate for crate in crates if crate.parent_id is None]
        while level:
            for crate in sorted(level, key=lambda crate: crate.created_at):
                place = {"name": crate.name, "kind": crate.kind, "parent_id": self._new_ids.get(crate.parent_id or "")}
                if copy := next((other for other in already_there if place.items() <= other.items()), None):
                    already_there.remove(copy)
                else:
                    track_ids = [self._new_ids[id] for id in crate.track_ids if id in self._new_ids]
                    copy = self._target.post(
                        "/api/crates", place | {"track_ids": track_ids, "search": self._search(crate.search)}
                    )
                self._new_ids[crate.id] = copy["id"]
            parents = {crate.id for crate in level}
            level = [crate for crate in crates if crate.parent_id in parents]
        return len(crates)

    def _search(self, search: str | None) -> str | None:
        """A saved search may name a library by its id."""
        return search and urlencode([(name, self._new_ids.get(value, value)) for name, value in parse_qsl(search)])
