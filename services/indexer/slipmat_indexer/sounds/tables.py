"""The tables of recordings and of the links between them. A recording is named by its PCM identity."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any

from slipmat_indexer.profile import Profile
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.track_facts import Outline
from slipmat_shared.storage.database import Database, marks
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service

IDS_PER_QUERY = 500


class State(StrEnum):
    NEW = "new"
    READ = "read"
    """Its landmarks are in the table, where other recordings find it."""
    COMPARED = "compared"
    NO_PRINT = "no_print"


_TABLES = """
CREATE TABLE sound_tracks (
    workspace TEXT, track_id TEXT, pcm_id TEXT NOT NULL, removed BIGINT NOT NULL, PRIMARY KEY (workspace, track_id)
);
CREATE INDEX sound_tracks_by_pcm ON sound_tracks (workspace, pcm_id, removed);
CREATE TABLE recordings (
    workspace TEXT, pcm_id TEXT, state TEXT NOT NULL, landmarks BYTEA, PRIMARY KEY (workspace, pcm_id)
);
CREATE INDEX recordings_by_state ON recordings (state, workspace, pcm_id);
CREATE TABLE sound_links (
    workspace TEXT, pcm_id TEXT, other_pcm_id TEXT, likeness BYTEA NOT NULL,
    PRIMARY KEY (workspace, pcm_id, other_pcm_id)
);
CREATE INDEX sound_links_by_other ON sound_links (workspace, other_pcm_id);
"""


def note_track(database: Database, workspace: str, track_id: str, track: Outline) -> None:
    """A removed track keeps its links, so that restoring it compares nothing again."""
    this_track = "FROM sound_tracks WHERE workspace = ? AND track_id = ?"
    before = [tuple(row) for row in database.execute(f"SELECT pcm_id, removed {this_track}", workspace, track_id)]
    pcm_id = None if track.purged else track.pcm_id
    if before != ([(pcm_id, int(track.deleted))] if pcm_id else []):
        database.execute(f"DELETE {this_track}", workspace, track_id)
        if pcm_id:
            _add_track(database, workspace, track_id, pcm_id, removed=track.deleted)
        for old_pcm_id, _ in before:
            _forget_if_unused(database, workspace, old_pcm_id)
    if pcm_id:
        # An analysis may just have made the print that was missing.
        again = "UPDATE recordings SET state = ? WHERE workspace = ? AND pcm_id = ? AND state = ?"
        database.execute(again, State.NEW.value, workspace, pcm_id, State.NO_PRINT.value)


def among(database: Database, statement: str, workspace: str, ids: Iterable[str]) -> Iterator[Sequence[Any]]:
    """The rows of a statement that takes a workspace, and then has `{}` for a list of ids."""
    for some in in_batches(ids, IDS_PER_QUERY):
        yield from database.execute(statement.format(marks(some)), workspace, *some)


def _add_track(database: Database, workspace: str, track_id: str, pcm_id: str, *, removed: bool) -> None:
    database.execute("INSERT INTO sound_tracks VALUES (?, ?, ?, ?)", workspace, track_id, pcm_id, int(removed))
    recording = "INSERT INTO recordings VALUES (?, ?, ?, NULL) ON CONFLICT DO NOTHING"
    database.execute(recording, workspace, pcm_id, State.NEW.value)


def _forget_if_unused(database: Database, workspace: str, pcm_id: str) -> None:
    if not database.execute("SELECT 1 FROM sound_tracks WHERE workspace = ? AND pcm_id = ?", workspace, pcm_id):
        for table, column in (("recordings", "pcm_id"), ("sound_links", "pcm_id"), ("sound_links", "other_pcm_id")):
            database.execute(f"DELETE FROM {table} WHERE workspace = ? AND {column} = ?", workspace, pcm_id)


def _create(indexer: Service) -> None:
    """Tracks that were analysed earlier have no prints, but those with the very same samples are known as copies."""
    indexer.database.execute_script(_TABLES)
    ids = [id for (id,) in indexer.database.execute("SELECT track_id FROM profiles")]
    for some in in_batches(ids, IDS_PER_QUERY):
        for profile in indexer.find_many(Profile, some).values():
            if (traits := profile.traits) and traits.pcm_id:
                _add_track(indexer.database, profile.workspace, profile.id, traits.pcm_id, removed=traits.removed)


MIGRATION = Migration("sounds", _create)
