"""Fills a data folder with analysed tracks that have no audio, and the history that analysing them would leave."""

import os
import random
import time
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path

from slipmat.data_folder import DataFolder
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.ledger.pipeline import Pipeline
from slipmat_catalog.application import Catalog
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_exchange.application import Exchange
from slipmat_gateway.application import Gateway
from slipmat_indexer.application import Indexer
from slipmat_indexer.profile import Profile, Traits
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_indexer.sounds.tables import note_track
from slipmat_library.application import LibraryService
from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.contracts.reports import EMBEDDING_SIZE
from slipmat_shared.contracts.track_facts import Outline
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE as WORKSPACE
from slipmat_shared.music.keys import Key
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.support.tracks import audio_file, new_track, stage_result

# Their results name no real pipeline, so every server would queue them all for analysis.
os.environ["SLIPMAT_REANALYSE"] = "false"

GENRES = ("House", "Techno", "Drum & Bass", "Hip-Hop", "Disco", "Trance", "Dubstep", "Garage", "Ambient", "Funk")


class Names:
    """Made-up words, some far more common than others, as real ones are."""

    def __init__(self, chance: random.Random) -> None:
        syllables = [consonant + vowel for consonant in "bcdfghjklmnprstvz" for vowel in "aeiou"]
        self._chance = chance
        self._words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(30_000)]
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(self._words))))

    def phrase(self, words: int) -> str:
        return " ".join(self._chance.choices(self._words, cum_weights=self._weights, k=words)).title()


def made_up_music(chance: random.Random) -> dict[str, object]:
    return {
        "bpm": round(chance.gauss(126, 15), 2),
        "key": chance.choice(list(Key)),
        "energy": chance.randint(1, 10),
        "needs_review": chance.random() < 0.2,
        "vocal_score": chance.random(),
    }


def made_up_vector(chance: random.Random) -> tuple[float, ...]:
    return tuple(round(chance.gauss(0, 0.125), 5) for _ in range(EMBEDDING_SIZE))


def fill(data_dir: Path, tracks: int, seed: int) -> None:
    chance, folder, settings = random.Random(seed), DataFolder(data_dir), Settings(data_dir=data_dir)
    names = Names(chance)
    with ExitStack() as stack:
        stack.enter_context(folder.locked())
        stores = {source: stack.enter_context(closing(SqliteDatabase(folder.log(source)))) for source in Source}
        catalog, ledger = Catalog(stores[Source.CATALOG], settings), Ledger(stores[Source.ANALYSIS], settings)
        indexer = Indexer(stores[Source.INDEXER], settings, stack.enter_context(closing(EdgeVectors(folder.vectors))))
        # A data folder is whole only once every service has made its store.
        LibraryService(stores[Source.LIBRARY], settings)
        Exchange(stores[Source.EXCHANGE], settings)
        Gateway(stores[Source.GATEWAY], settings)
        for start in range(0, tracks, 1000):
            with catalog.transaction(), ledger.transaction(), indexer.transaction():
                for number in range(start, min(start + 1000, tracks)):
                    if number % 8 == 0:
                        album = {"artist": names.phrase(2), "album": names.phrase(2), "genre": chance.choice(GENRES)}
                    file = audio_file(path=f"{album['artist']}/{album['album']}/{number}.flac".encode())
                    entry = new_track(title=names.phrase(3), file=file, **album)
                    _analyse(entry, chance, catalog, ledger, indexer)
        with catalog.transaction(), ledger.transaction(), indexer.transaction():
            catalog.move_cursor(Source.ANALYSIS, ledger.head())
            ledger.move_cursor(Source.CATALOG, catalog.head())
            indexer.move_cursor(Source.CATALOG, catalog.head())
        while indexer.write_points() | indexer.linker.link_some(WORKSPACE):
            pass
        indexer.flush_points(stopping=True)


def _analyse(entry: TrackAggregate, chance: random.Random, catalog: Catalog, ledger: Ledger, indexer: Indexer) -> None:
    now, pcm_id = time.time() - chance.uniform(1e3, 1e7), new_id() * 2
    found = made_up_music(chance)
    pipeline, profile = Pipeline(entry.id, WORKSPACE), Profile(entry.id, WORKSPACE)
    pipeline.queue(RequestJobs({entry.id: 1}, Mode.FULL, False, new_id()).job(entry.id, now))
    for stage in Stage:
        result = stage_result(stage, pcm_id, **found)
        pipeline.start(pcm_id, now)
        pipeline.finish(result, now)
        if stage is not Stage.INDEX:
            entry.take_result(pipeline.job, stage, result)
            pipeline.confirm(entry.state.revision, now)
    profile.describe(Traits.of(Outline.of(entry.state)))
    profile.place(pcm_id, made_up_vector(chance), now)
    row = (entry.id, WORKSPACE, entry.state.revision, pcm_id, entry.state.file.library_id, entry.state.file.path)
    columns = "id, workspace, revision, pcm_id, library_id, path, basis_revision"
    ledger.database.execute(f"INSERT INTO tracks ({columns}) VALUES (?, ?, ?, ?, ?, ?, 1)", *row)
    note_track(indexer.database, WORKSPACE, entry.id, Outline.of(entry.state))
    catalog.save(entry)
    ledger.save(pipeline)
    indexer.save(profile)
