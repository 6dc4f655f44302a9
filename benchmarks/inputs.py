"""Makes the slow inputs of a whole run ahead of time, on every core. A benchmark that finds none makes its own."""

import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks import duplicates_grouping, features, playback, search, sets
from benchmarks.made_up_collection import made_up_collection
from benchmarks.made_up_server import LARGE, made_up_server
from slipmat_shared import logs


def large_libraries(folder: Path, divisor: int) -> None:
    with made_up_server(LARGE // divisor, folder / "library"):
        pass  # its first start builds the read models
    shutil.copytree(folder / "library", folder / "duplicates")
    duplicates_grouping.write_prints(folder / "duplicates")


def other_inputs(folder: Path, divisor: int) -> None:
    for size in features.SIZES[: 1 if divisor > 1 else None]:
        with made_up_collection(folder, size):
            pass
    search.make_library(folder / "search", LARGE // divisor, random.Random(0))
    with made_up_server(sets.TRACKS // divisor, folder / "sets") as (server, data):
        sets.write_reports(data, server.tracks())
    playback.write_files(folder / "playback", playback.FORMATS, max(playback.MINUTES // divisor, 1))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--divisor", default=1, help="Make them this many times smaller, to try that it works.")
def main(folder: Path, divisor: int) -> None:
    logs.configure("warning", as_json=False)
    with ProcessPoolExecutor() as pool:
        for making in [pool.submit(make, folder, divisor) for make in (large_libraries, other_inputs)]:
            making.result()


if __name__ == "__main__":
    main()
