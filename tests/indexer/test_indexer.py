import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace

from slipmat_indexer import handlers
from slipmat_indexer.application import LEASE_SECONDS, Indexer
from slipmat_indexer.profile import Traits
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.contracts.reports import EMBEDDING_SIZE
from slipmat_shared.contracts.similarity import FindNext, FindSimilar
from slipmat_shared.errors import Refusal
from slipmat_shared.music.keys import Key
from slipmat_shared.storage.sqlite import SqliteDatabase

HOUSE = Traits(
    pcm_id="pcm",
    library_id="music",
    available=True,
    bpm=124,
    key=Key.A_MINOR,
    energy=6,
    vocals_in_intro=False,
    vocals_in_outro=False,
)


def vector(turn):
    return (1.0, float(turn), *[0.0] * (EMBEDDING_SIZE - 2))


@pytest.fixture
def open_indexer(settings):
    def open_it():
        stack.close()
        database = stack.enter_context(closing(SqliteDatabase(settings.data_dir / "log")))
        return Indexer(database, settings, stack.enter_context(closing(EdgeVectors(settings.data_dir / "vectors"))))

    with ExitStack() as stack:
        yield open_it


@pytest.fixture
def indexer(open_indexer):
    return open_indexer()


def change(indexer, id, act, workspace="mine"):
    with indexer.transaction():
        profile = indexer.profile(workspace, id)
        act(profile)
        indexer.save(profile)
    while indexer.write_points():
        pass


def add(indexer, turn=0, workspace="mine", **traits):
    id = new_id()
    change(indexer, id, lambda profile: profile.describe(replace(HOUSE, **{"pcm_id": id} | traits)), workspace)
    change(indexer, id, lambda profile: profile.place(profile.traits.pcm_id, vector(turn), 10), workspace)
    return id


def similar(indexer, id, **options):
    return [match.track_id for match in handlers.find_similar(indexer, Caller("mine"), FindSimilar(id, 10, **options))]


def following(indexer, id, **options):
    return handlers.find_next(indexer, Caller("mine"), FindNext(id, 10, **options))


def test_similar_tracks_come_nearest_first_from_the_callers_workspace_alone(indexer):
    track, far, near = add(indexer), add(indexer, 2), add(indexer, 0.5, library_id="other")
    theirs = add(indexer, workspace="theirs")
    assert similar(indexer, track) == [near, far]
    assert similar(indexer, track, library_id="music") == [far]
    assert similar(indexer, theirs) == []


def test_a_stale_worker_cannot_overwrite_a_newer_point(indexer):
    track = add(indexer)
    with pytest.raises(Refusal, match="changed during analysis"):
        change(indexer, track, lambda profile: profile.place(track, vector(5), job_requested_at=9))
    assert indexer.profile("mine", track).vector == vector(0)


@pytest.mark.parametrize("now", [None, replace(HOUSE, pcm_id="new audio")])
def test_a_stale_worker_cannot_bring_back_a_deleted_track_or_old_audio(indexer, now):
    track, other = add(indexer), add(indexer)
    change(indexer, other, lambda profile: profile.describe(now))
    with pytest.raises(Refusal):
        change(indexer, other, lambda profile: profile.place(other, vector(0), job_requested_at=11))
    assert similar(indexer, track) == []


def test_lost_vectors_come_back_from_the_log(open_indexer, settings):
    indexer = open_indexer()
    track, other = add(indexer), add(indexer, 1)
    shutil.rmtree(settings.data_dir / "vectors" / "segments")
    indexer = open_indexer()
    while indexer.write_points():
        pass
    assert similar(indexer, track) == [other]


def test_the_log_takes_writes_while_qdrant_is_called(indexer, monkeypatch):
    def take_the_lock():
        with indexer.transaction():
            return "written"

    results = []
    with ThreadPoolExecutor() as other_thread:
        monkeypatch.setattr(
            indexer.vectors, "write", lambda *_: results.append(other_thread.submit(take_the_lock).result(30))
        )
        add(indexer)
    assert results == ["written", "written"]


def test_a_replica_that_froze_while_writing_cannot_bring_back_a_deleted_point(indexer, settings, monkeypatch):
    track, other, write = add(indexer), add(indexer, 1), indexer.vectors.write
    replica = Indexer(indexer.database, settings, indexer.vectors)

    def freeze_then_write(points, removed):
        monkeypatch.undo()
        replica.clock = indexer.clock = lambda: indexer.database.now() + LEASE_SECONDS
        change(replica, other, lambda profile: profile.describe(None))
        write(points, removed)

    monkeypatch.setattr(indexer.vectors, "write", freeze_then_write)
    change(indexer, other, lambda profile: profile.place(other, vector(2), job_requested_at=11))
    assert similar(indexer, track) == []


def test_what_mixes_comes_before_what_only_sounds_alike(indexer):
    track = add(indexer)
    too_fast = add(indexer, 0.1, bpm=150)
    clashing = add(indexer, 0.1, key=Key.E_FLAT_MINOR)
    half_time = add(indexer, 0.5, bpm=62, key=Key.C_MAJOR, energy=7)
    add(indexer, available=False)
    add(indexer, pcm_id=track)
    matches = following(indexer, track)
    assert [match.track_id for match in matches] == [half_time, clashing, too_fast]
    assert matches[0].reasons == (
        "Same tempo at half time",
        "Compatible key, 8A to 8B",
        "Energy up 1",
        "Sounds 89% alike",
    )


def test_vocals_in_this_outro_and_that_intro_give_a_warning(indexer):
    track = add(indexer, vocals_in_outro=True)
    sung, plain = add(indexer, vocals_in_intro=True), add(indexer)
    assert [(match.track_id, len(match.warnings)) for match in following(indexer, track)] == [(plain, 0), (sung, 1)]


def ids(matches):
    return [match.track_id for match in matches]


def test_a_track_within_the_pitch_range_beats_any_that_is_not(indexer):
    track = add(indexer)
    far, silent = add(indexer, bpm=165), add(indexer, bpm=None, key=None)
    near = add(indexer, 9, bpm=131.5, key=Key.E_FLAT_MINOR, energy=1)
    matches = following(indexer, track)
    assert ids(matches) == [near, far, silent]
    assert matches[1].warnings == ("Beyond a pitch range of 8%",)


def test_without_key_lock_a_key_is_judged_as_it_will_sound(indexer):
    track = add(indexer)
    same_key, semitone_up = (add(indexer, bpm=124 * 2 ** (1 / 12), key=key) for key in (Key.A_MINOR, Key.B_FLAT_MINOR))
    assert ids(following(indexer, track)) == [same_key, semitone_up]
    best, _ = following(indexer, track, key_lock=False)
    assert best.track_id == semitone_up
    assert "Same key, 8A once it is pitched" in best.reasons


def test_matches_keep_to_a_pool_and_favour_known_pairs(indexer):
    track, best, played, outside, used = (add(indexer, bpm=bpm) for bpm in (124, 124, 125, 124, 124))
    options = {"among": [best, played, used], "excluded": [used]}
    assert ids(following(indexer, track, **options)) == [best, played]
    assert ids(following(indexer, track, **options, favoured={played: "Played", outside: "Played"})) == [played, best]


def test_a_bridge_mixes_with_both_its_neighbours(indexer):
    track, then = add(indexer), add(indexer, key=Key.B_MINOR)
    add(indexer)
    bridge = add(indexer, 1, key=Key.E_MINOR)
    assert ids(following(indexer, track, then_id=then, excluded=[then]))[0] == bridge
