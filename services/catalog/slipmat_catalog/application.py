"""The catalog's store: finding tracks and crates, and saving them as a person's action or as Slipmat's own."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from slipmat_catalog.activity import actions
from slipmat_catalog.activity.actions import Actions, Step
from slipmat_catalog.crates import sentences as crate_sentences
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.facts import FactAggregate
from slipmat_catalog.gigs.aggregate import GigAggregate
from slipmat_catalog.index import Index
from slipmat_catalog.tracks import sentences as track_sentences
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.wording import storable
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.activity import Fact
from slipmat_shared.contracts.messages import Caller, Record, Source
from slipmat_shared.contracts.operations import OperationEnded
from slipmat_shared.errors import conflict, not_found
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import marks
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service

S = TypeVar("S")

HISTORY_LINES = 200
IDS_PER_QUERY = 500

# Only what has not been deleted, or has not ended, has a row.
_FIRST_TABLES = """
CREATE TABLE IF NOT EXISTS tracks (
    id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL, album_id TEXT
);
CREATE INDEX IF NOT EXISTS tracks_by_library ON tracks (workspace, library_id);
CREATE INDEX IF NOT EXISTS tracks_by_album ON tracks (album_id);
CREATE TABLE IF NOT EXISTS videos (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS crates (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, parent_id TEXT);
CREATE INDEX IF NOT EXISTS crates_by_parent ON crates (workspace, parent_id);
CREATE TABLE IF NOT EXISTS transfers (
    id TEXT PRIMARY KEY, workspace TEXT NOT NULL, request BYTEA NOT NULL, requested_at DOUBLE PRECISION NOT NULL,
    attempts BIGINT NOT NULL, token TEXT
);
"""

_REMOVED_AND_NAMED = """
CREATE TABLE removed_tracks (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL);
CREATE TABLE removed_crates (
    id TEXT PRIMARY KEY, workspace TEXT NOT NULL, parent_id TEXT, name TEXT NOT NULL, kind TEXT NOT NULL,
    tracks BIGINT NOT NULL, removed_at DOUBLE PRECISION NOT NULL
);
ALTER TABLE crates ADD COLUMN name TEXT;
ALTER TABLE crates ADD COLUMN search TEXT;
CREATE INDEX crates_by_name ON crates (workspace, name);
CREATE TABLE closed_workspaces (id TEXT PRIMARY KEY);
CREATE INDEX tracks_in_order ON tracks (workspace, id);
"""


_FOLDER_ALBUMS = """
ALTER TABLE tracks ADD COLUMN folder_album_id TEXT;
UPDATE tracks SET folder_album_id = album_id;
CREATE INDEX tracks_by_folder_album ON tracks (folder_album_id) WHERE folder_album_id IS NOT NULL;
"""

_GIGS = """
CREATE TABLE gigs (
    workspace TEXT NOT NULL, program TEXT NOT NULL, origin TEXT NOT NULL, id TEXT NOT NULL,
    PRIMARY KEY (workspace, program, origin)
);
"""


def _split_namesake_albums(catalog: "Catalog") -> None:
    shared = "SELECT folder_album_id FROM tracks WHERE folder_album_id IS NOT NULL GROUP BY 1 HAVING count(*) > 1"
    for (album_id,) in catalog.database.execute(shared):
        catalog.index.regroup_albums([album_id], {})


def _index_old_crates(catalog: "Catalog") -> None:
    """Format 1's deleted crates had no row, so they are looked for in the log."""
    created = "SELECT originator_id FROM stored_events WHERE topic = 'catalog.crate_created.v1'"
    for (stream,) in catalog.database.execute(created):
        latest = catalog.history(CrateAggregate, stream.partition("/")[2], latest=1)
        if crate := CrateAggregate.replay(None, latest):
            catalog.index.put_crate(crate, latest[0].at)


def _list_exported_tracks(catalog: "Catalog") -> None:
    """Format 1 noted that it exported, and not what. So any track of such a workspace may be on a stick."""
    query = catalog.database.execute
    query("CREATE TABLE exported_tracks (id TEXT PRIMARY KEY, workspace TEXT NOT NULL)")
    ended = query("SELECT state FROM stored_events WHERE topic = 'operation.ended.v1'")
    records = (msgspec.json.decode(state, type=Record[OperationEnded]) for (state,) in ended)
    for workspace in {record.workspace for record in records if record.event.operation.kind == "export"}:
        query("INSERT INTO exported_tracks SELECT id, workspace FROM tracks WHERE workspace = ?", workspace)


class Catalog(Service):
    source = Source.CATALOG
    migrations = (
        Migration("first_tables", _FIRST_TABLES),
        actions.MIGRATION,
        Migration("removed_and_named", _REMOVED_AND_NAMED),
        Migration("index_old_crates", _index_old_crates),
        Migration("folder_albums", _FOLDER_ALBUMS),
        Migration("split_namesake_albums", _split_namesake_albums),
        Migration("gigs", _GIGS),
        actions.GIGS_MIGRATION,
        Migration("exported_tracks", _list_exported_tracks),
    )
    unmoved_tables = ("action_facts",)

    @property
    def actions(self) -> Actions:
        return Actions(self)

    @property
    def index(self) -> Index:
        return Index(self)

    def track(self, workspace: str, id: str) -> TrackAggregate:
        track = self.get(TrackAggregate, id, workspace)
        if track.state.deleted:
            raise not_found("track")
        return track

    def tracks(self, workspace: str, ids: Iterable[str]) -> list[TrackAggregate]:
        """In the order given, leaving out any that are removed or are not the workspace's."""
        found = self.find_many(TrackAggregate, ids).values()
        return [track for track in found if track.workspace == workspace and not track.state.deleted]

    def track_name(self, id: str) -> str:
        track = self.find(TrackAggregate, id)
        return track_sentences.track_name(track.state) if track else "a track"

    def unknown_tracks(self, workspace: str, ids: Iterable[str]) -> set[str]:
        """Those that are removed, or are not the workspace's."""
        unknown = set(ids)
        for some in in_batches([storable(id) for id in unknown], IDS_PER_QUERY):
            known = f"SELECT id FROM tracks WHERE workspace = ? AND id IN ({marks(some)})"
            unknown.difference_update(self._ids(known, workspace, *some))
        return unknown

    def are_purged(self, ids: list[str]) -> bool:
        """Whether these are all tracks that have gone for good."""
        return all((track := self.find(TrackAggregate, id)) and track.state.purged for id in ids)

    def track_ids(self, workspace: str) -> list[str]:
        return self._ids("SELECT id FROM tracks WHERE workspace = ?", workspace)

    def album_track_ids(self, workspace: str, album_id: str) -> list[str]:
        return self._ids("SELECT id FROM tracks WHERE album_id = ? AND workspace = ?", album_id, workspace)

    def entry_ids(self, workspace: str, library_id: str) -> list[str]:
        """A library's tracks and videos, with the removed tracks that could still be restored."""
        where = "WHERE workspace = ? AND library_id = ?"
        return [
            id
            for kind in ("tracks", "removed_tracks", "videos")
            for id in self._ids(f"SELECT id FROM {kind} {where}", workspace, library_id)
        ]

    def crate(self, workspace: str, id: str) -> CrateAggregate:
        crate = self.get(CrateAggregate, id, workspace)
        if crate.state.deleted:
            raise not_found("crate")
        return crate

    def crates(self, workspace: str) -> list[CrateAggregate]:
        ids = self._ids("SELECT id FROM crates WHERE workspace = ?", workspace)
        return list(self.find_many(CrateAggregate, ids).values())

    def child_crate_ids(self, workspace: str, folder_id: str) -> list[str]:
        return self._ids("SELECT id FROM crates WHERE workspace = ? AND parent_id = ?", workspace, folder_id)

    def close_workspace(self, workspace: str) -> None:
        """Nothing of a deleted workspace is listed or can be brought back."""
        self.database.execute("INSERT INTO closed_workspaces VALUES (?) ON CONFLICT DO NOTHING", workspace)
        self.database.execute("DELETE FROM removed_crates WHERE workspace = ?", workspace)
        self.actions.forget_workspace(workspace)

    def is_closed(self, workspace: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM closed_workspaces WHERE id = ?", workspace))

    def records(self, aggregate: Aggregate, after_version: int = 0) -> list[Record[Any]]:
        """An aggregate's stored history, oldest first."""
        return list(self.events.get(aggregate.stream(aggregate.id), gt=after_version))  # type: ignore[arg-type]

    def expect(self, aggregate: FactAggregate[S], revision: int | None, part: Callable[[S], object]) -> None:
        """Refuse a change only if the part that it overwrites is no longer as the caller saw it."""
        now = aggregate.state.revision  # type: ignore[attr-defined]
        if revision is None or revision == now:
            return
        seen = aggregate.at_revision(self.records(aggregate), revision) if revision < now else None
        if seen is None or part(seen.state) != part(aggregate.state):
            detail = f"This {aggregate.kind} has changed since you opened it. Reload it, and make your change again."
            raise conflict("stale_revision", detail, revision=now)

    def save_action(
        self, caller: Caller, *aggregates: Aggregate, summary: str | None = None, about_many: bool = False
    ) -> None:
        """Save a person's work. All that is saved for one `Caller.action` is one entry in Activity, and one undo.

        Without a summary it is worded from the facts. `about_many` keeps a lone track's name out of the summary.
        """
        changed = [aggregate for aggregate in aggregates if aggregate.unsaved]
        if not changed:
            return
        action = actions.action_id(caller)
        step = self._step(changed, summary, action)
        self.actions.add(caller, step._replace(subject=None) if about_many else step)
        folder_albums = self.index.folder_albums_affected(changed)
        changed += self.index.update(changed)
        first = self.head() + 1
        for aggregate in changed:
            aggregate.unsaved = [replace(e, action=action) if isinstance(e, Fact) else e for e in aggregate.unsaved]
        super().save(*changed)
        self.actions.add_facts(caller, first, self.head())
        self.index.regroup_albums(folder_albums, {each.id: each for each in changed})

    def save(self, *aggregates: Aggregate) -> None:
        """Save what Slipmat saw or did by itself."""
        changed = [aggregate for aggregate in aggregates if aggregate.unsaved]
        folder_albums = self.index.folder_albums_affected(changed)
        super().save(*changed, *self.index.update(changed))
        self.index.regroup_albums(folder_albums, {each.id: each for each in changed})

    def moved_record(self, record: Record[Any]) -> Record[Any]:
        """Format 1 named an imported playlist by its place alone, which another library that moves in may have too."""
        kind, _, id = record.originator_id.partition("/")
        if kind == "imported_playlist" and "/" not in id:
            return replace(record, originator_id=f"{kind}/{record.workspace}/{id}")
        return record

    def index_moved_events(self, records: Sequence[Record[Any]], first_position: int) -> None:
        """So that what was done before the move can be undone after it."""
        for action, run in groupby(records, key=lambda record: isinstance(record.event, Fact) and record.event.action):
            length = len(list(run))
            if action:
                caller = Caller(records[0].workspace, action=action)
                self.actions.add_facts(caller, first_position, first_position + length - 1)
            first_position += length

    def _step(self, changed: Sequence[Aggregate], summary: str | None, action: str) -> Step:
        def uncounted(aggregates: Iterable[Aggregate]) -> int:
            """Long work can change one thing in two commits running."""
            return sum(getattr(each.last_replayed, "action", None) != action for each in aggregates)

        tracks = [each for each in changed if isinstance(each, TrackAggregate)]
        crates = [each for each in changed if isinstance(each, CrateAggregate)]
        facts: Any = (tracks or crates or changed)[0].unsaved
        if tracks:
            what = summary or track_sentences.describe(tracks[0].saved_state, facts)
            name = track_sentences.track_name(tracks[0].state)
            return Step(what, name, tracks[0].id, uncounted(tracks), uncounted(crates))
        if crates:
            what = summary or crate_sentences.describe(facts, self.track_name)
            return Step(what, crate_sentences.crate_name(crates[0].state), crates[0].id, crates=uncounted(crates))
        assert summary, "Only changes to tracks and crates are worded from their facts"
        if gigs := [each for each in changed if isinstance(each, GigAggregate)]:
            return Step(summary, gigs[0].state.details.name, gigs[0].id, gigs=uncounted(gigs))
        return Step(summary)

    def _ids(self, statement: str, *parameters: str) -> list[str]:
        return [id for (id,) in self.database.execute(statement, *parameters)]
