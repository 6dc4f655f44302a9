"""An embedded server on a made-up library, as several benchmarks need one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from benchmarks import made_up_library
from tests.support.command import serving
from tests.support.server import Client

LARGE = 100_000

data_option = click.option(
    "--data", type=click.Path(path_type=Path), help="Keep the made-up library here, to use again."
)


@contextmanager
def made_up_server(tracks: int, data: Path | None) -> Iterator[tuple[Client, Path]]:
    """Gives the server and its data folder. A folder that is there already is used as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        data = data or Path(scratch) / "data"
        if not data.exists():
            made_up_library.fill(data, tracks, seed=0)
        with serving(data, "--no-analysis") as server:
            yield server, data
