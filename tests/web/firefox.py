"""Headless Firefox, driven through WebDriver BiDi. Playwright drives only its own build of Firefox."""

import itertools
import json
import os
import signal
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.waiting import eventually
from tests.web.chromium import PATIENCE_MS, find_browser

KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Control": "\ue009",
    "Alt": "\ue00a",
    "Escape": "\ue00c",
    "Space": " ",
    "End": "\ue010",
    "ArrowDown": "\ue015",
    "Delete": "\ue017",
}
"""WebDriver's code points for keys that are not characters."""
PREFERENCES = {
    "media.autoplay.default": 0,
    "media.cubeb.force_mock_context": True,  # A test machine has no sound card, and the clock must still run.
    # Whatever else Firefox would ask the internet goes to a closed port of this machine.
    "network.proxy.type": 1,
    **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
    **{f"network.proxy.{scheme}_port": 9 for scheme in ("http", "ssl")},
}


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.errors = []
        """What scripts threw or logged as errors."""
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.create", type="tab")["context"]
        self._send("browsingContext.setViewport", context=self._tab, viewport={"width": 1400, "height": 800})

    def open(self, url):
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def back(self):
        self.evaluate("history.back()")

    def evaluate(self, expression):
        script = f"JSON.stringify(({expression}) ?? null)"
        answer = self._send("script.evaluate", expression=script, target={"context": self._tab}, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def press(self, *chords):
        actions = []
        for chord in chords:
            keys = [KEYS.get(name, name) for name in chord.split("+")]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self._perform("key", actions)

    def click(self, selector):
        box = f"document.querySelector({json.dumps(selector)})?.getBoundingClientRect()"
        found = eventually(lambda: self.evaluate(box))
        middle = {"x": round(found["x"] + found["width"] / 2), "y": round(found["y"] + found["height"] / 2)}
        presses = [{"type": step, "button": 0} for step in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", **middle}, *presses])

    def _perform(self, device, actions):
        self._send(
            "input.performActions", context=self._tab, actions=[{"type": device, "id": device, "actions": actions}]
        )

    def _send(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE_MS / 1000))).get("id") != id:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def open_firefox(profile):
    program = find_browser("firefox-esr", "firefox")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, start_new_session=True, **quiet) as firefox:
        try:
            announcement = profile / "WebDriverBiDiServer.json"
            server = eventually(lambda: json.loads(announcement.read_text()), tolerate=(OSError, ValueError))
            address = f"ws://{server['ws_host']}:{server['ws_port']}/session"
            with connect(address, proxy=None, open_timeout=PATIENCE_MS / 1000, ping_interval=None) as socket:
                yield FirefoxTab(socket)
        finally:
            os.killpg(firefox.pid, signal.SIGKILL)
