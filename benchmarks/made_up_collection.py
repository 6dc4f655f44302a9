"""A made-up library that has been in use: files with untidy tags, copies, crates, gigs, an import and a trash."""

import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchmarks.made_up_files import generate
from benchmarks.made_up_library import GENRES, Names, made_up_music, made_up_vector
from benchmarks.made_up_prints import made_up_prints
from slipmat.data_folder import DataFolder
from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_indexer.application import Indexer
from slipmat_indexer.profile import Traits
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.contracts.track_facts import Outline
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE as WORKSPACE
from slipmat_shared.report_store import ReportStore
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.exchange.dj import Dj, collection, entry, playlist
from tests.support.command import serving
from tests.support.server import Client
from tests.support.tracks import musical_report, stage_result

SET_TRACKS, PRINT_SECONDS = 50, 30
UNTIDY = ("{}", "{}", "{}", "{}", "{}", "{}", "{} (Original Mix)", "{} ft Somebody", "{}  www.pool.example")


@dataclass
class Collection:
    server: Client
    folder: Path
    """It holds `data`, `music` and `rekordbox.xml`, which lists a tenth of the tracks."""
    tracks: list[Any]
    set_id: str
    pool_id: str
    """A crate of a tenth of the tracks. The set's are among them."""
    gig_id: str


@contextmanager
def made_up_collection(parent: Path, size: int) -> Iterator[Collection]:
    """One that an earlier run has left under that folder is used as it is."""
    folder = parent / f"collection-{size}"
    data, chance = folder / "data", random.Random(0)
    if is_new := not data.exists():
        generate(folder / "music", size, names=_names(chance))
        with serving(data, "--no-analysis") as server:
            server.scan(folder / "music")
            server.post("/api/jobs/cancel")
        _analyse(data, chance)
    with serving(data, "--no-analysis") as server:
        if is_new:
            while server.get("/api/duplicates/summary")["compared"] < size:
                time.sleep(1)
            _use(server, folder, chance)
        crates = {crate["name"]: crate["id"] for crate in server.items("/api/crates")}
        gig_id = server.get("/api/gigs")["items"][0]["id"]
        yield Collection(server, folder, server.tracks(sort="added"), crates["Set"], crates["Pool"], gig_id)


def _names(chance: random.Random) -> Iterator[dict[str, str]]:
    names = Names(chance)
    for number in count():
        if number % 10 == 0:
            genre = chance.choice((str, str, str, str.lower))(chance.choice(GENRES))
            album = {"artist": names.phrase(2), "album": names.phrase(2), "genre": genre}
        yield album | {"title": chance.choice(UNTIDY).format(names.phrase(3))}


def _analyse(data: Path, chance: random.Random) -> None:
    """Gives each track a result and a print, and the pool's tracks a report as well."""
    folder, settings, prints = DataFolder(data), Settings(data_dir=data), made_up_prints(PRINT_SECONDS, among=80)
    reports, now = ReportStore(settings.workspace_dir(WORKSPACE)), time.time()
    with (
        closing(SqliteDatabase(folder.log(Source.CATALOG))) as catalog_log,
        closing(SqliteDatabase(folder.log(Source.INDEXER))) as indexer_log,
        closing(EdgeVectors(folder.vectors)) as vectors,
    ):
        catalog, indexer = Catalog(catalog_log, settings), Indexer(indexer_log, settings, vectors)
        with catalog.transaction(), indexer.transaction():
            tracks = catalog.find_many(TrackAggregate, sorted(catalog.track_ids(WORKSPACE)))
            for number, track in enumerate(tracks.values()):
                job = RequestJobs({track.id: 1}, Mode.FULL, False, new_id()).job(track.id, now)
                result = stage_result(Stage.NEURAL, new_id() * 2, **made_up_music(chance))
                track.take_result(job, Stage.NEURAL, result)
                reports.keep_print(result.pcm_id, next(prints))
                if number < len(tracks) // 10:
                    reports.keep(musical_report(result))
                profile = indexer.profile(WORKSPACE, track.id)
                profile.describe(Traits.of(Outline.of(track.state)))
                profile.place(result.pcm_id, made_up_vector(chance), now)
                catalog.save(track)
                indexer.save(profile)


def _use(server: Client, folder: Path, chance: random.Random) -> None:
    tracks = sorted(server.tracks(), key=lambda track: track["id"])
    ids, tenth = [track["id"] for track in tracks], len(tracks) // 10
    server.post("/api/crates", {"name": "Pool", "track_ids": ids[:tenth]})
    server.post("/api/crates", {"name": "Set", "track_ids": chance.sample(ids[:tenth], min(SET_TRACKS, tenth))})
    for week in range(len(ids) // 250 + 1):
        played = chance.sample(ids, SET_TRACKS)
        server.post("/api/crates", {"name": f"Week {week}", "track_ids": played})
        server.post("/api/gigs", {"track_ids": played, "played_on": str(date(2020, 1, 3) + timedelta(weeks=week))})
    # Every track's tempo is said to be 128, so the audit has much to ask about.
    work = '<TEMPO Inizio="0.025" Bpm="128.00" Metro="4/4" Battito="1"/><POSITION_MARK Type="0" Start="30" Num="0"/>'
    listed = [quote(str(folder / "music" / track["path"])) for track in tracks[tenth : 2 * tenth]]
    entries = (entry(path, work, TrackID=number, Tonality="Fm") for number, path in enumerate(listed))
    (folder / "rekordbox.xml").write_text(collection(*entries, playlists=playlist("Theirs", *range(tenth))))
    Dj(server, None, None).bring_in_path(folder / "rekordbox.xml", link=True)
    trashing = {"track_ids": ids[-len(ids) // 50 :], "delete_files": True, "trash": True}
    server.finish(server.post("/api/deletions", trashing))
