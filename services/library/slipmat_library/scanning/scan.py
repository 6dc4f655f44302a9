"""One scan, from its survey to its last commit. Every write passes the claim's fence, so a superseded scan has none."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from msgspec.structs import replace

from slipmat_library import claims, retries, roots
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.reading.tasks import Gone, Outcome, Read, ReadFile, Rejected, StillArriving
from slipmat_library.reading.version import readers_version
from slipmat_library.scanning import arrivals
from slipmat_library.scanning.moves import Vacancies, being_deleted_from
from slipmat_library.scanning.survey import Change, Survey
from slipmat_library.scanning.walk import Walk, holds_anything
from slipmat_shared import paths
from slipmat_shared.contracts.deletions import Refused
from slipmat_shared.contracts.files import FILES_PER_EVENT, FileState, Reading, SourceFile
from slipmat_shared.contracts.libraries import LibraryType, Problem, ScanCounts, ScanMode

COMMIT_SECONDS = 0.5
MAX_PROBLEMS = 100

_GONE = Refused(409, "root_unavailable", "The library's folder cannot be read. Is its disk connected?", {})
_EMPTY = Refused(
    409,
    "root_unavailable",
    "The library's folder is empty, as if its disk were not connected. If you emptied it yourself, force a scan.",
    {},
)

Found = tuple[SourceFile | None, SourceFile, Read]


class Interrupted(Exception):
    """The scan has lost its claim, or the service is stopping."""


class Scanner:
    def __init__(self, service: LibraryService, library: Library, token: str, stopping: threading.Event) -> None:
        assert library.state.claim
        self._service, self._library, self._token, self._stopping = service, library, token, stopping
        self._claim, self._state = library.state.claim, library.state
        self._walk = Walk(library.state.root, library.state.type, roots.real(service.settings.data_dir))
        self._survey = Survey(service.index, library.id, self._walk, force=self._claim.mode is ScanMode.FORCE)
        self._vacancies = Vacancies(service, library)
        self._counts = ScanCounts()
        self._done = 0
        self._copies_wait = False
        self._checked_at = time.monotonic()
        self._changes: list[Change] = []
        self._readings: dict[str, Reading] = {}
        self._undecided: list[Found] = []
        self._sources: set[str] = set()
        """The other libraries that files have moved here from."""
        self._unfinished: set[bytes] = set()
        """Folders that the next scan must look at again."""

    def run(self) -> None:
        """Raises Interrupted. What was committed stands, and running it again goes on from there."""
        if not (failure := self._root_failure()):
            self._survey.run(self._checkpoint)
            if self._claim.mode is ScanMode.INVENTORY:
                self._take_inventory()
            else:
                self._read_files()
            failure = self._root_failure()
        if not failure:
            self._account_for_the_gone()
        self._finish(failure)

    def _root_failure(self) -> Refused | None:
        if not os.path.isdir(self._state.root) or not os.access(self._state.root, os.R_OK | os.X_OK):
            return _GONE
        if self._claim.mode is ScanMode.FORCE or holds_anything(self._state.root):
            return None
        return _EMPTY if self._service.index.totals(self._library.id).imported else None

    def _take_inventory(self) -> None:
        for listing in self._survey.changed:
            for old, seen in self._survey.compare(listing).to_read:
                self._done += 1
                if old is None:
                    self._counts.pending += 1
                    self._changes.append((None, seen))
            self._commit_if_due()

    def _read_files(self) -> None:
        surveyed_at = time.time()
        being_written_to = abs(surveyed_at - self._survey.last_write_ns / 1e9) < arrivals.COPY_SETTLE_SECONDS
        self._copies_wait = being_written_to and self._claim.mode is ScanMode.AUTOMATIC
        if (settled_at := min(self._survey.last_write_ns / 1e9, surveyed_at) + arrivals.SETTLE_SECONDS) > surveyed_at:
            self._service.readers.run([])  # a process can start up meanwhile
            self._stopping.wait(settled_at - time.time())
        self._vacancies.add(entry for entry in self._survey.gone if entry.fingerprint)
        with closing(self._service.readers.map(self._tasks())) as chunks:
            for chunk in chunks:
                self._take_in(chunk)
                self._commit_if_due()

    def _tasks(self) -> Iterator[tuple[Change, ReadFile]]:
        video = self._state.type is not LibraryType.MUSIC
        for listing in self._survey.changed:
            self._checkpoint()
            difference = self._survey.compare(listing)
            self._changes += difference.new_cover
            for old, seen in difference.to_read:
                location, stamp = os.path.join(self._state.root, seen.path), (seen.size_bytes, seen.modified_ns)
                yield (old, seen), ReadFile(location, seen.library_id, seen.path, stamp, video)

    def _take_in(self, chunk: Sequence[tuple[Change, Outcome]]) -> None:
        new_files: list[Found] = []
        for (old, seen), outcome in chunk:
            self._done += 1
            if isinstance(outcome, Read):
                if old and old.fingerprint == outcome.fingerprint:
                    self._import(old, seen, outcome)
                elif (old and old.fingerprint) or outcome.fingerprint in self._survey.unsure:
                    self._undecided.append((old, seen, outcome))
                else:
                    new_files.append((old, seen, outcome))
            elif isinstance(outcome, Rejected):
                self._reject(old, seen, outcome)
            else:
                assert isinstance(outcome, Gone | StillArriving)
                self._counts.still_arriving += isinstance(outcome, StillArriving)
                self._unfinished.add(os.path.dirname(seen.path))
        self._place(new_files)

    def _place(self, found: Sequence[Found]) -> None:
        """A file is the entry that its audio left; else new audio for the entry at its path; else a new entry."""
        self._vacancies.look_up(read.fingerprint for _, _, read in found)
        origins = [self._vacancies.take(replace(seen, fingerprint=read.fingerprint)) for _, seen, read in found]
        for (old, seen, read), origin in zip(found, origins, strict=True):
            if self._copies_wait and not (old or origin) and read.fingerprint in self._vacancies.still_in_place:
                self._counts.still_arriving += 1
                self._unfinished.add(os.path.dirname(seen.path))
                continue
            stayed = old if old and old.id not in self._vacancies.taken else None
            if origin and stayed:
                self._lose(stayed)
            self._import(origin or stayed, seen, read)

    def _import(self, old: SourceFile | None, seen: SourceFile, read: Read) -> None:
        file = read.entry(seen, old)
        if not old or not old.fingerprint:
            self._counts.new += 1
        elif (old.library_id, old.path) != (file.library_id, file.path):
            self._counts.moved += 1
        elif old.state is not FileState.IMPORTED:
            self._counts.returned += 1
        elif (old.size_bytes, old.modified_ns, old.fingerprint) != (
            file.size_bytes,
            file.modified_ns,
            file.fingerprint,
        ):
            self._counts.changed += 1
        self._changes.append((old, file))
        self._readings[file.id] = read.reading

    def _reject(self, old: SourceFile | None, seen: SourceFile, rejected: Rejected) -> None:
        self._counts.unreadable += 1
        self._walk.problems.append(Problem(paths.display(seen.path), rejected.detail))
        if rejected.may_pass:
            self._unfinished.add(os.path.dirname(seen.path))
            if old and old.state is FileState.IMPORTED:
                return
        stamped = replace(old or seen, size_bytes=seen.size_bytes, modified_ns=seen.modified_ns, cover=seen.cover)
        verdict = replace(stamped, state=FileState.UNREADABLE, detail=rejected.detail)
        file = replace(verdict, retry=rejected.may_pass, rejected_by=readers_version())
        if file != old:
            self._changes.append((old, file))

    def _lose(self, entry: SourceFile) -> None:
        if entry.state is not FileState.MISSING:
            self._counts.missing += bool(entry.fingerprint and not entry.excluded)
            self._changes.append((entry, replace(entry, state=FileState.MISSING, detail=None)))

    def _account_for_the_gone(self) -> None:
        """Only now is it known which files swapped names, and which of those that left have not turned up."""
        self._commit()
        self._vacancies.add(old for old, _, _ in self._undecided if old and old.fingerprint)
        self._place(self._undecided)
        self._commit()
        self._survey.confirm_gone()
        inventory = self._claim.mode is ScanMode.INVENTORY  # it opens no file, so it cannot tell a move from a loss
        for entry in self._survey.gone:
            if entry.id not in self._vacancies.taken and not (inventory and entry.fingerprint):
                self._lose(entry)
                self._commit_if_due()

    def _finish(self, failure: Refused | None) -> None:
        service = self._service
        self._commit()
        root_inode = self._state.root_inode if failure else paths.device_and_inode(self._state.root)
        with self._fenced():
            complete = not failure and self._claim.mode is not ScanMode.INVENTORY
            if complete:
                self._unfinished.update(map(os.path.dirname, self._walk.unreadable))
                finished = [listing for listing in self._survey.changed if listing.folder not in self._unfinished]
                service.index.set_digests({(self._library.id, listing.folder): listing.digest for listing in finished})
                service.index.drop_folders(self._library.id, set(self._survey.vanished_folders) - self._unfinished)
                owed = bool(self._counts.still_arriving)
                arrivals.remember(service, self._library, self._survey.recently_written, owed=owed)
            else:
                arrivals.forget(service, self._library.id)
            if failure or self._unfinished:
                retries.try_later(service, self._library.id, retries.Work.SCAN)
            else:
                retries.clear(service, self._library.id, retries.Work.SCAN)
            service.index.resume_art(self._library.id)
            for source in map(service.load, self._sources):
                service.recount(source)
                service.save(source)
            library = service.load(self._library.id)
            library.change(offline=failure is not None, root_inode=root_inode)
            claims.end_scan(service, library, self._counts, self._walk.problems[:MAX_PROBLEMS], failure, self._done)

    def _commit_if_due(self) -> None:
        if len(self._changes) >= FILES_PER_EVENT:
            self._commit()
        else:
            self._checkpoint()

    def _checkpoint(self) -> None:
        if self._stopping.is_set():
            raise Interrupted
        if time.monotonic() - self._checked_at > COMMIT_SECONDS:
            self._commit()

    def _commit(self) -> None:
        index, workspace = self._service.index, self._library.workspace
        with self._fenced():
            files = self._still_current()
            index.invalidate_folders(files)
            index.forget(workspace, [file for file in files if _was_never_imported(file)])
            index.put(workspace, [file for file in files if not _was_never_imported(file)], self._readings)
            if self._done and self._claim.mode is not ScanMode.AUTOMATIC:
                self._service.progress.set(self._claim.id, self._done, self._survey.files_to_read)
        self._changes, self._readings, self._checked_at = [], {}, time.monotonic()

    def _still_current(self) -> list[SourceFile]:
        """Entries move between libraries, so another library's scan or deletion may have got to one first."""
        olds = [old for old, _ in self._changes if old]
        sources = {old.library_id for old in olds} - {self._library.id}
        self._sources |= sources
        barred = {library_id for library_id in sources if being_deleted_from(self._service, library_id)}
        current = self._service.index.by_id(self._library.workspace, (old.id for old in olds))
        files = []
        for old, file in self._changes:
            if old is None or (current.pop(old.id, None) == old and old.library_id not in barred):
                files.append(file)
            else:
                self._unfinished.add(os.path.dirname(file.path))
                self._counts.still_arriving += file.state is FileState.IMPORTED
        return files

    @contextmanager
    def _fenced(self) -> Iterator[None]:
        with self._service.transaction():
            if self._stopping.is_set() or not claims.keep(self._service, self._library.id, self._token):
                raise Interrupted
            yield


def _was_never_imported(file: SourceFile) -> bool:
    """A file that went before it was ever imported leaves nothing worth an entry."""
    return file.state is FileState.MISSING and not file.fingerprint
