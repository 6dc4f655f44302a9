"""An evening's work from start to end: in Firefox, and against a cluster's stores."""

import json

import pytest

from tests.cluster.harness import Cluster
from tests.deploy.rendering import compose_containers, compose_services
from tests.support.audio import write_tone
from tests.support.waiting import eventually
from tests.web.chromium import PATIENCE_MS
from tests.web.firefox import open_firefox

pytestmark = pytest.mark.browser

TITLES = ".track-rows .title-cell a"


class ChromiumTab:
    """The methods of FirefoxTab, on a Playwright page."""

    def __init__(self, page):
        self.open, self.evaluate, self.click, self.back = page.goto, page.evaluate, page.click, page.go_back
        self._keyboard, self.errors = page.keyboard, []
        page.on("pageerror", self.errors.append)

    def press(self, *chords):
        for chord in chords:
            self._keyboard.press(chord)


def see(tab, selector, *expected):
    """Waits until the elements that match hold these texts."""

    def check():
        found = tab.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")
        seen = found, tab.evaluate("[...document.querySelectorAll('.notice, .note')].map((e) => e.textContent)")
        assert len(found) == len(expected), seen
        assert all(text in whole for text, whole in zip(expected, found, strict=True)), seen
        return True

    eventually(check, PATIENCE_MS / 1000, tolerate=AssertionError)


def write_music(folder):
    for number, title in enumerate(("Set One", "Set Two", "Set Three")):
        write_tone(folder / f"{number}.flac", 40 + number, 2, title=title)


def work_through_an_evening(tab, api, music):
    see(tab, "h1", "Tracks")
    tab.press("/", *"set", "Enter")
    see(tab, TITLES, "One", "Three", "Two")

    tab.press("4", "e", "Tab", *"Ada", "Enter")
    see(tab, ".cursor .artist-cell span", "Ada")
    assert [track["rating"] for track in api.tracks(q="ada")] == [4]

    tab.press("Control+a", "c", *"Night", "Enter")
    tab.click("#crate-tree a")
    see(tab, "h1", "Night")
    tab.press("ArrowDown", "Alt+ArrowDown", "Alt+ArrowDown", "Backspace")
    see(tab, TITLES, "Three", "Two")
    tab.press("Control+z")
    see(tab, TITLES, "Three", "Two", "One")

    tab.press("End", "Space", "Enter")
    see(tab, "h1", "Set One")
    see(tab, "#player .time", "0:02 / 0:02")
    see(tab, "#musical dt:first-child", "")
    tab.press("1")
    see(tab, "#cues li", "A")
    tab.back()
    see(tab, ".cursor .title-cell", "Set One")

    tab.press("Shift+Delete")
    see(tab, "dialog .primary:enabled", "Remove from the library")  # the box moves as the preview arrives
    tab.click("dialog input[type=checkbox]")
    see(tab, "dialog .primary:enabled", "Move to the trash")
    tab.click("dialog .primary")
    see(tab, TITLES, "Three", "Two")
    see(tab, "dialog")  # The track leaves the list before its file is moved.
    assert not (music / "0.flac").exists()
    tab.click("a[href='/library/trash']")
    tab.click("[aria-label='Restore Set One']")
    eventually((music / "0.flac").exists)

    tab.click("a[href='/library/activity']")
    see(tab, ".action:nth-child(2)", "Restored")
    assert tab.errors == []


def test_in_firefox(server, music, tmp_path_factory):
    write_music(music)
    server.scan(music)
    with open_firefox(tmp_path_factory.mktemp("firefox")) as tab:
        tab.open(f"{server.app.address.url}/sign-in?token={server.app.address.token}")
        work_through_an_evening(tab, server, music)


@pytest.mark.servers
@pytest.mark.timeout(600)
def test_against_postgresql_mongodb_and_rabbitmq(request, browser, tool, tmp_path):
    with Cluster(compose_containers(compose_services(tool, tmp_path)), tmp_path, request).running() as cluster:
        write_music(cluster.music / "ada")
        gateway = cluster.start("gateway")
        for name in ("library", "catalog", "exchange", "analysis", "indexer"):
            cluster.start(name)
        cluster.wait_until_ready()
        api = cluster.client(gateway, "ada")
        api.scan(cluster.music / "ada")
        with browser.new_context(extra_http_headers={"Authorization": api.http.headers["Authorization"]}) as context:
            tab = ChromiumTab(context.new_page())
            tab.open(str(api.http.base_url.join("/library")))
            work_through_an_evening(tab, api, cluster.music / "ada")
