"""Runs every benchmark, or those named, one after another. docs/benchmarks.md explains each.

FOLDER holds full-length tracks, as 320 kbps MP3 and as FLAC.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click


def plan(folder: Path, scratch: str) -> dict[str, list[list[object]]]:
    sizes = (10_000, 100_000)
    return {
        "analysis": [[f"analysis_{name}", folder] for name in ("speed", "throughput", "long_mix", "loudness")],
        "scan": [["scan", "first"], ["scan", "first", "--serato"], ["scan", "unchanged"], ["scan", "watched"]],
        "library": [["large_library", "--tracks", tracks, "--music", folder] for tracks in sizes],
        "search": [["search", "--music", folder]],
        "club": [["club", "bundle", scratch], ["club", "import", scratch]],
        "stick": [["stick", scratch]],
        "editing": [["editing", "--tracks", 100_000]],
        "playback": [["playback"]],
        "sets": [["sets"]],
        "duplicates": [["duplicates_grouping"]],
        "cluster": [["cluster"], ["many_djs"]],
        "million": [["scan", "unchanged", "--files", 1_000_000, "--rounds", 3]],
    }


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(plan(Path(), ""))))
def main(folder: Path, names: tuple[str, ...]) -> None:
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        runs = plan(folder, scratch)
        for module, *arguments in (run for name in names or runs for run in runs[name]):
            command = ["-m", f"benchmarks.{module}", *map(str, arguments)]
            click.secho(f"\npython {' '.join(command)}", bold=True)
            failed |= bool(subprocess.run([sys.executable, *command]).returncode)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
