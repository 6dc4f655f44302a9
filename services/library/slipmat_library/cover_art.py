"""Finds cover art for imported tracks, from their tags or their folder, once their scan has ended."""

import os

from msgspec.structs import replace

from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.reading.tasks import Made, MakeThumbnail
from slipmat_library.scanning.walk import cover_in
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.files import FILES_PER_EVENT, SourceFile


def find_missing(service: LibraryService) -> bool:
    """One batch for each library that is not claimed. False if there was nothing to do."""
    ready = [
        library for library in service.libraries_due_art() if not library.state.claim and not library.state.offline
    ]
    for library in ready:
        files = service.index.due_art(library.id, FILES_PER_EVENT)
        found = _make_thumbnails(service, library, files)
        with service.transaction():
            if not (state := service.load(library.id).state).claim and not state.removed:
                current = service.index.by_id(library.workspace, (file.id for file in files))
                unchanged = [file for file in files if current.get(file.id) == file]
                service.index.put(library.workspace, [_with_art(file, file.wanted_art in found) for file in unchanged])
    return bool(ready)


def _make_thumbnails(service: LibraryService, library: Library, files: list[SourceFile]) -> set[str]:
    """The ids of the pictures that now have one. An album's tracks share a picture, which is decoded once."""
    found, tasks = set(), []
    for art_id, file in {file.wanted_art: file for file in files if file.wanted_art}.items():
        destination = art_path(service.settings.workspace_dir(library.workspace), art_id)
        if destination.exists():
            found.add(art_id)
        elif source := file.path if file.picture else cover_in(library.state.root, os.path.dirname(file.path)):
            tasks.append(
                (art_id, MakeThumbnail(library.state.root, source, bool(file.picture), os.fsencode(destination)))
            )
    return found | {id for chunk in service.readers.map(tasks) for id, outcome in chunk if isinstance(outcome, Made)}


def _with_art(file: SourceFile, found: bool) -> SourceFile:
    return replace(file, art_source=file.wanted_art, art_id=file.wanted_art if found else None)
