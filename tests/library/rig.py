"""The library beside the catalog and the ledger, on real stores and folders, with every step taken by the test."""

import os
import shutil
import threading
import wave
from itertools import islice
from random import Random

from msgspec.json import decode

from slipmat_catalog.intake.video import VideoEntry
from slipmat_library import cover_art, service
from slipmat_library.application import LibraryService
from slipmat_library.deleting import steps, trash
from slipmat_library.deleting.deletion import Deletion
from slipmat_library.reading.pool import log_faults
from slipmat_library.reading.worker import perform_all
from slipmat_library.scanning.runner import run_scan
from slipmat_library.scanning.watcher import Watcher
from slipmat_shared.contracts.deletions import CheckDeletion, PlanDeletion, Selection, StartDeletion
from slipmat_shared.contracts.files import INCOMING, AcceptUpload, ListFiles
from slipmat_shared.contracts.libraries import LibraryType, RegisterLibrary, ScanLibrary, ScanMode
from slipmat_shared.contracts.messages import Record, Source, new_id
from slipmat_shared.contracts.operations import OperationEnded
from slipmat_shared.contracts.track_commands import ReviewTrack
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.task_runner import TaskRunner
from tests.support.world import World


def noise(path, seed=None, frames=2000):
    """A tiny WAV file, quick to make, whose audio depends on the seed, or else on its name."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file, wave.open(file, "wb") as out:
        out.setparams((1, 2, 8000, 0, "NONE", ""))
        out.writeframes(Random(os.path.basename(path) if seed is None else seed).randbytes(2 * frames))
    return path


class InlineReaders:
    """The real reading code in this thread, two files at a time, so that a scan takes the same steps on every run."""

    closed = False

    def __init__(self):
        self.opened = []
        self.before_each = lambda task: None

    def run(self, tasks):
        for task in tasks:
            self.opened.append(task.path)
            self.before_each(task)
        outcomes = perform_all(tasks)
        log_faults(tasks, outcomes)
        return outcomes

    def map(self, tasks):
        tasks = iter(tasks)
        while chunk := list(islice(tasks, 2)):
            yield list(zip([key for key, _ in chunk], self.run([task for _, task in chunk]), strict=True))

    def release_idle(self):
        pass


class Rig(World):
    def __init__(self, open_database, settings):
        super().__init__(open_database, settings)
        self.settings = settings
        self.library = self.services[Source.LIBRARY] = LibraryService(open_database(Source.LIBRARY), settings)
        self.library.clock = lambda: self.now
        self.readers = self.library.readers = self.library.upload_readers = InlineReaders()
        self.hosts[Source.LIBRARY] = service.host(self.library)
        self.watchers = {}

    def register(self, folder, type=LibraryType.MUSIC, workspace=EMBEDDED_WORKSPACE):
        os.makedirs(folder, exist_ok=True)
        return self.ask(RegisterLibrary(os.fsencode(folder), type=type), workspace).id

    def state(self, library_id):
        return self.library.load(library_id).state

    def run_scan(self, library_id):
        return run_scan(self.library, library_id, threading.Event())

    def scan(self, library_id, mode=ScanMode.IMPORT):
        self.readers.opened.clear()
        self.ask(ScanLibrary(library_id, mode, queue=False), self.library.load(library_id).workspace)
        self.run_scan(library_id)
        self.settle()
        return self.state(library_id).scan

    def wait(self, seconds=3):
        """Let time pass, and do whatever is then done unasked. Returns the ids of the libraries that were scanned."""
        self.now += seconds
        self.readers.opened.clear()
        service.maintain(self.library)
        self.watch()
        scanned = [library.id for library in self.library.libraries() if self.run_scan(library.id)]
        self.settle()
        return scanned

    def watch(self):
        for library in self.library.libraries():
            self.watchers.setdefault(library.id, Watcher(self.library, library.id)).tick()

    def imported(self, folder, *names):
        for name in names:
            noise(folder / name)
        library_id = self.register(folder)
        self.scan(library_id)
        return library_id

    def tracks(self, workspace=EMBEDDED_WORKSPACE):
        """By path."""
        tracks = [self.track(id) for id in self.catalog.track_ids(workspace)]
        return {os.fsdecode(track.file.path): track for track in sorted(tracks, key=lambda track: track.available)}

    def ids(self):
        return {path: track.id for path, track in self.tracks().items() if track.available}

    def videos(self, library_id):
        return [
            self.catalog.find(VideoEntry, id).state for id in self.catalog.entry_ids(EMBEDDED_WORKSPACE, library_id)
        ]

    def files(self, library_id):
        return {os.fsdecode(f.path): f.shown_state for f in self.ask(ListFiles(library_id, None, 1000)).files}

    def review(self, path, bpm=125):
        track = self.tracks()[path]
        return self.ask(ReviewTrack(track.id, track.revision, bpm=bpm))

    def upload(self, source, name=None, workspace=EMBEDDED_WORKSPACE):
        incoming = self.settings.workspace_dir(workspace) / INCOMING / new_id()
        incoming.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, incoming)
        try:
            return self.ask(AcceptUpload(incoming.name, name or source.name), workspace)
        finally:
            incoming.unlink(missing_ok=True)

    def selection(self, *paths):
        return Selection(track_ids=tuple(self.tracks()[path].id for path in paths))

    def preview(self, selection, files=True):
        return self.ask(CheckDeletion(self.ask(PlanDeletion(selection, files)).entry_ids, files))

    def start_deletion(self, selection, files=True, **options):
        library_ids = self.ask(PlanDeletion(selection, files)).library_ids
        return self.ask(StartDeletion(selection, library_ids, files, **options))

    def step_deletions(self):
        return any([steps.take_next_step(self.library, id) for id in steps.waiting(self.library)])  # noqa: C419

    def finish(self, command):
        """Send a command that starts a task, and return its operation once it has ended."""
        position = self.library.head()
        id = self.ask(command)
        self.run_tasks()
        while (batch := self.library.read_log(position)).through > position:
            position = batch.through
            for entry in (entry for entry in batch.entries if entry.topic == OperationEnded.topic()):
                if (ended := decode(entry.record, type=Record[OperationEnded]).event.operation).id == id:
                    return ended
        raise AssertionError("The operation has not ended")

    def run_tasks(self):
        TaskRunner(self.library, trash.TASKS).run_waiting()
        self.settle()

    def deletion(self, id):
        return self.library.find(Deletion, id)

    def advance_to(self, id, phase):
        """One step at a time, so that it stops in that very phase."""
        while self.deletion(id).phase < phase:
            assert (
                self.deliver(Source.CATALOG, Source.LIBRARY)
                or self.deliver(Source.LIBRARY, Source.CATALOG)
                or self.step_deletions()
            )
        return self.deletion(id)

    def run_deletions(self):
        self.settle()
        while self.step_deletions():
            self.settle()

    def delete(self, selection, files=True, **options):
        id = self.start_deletion(selection, files, **options)
        self.run_deletions()
        return self.deletion(id).operation

    def find_art(self):
        while due := cover_art.libraries_due(self.library):
            cover_art.find_some(self.library, due[0], threading.Event())
            self.settle()


def refusal(call, *arguments, **options):
    """The status and reason with which a call is refused."""
    try:
        call(*arguments, **options)
    except Refusal as error:
        return error.status, error.reason
    return None


def outcomes(operation):
    """Each file's outcome by its path, with the reason if it was left."""
    kinds = ("removed", "trashed", "missing", "left")
    return {file["path"]: file.get("reason", kind) for kind in kinds for file in operation.result[kind]}
