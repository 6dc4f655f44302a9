"""What an open page costs does not depend on how many other people use the server."""

import asyncio
import json
from types import SimpleNamespace

from slipmat_gateway.api import queue
from tests.support.tracks import new_track
from tests.support.waiting import eventually


def add_track(server, workspace):
    with server.app.catalog.transaction():
        server.app.catalog.save(new_track(workspace))


def test_an_open_event_stream_counts_again_only_for_its_own_workspaces_events(server, monkeypatch):
    periods, recounts = [], []

    async def short_period(_seconds):
        periods.append(True)
        await asyncio.sleep(0.01)

    count_again = queue._queue
    monkeypatch.setattr(queue, "asyncio", SimpleNamespace(sleep=short_period))
    monkeypatch.setattr(queue, "STREAM_SECONDS", 10**6)
    monkeypatch.setattr(queue, "LIVE_REFRESH_SECONDS", 10**6)
    monkeypatch.setattr(queue, "_queue", lambda workspace: recounts.append(True) or count_again(workspace))
    with server.http.stream("GET", "/api/events") as stream:
        events = (json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["remaining"] == 0
        for number in range(30):
            add_track(server, f"dj {number}")
        eventually(lambda: sum(server.app.ledger.backlog().values()) == 30)
        asyncio.run_coroutine_threadsafe(server.app.reads_show_everything(), server.app.loop).result()
        passed = len(periods)
        eventually(lambda: len(periods) > passed + 2)
        assert len(recounts) == 1

        add_track(server, "default")
        assert next(events)["remaining"] == 1
