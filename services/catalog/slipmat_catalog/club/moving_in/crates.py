"""Turns imported playlists into crates, without undoing what a person has done to those crates since."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import msgspec

from slipmat_catalog.club.transfer import Transfer
from slipmat_catalog.crate import CrateEntry
from slipmat_formats.collection import PlaylistNode
from slipmat_shared.contracts.club import ImportSummary, PlaylistImported
from slipmat_shared.contracts.crates import MAX_CRATE_DEPTH, MAX_CRATE_TRACKS, Crate, CrateKind
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.storage.aggregate import Aggregate

MAX_NAME = 480
CRATES_PER_COMMIT = 50


def _kind(node: PlaylistNode) -> CrateKind:
    return CrateKind.FOLDER if node.is_folder else CrateKind.CRATE


class ImportedPlaylist(Aggregate):
    """Known by its place in the other program's tree. It remembers its crate, and what it last held."""

    kind = "imported_playlist"
    events_carry_state = True

    last: PlaylistImported | None = None

    def apply(self, event: PlaylistImported) -> None:
        self.last = event

    def merged(self, held: tuple[str, ...], incoming: tuple[str, ...], *, complete: bool) -> tuple[str, ...]:
        """A crate that nobody has edited follows its playlist. Otherwise it only gains what is new to the playlist."""
        before = self.last.track_ids if self.last else ()
        # With entries unmatched, a track may only seem to have left.
        if held == before and (complete or set(held) <= set(incoming)):
            return incoming
        known = {*held, *before}
        return (*held, *(id for id in dict.fromkeys(incoming) if id not in known))[:MAX_CRATE_TRACKS]

    def remember(self, crate_id: str, track_ids: tuple[str, ...]) -> None:
        if (event := PlaylistImported(crate_id, track_ids)) != self.last:
            self.record(event)


class CrateImport:
    def __init__(self, transfer: Transfer, track_ids: Mapping[str, str], summary: ImportSummary) -> None:
        self._transfer, self._catalog, self._workspace = transfer, transfer.catalog, transfer.workspace
        self._track_ids, self._summary = track_ids, summary
        self._namesakes: defaultdict[tuple[str | None, str], list[Crate]] = defaultdict(list)
        for entry in self._catalog.crates(self._workspace):
            self._namesakes[entry.state.parent_id, entry.state.name].append(entry.state)

    def add(self, nodes: list[PlaylistNode]) -> None:
        steps, added = self._add_each(nodes, None, ""), 1
        while added:
            with self._catalog.transaction():
                added = len(list(islice(steps, CRATES_PER_COMMIT)))
            self._transfer.advance(added)

    def _add_each(self, nodes: list[PlaylistNode], parent_id: str | None, place: str) -> Iterator[str]:
        seen: Counter[tuple[str, CrateKind]] = Counter()
        for node in nodes:
            name = node.name.strip()[:MAX_NAME] or "Untitled"
            seen[name, _kind(node)] += 1
            identity = msgspec.json.encode((self._workspace, place, name, _kind(node), seen[name, _kind(node)]))
            own_place = hashlib.blake2b(identity, digest_size=16).hexdigest()
            yield (crate_id := self._add_one(node, name, parent_id, own_place))
            yield from self._add_each(node.children, crate_id, own_place)

    def _add_one(self, node: PlaylistNode, name: str, parent_id: str | None, place: str) -> str:
        incoming = tuple(self._track_ids[path] for path in node.paths if path in self._track_ids)
        playlist = self._catalog.find(ImportedPlaylist, place) or ImportedPlaylist(place, self._workspace)
        earlier = self._live(playlist.last.crate_id) if playlist.last else None
        if entry := earlier or self._twin(node, name, parent_id, incoming):
            complete = len(incoming) == len(node.paths)
            entry.change(track_ids=playlist.merged(entry.state.track_ids, incoming, complete=complete))
            self._summary.crates_changed += bool(entry.unsaved)
        else:
            crate = Crate(
                id=new_id(),
                revision=1,
                name=f"{name} (imported)" if self._namesakes[parent_id, name] else name,
                kind=_kind(node),
                parent_id=parent_id if self._has_room(parent_id) else None,
                track_ids=incoming,
                created_at=self._catalog.now() + self._summary.crates_created / 1e6,  # an export keeps this order
            )
            entry = CrateEntry.create(self._workspace, crate)
            self._summary.crates_created += 1
        playlist.remember(entry.id, incoming)
        if not self._summary.preview:
            self._catalog.save(entry, playlist)
        return entry.id

    def _twin(
        self, node: PlaylistNode, name: str, parent_id: str | None, incoming: tuple[str, ...]
    ) -> CrateEntry | None:
        """A crate made here that is the same already, as when an export comes back."""
        namesakes = self._namesakes[parent_id, name]
        return self._live(next((c.id for c in namesakes if (c.kind, c.track_ids) == (_kind(node), incoming)), None))

    def _live(self, crate_id: str | None) -> CrateEntry | None:
        entry = self._catalog.find(CrateEntry, crate_id) if crate_id else None
        return entry if entry and not entry.state.deleted else None

    def _has_room(self, folder_id: str | None) -> bool:
        """A folder may have been moved deep into the tree, or deleted, since it was imported."""
        for _ in range(MAX_CRATE_DEPTH):
            if not (folder := self._live(folder_id)):
                return folder_id is None
            folder_id = folder.state.parent_id
        return False
