"""The indexer's links, on both modes' databases."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from slipmat_analysis.features import FeatureExtractor
from slipmat_analysis.sound_print import take_print
from slipmat_indexer.application import Indexer
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_indexer.sounds import handlers, tables
from slipmat_shared.contracts.messages import Caller, Source
from slipmat_shared.contracts.sounds import Comparisons, CountComparisons, FindLinks
from slipmat_shared.contracts.track_facts import Outline
from slipmat_shared.report_store import ReportStore
from slipmat_shared.sound.groups import families
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.duplicates.songs import padded, song
from tests.support.audio import RATE
from tests.support.tracks import new_track


@pytest.fixture(scope="module")
def prints():
    def print_of(samples):
        extractor = FeatureExtractor(RATE)
        extractor.feed(samples)
        return take_print(extractor.finish())

    return {"song": print_of(song()), "copy": print_of(padded(song() / 2, 0.3)), "other": print_of(song(1))}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def indexer(request, settings):
    if request.param == "postgres":
        database = request.getfixturevalue("postgres_database")(Source.INDEXER)
    else:
        database = SqliteDatabase(settings.data_dir / "log")
    with closing(database), closing(EdgeVectors(settings.data_dir / "vectors")) as vectors:
        yield Indexer(database, settings, vectors)


def test_links_follow_analysis_removal_and_replacement_within_one_workspace(indexer, prints):
    def note(track_id, pcm_id, workspace="ours", **changes):
        outline = replace(Outline.of(new_track().state), pcm_id=pcm_id, **changes)
        with indexer.transaction():
            tables.note_track(indexer.database, workspace, track_id, outline)

    def analyse(track_id, pcm_id, workspace="ours"):
        ReportStore(indexer.settings.workspace_dir(workspace)).keep_print(pcm_id, prints[pcm_id])
        note(track_id, pcm_id, workspace)

    def linked(*track_ids):
        links = handlers.find_links(indexer, Caller("ours"), FindLinks(list(track_ids), every_link=not track_ids))
        return sorted(sorted(ids) for ids in families(links) if len(ids) > 1)

    analyse("a", "song")
    analyse("b", "other")
    analyse("theirs", "copy", "theirs")
    note("c", "copy")
    assert linked() == []
    assert handlers.count_comparisons(indexer, Caller("ours"), CountComparisons()) == Comparisons(2, 0)

    analyse("c", "copy")
    note("d", "other")
    assert linked() == [["a", "c"], ["b", "d"]]
    assert linked("c") == [["a", "c"]]
    assert linked("theirs") == []

    note("c", "copy", deleted=True)
    assert linked("a") == []
    note("c", "copy")
    assert linked("a") == [["a", "c"]]

    note("c", None)
    assert linked("a") == []
    assert indexer.database.execute("SELECT * FROM sound_links") == []
    assert indexer.linker.waiting_workspaces() == ["theirs"]
