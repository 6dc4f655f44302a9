"""Goes through a whole stick, or one of its files."""

from collections.abc import Callable, Container, Iterator
from pathlib import Path

from slipmat_formats.rekordbox import extra
from slipmat_formats.stick.artwork import ONE_LIBRARY_LETTER, PDB_LETTER
from slipmat_formats.stick.library import StickLibrary, StickTrack, library_of
from slipmat_formats.stick.one_library import COMPANIONS, read_one_library
from slipmat_formats.stick.pdb import open_pdb
from slipmat_formats.stick.places import (
    ANALYSIS_SUFFIXES,
    AUDIO_FOLDER,
    JOURNAL,
    ONE_LIBRARY,
    PDB,
    TAGS_PDB,
    Stick,
    analysis_paths,
    stick_at,
)
from slipmat_formats.stick.rows import TABLE_COUNT
from slipmat_formats.stick.sections import Section, read_sections
from slipmat_formats.stick.verify import analysis, files
from slipmat_formats.stick.verify.pages import verify_pages
from slipmat_formats.stick.verify.report import Breach, Report
from slipmat_formats.stick.verify.rows import verify_rows
from slipmat_shared.contracts.sticks import Verification
from slipmat_shared.errors import invalid

_TAG_TABLE_COUNT = 9


def verify(path: Path) -> Verification:
    """A stick, or a database or analysis files that were copied off one."""
    if stick := stick_at(path):
        return verify_stick(stick)
    report = Report()
    loose = sorted(path.iterdir()) if path.is_dir() else [path]
    known = [file for file in loose if file.suffix == ".pdb" or _is_analysis(file)]
    if not known:
        raise invalid("not_a_stick", f"{path} has no PIONEER/rekordbox/{PDB}, so a player finds no library on it.")
    for file in known:
        if _is_analysis(file):
            _analysis_file(file, file.name, None, report)
        elif file.name == TAGS_PDB:
            _tags_pdb(file, report)
        else:
            _pdb(file, report)
    report.add("unchecked", path.name, "This is not a whole stick, so each file was checked only by itself.")
    return report.finish()


def verify_stick(
    stick: Stick, check: Callable[[], None] = lambda: None, untouched: Container[str] = (), *, with_audio: bool = True
) -> Verification:
    """`untouched` names files that passed before. They are not read again."""
    report, libraries = Report(), {}
    if stick.database(PDB).exists() and (library := _pdb(stick.database(PDB), report)):
        libraries[PDB_LETTER] = library
    if stick.database(TAGS_PDB).exists():
        _tags_pdb(stick.database(TAGS_PDB), report)
    if ONE_LIBRARY not in untouched and (library := _one_library(stick, report)):
        libraries[ONE_LIBRARY_LETTER] = library
    report.check(ONE_LIBRARY, _databases_agree(stick, list(libraries.values())))
    for name in files.SETTINGS:
        if file := stick.file(f"{stick.player_folder}/{name}"):
            report.check(name, files.settings(file), "settings")
    for letter, library in libraries.items():
        for id, path in library.artwork.items():
            if path not in untouched:
                report.check(path, files.artwork(stick, id, path, letter))
    tracks = {track.path: track for library in libraries.values() for track in library.tracks}
    # People pass a stick's PIONEER folder around without its music, but a stick that Slipmat wrote must have both.
    has_audio = with_audio and ((stick.root / AUDIO_FOLDER).exists() or (stick.root / JOURNAL).exists())
    if tracks and with_audio and not has_audio:
        report.add("unchecked", AUDIO_FOLDER, "The folder is not there, so no track will play and none was checked.")
    taken: set[str] = set()
    for track in tracks.values():
        check()
        audio = stick.file(track.path)
        report.check(track.path, files.names(track))
        if has_audio:
            report.check(track.path, files.audio(track, audio))
        report.check(track.path, _analysis_place(stick, track, taken))
        if track.analysis_path not in untouched:
            _analysis_files(stick, track, audio, report)
    return report.finish()


def _pdb(path: Path, report: Report) -> StickLibrary | None:
    with report.reading(PDB, "file-header"):
        rows = verify_rows(verify_pages(open_pdb(path), PDB, TABLE_COUNT, report), report)
        return _counted(library_of(rows.__getitem__), report)
    return None


def _tags_pdb(path: Path, report: Report) -> None:
    with report.reading(TAGS_PDB, "file-header"):
        verify_pages(open_pdb(path), TAGS_PDB, _TAG_TABLE_COUNT, report)


def _one_library(stick: Stick, report: Report) -> StickLibrary | None:
    if not stick.database(ONE_LIBRARY).exists():
        return None
    if not extra.is_installed():
        report.add("unchecked", ONE_LIBRARY, f"Checking it needs the rekordbox extra. {extra.HOW_TO_INSTALL}")
        return None
    with report.reading(ONE_LIBRARY):
        return _counted(read_one_library(stick.database(ONE_LIBRARY)), report)
    return None


def _counted(library: StickLibrary, report: Report) -> StickLibrary:
    report.tracks = len(library.tracks)
    report.playlists = sum(not playlist.is_folder for playlist in library.playlists)
    return library


def _databases_agree(stick: Stick, libraries: list[StickLibrary]) -> Iterator[Breach]:
    if len({frozenset((track.id, track.path) for track in library.tracks) for library in libraries}) > 1:
        yield "stale-database", f"It has other tracks than {PDB}, so the newest players show another library."
    if not stick.database(ONE_LIBRARY).exists():
        for name in (ONE_LIBRARY + suffix for suffix in COMPANIONS):
            if stick.database(name).exists():
                yield "stale-database", f"It is gone, and {name} is left."


def _analysis_place(stick: Stick, track: StickTrack, taken: set[str]) -> Iterator[Breach]:
    folder = stick.analysis_path(track.path).rpartition("/")[0]
    if track.analysis_path.rpartition("/")[0] != folder:
        yield "analysis-folder", f"Players look for its analysis in {folder}."
    elif track.analysis_path in taken:
        yield "analysis-shared", f"Another track has {track.analysis_path} too."
    taken.add(track.analysis_path)


def _analysis_files(stick: Stick, track: StickTrack, audio: Path | None, report: Report) -> None:
    before, sections = report.fault_count, []
    for path in analysis_paths(track.analysis_path):
        if file := stick.file(path):
            sections += _analysis_file(file, path, track.path, report)
        elif not path.endswith(".2EX"):
            report.add("analysis-missing", track.path, f"{path} is not on the stick, so a player has to analyse it.")
    if report.fault_count == before:
        report.check(track.analysis_path, analysis.one_track(track, sections, audio))


def _analysis_file(file: Path, name: str, audio_path: str | None, report: Report) -> list[Section]:
    with report.reading(name, "section-lengths"):
        sections = read_sections(file, skip=())
        report.check(name, analysis.one_file(file.suffix, sections, audio_path), "section-lengths")
        return sections
    return []


def _is_analysis(file: Path) -> bool:
    return file.name.startswith("ANLZ") and file.suffix in ANALYSIS_SUFFIXES
