"""The real embedded server, as tests use it."""

import asyncio
from contextlib import contextmanager

from slipmat.client import Api, connect_to
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from tests.support.waiting import eventually


class Client(Api):
    """`get`, `post` and `call` raise refusals; `http` gives raw responses."""

    def scan(self, folder):
        """Register the folder if it is new, and scan it to the end. Returns the library's id."""
        known = [library for library in self.items("/api/libraries") if library["path"] == str(folder)]
        library = (
            known[0]
            if known
            else self.post("/api/libraries", {"name": folder.name, "path": str(folder), "type": "music"})
        )
        ended = self.finish(self.post(f"/api/libraries/{library['id']}/scan"))
        assert ended["status"] == "completed", ended
        return library["id"]

    def tracks(self, **filters):
        return list(self.items("/api/tracks", **filters))

    def drain(self):
        """Wait until no job is active. Returns the counts."""
        return eventually(lambda: (queue := self.get("/api/queue"))["remaining"] == 0 and queue)["counts"]


class Server(Client):
    def __init__(self, http, app):
        super().__init__(http)
        self.app = app
        """The services themselves, for what HTTP cannot reach."""

    def ask(self, command, workspace=EMBEDDED_WORKSPACE):
        return asyncio.run_coroutine_threadsafe(self.app.bus.ask(Caller(workspace), command), self.app.loop).result()


@contextmanager
def start_server(settings, *, analyse=False, **options):
    from slipmat.embedded import in_background

    with in_background(settings, analyse=analyse, **options) as app, connect_to(app.address) as api:
        yield Server(api.http, app)
