"""Finds other programs' libraries in their usual places on this machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from slipmat_formats.program import Program, Source
from slipmat_formats.programs import PROGRAMS
from slipmat_shared.contracts.club import FoundLibrary


def find_libraries(home: Path, drives: list[Path]) -> list[FoundLibrary]:
    """The one that changed last comes first."""
    found: dict[str, FoundLibrary] = {}
    for program in PROGRAMS:
        for path in _places(program, home, drives):
            with suppress(OSError, UnicodeError):
                source = Source(path)
                if program.recognises(source):
                    changed_at = max((file.stat().st_mtime for file in program.files(source)), default=0)
                    library = FoundLibrary(program=program.name, path=os.fsencode(path).decode(), changed_at=changed_at)
                    found.setdefault(os.path.realpath(path), library)
    return sorted(found.values(), key=lambda library: -library.changed_at)


def _places(program: Program, home: Path, drives: list[Path]) -> Iterator[Path]:
    searches = [(home, pattern) for pattern in program.usual_places]
    searches += [(drive, pattern) for drive in drives for pattern in program.places_on_drives]
    for top, pattern in searches:
        with suppress(OSError):  # a drive that has just been pulled, or that belongs to someone else
            yield from sorted(top.glob(pattern))
