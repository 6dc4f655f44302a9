"""Runs every benchmark, or those named, one after another. docs/benchmarks.md explains each.

FOLDER holds full-length tracks, as 320 kbps MP3 and as FLAC. No two files in it may decode to the same samples.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks.measuring import show

PARTS = {
    "analysis": [
        "analysis_speed {folder} --repeats 2 --peer mixxx_analyzer",
        "analysis_throughput {folder}",
        "analysis_long_mix {folder}",
        "analysis_loudness {folder}",
    ],
    "scan": ["scan first --serato"],
    "rescan": ["scan unchanged --keep {scratch}/rescan", "scan watched --keep {scratch}/rescan"],
    "library": ["large_library --music {folder} --data {scratch}/library"],
    "search": ["search --music {folder} --data {scratch}/search"],
    "duplicates": ["duplicates_grouping --data {scratch}/duplicates"],
    "features": ["features --keep {scratch}"],
    "sets": ["sets --data {scratch}/sets"],
    "playback": ["playback --music {scratch}/playback"],
    "stick": ["stick {scratch}/stick --rounds 1"],
    "club": ["club bundle {scratch}/club --rounds 1", "club import {scratch}/club"],
    "cluster": ["cluster", "many_djs"],
}
BESIDE = {"scan watched --keep {scratch}/rescan": "inputs {scratch}"}
"""That one mostly waits, and counts only its own processor time. So a whole run makes the later parts' inputs then."""


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--without", multiple=True, type=click.Choice(list(PARTS)), help="Leave this part out.")
def main(folder: Path, names: tuple[str, ...], without: tuple[str, ...]) -> None:
    outcomes, failed = {}, False
    with tempfile.TemporaryDirectory() as scratch:

        def start(line: str) -> subprocess.Popen[bytes]:
            module, *arguments = (word.format(folder=folder, scratch=scratch) for word in line.split())
            command = ["-m", f"benchmarks.{module}", *arguments]
            click.secho(f"\npython {shlex.join(command)}", bold=True)
            return subprocess.Popen([sys.executable, "-u", *command])

        for name in (name for name in names or PARTS if name not in without):
            started, codes = time.monotonic(), []
            for line in PARTS[name]:
                together = [line, BESIDE[line]] if line in BESIDE and not names else [line]
                codes += [process.wait() for process in list(map(start, together))]
            shutil.rmtree(Path(scratch, name), ignore_errors=True)
            failed |= any(codes)
            outcomes[name] = f"{(time.monotonic() - started) / 60:.1f} min" + (", and FAILED" if any(codes) else "")
            show(f"[{name}] took", outcomes[name])
    click.echo()
    for name, outcome in outcomes.items():
        show(name, outcome)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
