"""Times a stick of analysed tracks against copying and syncing their audio, through the real server.

    python -m benchmarks.stick FOLDER [--tracks 500] [--seconds 360]

FOLDER is for generated audio and is reused between runs. It needs twice the audio's size free. One track is really
analysed, and the others, which hold the same sound, are given its results.
"""

import io
import os
import shutil
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

import click
import mediafile
import numpy as np
from PIL import Image

from benchmarks.club import cool
from benchmarks.measuring import show, timed
from slipmat_analysis.native.measure import measure
from slipmat_shared import logs
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.report_store import ReportStore
from slipmat_shared.settings import Settings
from tests.exchange.dj import Dj
from tests.support.audio import write_beat
from tests.support.server import start_server
from tests.support.waiting import eventually

COPY = "cp -r, then sync"


def write_library(folder: Path, tracks: int, seconds: int) -> list[Path]:
    """Tagged 320 kbps MP3s, with one cover for each two."""
    paths = [folder / f"Künstler {number // 10}" / f"{number:05} Track.mp3" for number in range(tracks)]
    if not paths[-1].exists():
        audio = write_beat(paths[0], 128, seconds, kbps=320).read_bytes()
        for number, path in enumerate(paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(audio[:-8] + number.to_bytes(8))
            pixels, cover = np.random.default_rng(number // 2).integers(0, 256, (40, 40, 3), np.uint8), io.BytesIO()
            Image.fromarray(pixels).resize((600, 600)).save(cover, "JPEG")
            media = mediafile.MediaFile(path)
            media.update({"title": path.stem, "artist": path.parent.name, "album": f"Album {number // 2}"})
            media.images = [mediafile.Image(cover.getvalue())]
            media.save()
    return paths


def prepare(dj: Dj, first: Path, seconds: int, reports: ReportStore) -> None:
    dj.scan()
    measured = []
    measure(first, lambda _, columns: measured.append(columns))
    cues = [{"seconds": seconds * n / 9, "pad": n if n < 5 else None, "name": f"Cue {n}"} for n in range(8)]
    for path, track_id in dj.ids.items():
        reports.keep_columns(track_id, measured[0])
        dj.measure(path, duration_seconds=seconds)
        dj.prepare(path, cues=cues)
    eventually(lambda: all(track["art_id"] for track in dj.server.tracks()), 300)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--tracks", default=500)
@click.option("--seconds", default=360)
@click.option("--rounds", default=3)
def main(folder: Path, tracks: int, seconds: int, rounds: int) -> None:
    logs.configure("error", as_json=False)
    folder /= f"stick-{tracks}-{seconds}"
    for leftover in ("data", "out"):
        shutil.rmtree(folder / leftover, ignore_errors=True)
    paths, settings = write_library(folder / "music", tracks, seconds), Settings(data_dir=folder / "data", port=0)
    times = defaultdict(list)
    with start_server(settings) as server:
        dj = Dj(server, folder / "music", folder / "out")
        prepare(dj, paths[0], seconds, ReportStore(settings.workspace_dir(EMBEDDED_WORKSPACE)))
        show("audio", f"{tracks} MP3s, {sum(path.stat().st_size for path in paths) / 1e9:.2f} GB")

        def copy() -> None:
            subprocess.run(["cp", "-r", dj.music, dj.out], check=True)
            os.sync()

        def export(outcome: str) -> None:
            assert dj.export(to="stick")["summary"][outcome] == tracks

        steps = {COPY: copy, "stick": lambda: export("copied"), "stick again": lambda: export("unchanged")}
        for name, step in list(steps.items()) * rounds:
            if name != "stick again":
                shutil.rmtree(dj.out, ignore_errors=True)
            cool([*paths, *(path for path in dj.out.rglob("*") if path.is_file())])
            with timed(name) as timing:
                step()
            times[name].append(timing.seconds)
    for name, seconds_taken in times.items():
        median = statistics.median(seconds_taken)
        show(f"{name}, median", f"{median:.2f} s, {median / statistics.median(times[COPY]):.2f} copies")


if __name__ == "__main__":
    main()
