"""Turns imported playlists into crates, without undoing what a person has done to those crates since."""

from collections.abc import Sequence

from msgspec.structs import replace

from slipmat_catalog.application import Catalog
from slipmat_catalog.crates import sentences
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.crates.merging import merge_tracks, nearest
from slipmat_catalog.crates.tree import has_room
from slipmat_catalog.wording import quoted, storable
from slipmat_shared.contracts.activity import Remark
from slipmat_shared.contracts.crates import Crate, CrateKind
from slipmat_shared.contracts.imports import (
    ImportedList,
    ImportPlaylists,
    LinkedPlaylist,
    PlaylistImported,
    PlaylistOutcome,
    PlaylistRead,
)
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.messaging.routes import Table
from slipmat_shared.storage.aggregate import Aggregate

MAX_NAME = 480
"""It leaves room for " (imported)"."""


class ImportedPlaylist(Aggregate):
    """Known by its place in the other program. It remembers its crate, and what it last held there."""

    kind = "imported_playlist"
    events_carry_state = True

    last: LinkedPlaylist | None = None

    def apply(self, event: PlaylistRead | PlaylistImported) -> None:
        self.last = event.after if isinstance(event, PlaylistRead) else LinkedPlaylist(event.crate_id, event.track_ids)

    def remember(self, now: LinkedPlaylist | None) -> None:
        if now != self.last:
            self.record(PlaylistRead(self.last, now))

    def undo(self, facts: Sequence[PlaylistRead]) -> None:
        """After an undo, importing the same playlist again makes the same changes again."""
        for fact in facts:
            if fact.after == self.last:
                self.remember(fact.before)


