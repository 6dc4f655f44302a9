"""How long it takes to group a large library from nothing but its sound prints, and to list the groups.

    python -m benchmarks.duplicates_grouping [--tracks N] [--data DIR]

The library is made up, and has no audio files to decode. Each copy and each Clean edit in it is compared with its
original for real, by the prints of one made-up song of four minutes.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from benchmarks import made_up_library
from benchmarks.made_up_prints import made_up_prints
from benchmarks.made_up_server import LARGE, data_option
from benchmarks.measuring import show, timed
from slipmat.data_folder import DataFolder
from slipmat.interpreter import tune_interpreter
from slipmat_indexer.application import Indexer
from slipmat_indexer.sounds.tables import State
from slipmat_shared import logs
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE as WORKSPACE
from slipmat_shared.report_store import ReportStore
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.support.server import start_server

SONG_SECONDS = 240


def write_prints(data: Path) -> None:
    """Prints that are there already stay."""
    reports = ReportStore(Settings(data_dir=data).workspace_dir(WORKSPACE))
    with closing(SqliteDatabase(DataFolder(data).log(Source.INDEXER))) as log:
        pcm_ids = [pcm_id for (pcm_id,) in log.execute("SELECT pcm_id FROM sound_tracks ORDER BY track_id")]
    if not reports.has_print(pcm_ids[-1]):
        for pcm_id, sound_print in zip(pcm_ids, made_up_prints(SONG_SECONDS, among=20), strict=False):
            reports.keep_print(pcm_id, sound_print)


def forget_links(indexer: Indexer) -> None:
    while indexer.linker.link_some(WORKSPACE):
        pass  # so that no batch is under way
    with indexer.transaction():
        indexer.database.execute("DELETE FROM sound_links")
        indexer.database.execute("UPDATE recordings SET state = ?, landmarks = NULL", State.NEW.value)


@click.command(help=__doc__)
@click.option("--tracks", default=LARGE, show_default=True)
@data_option
def main(tracks: int, data: Path | None) -> None:
    logs.configure("warning", as_json=False)
    tune_interpreter()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(data_dir=data or Path(scratch, "data"), port=0, watch=False, reanalyse=False)
        if not settings.data_dir.exists():
            made_up_library.fill(settings.data_dir, tracks, seed=0)
        write_prints(settings.data_dir)
        with start_server(settings) as server:
            forget_links(server.app.indexer)
            tracks, started = server.get("/api/tracks")["total"], time.process_time()
            with timed(f"grouping {tracks:,} tracks from their prints", tracks):
                while server.app.indexer.linker.link_some(WORKSPACE):
                    pass
            show("processor time for that", f"{time.process_time() - started:.1f} s")
            assert server.get("/api/duplicates/summary")["compared"] == tracks
            for kind in ("copies", "versions"):
                with timed(f"the first page of {kind}"):
                    page = server.get("/api/duplicates", kind=kind)
                show(f"groups of {kind}", f"{page['total']:,}")
                with timed(f"one track's {kind}"):
                    server.get("/api/duplicates", kind=kind, track_id=page["items"][0]["keep"])


if __name__ == "__main__":
    main()
