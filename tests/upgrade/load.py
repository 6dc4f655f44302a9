"""A DJ who keeps working through a rollout, on whichever gateways are up, and remembers what was acknowledged."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import httpx2 as httpx

from tests.support.audio import write_tone

PAUSE_SECONDS = 0.3


class Load:
    def __init__(self, client, track_ids, folder):
        self.clients = [client]
        self.answers = Counter()
        self.longest_wait_seconds = 0
        self._track_ids, self._folder = track_ids, folder
        self._crates, self._uploads, self._comments = [], [], {}
        self._turns = count()

    @contextmanager
    def running(self):
        stop = threading.Event()

        def work():
            for number in count():
                if stop.wait(PAUSE_SECONDS):
                    return
                self._round(number)

        with ThreadPoolExecutor() as thread:
            working = thread.submit(work)
            try:
                yield
            finally:
                stop.set()
            working.result()

    def check(self, client):
        """Whatever was acknowledged is there, and nothing is there twice."""
        crates = Counter(crate["name"] for crate in client.items("/api/crates"))
        assert {name: crates[name] for name in self._crates} == dict.fromkeys(self._crates, 1)
        assert set(crates.values()) == {1}
        paths = Counter(track["path"] for track in client.tracks())
        assert {name: paths[name] for name in self._uploads} == dict.fromkeys(self._uploads, 1)
        for id, possible in self._comments.items():
            assert client.get(f"/api/tracks/{id}")["comment"] in possible

    def _round(self, number):
        name, track = f"Crate {number}", self._track_ids[number % len(self._track_ids)]
        if self._send("POST", "/api/crates", name, json={"name": name, "track_ids": [track]}):
            self._crates.append(name)
        self._comments.setdefault(track, {""}).add(name)
        if self._send("PATCH", f"/api/tracks/{track}", name, json={"comment": name}):
            self._comments[track] = {name}
        if number % 5 == 0:
            upload = write_tone(self._folder / f"upload {number}.wav", 1000 + number, seconds=1, channels=1)
            if self._send("POST", "/api/uploads", name, files={"files": (upload.name, upload.read_bytes())}):
                self._uploads.append(upload.name)

    def _send(self, method, path, key, **options):
        """True if it was acknowledged. As the pages do, it repeats a write for as long as the server is away."""
        started = time.monotonic()
        while time.monotonic() < started + 180:
            client = (clients := self.clients)[next(self._turns) % len(clients)]
            try:
                response = client.http.request(method, path, headers={"Idempotency-Key": f"{path} {key}"}, **options)
            except httpx.TransportError:
                continue
            self.answers[response.status_code] += 1
            if response.status_code != 503:
                self.longest_wait_seconds = max(self.longest_wait_seconds, time.monotonic() - started)
                return response.is_success and '"refused"' not in response.text
            time.sleep(PAUSE_SECONDS)
        raise TimeoutError(f"{method} {path} never got through")
