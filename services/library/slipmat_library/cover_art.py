"""Finds cover art for imported tracks, from their tags or their folder, once their scan has ended."""

import os
import threading
from collections.abc import Sequence

from msgspec.structs import replace

from slipmat_library import retries
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.reading.tasks import Made, MakeThumbnail, Rejected
from slipmat_library.scanning.walk import cover_in
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.files import FILES_PER_EVENT, SourceFile


def libraries_due(service: LibraryService) -> list[Library]:
    libraries = map(service.load, service.index.library_ids_due_art())
    return [library for library in libraries if not library.state.claim and not library.state.offline]


def find_some(service: LibraryService, library: Library, stopping: threading.Event) -> bool:
    """Settle one batch of files. A picture that could not be read just now is postponed, never taken for none."""
    files = service.index.due_art(library.id, FILES_PER_EVENT)
    found = _make_thumbnails(service, library, files)
    with service.transaction():
        state = service.load(library.id).state
        if state.claim or state.removed or stopping.is_set():
            return False
        current = service.index.by_id(library.workspace, (file.id for file in files))
        unchanged = [file for file in files if current.get(file.id) == file]
        settled = [_with_art(file, found[file.wanted_art]) for file in unchanged if file.wanted_art in found]
        service.index.put(library.workspace, settled)
        service.index.postpone_art([file for file in unchanged if file.wanted_art not in found])
        if not service.index.due_art(library.id, 1):
            _schedule_postponed(service, library.id)
    return True


def resume_postponed(service: LibraryService) -> None:
    for library_id in retries.due(service, retries.Work.COVER_ART):
        if library_id not in service.index.library_ids_due_art():
            with service.transaction():
                if not service.index.resume_art(library_id):
                    retries.clear(service, library_id, retries.Work.COVER_ART)


def _schedule_postponed(service: LibraryService, library_id: str) -> None:
    if service.index.has_postponed_art(library_id):
        retries.try_later(service, library_id, retries.Work.COVER_ART)
    else:
        retries.clear(service, library_id, retries.Work.COVER_ART)


def _make_thumbnails(service: LibraryService, library: Library, files: Sequence[SourceFile]) -> dict[str, bool]:
    """Whether each picture has a thumbnail, by its id, leaving out those that could not be read.

    An album's tracks share a picture, which is decoded once.
    """
    found, tasks, root = {"": False}, [], library.state.root
    for art_id, file in {file.wanted_art: file for file in files if file.wanted_art}.items():
        destination = art_path(service.settings.workspace_dir(library.workspace), art_id)
        if destination.exists():
            found[art_id] = True
        elif source := file.path if file.picture else cover_in(root, os.path.dirname(file.path)):
            tasks.append((art_id, MakeThumbnail(root, source, bool(file.picture), os.fsencode(destination))))
    for chunk in service.readers.map(tasks):
        for art_id, outcome in chunk:
            if isinstance(outcome, Made) or (isinstance(outcome, Rejected) and not outcome.may_pass):
                found[art_id] = isinstance(outcome, Made)
    return found


def _with_art(file: SourceFile, found: bool) -> SourceFile:
    return replace(file, art_source=file.wanted_art, art_id=file.wanted_art if found else None)
