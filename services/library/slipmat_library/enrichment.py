"""Finds cover art for imported tracks, from their tags or their folder, once their scan has ended."""

import os

from msgspec.structs import replace

from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.reading.tasks import Made, MakeThumbnail
from slipmat_library.scanning.walk import cover_in
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.files import FILES_PER_EVENT, SourceFile


def enrich(library: Library) -> bool:
    """One batch for each library that is not claimed. False if there was nothing to do."""
    ready = [entry for entry in library.entries_due_art() if not entry.state.claim and not entry.state.offline]
    for entry in ready:
        files = library.index.due_art(entry.id, FILES_PER_EVENT)
        found = _make_thumbnails(library, entry, files)
        with library.transaction():
            if not (state := library.load(entry.id).state).claim and not state.removed:
                current = library.index.by_id(entry.workspace, (file.id for file in files))
                unchanged = [file for file in files if current.get(file.id) == file]
                library.index.put(entry.workspace, [_with_art(file, file.wanted_art in found) for file in unchanged])
    return bool(ready)


def _make_thumbnails(library: Library, entry: LibraryEntry, files: list[SourceFile]) -> set[str]:
    """The ids of the pictures that now have one. An album's tracks share a picture, which is decoded once."""
    found, tasks = set(), []
    for art_id, file in {file.wanted_art: file for file in files if file.wanted_art}.items():
        destination = art_path(library.settings.workspace_dir(entry.workspace), art_id)
        if destination.exists():
            found.add(art_id)
        elif source := file.path if file.picture else cover_in(entry.state.root, os.path.dirname(file.path)):
            tasks.append(
                (art_id, MakeThumbnail(entry.state.root, source, bool(file.picture), os.fsencode(destination)))
            )
    return found | {id for chunk in library.readers.map(tasks) for id, outcome in chunk if isinstance(outcome, Made)}


def _with_art(file: SourceFile, found: bool) -> SourceFile:
    return replace(file, art_source=file.wanted_art, art_id=file.wanted_art if found else None)
