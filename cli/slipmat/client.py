"""How commands reach the API: the server that is running on the data folder, else services started for them."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click
import httpx2 as httpx

from slipmat.data_folder import Address, DataFolder
from slipmat.terminal import printable
from slipmat_shared import logs
from slipmat_shared.errors import Refusal, unavailable
from slipmat_shared.settings import Settings, from_environment

QUIET_WAIT_SECONDS = 3
PARKED_SECONDS = 15
"""How long a command waits for a parked operation: long enough for a few retries."""


class Api:
    """Each call returns the parsed body, or raises the problem as a Refusal."""

    def __init__(self, http: httpx.Client) -> None:
        self.http = http

    def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self.http.request(method, path, **options)
        except httpx.TransportError as error:
            raise unavailable("The server does not answer.") from error
        return check(response).json() if response.content else None

    def get(self, path: str, **parameters: Any) -> Any:
        return self.call("GET", path, params={name: value for name, value in parameters.items() if value is not None})

    def post(self, path: str, body: Any = None) -> Any:
        return self.call("POST", path, json=body)

    def items(self, path: str, **parameters: Any) -> Iterator[Any]:
        """Every item of a list, page by page."""
        page = self.get(path, limit=1000, **parameters)
        yield from page["items"]
        while page["next_cursor"]:
            page = self.get(path, limit=1000, cursor=page["next_cursor"], **parameters)
            yield from page["items"]

    def progress(self, operation_id: str) -> Iterator[Any]:
        """The operation every half a second, and lastly as it ended. One that stays parked is not waited for."""
        done, moved_at = 0, time.monotonic()
        while (operation := self.get(f"/api/operations/{operation_id}", wait=0.5))["status"] == "running":
            if operation["reason"] != "parked" or operation["done"] != done:
                done, moved_at = operation["done"], time.monotonic()
            elif time.monotonic() - moved_at > PARKED_SECONDS:
                raise Refusal(409, "parked", operation["detail"])
            yield operation
        yield operation

    def finish(self, accepted: Any) -> Any:
        """Wait for the operation that a 202 named, and return it as it ended."""
        *_, ended = self.progress(accepted["operation"])
        return ended


def check(response: httpx.Response) -> httpx.Response:
    if response.is_error:
        if response.headers.get("content-type") != "application/problem+json":
            raise Refusal(response.status_code, "not_slipmat", f"The server answered {response.status_code}.")
        problem = json.loads(response.read())
        extra = {name: problem[name] for name in problem.keys() - {"type", "title", "status", "reason", "detail"}}
        raise Refusal(response.status_code, problem["reason"], problem["detail"], extra)
    return response


@contextmanager
def connect_to(address: Address) -> Iterator[Api]:
    headers = {"Authorization": f"Bearer {address.token}"}
    # No proxy may see the token. Loading certificates takes longer than a whole request to loopback.
    secure = address.url.lower().startswith("https:")
    with httpx.Client(base_url=address.url, headers=headers, timeout=None, trust_env=secure, verify=secure) as http:
        yield Api(http)


@contextmanager
def connect(*, analyse: bool = False) -> Iterator[Api]:
    # Services that live for one command have no business watching folders.
    settings = from_environment(Settings, port=0, watch=False)
    with ExitStack() as stack:
        yield stack.enter_context(connect_to(_find_or_start(stack, settings, analyse)))


def _find_or_start(stack: ExitStack, settings: Settings, analyse: bool) -> Address:
    """Whoever holds the folder is alive, and either starting, stopping or at work. So there is no deadline."""
    folder, say_so_at = DataFolder(settings.data_dir), time.monotonic() + QUIET_WAIT_SECONDS
    while True:
        address = _join(stack, folder, analyse) if folder.in_use() else _start(stack, settings, analyse)
        if address:
            return address
        if time.monotonic() > say_so_at:
            click.echo(f"Waiting for another Slipmat, which is using {printable(folder.path)} ...", err=True)
            say_so_at = math.inf
        time.sleep(0.1)


def _join(stack: ExitStack, folder: DataFolder, analyse: bool) -> Address | None:
    with ExitStack() as visit:
        address = visit.enter_context(folder.as_guest())
        # Another command's services would wait for us to finish, while we waited for analysis that they do not do.
        if address is None or (analyse and address.for_one_command and not address.analyses):
            return None
        stack.enter_context(visit.pop_all())
        return address


def _start(stack: ExitStack, settings: Settings, analyse: bool) -> Address | None:
    from slipmat.embedded import in_background
    from slipmat.interpreter import tune_interpreter

    logs.configure("warning", as_json=settings.log_json)
    tune_interpreter()
    try:
        app = stack.enter_context(in_background(settings, analyse=analyse, for_one_command=True))
    except Refusal as refusal:
        if refusal.reason != "data_folder_busy":
            raise
        return None
    notice = "Waiting for another command, which is using this one's services. Ctrl-C stops both."
    stack.callback(DataFolder(settings.data_dir).outlast_guests, lambda: click.echo(notice, err=True))
    return app.address
