"""What a stick holds before it is written: whose it is, and what the decks have added since."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from slipmat_exchange.transfer import Transfer
from slipmat_formats.stick.cues import cue_checksum
from slipmat_formats.stick.journal import AnalysisWritten, AudioWritten, Journal
from slipmat_formats.stick.layouts import Damaged
from slipmat_formats.stick.library import StickLibrary
from slipmat_formats.stick.one_library import COMPANIONS
from slipmat_formats.stick.places import JOURNAL, ONE_LIBRARY, PDB, TAGS_PDB, Stick
from slipmat_formats.stick.reading import analysis_files, read_database, readable_databases
from slipmat_formats.stick.sections import read_sections
from slipmat_shared.wording import counted

READERS = 4


class Earlier:
    def __init__(self, stick: Stick, transfer: Transfer) -> None:
        self.stick, self.journal = stick, Journal.read(stick.root)
        track_ids = [audio.track_id for audio in self.journal.audio.values()]
        self.is_another_slipmats = bool(track_ids) and not any(transfer.tracks(track_ids))
        if self.is_another_slipmats:
            self.journal = Journal()
        present = [name for name in (PDB, ONE_LIBRARY) if stick.database(name).is_file()]
        self.as_written = {name for name in present if self._is_as_written(name)}
        """The databases that nothing has changed since the last export."""
        self._changed = [name for name in present if name not in self.as_written]

    @cached_property
    def changed_libraries(self) -> dict[str, StickLibrary]:
        """What the other databases hold, as far as they can be read."""
        libraries = {}
        for name in readable_databases(self.stick):
            with suppress(Damaged):
                if name in self._changed:
                    libraries[name] = read_database(self.stick, name)
        return libraries

    @cached_property
    def cue_checksums(self) -> dict[str, tuple[int, ...]]:
        """Of each track's analysis files as they are now, by the path of the first."""
        paths = list({version.path for versions in self.journal.analyses.values() for version in versions})
        with ThreadPoolExecutor(READERS) as readers:
            return dict(zip(paths, readers.map(self._read_cue_checksums, paths), strict=True))

    @property
    def unreadable(self) -> list[str]:
        return [name for name in self._changed if name not in self.changed_libraries]

    @property
    def was_written_by_us(self) -> bool:
        return any(written.checksums for written in self.journal.libraries)

    def has_been_played(self) -> bool:
        """Whether there may be something to take in: history, a rating, a playlist or a cue."""
        return bool(self.changed_libraries) or not all(map(self._has_our_cues, self.journal.analyses.values()))

    def someone_elses(self) -> str | None:
        """A sentence about the library that writing would replace, unless that is only our own."""
        if self.is_another_slipmats:
            return "It holds a library that another Slipmat wrote."
        if count := len(self._paths_in_changed_libraries() - set(self.journal.audio)):
            return f"It holds {counted(count, 'track')} that another program put there."
        if self.unreadable and not self.was_written_by_us:
            return f"It holds a library that Slipmat did not write, and cannot read ({self.unreadable[0]})."
        return None

    def abandoned(self) -> list[AudioWritten]:
        """The copies that an unfinished export left behind, and that no database lists."""
        listed = self._paths_in_changed_libraries()
        unlisted = (audio for path, audio in self.journal.since_library.items() if path not in listed)
        return [] if self.unreadable else [audio for audio in unlisted if self.stick.file(audio.path)]

    def worth_keeping(self) -> list[Path]:
        """The files that writing would replace or remove, and that hold something which Slipmat has not taken in."""
        names = [*(self._changed if self.someone_elses() else self.unreadable), TAGS_PDB]
        if ONE_LIBRARY in names:
            names.append(f"{ONE_LIBRARY}-wal")
        files = [self.stick.database(name) for name in names]
        if self.is_another_slipmats:
            files.append(self.stick.root / JOURNAL)
        return [file for file in files if file.is_file()]

    def _paths_in_changed_libraries(self) -> set[str]:
        return {track.path for library in self.changed_libraries.values() for track in library.tracks}

    def _read_cue_checksums(self, dat_path: str) -> tuple[int, ...]:
        try:
            return tuple(cue_checksum(read_sections(file)) for file in analysis_files(self.stick, dat_path))
        except Damaged:
            return ()

    def _has_our_cues(self, versions: list[AnalysisWritten]) -> bool:
        found = self.cue_checksums.get(versions[-1].path, ())
        return all(any(v.cue_checksums[file] == checksum for v in versions) for file, checksum in enumerate(found))

    def _is_as_written(self, name: str) -> bool:
        path, latest = self.stick.database(name), self.journal.latest
        has_log = any(Path(f"{path}{suffix}").exists() for suffix in COMPANIONS)
        return bool(latest and not has_log and latest.checksums.get(name) == zlib.crc32(path.read_bytes()))
