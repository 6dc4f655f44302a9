"""What a second analysis may change, and what it must leave."""

import asyncio
from types import SimpleNamespace

import pytest

from slipmat_analysis import identity
from slipmat_analysis.ledger import refreshing
from slipmat_catalog.tracks.predictions import note_export
from slipmat_shared.contracts.counting import TempoRange
from slipmat_shared.contracts.jobs import JobState, Priority
from slipmat_shared.contracts.offers import AnswerOffers, SetTempoRange, TracksExported
from slipmat_shared.contracts.track_commands import AddCue, ReviewTrack
from slipmat_shared.contracts.tracks import Cue
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key

OLD, NEW = Grid((Segment(0.1, 128),)), Grid((Segment(0.1, 128, beat_in_bar=3),))


def cue(world, track):
    world.ask(AddCue(track, Cue(seconds=15.1, pad=0)))


def export(world, track):
    with world.catalog.transaction():
        note_export(world.catalog, SimpleNamespace(workspace=EMBEDDED_WORKSPACE, event=TracksExported((track,))))


def analyse_again(world, track, **result):
    world.request(track)
    world.run_job(track, **result)
    return world.track(track)


def answer(world, track, accept):
    world.ask(AnswerOffers([track], accept))
    world.run_tasks()
    return world.track(track)


def test_a_grid_that_nothing_rests_on_is_replaced(world):
    track = analyse_again(world, world.analysed_track(), grid=NEW)
    assert (track.shown.grid, track.offer) == (NEW, None)


@pytest.mark.parametrize("pcm_id", ["pcm", "the same sound from another decoder"])
@pytest.mark.parametrize("rest_on", [cue, export])
def test_a_grid_that_work_rests_on_is_kept_and_the_new_one_offered(world, rest_on, pcm_id):
    rest_on(world, id := world.analysed_track())
    track = analyse_again(world, id, pcm_id=pcm_id, grid=NEW, key=Key.C_MAJOR)
    assert (track.shown.grid, track.offer.grid, track.shown.key) == (OLD, NEW, Key.C_MAJOR)


@pytest.mark.parametrize("grid", [Grid((Segment(0.102, 128),)), None], ids=["nearly the same", "none"])
def test_a_grid_is_kept_without_a_question_where_there_is_nothing_to_offer(world, grid):
    cue(world, id := world.analysed_track())
    track = analyse_again(world, id, grid=grid)
    assert (track.shown.grid, track.offer) == (OLD, None)


@pytest.mark.parametrize(("accept", "grid"), [(True, NEW), (False, OLD)])
def test_an_answer_leaves_the_cues_and_can_be_undone(world, accept, grid):
    cue(world, id := world.analysed_track())
    before = analyse_again(world, id, grid=NEW)
    answered = answer(world, id, accept)
    assert (answered.shown.grid, answered.offer, answered.cues) == (grid, None, before.cues)
    world.undo_latest()
    assert (world.track(id).shown, world.track(id).offer) == (before.shown, before.offer)


def test_approving_the_kept_grid_ends_the_offer(world):
    cue(world, id := world.analysed_track())
    world.ask(ReviewTrack(id, analyse_again(world, id, grid=NEW).revision))
    assert world.track(id).offer is None
    assert answer(world, id, accept=True).shown.grid == OLD


def test_a_tag_settles_the_octave_and_the_users_range_outranks_it(world):
    world.run_job(id := world.add_track(bpm=87), bpm=174.0)
    assert world.track(id).shown.bpm == 87
    world.ask(SetTempoRange(TempoRange(100, 199)))
    assert analyse_again(world, id, bpm=174.0).shown.bpm == 174


def refresh(world):
    async def ask(caller, query):
        return world.ask(query, caller.workspace)

    return asyncio.run(refreshing.refresh_some(world.ledger, SimpleNamespace(ask=ask)))


def test_after_an_upgrade_tracks_are_analysed_again_a_few_at_a_time_behind_new_work(world, monkeypatch):
    old = [world.analysed_track() for _ in range(3)]
    assert not refresh(world)
    monkeypatch.setattr(identity, "musical_pipeline", lambda: "upgraded")
    monkeypatch.setattr(refreshing, "MOST_WAITING", 2)

    assert refresh(world)
    queued = [id for id in old if world.job(id).state.active]
    assert [world.job(id).priority for id in queued] == [Priority.REFRESH] * 2
    new = world.add_track()
    assert world.offers()[0].work.track_id == new

    for id in (new, *queued):
        world.run_job(id)
    assert refresh(world)
    assert [id for id in old if world.job(id).state.active] == [id for id in old if id not in queued]
    assert not refresh(world)


def test_an_outdated_track_whose_file_is_missing_waits_for_it(world, monkeypatch):
    world.change_track(id := world.analysed_track(), lambda track: track.lose())
    monkeypatch.setattr(identity, "musical_pipeline", lambda: "upgraded")
    refresh(world)
    assert world.job(id).state is JobState.CANCELLED
    world.change_track(id, lambda track: track.observe(track.state.file, track.state.tags))
    assert world.job(id).state is JobState.QUEUED
