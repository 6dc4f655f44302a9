"""A folder through `slipmat analyze`, then through the server, both on every core and both from a cold process.

python -m benchmarks.analysis_throughput FOLDER
"""

import shutil
import tempfile
import time
from pathlib import Path

import click

from benchmarks.measuring import show, timed
from tests.support.command import serving, slipmat


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, music = Path(scratch, "data"), Path(scratch, "music")
        shutil.copytree(folder, music)  # which also warms the page cache
        slipmat(data, "analyze", min(music.rglob("*.mp3")))  # compiles whatever has not been
        with timed("slipmat analyze") as direct:
            files = len(slipmat(data, "analyze", "--json", music).stdout.splitlines())
        with serving(data) as server:
            with timed("the server, from scan to the last job") as served:
                server.scan(music)
                while server.get("/api/queue")["remaining"]:
                    time.sleep(0.2)
            jobs = list(server.items("/api/jobs", state="completed"))
        assert len(jobs) == files
        assert not any(stage["reused"] for job in jobs for stage in job["stages"]), "Some files hold the same audio"
    show(f"the server's share of that throughput, {files} files", f"{direct.seconds / served.seconds:.0%}")


if __name__ == "__main__":
    main()
