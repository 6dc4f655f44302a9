"""Turns imported playlists into crates, without undoing what a person has done to those crates since."""

from collections.abc import Sequence

from msgspec.structs import replace

from slipmat_catalog.application import Catalog
from slipmat_catalog.crates import sentences
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.crates.tree import has_room
from slipmat_catalog.wording import storable
from slipmat_shared.contracts.activity import Remark
from slipmat_shared.contracts.crates import MAX_CRATE_TRACKS, Crate
from slipmat_shared.contracts.imports import (
    ImportedList,
    ImportPlaylists,
    LinkedPlaylist,
    PlaylistImported,
    PlaylistOutcome,
    PlaylistRead,
)
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.errors import not_found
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


def merge_tracks(base: tuple[str, ...], theirs: ImportedList, ours: tuple[str, ...]) -> tuple[str, ...]:
    """A crate that nobody has edited follows its playlist. Otherwise it only gains and loses what the playlist did."""
    incoming = set(theirs.track_ids)
    if ours == base and (theirs.complete or incoming >= set(ours)):
        return theirs.track_ids
    gone, known = set(base) - incoming if theirs.complete else set(), {*ours, *base}
    new = (id for id in dict.fromkeys(theirs.track_ids) if id not in known)
    return (*(id for id in ours if id not in gone), *new)[:MAX_CRATE_TRACKS]


class PlaylistImport:
    def __init__(self, catalog: Catalog, caller: Caller, command: ImportPlaylists) -> None:
        self._catalog, self._caller, self._workspace, self._command = catalog, caller, caller.workspace, command
        self._began = catalog.actions.began(caller) or catalog.now()
        self._outcome = PlaylistOutcome(created=[], changed=[])

    def run(self) -> PlaylistOutcome:
        for incoming in self._command.playlists:
            self._import(replace(incoming, name=incoming.name.strip()[:MAX_NAME] or "Untitled"))
        return self._outcome

    def _import(self, incoming: ImportedList) -> None:
        playlist = self._playlist(incoming.place)
        crate = self._live(playlist.last)
        if crate is None:
            parent_id = self._parent_id(incoming)
            namesakes = self._namesakes(incoming.name, parent_id)
            # A crate made here may be the same already, as when an export comes back.
            same = (incoming.kind, incoming.track_ids)
            crate = next((other for other in namesakes if (other.state.kind, other.state.track_ids) == same), None)
            crate = crate or self._create(incoming, parent_id, clashes=bool(namesakes))
        else:
            self._merge(crate, playlist.last, incoming)
        if crate.unsaved:
            remarks = self._outcome.changed if crate.saved_state else self._outcome.created
            what = sentences.describe(crate.unsaved, self._catalog.track_name)  # type: ignore[arg-type]
            is_real = crate.saved_state or not self._command.preview
            remarks.append(Remark(crate_id=crate.id if is_real else None, name=crate.state.name, what=what))
        playlist.remember(LinkedPlaylist(crate.id, incoming.track_ids, incoming.name))
        if not self._command.preview:
            self._catalog.save_action(self._caller, crate, playlist, summary=self._command.summary, about_many=True)

    def _merge(self, crate: CrateAggregate, base: LinkedPlaylist | None, incoming: ImportedList) -> None:
        assert base
        held = crate.state.track_ids
        # A track that was removed here matches nothing, and keeps its place in case it is restored.
        hidden = self._catalog.unknown_tracks(self._workspace, held)
        base_ids, held = (tuple(id for id in ids if id not in hidden) for ids in (base.track_ids, held))
        listed = crate.entries_for(merge_tracks(base_ids, incoming, held), hidden)
        crate.change(name=incoming.name if crate.state.name == base.name else None, listed=listed)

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
        playlist = self._catalog.find(ImportedPlaylist, place) or ImportedPlaylist(place, self._workspace)
        if playlist.workspace != self._workspace:
            raise not_found("playlist")
        return playlist

    def _live(self, link: LinkedPlaylist | None) -> CrateAggregate | None:
        crate = self._catalog.find(CrateAggregate, link.crate_id) if link else None
        return crate if crate and not crate.state.deleted else None


def import_playlists(catalog: Catalog, caller: Caller, command: ImportPlaylists) -> PlaylistOutcome:
    return PlaylistImport(catalog, caller, command).run()


ROUTES: Table = {ImportPlaylists: import_playlists}
