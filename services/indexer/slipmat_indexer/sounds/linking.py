"""Compares new recordings with the rest, a batch at a time and outside the log's lock."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from slipmat_indexer.sounds.candidates import candidate_pairs
from slipmat_indexer.sounds.tables import State, among
from slipmat_shared.batches import in_batches
from slipmat_shared.report_store import ReportStore
from slipmat_shared.sound.comparing import compare
from slipmat_shared.sound.prints import Sound
from slipmat_shared.storage.service import Service

BATCH = 10_000

_WAITING = f"state IN ('{State.NEW}', '{State.READ}')"
_SOUNDS_HELD = 16
_ROWS_PER_TRANSACTION = 500


class Linker:
    """Replicas may do the same batch at once, which wastes work and harms nothing."""

    def __init__(self, indexer: Service) -> None:
        self._indexer = indexer
        self._execute = indexer.database.execute
        self._working = threading.Lock()

    def waiting_workspaces(self) -> list[str]:
        return [name for (name,) in self._execute(f"SELECT DISTINCT workspace FROM recordings WHERE {_WAITING}")]

    def catch_up(self, workspace: str, most: int, seconds: float) -> None:
        """Someone who asks just after an analysis gets a whole answer. A long backlog is left to the background."""
        if 0 < len(self._waiting(workspace, most + 1)) <= most and self._working.acquire(timeout=seconds):
            try:
                self._link(workspace, self._waiting(workspace, most))
            finally:
                self._working.release()

    def link_some(self, workspace: str, stop: threading.Event | None = None) -> bool:
        """True if the batch was full, so that more may be waiting."""
        with self._working:
            pcm_ids = self._waiting(workspace, BATCH)
            self._link(workspace, pcm_ids, stop)
        return len(pcm_ids) == BATCH

    def _waiting(self, workspace: str, limit: int) -> list[str]:
        waiting = f"SELECT pcm_id FROM recordings WHERE {_WAITING} AND workspace = ? LIMIT ?"
        return [pcm_id for (pcm_id,) in self._execute(waiting, workspace, limit)]

    def _link(self, workspace: str, pcm_ids: list[str], stop: threading.Event | None = None) -> None:
        reports = ReportStore(self._indexer.settings.workspace_dir(workspace))
        # Landmarks are stored before any are searched. So of two copies that arrive at once, one must see the other.
        read = {pcm_id: reports.read_landmarks(pcm_id) for pcm_id in pcm_ids}
        states = [((State.NO_PRINT if marks is None else State.READ).value, marks, id) for id, marks in read.items()]
        store = "UPDATE recordings SET state = ?, landmarks = ? WHERE pcm_id = ? AND workspace = ?"
        self._write(store, states, workspace)

        @lru_cache(_SOUNDS_HELD)
        def sound(pcm_id: str) -> Sound | None:
            stored = reports.read_print(pcm_id)
            return Sound(stored) if stored else None

        links = []
        for pcm_id, other_id in self._unlinked_pairs(workspace, [id for id, marks in read.items() if marks]):
            if stop and stop.is_set():
                return
            if (one := sound(pcm_id)) and (other := sound(other_id)) and (likeness := compare(one, other)):
                links.append((other_id, msgspec.json.encode(likeness), pcm_id))
        # A recording may have been forgotten meanwhile, or its whole workspace.
        link = "SELECT workspace, pcm_id, ?, ? FROM recordings WHERE pcm_id = ? AND workspace = ?"
        self._write(f"INSERT INTO sound_links {link} ON CONFLICT DO NOTHING", links, workspace)
        done = [(State.COMPARED.value, id) for id, marks in read.items() if marks is not None]
        self._write("UPDATE recordings SET state = ? WHERE pcm_id = ? AND workspace = ?", done, workspace)

    def _unlinked_pairs(self, workspace: str, pcm_ids: list[str]) -> list[tuple[str, str]]:
        if not pcm_ids:
            return []
        every = "SELECT pcm_id, landmarks FROM recordings WHERE workspace = ? AND landmarks IS NOT NULL"
        rows, wanted = self._execute(every, workspace), set(pcm_ids)
        places = [place for place, (pcm_id, _) in enumerate(rows) if pcm_id in wanted]
        found = candidate_pairs([marks for _, marks in rows], places)
        pairs = {(min(rows[a][0], rows[b][0]), max(rows[a][0], rows[b][0])) for a, b in found}
        known = "SELECT pcm_id, other_pcm_id FROM sound_links WHERE workspace = ? AND pcm_id IN ({})"
        return sorted(pairs - set(map(tuple, among(self._indexer.database, known, workspace, {a for a, _ in pairs}))))

    def _write(self, statement: str, rows: Sequence[Sequence[object]], workspace: str) -> None:
        for some in in_batches(rows, _ROWS_PER_TRANSACTION):
            with self._indexer.transaction():
                self._indexer.database.execute_many(statement, [(*row, workspace) for row in some])
