"""`slipmat analyze`: the server's analysis, on files, with no server and no stored state."""

import json
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, cast

import click

Line = dict[str, Any]

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_ROW = "{:>7}  {:<9} {:<4} {:>6} {:>6} {:>7}  {:<6}  {}"


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each file.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Files to analyse at once.  [default: one for each core]")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))
def analyze(as_json: bool, jobs: int | None, paths: tuple[str, ...]) -> None:
    """Analyse files or folders, with no server and no stored state."""
    from tqdm import tqdm

    files = [file for path in paths for file in _files_in(path)]
    if not files:
        raise click.ClickException("There are no audio files in those folders.")
    if not as_json:
        click.echo(_ROW.format("BPM", "Key", "", "LUFS", "dBTP", "Length", "Review", "File"))
    failed = False
    with closing(_analyse_in_workers(files, jobs or _core_count())) as lines:
        for line in tqdm(lines, total=len(files), unit="file", disable=None, leave=False):
            with tqdm.external_write_mode():
                click.echo(json.dumps(line) if as_json else _table_row(line))
            failed |= "error" in line
    sys.exit(int(failed))


def analyse_file(file: str) -> Line:
    from slipmat_analysis.native.measure import measure
    from slipmat_analysis.neural.interpret import interpret
    from slipmat_shared.audio import UndecodableAudio

    try:
        native, features = measure(file)
    except UndecodableAudio as error:
        return {"file": file, "error": str(error)}
    except OSError as error:
        return {"file": file, "error": f"The file cannot be read: {error.strerror}."}
    musical = interpret(features, native)
    measured, found = native.summary, musical.summary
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
        "loudness_lufs": measured.loudness_lufs,
        "loudness_range_lu": measured.loudness_range_lu,
        "true_peak_dbtp": measured.true_peak_dbtp,
        "truncated": measured.truncated,
        "decode_errors": measured.decode_errors,
    }


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _files_in(path: str) -> Iterator[str]:
    """A path that is not a folder is always tried, and so is a folder that cannot be listed: both get a reason."""
    if not os.path.isdir(path):
        yield path
        return
    from slipmat_library.scanning.walk import AUDIO_SUFFIXES, passed_over

    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(path, onerror=unreadable.append):
        subfolders[:] = sorted(name for name in subfolders if not passed_over(os.fsencode(name).lower()))
        for name in sorted(names):
            raw = os.fsencode(name).lower()
            if not passed_over(raw) and os.path.splitext(raw)[1][1:] in AUDIO_SUFFIXES:
                yield os.path.join(folder, name)
    yield from (error.filename for error in unreadable)


def _analyse_in_workers(files: Sequence[str], jobs: int) -> Generator[Line, None, None]:
    """Results in the files' order. A worker holds one file at a time, so its death costs that file alone."""
    os.environ.update(_ONE_THREAD)
    context = multiprocessing.get_context("spawn")
    waiting = iter(enumerate(files))
    workers: dict[Connection, multiprocessing.process.BaseProcess] = {}
    busy: dict[Connection, int] = {}
    finished: dict[int, Line] = {}

    def give_work(connection: Connection | None) -> None:
        if not (work := next(waiting, None)):
            return
        if connection is None:
            connection, far_end = context.Pipe()
            workers[connection] = context.Process(target=_serve, args=(far_end,), daemon=True)
            workers[connection].start()
            far_end.close()
        busy[connection] = work[0]
        with suppress(ConnectionError):  # its death shows when the answer is due
            connection.send(work[1])

    try:
        for _ in range(jobs):
            give_work(None)
        for due in range(len(files)):
            while due not in finished:
                for connection in cast(list[Connection], wait(list(busy))):
                    number = busy.pop(connection)
                    try:
                        finished[number] = connection.recv()
                    except (EOFError, ConnectionError):
                        finished[number] = {"file": files[number], "error": "The analysis crashed on this file."}
                        workers.pop(connection).join()
                        give_work(None)
                    else:
                        give_work(connection)
            yield finished.pop(due)
    finally:
        for worker in workers.values():
            worker.kill()
            worker.join()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends its workers itself
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(analyse_file(connection.recv()))


def _table_row(line: Line) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in click.format_filename(line["file"]))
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
