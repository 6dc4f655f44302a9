"""Peak memory and CPU time of one worker on mixes of growing length.

    python -m benchmarks.analysis_long_mix FOLDER

Needs the ffmpeg program, which joins the folder's MP3 files (all of one sample rate) over and over without encoding.
"""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click

from slipmat.commands.analyze import analyse_file


def cost(warm_up: Path, mix: Path) -> str:
    analyse_file(str(warm_up))
    start = time.process_time()
    minutes = analyse_file(str(mix))["duration_seconds"] / 60
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return f"{minutes:4.0f} min: {seconds:5.1f} s of CPU, {seconds / minutes:.3f} s a minute, peak {megabytes:.0f} MB"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--minutes", multiple=True, default=(30, 180), show_default=True)
def main(folder: Path, minutes: tuple[int, ...]) -> None:
    tracks = sorted(folder.rglob("*.mp3"))
    with tempfile.TemporaryDirectory() as scratch:
        playlist, mix = Path(scratch, "playlist.txt"), Path(scratch, "mix.mp3")
        for number, track in enumerate(tracks):
            Path(scratch, f"{number}.mp3").symlink_to(track)
        playlist.write_text("".join(f"file {number}.mp3\n" for number in range(len(tracks))) * max(minutes))
        for length in minutes:
            command = ["ffmpeg", "-y", "-v", "fatal", "-f", "concat", "-i", playlist, "-vn", "-c", "copy"]
            subprocess.run([*command, "-t", str(60 * length), mix], check=True, stdin=subprocess.DEVNULL)
            with ProcessPoolExecutor(1, get_context("spawn")) as worker:
                print(worker.submit(cost, tracks[0], mix).result(), flush=True)


if __name__ == "__main__":
    main()