class PlaylistImport:
    def __init__(self, catalog: Catalog, caller: Caller, command: ImportPlaylists) -> None:
        self._catalog, self._caller, self._workspace, self._command = catalog, caller, caller.workspace, command
        self._began = catalog.actions.began(caller) or catalog.now()
        self._outcome = PlaylistOutcome(created=[], changed=[], removed=[], left=[], crate_ids={})

    def run(self) -> PlaylistOutcome:
        for incoming in self._command.playlists:
            self._import(replace(incoming, name=incoming.name.strip()[:MAX_NAME] or "Untitled"))
        for place in self._command.removed:
            self._remove(self._playlist(place))
        return self._outcome

    def _import(self, incoming: ImportedList) -> None:
        playlist = self._playlist(incoming.place)
        base = _base_of(incoming, playlist.last)
        crate = self._crate(base)
        if base and crate and not crate.state.deleted:
            self._merge(crate, base, incoming)
        elif base and crate and base.track_ids == incoming.track_ids and not self._command.bring_back:
            self._leave(crate, "It was removed here, and stays removed")
            return
        else:
            parent_id = self._parent_id(incoming)
            namesakes = self._namesakes(incoming.name, parent_id)
            # A crate made here may be the same already, as when another Slipmat's export comes in.
            same = (incoming.kind, incoming.track_ids)
            crate = next((other for other in namesakes if (other.state.kind, other.state.track_ids) == same), None)
            crate = crate or self._create(incoming, parent_id, clashes=bool(namesakes))
        if crate.unsaved:
            remarks = self._outcome.changed if crate.saved_state else self._outcome.created
            what = sentences.describe(crate.unsaved, self._catalog.track_name)  # type: ignore[arg-type]
            is_real = crate.saved_state or not self._command.preview
            remarks.append(Remark(crate_id=crate.id if is_real else None, name=crate.state.name, what=what))
        self._outcome.crate_ids[incoming.place] = crate.id
        playlist.remember(LinkedPlaylist(crate.id, incoming.track_ids, incoming.name, incoming.parent_place or ""))
        self._save(crate, playlist)

    def _merge(self, crate: CrateAggregate, base: LinkedPlaylist, incoming: ImportedList) -> None:
        state = crate.state
        if base.name not in (None, incoming.name) and state.name != incoming.name:
            if state.name in (base.name, f"{base.name} (imported)"):
                crate.change(name=incoming.name)
            else:
                self._leave(crate, f"It was renamed here, and to {quoted(incoming.name)} there")
        if base.parent_place not in (None, incoming.parent_place or ""):
            self._move(crate, base, incoming)
        if state.kind is not CrateKind.CRATE:
            if base.track_ids != incoming.track_ids:
                self._leave(crate, "It is a saved search here, so tracks cannot be put in it or taken out")
            return
        # A track that was removed here matches nothing, and keeps its place in case it is restored.
        hidden = self._catalog.unknown_tracks(self._workspace, state.track_ids)
        base_ids, held = ([id for id in ids if id not in hidden] for ids in (base.track_ids, state.track_ids))
        merged = merge_tracks(base_ids, incoming.track_ids, held, complete=incoming.complete)
        crate.change(listed=crate.entries_for(merged, hidden))

    def _move(self, crate: CrateAggregate, base: LinkedPlaylist, incoming: ImportedList) -> None:
        earlier = self._playlist(base.parent_place).last if base.parent_place else None
        parent_id = self._parent_id(incoming)
        if crate.state.parent_id not in (parent_id, earlier and earlier.crate_id):
            self._leave(crate, "It was moved to one folder here, and to another there")
        elif self._command.preview or has_room(self._catalog, self._workspace, crate.id, parent_id):
            crate.change(parent_id=parent_id)

    def _remove(self, playlist: ImportedPlaylist) -> None:
        """A crate goes with its playlist, unless it holds anything that was done here."""
        link, crate = playlist.last, self._live(playlist.last)
        if not link or not crate:
            return
        state, gone = crate.state, {remark.crate_id for remark in self._outcome.removed}
        holds_more = not gone.issuperset(self._catalog.child_crate_ids(self._workspace, crate.id))
        is_renamed = link.name is not None and state.name not in (link.name, f"{link.name} (imported)")
        if holds_more or is_renamed or state.track_ids != link.track_ids or state.kind is CrateKind.SEARCH:
            self._leave(crate, "It was removed there, and stays since it was changed here")
            return
        crate.delete()
        playlist.remember(None)
        self._outcome.removed.append(Remark(crate_id=crate.id, name=state.name, what="Removed"))
        self._save(crate, playlist)

    def _leave(self, crate: CrateAggregate, what: str) -> None:
        crate_id = None if crate.state.deleted else crate.id
        self._outcome.left.append(Remark(crate_id=crate_id, name=crate.state.name, what=what))

    def _save(self, crate: CrateAggregate, playlist: ImportedPlaylist) -> None:
        if not self._command.preview:
            self._catalog.save_action(self._caller, crate, playlist, summary=self._command.summary, about_many=True)

    def _create(self, incoming: ImportedList, parent_id: str | None, *, clashes: bool) -> CrateAggregate:
        id = new_id()
        state = Crate(
            id=id,
            revision=1,
            name=f"{incoming.name} (imported)" if clashes else incoming.name,
            kind=incoming.kind,
            parent_id=parent_id if has_room(self._catalog, self._workspace, id, parent_id) else None,
            created_at=self._catalog.now() + len(self._outcome.created) / 1e6,  # an export keeps this order
        )
        return CrateAggregate.create(self._workspace, state, incoming.track_ids)

    def _parent_id(self, incoming: ImportedList) -> str | None:
        if incoming.parent_place is None:
            return None
        if folder := self._live(self._playlist(incoming.parent_place).last):
            return folder.id
        return incoming.parent_place  # a preview has not made the folder, so no crate is in it

    def _namesakes(self, name: str, parent_id: str | None) -> list[CrateAggregate]:
        """Crates of that name in that folder, apart from those that this import has made."""
        rows = self._catalog.database.execute(
            "SELECT id FROM crates WHERE workspace = ? AND name = ? AND coalesce(parent_id, '') = ?",
            self._workspace,
            storable(name),
            parent_id or "",
        )
        found = (self._catalog.crate(self._workspace, id) for (id,) in rows)
        return [crate for crate in found if crate.state.created_at < self._began]

    def _playlist(self, place: str) -> ImportedPlaylist:
        """Workspaces that have moved in can share a place. Format 1's ids were the place alone."""
        id = f"{self._workspace}/{place}"
        found = self._catalog.find_many(ImportedPlaylist, [id, place]).values()
        return next((p for p in found if p.workspace == self._workspace), None) or ImportedPlaylist(id, self._workspace)

    def _crate(self, link: LinkedPlaylist | None) -> CrateAggregate | None:
        crate = self._catalog.find(CrateAggregate, link.crate_id) if link else None
        return crate if crate and crate.workspace == self._workspace else None

    def _live(self, link: LinkedPlaylist | None) -> CrateAggregate | None:
        crate = self._crate(link)
        return crate if crate and not crate.state.deleted else None


def _base_of(incoming: ImportedList, last: LinkedPlaylist | None) -> LinkedPlaylist | None:
    """What the playlist held before it was edited there: what it held last time, or an export that it took in since."""
    if not (incoming.exports and incoming.crate_id):
        return last
    exports = incoming.exports[::-1]
    last = last or LinkedPlaylist(incoming.crate_id, exports[0].track_ids, exports[0].name)
    held = nearest([last.track_ids, *(export.track_ids for export in exports)], incoming.track_ids)
    name = incoming.name if any(export.name == incoming.name for export in exports) else last.name
    return replace(last, track_ids=tuple(held), name=name)


def import_playlists(catalog: Catalog, caller: Caller, command: ImportPlaylists) -> PlaylistOutcome:
    return PlaylistImport(catalog, caller, command).run()


ROUTES: Table = {ImportPlaylists: import_playlists}
