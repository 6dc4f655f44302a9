"""Writes each track's analysis files and cover, while other tracks are being copied."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from itertools import count

from slipmat_exchange.exporting.copies import Copy
from slipmat_exchange.readiness.inspection import Original
from slipmat_exchange.stick.files import StickFiles
from slipmat_exchange.transfer import Transfer
from slipmat_formats.rekordbox.vocabulary import lead_in
from slipmat_formats.stick.analysis import write_analysis
from slipmat_formats.stick.artwork import SIDES, write_artwork
from slipmat_formats.stick.cues import cue_checksum, fitting
from slipmat_formats.stick.journal import AnalysisWritten, PictureWritten
from slipmat_formats.stick.layouts import Damaged
from slipmat_formats.stick.library import FileType
from slipmat_formats.stick.meter import measure_columns
from slipmat_formats.stick.places import analysis_paths
from slipmat_formats.stick.sections import read_sections, sections_in, terminated
from slipmat_formats.stick.seeking import seek_tables
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.reports import PlayerColumns
from slipmat_shared.digests import digest_of
from slipmat_shared.media.source import open_file
from slipmat_shared.report_store import ReportStore

VERSION = 1
"""Raise it when the same track would be written otherwise, and sticks are brought up to date."""


class Analyses:
    def __init__(
        self, transfer: Transfer, files: StickFiles, cue_checksums: Mapping[str, tuple[int, ...]], letters: str
    ) -> None:
        """`cue_checksums` are of the analysis files that are on the stick. `letters` are the pictures' prefixes."""
        self.written: dict[str, AnalysisWritten] = {}
        """By track id, as are the next two."""
        self.formats: dict[str, tuple[FileType, int]] = {}
        """Each copy's type and bit depth."""
        self.pictures: dict[str, PictureWritten] = {}
        self._transfer, self._files, self._stick = transfer, files, files.stick
        self._cue_checksums, self._letters = cue_checksums, letters
        self._folder = transfer.exchange.settings.workspace_dir(transfer.workspace)
        self._reports = ReportStore(self._folder)
        self._lock = threading.Lock()
        self._taken = {version.path: path for path, versions in files.journal.analyses.items() for version in versions}
        self._picture_ids = count(max((picture.id for picture in files.journal.pictures.values()), default=0) + 1)
        self._pictures_begun: dict[str, PictureWritten] = {}

    def add(self, copy: Copy, original: Original) -> None:
        """Raises UndecodableAudio if there is no waveform to be had."""
        track, listed, audio_path = copy.track, copy.listed, f"/{copy.listed.path}"
        if copy.converted or not original.format:
            # An AIFF's bitrate is its rate times its depth, for two channels.
            file_type, bit_depth = FileType.AIFF, round((listed.bitrate_kbps or 0) * 500 / (listed.sample_rate or 1))
        else:
            file_type, bit_depth = FileType[original.format.value], original.audio.bit_depth or 16
        self.formats[track.id] = file_type, bit_depth
        cues = fitting(listed.work.cues or ())
        audio = self._files.journal.audio[audio_path]
        recipe = digest_of((VERSION, audio.recipe, listed.work.bpm, listed.work.grid, cues))
        earlier = self._files.journal.analyses.get(audio_path, [])
        if earlier and earlier[-1].recipe == recipe and self._is_intact(earlier):
            self.written[track.id] = earlier[-1]
            self._files.untouched.add(earlier[-1].path)
        else:
            measured = self._columns(copy, original)
            with open_file(original.path) as file:
                contents = write_analysis(
                    audio_path, listed.work, cues, measured, seek_tables(file, file_type, measured)
                )
            dat, ext, two_ex = contents
            self.written[track.id] = written = AnalysisWritten(
                path=self._claim(audio_path),
                audio_path=audio_path,
                recipe=recipe,
                sizes=(len(dat), len(ext), len(two_ex)),
                cues=cues,
                seconds=measured.frames // measured.sample_rate,
                cue_checksums=(cue_checksum(sections_in(dat)), cue_checksum(sections_in(ext))),
            )
            self._files.add(written, dict(zip(analysis_paths(written.path), contents, strict=True)))
        if track.art_id and art_path(self._folder, track.art_id).is_file():
            self.pictures[track.id] = self._picture(track.art_id)

    def _is_intact(self, versions: list[AnalysisWritten]) -> bool:
        """With several versions, an export was interrupted, and it is not known which of them is there."""
        written = versions[-1]
        files = [self._stick.file(path) for path in analysis_paths(written.path)]
        sizes = tuple(file and file.stat().st_size for file in files)
        is_known = len({version.recipe for version in versions}) == 1
        return is_known and sizes == written.sizes and self._cue_checksums.get(written.path) == written.cue_checksums

    def _columns(self, copy: Copy, original: Original) -> PlayerColumns:
        samples, pcm_id = lead_in(copy.start), None if original.changed else copy.track.pcm_id
        if pcm_id and (stored := self._reports.read_columns(pcm_id, samples)):
            return stored
        measured = self._transfer.decode(120 + (copy.listed.seconds or 0) / 2, measure_columns, original.path, samples)
        if pcm_id:
            self._reports.keep_columns(pcm_id, measured)
        return measured

    def _claim(self, audio_path: str) -> str:
        with self._lock:
            for number in count():
                path = self._stick.analysis_path(audio_path, number)
                if self._taken.get(path) == audio_path or (path not in self._taken and self._is_free(path, audio_path)):
                    break
            self._taken[path] = audio_path
            return path

    def _is_free(self, path: str, audio_path: str) -> bool:
        """Another program's analysis of a file that had this very path would be read instead of ours."""
        if not (file := self._stick.file(path)):
            return True
        with suppress(Damaged):
            return any(section.body == terminated(audio_path) for section in read_sections(file)[:1])
        return False

    def _picture(self, art_id: str) -> PictureWritten:
        with self._lock:
            if art_id in self._pictures_begun:
                return self._pictures_begun[art_id]
            earlier = self._files.journal.pictures.get(art_id)
            free_ids = (id for id in self._picture_ids if not self._stick.file(self._stick.artwork_path(id)))
            picture = self._pictures_begun[art_id] = earlier or PictureWritten(id=next(free_ids), art_id=art_id)
        paths = [self._stick.artwork_path(picture.id, letter, end) for letter in self._letters for end in SIDES]
        if earlier and all(map(self._stick.file, paths)):
            self._files.untouched.update(paths)
        else:
            self._files.add(
                picture, write_artwork(self._stick, picture.id, art_path(self._folder, art_id), self._letters)
            )
        return picture
