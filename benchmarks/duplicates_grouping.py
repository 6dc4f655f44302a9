"""How long it takes to group a large library from nothing but its sound prints, and to list the groups.

    python -m benchmarks.duplicates_grouping [--tracks N] [--keep DIR]

The library is made up, and has no audio files to decode. Each copy and each Clean edit in it is compared with its
original for real, by the prints of one made-up song of four minutes.
"""

import tempfile
import time
import zlib
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from benchmarks.measuring import show, timed
from slipmat.data_folder import DataFolder
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.native.measure import measure
from slipmat_analysis.sound_print import take_print
from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_indexer.sounds.tables import State
from slipmat_shared import logs
from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.contracts.sounds import LANDMARKS, PRINT_BANDS, SoundPrint
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE as WORKSPACE
from slipmat_shared.report_store import ReportStore
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.duplicates.songs import MUTED_AT, padded, song
from tests.support.audio import write_audio
from tests.support.server import start_server
from tests.support.tracks import new_track, stage_result
from tests.support.waiting import eventually

SONG_SECONDS = 240
PATTERN = ("song", "copy", "song", "copy", "song", "clean", *["alone"] * 14)
"""So a tenth of the tracks are copies, and a twentieth are Clean edits, each of the track before."""
SHARED_LANDMARKS = 16
HASH_VALUES = 1 << 26
"""Real hashes are not evenly spread, so these are drawn from fewer, and unrelated tracks share some."""


@cache
def made_up_prints() -> dict[str, SoundPrint]:
    whole, clean = song(seconds=SONG_SECONDS), song(seconds=SONG_SECONDS, muted=[MUTED_AT])
    with tempfile.TemporaryDirectory() as folder:
        sounds = {"song": whole, "copy": padded(whole / 2, 1.234), "clean": clean}
        prints = {
            kind: take_print(measure(write_audio(Path(folder, "a.wav"), audio))[1]) for kind, audio in sounds.items()
        }
    # No other track is compared, unless by chance, so theirs can be small and spare the disk.
    return prints | {"alone": replace(prints["song"], bands=zlib.compress(bytes(PRINT_BANDS)), attack=b"")}


def fill(settings: Settings, tracks: int) -> None:
    """It goes on where an earlier run stopped."""
    if not settings.data_dir.exists():
        with start_server(settings):
            pass  # it makes every service's store
    reports = ReportStore(settings.workspace_dir(WORKSPACE))
    folder, earlier = DataFolder(settings.data_dir), np.zeros(0)
    with ExitStack() as stack:
        catalog = Catalog(stack.enter_context(closing(SqliteDatabase(folder.log(Source.CATALOG)))), settings)
        ledger = Ledger(stack.enter_context(closing(SqliteDatabase(folder.log(Source.ANALYSIS)))), settings)
        for start in range(len(catalog.track_ids(WORKSPACE)), tracks, 1000):
            chance, prints = np.random.default_rng(start), made_up_prints()
            with catalog.transaction():
                for number in range(start, min(start + 1000, tracks)):
                    kind, track = PATTERN[number % len(PATTERN)], measured_track(number)
                    landmarks = chance.integers(HASH_VALUES, size=LANDMARKS).astype("<u4")
                    if kind in ("copy", "clean"):
                        landmarks[:SHARED_LANDMARKS] = earlier[:SHARED_LANDMARKS]
                    earlier = landmarks
                    reports.keep_print(track.state.pcm_id, replace(prints[kind], landmarks=landmarks.tobytes()))
                    catalog.save(track)
        with ledger.transaction():
            ledger.move_cursor(Source.CATALOG, catalog.head())


def measured_track(number: int) -> TrackAggregate:
    track = new_track(artist=f"Artist {number // 8}", title=f"Title {number}")
    job = RequestJobs({track.id: 1}, Mode.NATIVE, False, new_id()).job(track.id, time.time())
    track.take_result(job, Stage.NATIVE, stage_result(Stage.NATIVE, new_id() * 2))
    return track


@click.command(help=__doc__)
@click.option("--tracks", default=100_000, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the library here, so that a later run reuses it.")
def main(tracks: int, keep: Path | None) -> None:
    logs.configure("warning", as_json=False)
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(data_dir=keep or Path(scratch, "data"), port=0, watch=False, reanalyse=False)
        fill(settings, tracks)
        with start_server(settings) as server:
            indexer = server.app.indexer
            eventually(lambda: server.get("/api/duplicates/summary")["compared"] == tracks, 3600)
            show("tracks", f"{tracks:,}")
            with indexer.transaction():
                indexer.database.execute("DELETE FROM sound_links")
                indexer.database.execute("UPDATE recordings SET state = ?, landmarks = NULL", State.NEW.value)
            started = time.process_time()
            with timed(f"grouping {tracks:,} tracks from their prints", tracks):
                while indexer.linker.link_some(WORKSPACE):
                    pass
            show("processor time for that", f"{time.process_time() - started:.1f} s")
            for kind in ("copies", "versions"):
                with timed(f"the first page of {kind}"):
                    page = server.get("/api/duplicates", kind=kind)
                show(f"groups of {kind}", f"{page['total']:,}")
                with timed(f"one track's {kind}"):
                    server.get("/api/duplicates", kind=kind, track_id=page["items"][0]["keep"])


if __name__ == "__main__":
    main()
