"""An export to a stick: take in what the decks added, copy what changed, switch to the new library, and check it."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from slipmat_exchange.exporting.copies import Copies, CopyRules, copy_tracks
from slipmat_exchange.exporting.opening import folder_for_copies
from slipmat_exchange.exporting.remembering import Written, remember_export
from slipmat_exchange.importing.run import import_source
from slipmat_exchange.readiness import players
from slipmat_exchange.readiness.players import Player
from slipmat_exchange.stick import place
from slipmat_exchange.stick.analyses import Analyses
from slipmat_exchange.stick.earlier import Earlier
from slipmat_exchange.stick.files import StickFiles
from slipmat_exchange.stick.listing import Numbers, stick_playlists, stick_track
from slipmat_exchange.stick.zipped import ZippedStick
from slipmat_exchange.transfer import Transfer
from slipmat_formats.collection import Malformed
from slipmat_formats.program import Source
from slipmat_formats.rekordbox import extra
from slipmat_formats.stick.artwork import ONE_LIBRARY_LETTER, PDB_LETTER, SIDES
from slipmat_formats.stick.journal import LibraryWritten, Session
from slipmat_formats.stick.layouts import Damaged
from slipmat_formats.stick.library import StickLibrary, StickTrack
from slipmat_formats.stick.one_library import COMPANIONS, write_one_library
from slipmat_formats.stick.pdb import read_pdb, write_pdb
from slipmat_formats.stick.places import ONE_LIBRARY, PDB, TAGS_PDB, analysis_paths
from slipmat_formats.stick.program import PROGRAM
from slipmat_formats.stick.reading import read_back
from slipmat_formats.stick.verify.run import verify_stick
from slipmat_shared.contracts.club import ExportReport, ExportTracks, ImportSummary, Remark
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.digests import digest_of
from slipmat_shared.errors import Refusal, conflict

_WRITERS = {ONE_LIBRARY: write_one_library, PDB: write_pdb}
_LETTERS = {PDB: PDB_LETTER, ONE_LIBRARY: ONE_LIBRARY_LETTER}


def export_stick(transfer: Transfer, command: ExportTracks) -> ExportReport:
    chosen = players.for_stick(command.players)
    if not command.folder:
        with closing(ZippedStick(transfer.files.archive(transfer.task.id), transfer.scratch, transfer.check)) as zipped:
            report = _Export(transfer, command, chosen, zipped, Earlier(zipped.stick, transfer)).run()
            zipped.pack()
        return report
    stick, findings = place.usable_stick(folder_for_copies(transfer, command.folder), chosen)
    earlier = Earlier(stick, transfer)
    if command.is_repeat and not earlier.was_written_by_us:
        raise conflict("export_gone", f"The stick that was written before is not at {stick.root}. Is it plugged in?")
    # Permission to replace one library says nothing about what may be plugged in there later.
    if (owner := earlier.someone_elses()) and (command.is_repeat or not command.replace):
        raise conflict("stick_in_use", f"{stick.root} was not written. {owner} {place.HOW_TO_REPLACE}")
    with closing(StickFiles(stick, earlier.journal, transfer.check, earlier.abandoned())) as files:
        taken_in = _take_in(transfer, earlier)
        report = _Export(transfer, command, chosen, files, earlier).run()
    cautions = [Remark(str(stick.root), f"{finding.reason} {finding.fix}") for finding in findings]
    return replace(report, taken_in=taken_in, notes=[*cautions, *report.notes])


def _take_in(transfer: Transfer, earlier: Earlier) -> ImportSummary | None:
    """What was done on the decks is only on the stick, so it is imported before any of it is written over."""
    if not (earlier.was_written_by_us and earlier.has_been_played()):
        return None
    try:
        summary = import_source(transfer, Source(earlier.stick.root, check=transfer.check)).summary
    except Malformed:
        return None  # it is set aside instead
    transfer.task.done = 0
    return summary


class _Export:
    def __init__(
        self, transfer: Transfer, command: ExportTracks, chosen: Sequence[Player], files: StickFiles, earlier: Earlier
    ) -> None:
        self._transfer, self._command, self._players = transfer, command, chosen
        self._files, self._stick, self._earlier = files, files.stick, earlier
        self._before = earlier.journal.latest or LibraryWritten(stick_id=new_id())
        # The database that most players read is renamed into place last.
        self._databases = [ONE_LIBRARY, PDB] if extra.is_installed() else [PDB]
        letters = "".join(_LETTERS[name] for name in self._databases)
        self._analyses = Analyses(transfer, files, earlier.cue_checksums, letters)
        self._notes: list[Remark] = []

    def run(self) -> ExportReport:
        earlier, files = self._earlier, self._files
        sessions = earlier.journal.sessions(earlier.changed_libraries) if earlier.was_written_by_us else []
        worth_keeping = earlier.worth_keeping()
        rules = CopyRules(
            name=files.name_for,
            lead_in=PROGRAM.lead_in,
            players=self._players,
            all_aiff=self._command.all_aiff,
            correct_tags=False,
            beside=self._analyses.add,
        )
        copies = copy_tracks(self._transfer, files, rules)
        for file in worth_keeping:
            files.keep_aside(file)
            self._notes.append(Remark(file.name, "It was not Slipmat's to replace, so a copy is in Set aside."))
        played = (play.number for session in sessions for play in session.plays)
        numbers = Numbers(self._before.track_numbers, played)
        tracks = {c.track.id: stick_track(c, numbers.of(c.track.id), self._analyses) for c in copies.placed}
        tracks |= self._out_of_reach(copies)
        written = self._switch(copies, tracks, numbers, sessions)
        self._tidy(tracks, written)
        found = verify_stick(self._stick, untouched=files.untouched, with_audio=bool(self._command.folder))
        if not found.sound:
            fault = found.faults[0]
            detail = f"The stick fails its check, so do not take it to a gig. {fault.where}: {fault.detail}"
            raise Refusal(500, "verification_failed", detail)
        return replace(copies.report(self._command, files, self._notes), verification=found)

    def _out_of_reach(self, copies: Copies) -> dict[str, StickTrack]:
        """A track whose original cannot be read today stays as it is. Its copy may be the only one left."""
        journal, kept = self._files.journal, {}
        if copies.left_out and self._stick.database(PDB).is_file():
            with suppress(Damaged):
                for track in read_pdb(self._stick.database(PDB)).tracks:
                    track_id = journal.track_id(track.path)
                    needed = (track.path, *analysis_paths(track.analysis_path))
                    if track_id and track_id in copies.left_out and all(map(self._stick.file, needed)):
                        kept[track_id] = replace(track, artwork_id=0)
                        self._notes.append(Remark(track.path[1:], "It stays on the stick as it was last written."))
        return kept

    def _switch(
        self, copies: Copies, tracks: dict[str, StickTrack], numbers: Numbers, sessions: list[Session]
    ) -> LibraryWritten:
        before, files = self._before, self._files
        lists = Numbers(before.playlist_numbers)
        playlists = list(stick_playlists(copies.playlists, lists, tracks))
        on_stick, listed = {track.id for track in tracks.values()}, {playlist.id for playlist in playlists}
        picture_ids = sorted({track.artwork_id for track in tracks.values()} - {0})
        libraries = {
            name: StickLibrary(
                name=self._stick.root.name if self._command.folder else "",
                tracks=list(tracks.values()),
                playlists=playlists,
                histories=[s.listed(on_stick) for s in sessions if s.database == name and not s.deleted],
                artwork={id: self._stick.artwork_path(id, _LETTERS[name]) for id in picture_ids},
            )
            for name in self._databases
        }
        written = LibraryWritten(
            stick_id=before.stick_id,
            track_numbers=numbers.all,
            playlist_numbers={id: number for id, number in lists.all.items() if number in listed},
            sessions=tuple(sessions),
            recipe=digest_of(libraries),
        )
        current = self._earlier.as_written if written.recipe == before.recipe else set()
        today = date.today().isoformat()
        contents = {
            name: _WRITERS[name](replace(libraries[name], date=today)) for name in libraries if name not in current
        }
        checksums = {
            name: zlib.crc32(contents[name]) if name in contents else before.checksums[name] for name in libraries
        }
        written = replace(written, checksums=checksums, edition=before.edition)
        if contents or not files.untouched.issuperset(version.path for version in self._analyses.written.values()):
            written = replace(written, edition=new_id())
            as_read_back = self._as_read_back(copies, tracks)
            remember_export(self._transfer, PROGRAM, as_read_back, written.stick_id, written.edition)
        files.untouched |= current
        files.switch(written, contents, self._stale_databases())
        return written

    def _as_read_back(self, copies: Copies, tracks: dict[str, StickTrack]) -> Iterator[Written]:
        for copy in copies.placed:
            cues = self._analyses.written[copy.track.id].cues
            yield copy.written_as(read_back(tracks[copy.track.id], copy.listed.work.grid, cues))

    def _stale_databases(self) -> list[Path]:
        """An old log would be applied to the new database, and the others would show the old library."""
        names = [TAGS_PDB, *(ONE_LIBRARY + suffix for suffix in COMPANIONS)]
        return list(map(self._stick.database, names if ONE_LIBRARY in self._databases else [*names, ONE_LIBRARY]))

    def _tidy(self, tracks: dict[str, StickTrack], written: LibraryWritten) -> None:
        """Remove what the old library alone needed, and then forget it."""
        files, journal = self._files, self._files.journal
        paths, picture_ids = {t.path for t in tracks.values()}, {t.artwork_id for t in tracks.values()}
        analyses = {track.analysis_path for track in tracks.values()}
        leaving = [audio for audio in journal.audio.values() if audio.path not in paths]
        files.removed = len({audio.track_id for audio in leaving} - set(tracks))
        for audio in leaving:
            files.remove_audio(audio)
        unwanted = {version.path for versions in journal.analyses.values() for version in versions} - analyses
        for path in unwanted:
            for name in analysis_paths(path):
                files.remove(name)
        for id in {picture.id for picture in journal.pictures.values()} - picture_ids:
            for letter in _LETTERS.values():
                for end in SIDES:
                    files.remove(self._stick.artwork_path(id, letter, end))
        files.compact(
            (
                *(journal.audio[path] for path in sorted(paths)),
                *(journal.analyses[path][-1] for path in sorted(paths)),
                *(picture for picture in journal.pictures.values() if picture.id in picture_ids),
                written,
            )
        )
