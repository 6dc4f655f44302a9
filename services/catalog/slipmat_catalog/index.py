"""Keeps the tables by which the catalog finds its own aggregates, and what follows from albums changing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.intake.video import VideoEntry
from slipmat_catalog.tracks import albums
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.wording import storable
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import marks

if TYPE_CHECKING:
    from slipmat_catalog.application import Catalog

_ADD_TRACK = "INSERT INTO tracks (id, workspace, library_id, album_id, folder_album_id) VALUES (?, ?, ?, ?, ?)"
_NAMES = attrgetter("album", "album_artist", "artist", "disc_number", "track_number")
_STORED = attrgetter("deleted", "purged", "album_split", "file", "tags")


class Index:
    def __init__(self, catalog: "Catalog") -> None:
        self._catalog = catalog
        self._execute = catalog.database.execute

    def update(self, changed: Sequence[Aggregate]) -> list[Aggregate]:
        """Call it before they are saved. Returns the saved searches that had to change with the albums."""
        renamed_albums: dict[tuple[str, str], str] = {}
        moved = _moved(changed)
        self._put_tracks(moved)
        for track in moved:
            old, new = track.saved_state and track.saved_state.album_id, track.state.album_id
            if old and new and old != new:
                renamed_albums[track.workspace, old] = new
        for aggregate in changed:
            if isinstance(aggregate, CrateAggregate):
                self.put_crate(aggregate, self._catalog.now())
            elif isinstance(aggregate, VideoEntry):
                self._execute("DELETE FROM videos WHERE id = ?", aggregate.id)
                if not aggregate.state.deleted:
                    self._insert("videos", aggregate, library_id=aggregate.state.file.library_id)
        return self._follow_albums(renamed_albums)

    def put_crate(self, crate: CrateAggregate, now: float) -> None:
        state = crate.state
        columns = {"parent_id": state.parent_id, "name": storable(state.name)}
        for table in ("crates", "removed_crates"):
            self._execute(f"DELETE FROM {table} WHERE id = ?", crate.id)
        if state.deleted:
            tracks = len(state.entries)
            self._insert("removed_crates", crate, **columns, kind=state.kind.value, tracks=tracks, removed_at=now)
        else:
            self._insert("crates", crate, **columns, search=state.search and storable(state.search))

    def folder_albums_affected(self, changed: Sequence[Aggregate]) -> set[str]:
        """The albums without an album artist that the unsaved tracks join, leave or change."""
        states = (state for track in _moved(changed) for state in (track.saved_state, track.state) if state)
        return {id for state in states if (id := state.folder_album_id)}

    def regroup_albums(self, folder_album_ids: Iterable[str], loaded: Mapping[str, Aggregate]) -> None:
        """Split each by artist if it is several artists' albums, and join it again if it no longer is."""
        members = "SELECT id FROM tracks WHERE folder_album_id = ? LIMIT ?"
        for album_id in folder_album_ids:
            ids = [id for (id,) in self._execute(members, album_id, albums.MAX_TRACKS_COMPARED + 1)]
            if len(ids) > albums.MAX_TRACKS_COMPARED:
                continue
            found = self._catalog.find_many(TrackAggregate, (id for id in ids if id not in loaded))
            tracks = [track for id in ids if isinstance(track := found.get(id) or loaded.get(id), TrackAggregate)]
            tracks = [track for track in tracks if not track.state.details.album_artist]
            split = albums.are_namesakes([track.state for track in tracks])
            for track in tracks:
                track.regroup(split=split)
            if regrouped := [track for track in tracks if track.unsaved]:
                self._catalog.save(*regrouped)

    def _put_tracks(self, tracks: Sequence[TrackAggregate]) -> None:
        rows: defaultdict[str, list[Sequence[object]]] = defaultdict(list)
        for track in tracks:
            old, new = track.saved_state, track.state
            if old:
                rows[f"DELETE FROM {'removed_tracks' if old.deleted else 'tracks'} WHERE id = ?"].append([track.id])
            row = track.id, track.workspace, new.file.library_id
            if not new.deleted:
                rows[_ADD_TRACK].append((*row, new.album_id, new.folder_album_id))
            elif not new.purged:
                rows["INSERT INTO removed_tracks (id, workspace, library_id) VALUES (?, ?, ?)"].append(row)
        for statement in sorted(rows):  # which puts deleting first
            self._catalog.database.execute_many(statement, rows[statement])

    def _follow_albums(self, renamed: dict[tuple[str, str], str]) -> list[Aggregate]:
        """An album's id comes from its name. When its last track takes another, its saved searches go along."""
        catalog, changed = self._catalog, dict[str, CrateAggregate]()
        searches = "SELECT id, search FROM crates WHERE workspace = ? AND search IS NOT NULL"
        by_workspace = {workspace: self._execute(searches, workspace) for workspace in {name for name, _ in renamed}}
        for (workspace, old), new in renamed.items():
            ids = [id for id, search in by_workspace[workspace] if old in search]
            if ids and not catalog.album_track_ids(workspace, old):
                for id in ids:
                    crate = changed.setdefault(id, catalog.crate(workspace, id))
                    crate.change(search=(crate.state.search or "").replace(old, new))
                    self.put_crate(crate, catalog.now())
        return list(changed.values())

    def _insert(self, table: str, aggregate: Aggregate, **columns: object) -> None:
        row = {"id": aggregate.id, "workspace": aggregate.workspace, **columns}
        self._execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks(list(row))})", *row.values())


def _moved(changed: Sequence[Aggregate]) -> list[TrackAggregate]:
    return [each for each in dict.fromkeys(changed) if isinstance(each, TrackAggregate) and _may_have_moved(each)]


def _may_have_moved(track: TrackAggregate) -> bool:
    """Whether it may now be in another library or album. Most edits leave it where it was."""
    old, new = track.saved_state, track.state
    return old is None or (_sources(old) != _sources(new) and _place(old) != _place(new))


def _sources(track: Track) -> tuple[object, ...]:
    """What the place is worked out from. It is far quicker to compare."""
    return _STORED(track), _NAMES(track.edited_details), _NAMES(track.imported_details)


def _place(track: Track) -> tuple[object, ...]:
    return track.deleted, track.purged, track.album_split, track.file.library_id, track.file.path, _NAMES(track.details)
