import asyncio
from collections import Counter
from unittest.mock import Mock

import pytest

from slipmat_analysis.ledger import dispatcher
from slipmat_shared.contracts.jobs import Presence, ReportPresence, Stage, StageFailure, StartStage
from slipmat_shared.errors import Refusal, unavailable
from slipmat_shared.messaging.local import LocalBus
from tests.support.tracks import audio_file


def offered(world):
    return [offer.work.track_id for offer in world.offers()]


def claims(world, queue, count):
    """The workspaces of the next jobs, as one worker takes them from the broker's queue."""
    taken = []
    while len(taken) < count:
        queue += world.offers()
        if assignment := world.ask(StartStage(queue.pop(0).work, "token")):
            taken.append(assignment.work.workspace)
    return taken


@pytest.mark.parametrize("busy", ["a", "abcdefgh"])
def test_a_new_track_is_next_however_many_have_a_backlog(world, busy):
    for workspace in busy * 6:
        world.add_track(workspace)
    queue = []
    assert claims(world, queue, len(busy)) == list(busy)
    queue += world.offers()
    assert len(queue) == 2
    world.now += 1
    world.add_track("quiet")
    assert claims(world, queue, 1) == ["quiet"]
    assert Counter(claims(world, queue, 5 * len(busy))) == dict.fromkeys(busy, 5)


def test_new_tracks_do_not_overtake_each_other(world):
    queue = []
    for workspace in "abc":
        world.now += 1
        world.add_track(workspace)
        queue += world.offers()
    assert claims(world, queue, 3) == list("abc")


def test_workspaces_with_a_backlog_take_turns_whoever_asked_first(world):
    for workspace in "aaaabbbbcccc":
        world.add_track(workspace)
    assert "".join(claims(world, [], 12)) == "abc" * 4


def test_the_queue_has_a_message_ready_for_every_slot(world):
    world.ask(ReportPresence("worker", Presence((Stage.NATIVE,), slots=5, second_opinion=False)))
    for workspace in "abcd" * 2:
        world.add_track(workspace)
    assert len(world.offers()) == 6


def test_a_workspace_alone_keeps_every_worker_busy(world):
    tracks, started = [world.add_track() for _ in range(7)], []
    while batch := offered(world):
        started += [world.start(track)[0].track_id for track in batch]
    assert started == tracks


def test_uploads_and_picked_tracks_go_before_a_scans_backlog(world):
    backlog = [world.add_track() for _ in range(4)]
    upload = world.add_track(uploaded=True)
    world.request(backlog[-1])
    assert offered(world) == [backlog[-1], upload]


def test_a_workspaces_libraries_share_its_two_places_in_the_order_of_asking(world):
    tracks = [world.add_track(file=audio_file(library_id=library)) for library in "babc"]
    assert offered(world) == tracks[:2]


def test_the_native_stage_pauses_while_the_neural_one_is_far_behind(world, monkeypatch):
    monkeypatch.setattr(dispatcher, "MAX_HANDOVERS", 1)
    tracks = [world.add_track() for _ in range(3)]
    for track in tracks[:2]:
        world.run_stage(track)
    assert [offer.work.stage for offer in world.offers()] == ["neural", "neural"]


def test_dispatching_takes_no_more_queries_with_more_busy_workspaces(world, monkeypatch):
    queue = []

    def queries_to_dispatch_one_job(workspaces):
        for workspace in workspaces * 5:
            world.add_track(workspace)
        claims(world, queue, 1)
        with monkeypatch.context() as patch:
            patch.setattr(world.ledger.database, "execute", execute := Mock(wraps=world.ledger.database.execute))
            queue.extend(world.offers())
        assert len(queue) == 2
        return execute.call_count

    assert queries_to_dispatch_one_job("a") == queries_to_dispatch_one_job("bcdefghi")


def test_a_job_unclaimed_after_sixty_seconds_is_published_again(world):
    track = world.add_track()
    assert offered(world) == [track]
    world.now += 59
    assert offered(world) == []
    world.now += 1
    assert offered(world) == [track]


def test_retries_neither_jump_the_limit_nor_hold_up_the_backlog(world):
    tracks = [world.add_track() for _ in range(5)]
    for track in tracks[:3]:
        world.run_stage(track, StageFailure("storage", "Later."))
    offers = world.offers()
    assert Counter(offer.delayed for offer in offers) == {True: 1, False: 1}
    world.start(tracks[3])
    assert offered(world) == [tracks[4]]


def test_work_that_the_broker_did_not_take_is_offered_as_soon_as_it_returns(world):
    class BrokerDown(LocalBus):
        async def offer(self, work, *, delayed=False):
            raise unavailable("Down.")

    track = world.add_track()
    with pytest.raises(Refusal):
        asyncio.run(dispatcher.dispatch(world.ledger, BrokerDown()))
    assert offered(world) == [track]
