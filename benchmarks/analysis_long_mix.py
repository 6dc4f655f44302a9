"""Peak memory and CPU time of one worker on mixes of growing length.

    python -m benchmarks.analysis_long_mix FOLDER

Needs Linux, and the ffmpeg program, which joins the folder's MP3 files (all of one sample rate)
over and over without encoding.
"""

import subprocess
import tempfile
from pathlib import Path

import click
import psutil

from tests.support.command import serving


def cost(mix: Path, data: Path) -> str:
    """Of the server's worker, which is the largest of its processes."""
    with serving(data) as server:
        server.scan(mix.parent)
        assert server.drain()["completed"] == 1
        minutes = server.tracks()[0]["duration_seconds"] / 60
        worker = max(psutil.Process(server.process.pid).children(), key=peak_megabytes)
        return f"{minutes:4.0f} min: {sum(worker.cpu_times()[:2]):5.1f} s of CPU, peak {peak_megabytes(worker):.0f} MB"


def peak_megabytes(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--minutes", multiple=True, default=(30, 180), show_default=True)
def main(folder: Path, minutes: tuple[int, ...]) -> None:
    tracks = sorted(folder.rglob("*.mp3"))
    with tempfile.TemporaryDirectory() as scratch:
        playlist, mix = Path(scratch, "playlist.txt"), Path(scratch, "music", "mix.mp3")
        mix.parent.mkdir()
        for number, track in enumerate(tracks):
            Path(scratch, f"{number}.mp3").symlink_to(track)
        playlist.write_text("".join(f"file {number}.mp3\n" for number in range(len(tracks))) * max(minutes))
        for length in minutes:
            command = ["ffmpeg", "-y", "-v", "fatal", "-f", "concat", "-i", playlist, "-vn", "-c", "copy"]
            subprocess.run([*command, "-t", str(60 * length), mix], check=True, stdin=subprocess.DEVNULL)
            click.echo(cost(mix, Path(scratch, f"data-{length}")))


if __name__ == "__main__":
    main()
