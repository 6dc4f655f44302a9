"""Replaces a task's files, one at a time. Whenever it is killed, each is whole: the old one, or the new one.

1. A worker makes the new file in Slipmat's storage, proves it right, and keeps the old tags.
2. The guard copies it beside the old file, and renames it over that.
3. One transaction gives the index the new file, tells the catalog, and moves the task on.

So old tags that are found for the next file mean that the task was cut off, and the file's hash tells at which step.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from slipmat_library import claims, task_claims
from slipmat_library.deleting import guard
from slipmat_library.reading.tasks import Read, ReadFile
from slipmat_library.task_claims import LibraryTask
from slipmat_library.writing import expiring, old_tags, targets
from slipmat_library.writing.drafts import Places
from slipmat_library.writing.formats.editor import Unwritable
from slipmat_library.writing.old_tags import OldTags
from slipmat_library.writing.targets import Found, Obstacle
from slipmat_shared import paths
from slipmat_shared.contracts.files import INCOMING, AudioReading
from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.contracts.tag_writing import TagsWritten
from slipmat_shared.files import sha256_of
from slipmat_shared.isolation import ProcessLost, ProcessPool
from slipmat_shared.media.source import open_file
from slipmat_shared.remarks import note_left

PATIENCE_SECONDS = 60
SLOWEST_BYTES_PER_SECOND = 500_000
_FIELD_NAMES = {"art": "cover", "serato": "data for Serato"}

Job = tuple[Callable[..., OldTags], *tuple[Any, ...]]
"""A function of `drafts`, and its arguments after the first."""


class Replacer:
    def __init__(self, task: LibraryTask, ids: Sequence[str]) -> None:
        """A later attempt must be given the same ids in the same order."""
        self._task, self._service, self._ids = task, task.service, ids
        self._action = task.caller.action or task.id
        self._storage = task.service.settings.workspace_dir(task.workspace)
        self._old_tags = old_tags.folder_of(self._storage, self._action)
        self._claimed: set[str] = set()
        task.saved |= {"files": 0, "written": 0, "left": [], "left_total": 0} | task.saved

    @property
    def _position(self) -> int:
        return int(self._task.saved["files"])

    def run(self, job_for: Callable[[Found], Job | Obstacle]) -> dict[str, Any]:
        task = self._task
        task.total = len(self._ids)
        task.advance(self._position)
        with ProcessPool(1) as pool:
            for id in self._ids[self._position :]:
                self._claim_library_of(id)
                if not self._finish_interrupted(id) and (obstacle := self._replace(id, job_for, pool)):
                    self._leave(id, obstacle)
                task.advance()
        self.release()
        return task.saved

    def release(self) -> None:
        """A task that was cancelled, or that crashed too often, may have been cut off in the middle of a file."""
        try:
            for id in self._ids[self._position :][:1]:
                self._finish_interrupted(id)
        finally:
            with self._service.transaction():
                for library in self._service.libraries(self._task.workspace):
                    if claims.holds(self._service, library.id, self._task.id):
                        self._service.recount(library)
                        self._service.save(library)
                task_claims.release_all(self._task)

    def _claim_library_of(self, id: str) -> None:
        for file in self._service.index.by_id(self._task.workspace, [id]).values():
            if file.library_id not in self._claimed:
                task_claims.take(self._task, file.library_id, Holder.TAGS)
                self._claimed.add(file.library_id)

    def _find(self, id: str) -> Found | Obstacle:
        return targets.find(self._service, self._task.workspace, [id])[id]

    def _replace(self, id: str, job_for: Callable[[Found], Job | Obstacle], pool: ProcessPool) -> Obstacle | None:
        found = self._find(id)
        if isinstance(found, Obstacle):
            return found
        if isinstance(job := job_for(found), Obstacle):
            return job
        places = Places(found.location, found.stamp, self._storage / INCOMING / new_id(), self._old_tags / id)
        seconds = PATIENCE_SECONDS + found.target.size_bytes / SLOWEST_BYTES_PER_SECOND
        try:
            kept = pool.call(job[0], places, *job[1:], timeout=seconds, stop=self._task.stop)
            self._task.check()
            problem = guard.replace_with(found.root, found.target, places.draft)
            if not problem:
                self._record(id, kept)
                return None
            obstacle = Obstacle(problem.reason or "missing", problem.detail or "Its file is not there.")
        except Unwritable as refusal:
            obstacle = Obstacle(refusal.reason, refusal.detail)
        except ProcessLost as loss:
            self._task.check()
            obstacle = Obstacle("failed", str(loss))
        except OSError as error:
            obstacle = Obstacle("failed", f"{error.strerror}.")
        finally:
            places.draft.unlink(missing_ok=True)
        # A share can report a failure for a rename that it has carried out.
        return None if self._finish_interrupted(id) else obstacle

    def _finish_interrupted(self, id: str) -> bool:
        """True if the file turns out to have been replaced already."""
        path = self._old_tags / id
        if not path.exists() or isinstance(found := self._find(id), Obstacle):
            return False  # old tags are never thrown away on a guess
        guard.remove_drafts(found.root, found.target)
        kept = old_tags.load(path)
        with suppress(OSError), open_file(found.location) as file:
            now = sha256_of(file)
            if now == kept.new_sha256:
                self._record(id, kept)
                return True
            if now == kept.old_sha256:
                path.unlink()
        return False

    def _record(self, id: str, kept: OldTags) -> None:
        """Not in the task's own transaction: a file that was replaced must be recorded even if it was just stopped."""
        service, task, read = self._service, self._task, self._read(id)
        reading = read.reading if read and isinstance(read.reading, AudioReading) else None
        with service.transaction():
            file = service.index.by_id(task.workspace, [id]).get(id)
            if file and claims.holds(service, file.library_id, task.id):
                if read and reading:
                    seen = replace(file, size_bytes=reading.file.size_bytes, modified_ns=reading.file.modified_ns)
                    service.index.put(task.workspace, [read.entry(seen, file)])
                written = TagsWritten(self._action, id, kept.old_stamp, reading, kept.serato)
                service.announce(task.workspace, written)
            expiring.note_write(service, task.workspace, self._action)
            if kept.left:
                stays = " and ".join(_FIELD_NAMES.get(field, field.replace("_", " ")) for field in kept.left)
                self._note_left(id, Obstacle("changed", f"Its file has changed since, so the undo left its {stays}."))
            task.saved["written"] += 1
            task.saved["files"] += 1
            service.tasks.save(task.id, 0, task.saved)

    def _read(self, id: str) -> Read | None:
        if isinstance(found := self._find(id), Obstacle):
            return None
        reading = ReadFile(found.location, found.file.library_id, found.file.path, found.stamp)
        (outcome,) = self._service.readers.run([reading])
        return outcome if isinstance(outcome, Read) else None

    def _leave(self, id: str, obstacle: Obstacle) -> None:
        with self._task.transaction():
            self._note_left(id, obstacle)
            self._task.saved["files"] += 1

    def _note_left(self, id: str, obstacle: Obstacle) -> None:
        file = self._service.index.by_id(self._task.workspace, [id]).get(id)
        note_left(self._task.saved, [{"id": id, "path": paths.display(file.path) if file else ""} | obstacle._asdict()])
