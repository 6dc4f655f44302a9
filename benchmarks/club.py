"""Times a bundle against a plain copy, and the import of a large rekordbox collection, through the real server.

    python -m benchmarks.club bundle FOLDER [--tracks 500] [--seconds 300]
    python -m benchmarks.club import FOLDER [--tracks 40000]

FOLDER is for generated audio and is reused between runs. The bundle benchmark needs twice its audio's size free.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import click

from benchmarks.measuring import Timing, show, timed
from slipmat_shared import logs
from slipmat_shared.settings import Settings
from tests.exchange.dj import Dj, collection, entry, playlist
from tests.support.audio import write_tone
from tests.support.server import start_server


def write_library(folder: Path, tracks: int, content: bytes) -> list[Path]:
    paths = [folder / f"Künstler {number // 10}" / f"{number:05} Track.mp3" for number in range(tracks)]
    for number, path in enumerate(paths):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content[:-8] + number.to_bytes(8))
    os.sync()
    return paths


def cool(paths: list[Path]) -> None:
    """Both sides read from the disk, as they do with a library that is larger than memory."""
    os.sync()
    for path in paths:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bundle(dj: Dj, tracks: int, seconds: int, rounds: int) -> None:
    second = write_tone(
        dj.out.with_name("tone.mp3"), seconds=1, kbps=320, muxer={"write_xing": "0", "id3v2_version": "0"}
    )
    paths = write_library(dj.music, tracks, second.read_bytes() * seconds)
    dj.scan()
    print(f"{tracks} MP3s, {sum(path.stat().st_size for path in paths) / 1e9:.2f} GB; peak memory {peak_mb():.0f} MB")
    times: defaultdict[str, list[Timing]] = defaultdict(list)

    @contextmanager
    def round_of(name: str) -> Iterator[None]:
        with timed(name) as timing:
            yield
        times[name].append(timing)

    for _ in range(rounds):
        cool(paths)
        with round_of("cp -r, then sync"):
            subprocess.run(["cp", "-r", dj.music, dj.out], check=True)
            os.sync()
        shutil.rmtree(dj.out)
        cool(paths)
        with round_of("folder"):
            assert dj.export()["summary"]["copied"] == tracks
        cool(list(dj.exported()))
        with round_of("folder again"):
            assert dj.export()["summary"]["unchanged"] == tracks
        shutil.rmtree(dj.out)
        cool(paths)
        with round_of("ZIP"):
            assert dj.export(folder=None, base_path="/Set")["summary"]["copied"] == tracks
        for archive in dj.server.app.catalog.settings.data_dir.rglob("*.zip"):
            archive.unlink()
    medians = {name: statistics.median(timing.seconds for timing in rounds) for name, rounds in times.items()}
    for name, median in medians.items():
        show(f"{name}, median", f"{median:.2f} s, {median / medians['cp -r, then sync']:.2f} copies")


def prepare_import(folder: Path, tracks: int) -> None:
    shutil.rmtree(folder / "scanned", ignore_errors=True)
    with start_server(Settings(data_dir=folder / "scanned", port=0, watch=False)) as server:
        scan_and_write_collection(Dj(server, folder / "music", folder / "out"), tracks)


def scan_and_write_collection(dj: Dj, tracks: int) -> None:
    paths = write_library(dj.music, tracks, write_tone(dj.out.with_name("tone.mp3"), seconds=0.2).read_bytes())
    dj.scan()
    cues = "".join(f'<POSITION_MARK Name="Cue {n}" Type="0" Start="{n * 30}.025" Num="{n - 2}"/>' for n in range(1, 7))
    markers = [f'<TEMPO Inizio="{n * 4}.025" Bpm="128.00" Metro="4/4" Battito="1"/>' for n in range(50)]
    entries = (
        entry(
            quote(f"C:/Music/{path.relative_to(dj.music)}"),
            "".join(markers[: 1 if number % 10 else 50]) + cues,
            TrackID=number,
            Name=f"Song {number}",
            Artist=path.parent.name,
            Album=f"Album {number // 10}",
            Genre="House",
            Comments="A comment",
            AverageBpm="128.00",
            Tonality="Fm",
            Rating=153,
            DateAdded="2022-04-09",
            Year=2020,
            Label="Label",
            Kind="MP3 File",
            BitRate=320,
        )
        for number, path in enumerate(paths)
    )
    playlists = "".join(
        playlist(f"List {start}", *range(start, min(start + 200, tracks))) for start in range(0, tracks, 80)
    )
    xml = dj.out.with_name("rekordbox.xml")
    xml.write_text(collection(*entries, playlists=playlists))
    print(f"{tracks} tracks, {xml.stat().st_size / 1e6:.0f} MB of XML")


def time_commands(folder: Path, tracks: int) -> None:
    """Each is a process of its own that starts the services, so its time and its memory are the whole cost."""
    moving_in = ("import", folder / "rekordbox.xml", "--map", f"C:/Music={folder / 'music'}")
    for name, words, changed in (
        ("preview", (*moving_in, "--preview"), tracks),
        ("import", moving_in, tracks),
        ("import again", moving_in, 0),
    ):
        summary = run_command(name, folder, *words)
        assert (summary["matched_by_path"], summary["tracks_changed"]) == (tracks, changed), summary
    assert run_command("export", folder, "export", "--to", "rekordbox", "--out", folder / "out")["tracks"] == tracks
    assert run_command("import that export", folder, "import", folder / "out/rekordbox.xml")["tracks_changed"] == 0


def run_command(name: str, folder: Path, *words: str | Path) -> dict:
    environment = os.environ | {"SLIPMAT_DATA_DIR": str(folder / "data")}
    started = time.perf_counter()
    command = [sys.executable, "-m", "slipmat", *words, "--json"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    show(name, f"{seconds:.1f} s, {cpu_seconds:.1f} s of CPU, peak memory {usage.ru_maxrss / 1024:.0f} MB")
    return json.loads(output)["summary"]


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


@click.command(help=__doc__)
@click.argument("benchmark", type=click.Choice(["bundle", "import"]))
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--tracks", type=int)
@click.option("--seconds", default=300)
@click.option("--rounds", default=3)
def main(benchmark: str, folder: Path, tracks: int | None, seconds: int, rounds: int) -> None:
    logs.configure("warning", as_json=False)
    tracks = tracks or {"bundle": 500, "import": 40_000}[benchmark]
    folder /= f"{benchmark}-{tracks}-{seconds}"
    for leftover in ("data", "out"):
        shutil.rmtree(folder / leftover, ignore_errors=True)
    if benchmark == "bundle":
        with start_server(Settings(data_dir=folder / "data", port=0, watch=False)) as server:
            bundle(Dj(server, folder / "music", folder / "out"), tracks, seconds, rounds)
        print(f"peak memory {peak_mb():.0f} MB")
        return
    if not (folder / "rekordbox.xml").exists():
        # In another process, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(prepare_import, folder, tracks).result()
    shutil.copytree(folder / "scanned", folder / "data")
    time_commands(folder, tracks)


if __name__ == "__main__":
    main()
