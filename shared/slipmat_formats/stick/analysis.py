"""A track's three analysis files, which hold its grid, cues and waveforms."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from slipmat_formats.stick.beats import read_segments, write_grid
from slipmat_formats.stick.cues import StickCue, read_cues, write_cues
from slipmat_formats.stick.sections import Section, read_sections, terminated, write_file, write_section
from slipmat_formats.stick.seeking import SeekTables
from slipmat_formats.stick.waveforms import write_waveforms
from slipmat_formats.values import TrackValues
from slipmat_shared.contracts.reports import PlayerColumns
from slipmat_shared.contracts.tracks import Preparation


def write_analysis(
    audio_path: str, work: Preparation, cues: Sequence[StickCue], measured: PlayerColumns, seeking: SeekTables
) -> list[bytes]:
    """The .DAT, .EXT and .2EX files. The grid and the cues must be on rekordbox's timeline already."""
    name = terminated(audio_path)
    path = write_section("PPTH", name, path_size=len(name))
    beats, fine_beats = write_grid(work.grid, seeking.samples / measured.sample_rate)
    first_cues, more_cues = write_cues(cues, work.bpm)
    waves = write_waveforms(measured, seeking.samples)
    return [
        write_file((path, seeking.mp3, beats, waves["PWAV"], waves["PWV2"], first_cues)),
        write_file((path, waves["PWV3"], more_cues, fine_beats, waves["PWV5"], waves["PWV4"], seeking.flac)),
        write_file((path, waves["PWV7"], waves["PWV6"], waves["PWVC"])),
    ]


def read_analysis(files: Iterable[Path]) -> list[Section]:
    """The sections of a .DAT file and its .EXT, from a stick or from rekordbox's own library. Raises Damaged."""
    return [section for file in files for section in read_sections(file)]


def add_work(values: TrackValues, sections: Sequence[Section], cues: Iterable[StickCue] | None = None) -> None:
    """`cues` stand in for those in the sections."""
    for segment in read_segments(sections):
        values.add_segment(segment.start_seconds, segment.bpm, segment.beat_in_bar, segment.beats_per_bar)
    for cue in read_cues(sections) if cues is None else cues:
        end_seconds = cue.end_milliseconds / 1000 if cue.end_milliseconds else None
        values.add_cue(cue.milliseconds / 1000, end_seconds=end_seconds, pad=cue.pad, name=cue.name, rgb=cue.rgb)
