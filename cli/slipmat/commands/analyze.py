"""`slipmat analyze`: the server's analysis, on files, with no server and no stored state."""

import json
import os
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from slipmat.terminal import printable

if TYPE_CHECKING:
    from slipmat_shared.contracts.counting import TempoRange

Line = dict[str, Any]

_ROW = "{:>7}  {:<9} {:<4} {:>6} {:>6} {:>7}  {:<6}  {}"


def read_tempo_range(text: str) -> "TempoRange":
    import msgspec

    from slipmat_shared.contracts.counting import TempoRange

    low, _, high = text.partition("-")
    try:
        return msgspec.convert({"low": low, "high": high}, TempoRange, strict=False)
    except msgspec.ValidationError:
        raise click.BadParameter("Write a tempo range like 90-180, within 40 to 300 BPM.") from None


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each file.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Files to analyse at once.  [default: one for each core]")
@click.option("--tempo-range", metavar="LOW-HIGH", help="Halve or double tempos into this range, such as 90-180.")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))
def analyze(as_json: bool, jobs: int | None, tempo_range: str | None, paths: tuple[str, ...]) -> None:
    """Analyse files or folders, with no server and no stored state."""
    wanted = read_tempo_range(tempo_range) if tempo_range else None
    files = [file for path in paths for file in _files_in(path)]
    if not files:
        raise click.ClickException("There are no audio files in those folders.")
    if not as_json:
        click.echo(_ROW.format("BPM", "Key", "", "LUFS", "dBTP", "Length", "Review", "File"))
    failed = False
    with closing(_analyse_in_workers(files, jobs, wanted)) as lines:
        for line in _with_progress(lines, len(files)) if len(files) > 1 else lines:
            click.echo(json.dumps(line) if as_json else _table_row(line))
            failed |= "error" in line
    sys.exit(int(failed))


def analyse_file(file: str, tempo_range: "TempoRange | None" = None) -> Line:
    from slipmat_analysis.native.measure import measure
    from slipmat_analysis.neural.interpret import interpret
    from slipmat_shared.contracts.counting import counted
    from slipmat_shared.media import UndecodableAudio

    try:
        native, features = measure(file)
        tagged_bpm = _tagged_bpm(file)
    except UndecodableAudio as error:
        return {"file": file, "error": str(error)}
    except OSError as error:
        return {"file": file, "error": f"The file cannot be read: {error.strerror}."}
    musical = interpret(features, native)
    measured = native.summary
    found = counted(musical.summary, measured.duration_seconds, tempo_range, tagged_bpm)
    beats = list(found.grid.beats(measured.duration_seconds)) if found.grid else []
    return {
        "file": file,
        "duration_seconds": round(measured.duration_seconds, 3),
        "bpm": found.bpm,
        "key": found.key,
        "camelot": found.key and found.key.camelot,
        "open_key": found.key and found.key.open_key,
        "needs_review": found.needs_review,
        "tempo_confidence": found.tempo_confidence,
        "grid_confidence": found.grid_confidence,
        "key_confidence": found.key_confidence,
        "energy": found.energy,
        "beats": [round(seconds, 4) for seconds, _ in beats],
        "downbeats": [round(seconds, 4) for seconds, place in beats if place == 1],
        "vocals": musical.vocals,
        "sections": [[section.start_seconds, section.end_seconds, section.kind] for section in musical.sections],
        "cues": [[cue.seconds, cue.name] for cue in musical.suggested_cues],
        "loudness_lufs": measured.loudness_lufs,
        "loudness_range_lu": measured.loudness_range_lu,
        "true_peak_dbtp": measured.true_peak_dbtp,
        "truncated": measured.truncated,
        "decode_errors": measured.decode_errors,
    }


def _with_progress(lines: Iterator[Line], total: int) -> Iterator[Line]:
    from tqdm import tqdm

    for line in tqdm(lines, total=total, unit="file", disable=None, leave=False):
        with tqdm.external_write_mode():
            yield line


def _tagged_bpm(path: str) -> float | None:
    from slipmat_library.reading import fields, tags
    from slipmat_shared.media.probe import probe_file
    from slipmat_shared.media.source import open_file

    with open_file(path) as file:
        return fields.interpret(tags.read(file, probe_file(file)).texts, os.fsencode(path)).bpm


def _files_in(path: str) -> Iterator[str]:
    """A path that is not a folder is always tried, and so is a folder that cannot be listed: both get a reason."""
    if not os.path.isdir(path):
        yield path
        return
    from slipmat_shared.file_names import AUDIO_SUFFIXES, passed_over

    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(path, onerror=unreadable.append):
        subfolders[:] = sorted(name for name in subfolders if not passed_over(os.fsencode(name).lower()))
        for name in sorted(names):
            raw = os.fsencode(name).lower()
            if not passed_over(raw) and os.path.splitext(raw)[1][1:] in AUDIO_SUFFIXES:
                yield os.path.join(folder, name)
    yield from (error.filename for error in unreadable)


def _analyse_in_workers(
    files: Sequence[str], jobs: int | None, tempo_range: "TempoRange | None"
) -> Generator[Line, None, None]:
    """Results in the files' order. A worker holds one file at a time, so its death costs that file alone."""
    from concurrent.futures import ThreadPoolExecutor

    from slipmat_shared.contracts.jobs import DEADLINE_SECONDS
    from slipmat_shared.isolation import ProcessLost, ProcessPool
    from slipmat_shared.settings import usable_cores

    def analyse_apart(file: str) -> Line:
        try:
            return pool.call(analyse_file, file, tempo_range, timeout=DEADLINE_SECONDS)
        except ProcessLost as loss:
            return {"file": file, "error": str(loss)}

    jobs = jobs or usable_cores()
    with ThreadPoolExecutor(jobs) as threads, ProcessPool(jobs) as pool:
        yield from threads.map(analyse_apart, files)


def _table_row(line: Line) -> str:
    name = printable(click.format_filename(line["file"]))
    if "error" in line:
        return f"{click.style('failed', fg='red')}   {name}: {line['error']}"

    def figure(field: str, places: int) -> str:
        return "-" if line[field] is None else f"{line[field]:.{places}f}"

    minutes, seconds = divmod(round(line["duration_seconds"]), 60)
    return _ROW.format(
        figure("bpm", 2),
        line["key"] or "-",
        line["camelot"] or "",
        figure("loudness_lufs", 1),
        figure("true_peak_dbtp", 1),
        f"{minutes}:{seconds:02}",
        "needed" if line["needs_review"] else "",
        name,
    )
