"""One DJ's long work gives way to the others."""

import asyncio
import math

import pytest

from slipmat_gateway import traffic
from slipmat_gateway.traffic import Traffic
from slipmat_shared.contracts.messages import AwaitTurn, Caller, Source, Turn
from slipmat_shared.messaging.pacing import SMALL_STEP_ITEMS
from tests.support.tracks import new_track


@pytest.fixture(autouse=True)
def nobody_leaves(monkeypatch):
    monkeypatch.setattr(traffic, "PRESENT_SECONDS", math.inf)


def turn_of(site, user):
    asking = site.app.bus.ask(Caller(user.workspace), AwaitTurn(Source.CATALOG, 0, 1))
    return asyncio.run_coroutine_threadsafe(asking, site.app.loop).result()


def test_long_work_takes_small_steps_once_another_dj_is_there(site):
    busy, catalog = site.user("busy"), site.app.catalog
    with catalog.transaction():
        catalog.save(*(tracks := [new_track(busy.workspace) for _ in range(100)]))
    busy.call("PATCH", f"/api/tracks/{tracks[0].id}", json={"rating": 1})
    assert turn_of(site, busy) is Turn.ALONE

    site.user("quiet")
    busy.finish(busy.call("PATCH", "/api/tracks", json={"search": "", "add_labels": ["all"], "wait": False}))
    assert turn_of(site, busy) is Turn.AMONG_OTHERS
    commits = [size for (size,) in catalog.database.execute("SELECT last - first + 1 FROM action_facts")]
    assert sum(commits) == 101
    assert max(commits) == SMALL_STEP_ITEMS


@pytest.mark.anyio
async def test_it_waits_for_the_requests_of_others_and_not_for_its_own(monkeypatch):
    monkeypatch.setattr(traffic, "BRIEF_SECONDS", math.inf)
    monkeypatch.setattr(traffic, "LONGEST_WAIT_SECONDS", math.inf)
    requests = Traffic()
    with requests.request("busy"):
        with requests.request("quiet"):
            waiting = asyncio.create_task(requests.give_way("busy"))
            await asyncio.sleep(0.02)
            assert not waiting.done()
        await waiting


@pytest.mark.anyio
@pytest.mark.parametrize("unlimited", ["BRIEF_SECONDS", "LONGEST_WAIT_SECONDS"])
async def test_a_request_that_never_ends_does_not_stop_it(monkeypatch, unlimited):
    monkeypatch.setattr(traffic, unlimited, math.inf)
    requests = Traffic()
    with requests.request("listening"):
        await asyncio.wait_for(requests.give_way("busy"), 60)
