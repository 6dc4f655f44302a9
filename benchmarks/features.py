"""Times each feature through its page in Chromium, through the API, and from the command line.

    python -m benchmarks.features [--tracks 500 --tracks 25000] [WORD...]

With words, it times only the features whose names hold one of them.
"""

import shlex
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import click
from playwright.sync_api import JSHandle, Page

from benchmarks.made_up_collection import Collection, made_up_collection
from tests.support.command import slipmat
from tests.support.server import Client
from tests.web.chromium import open_browser

SIZES = (500, 25_000)
ROUNDS, ENOUGH_SECONDS = 3, 1
QUERY = "genre:house bpm:100..140 energy>=3 -dirty"
FILL = """(field, value) => {
  field.value = value;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}"""


class Click(NamedTuple):
    selector: str


class Fill(NamedTuple):
    selector: str
    value: str


Step = str | Click | Fill
"""A text is a path to open, or a selector to wait for."""
ROWS, DONE, CONFIRM = ".track-rows .title-cell a", ".notice.good", Click("dialog[open] button.primary:enabled")


def press(command: str) -> Click:
    return Click(f"[data-command={command}]:enabled")


class Feature(NamedTuple):
    name: str
    page: list[Step]
    api: Callable[[], object]
    command: str
    before: Callable[[], object] = lambda: None
    """Untimed. Whatever the feature then changes is undone afterwards."""


def features(library: Collection) -> list[Feature]:
    server, folder, post = library.server, library.folder, library.server.post
    the_set, pool, gig = library.set_id, library.pool_id, library.gig_id
    xml, out, transfer, export = folder / "rekordbox.xml", folder / "out", "/library/transfer", "#export-form "
    owned = library.tracks[:: max(len(library.tracks) // 100, 1)][:100]
    wanted = "\n".join(f"{t['artist']} - {t['title'][:: -1 if n % 2 else 1]}" for n, t in enumerate(owned))
    (folder / "requests.txt").write_text(wanted)

    def run(path: str, body: Any = None) -> None:
        ended = server.finish(post(path, body))
        assert ended["status"] == "completed", ended

    def edit(crate_id: str) -> None:
        server.call("PATCH", "/api/tracks", json={"crate_id": crate_id, "details": {"comment": str(time.time())}})

    def write_tags() -> None:
        plans = post("/api/tags/write/preview", {"crate_id": the_set})["items"]
        run("/api/tags/write", {"digests": {plan["track_id"]: plan["digest"] for plan in plans}})

    def merge_all() -> None:
        groups = [{"keep": group["keep"], "merge": group["track_ids"][1:]} for group in server.items("/api/duplicates")]
        run("/api/duplicates/merge", {"groups": groups})

    def exporting(name: str, to: str, crate_id: str | None) -> Feature:
        choices = {"set": crate_id or "", "to": to, "where": "folder", "folder": str(out)}
        fields = [Fill(f"{export}[name={field}]", value) for field, value in choices.items()]
        return Feature(
            name,
            [
                transfer,
                f"{export}[name=set] option[value='{pool}']",
                *fields,
                Click(f"{export}.primary"),
                "#export-result .info",
            ],
            partial(run, "/api/exports", {"to": to, "crate_id": crate_id, "folder": str(out)}),
            f"export --to {to} --out {out}" + (f" --crate {crate_id}" if crate_id else ""),
            partial(shutil.rmtree, out, ignore_errors=True),
        )

    def listing(name: str, page: str, shown: str, path: str, command: str) -> Feature:
        return Feature(name, [f"/library{page}", shown], lambda: server.call("GET", path), command)

    search, misspelt = urlencode({"q": QUERY}), "q=orignal"
    return [
        listing("Search", f"?{search}", ROWS, f"/api/tracks?{search}", f"search '{QUERY}' --limit 100"),
        listing(
            "The nearest spelling", f"?{misspelt}", "#advice button", f"/api/search/advice?{misspelt}", "search orignal"
        ),
        Feature(
            "A request list of 100",
            ["/library/requests", Fill("#list textarea", wanted), Click("#list .primary"), "#matches li"],
            partial(post, "/api/request-list", {"text": wanted}),
            f"requests {folder / 'requests.txt'}",
        ),
        listing("Activity", "/activity", "li.action", "/api/activity", "activity"),
        Feature(
            "Undoing an edit of the pool",
            ["/library/activity", Click("li.action button"), DONE],
            lambda: run(f"/api/activity/{latest_action(server)}/undo"),
            "undo",
            partial(edit, pool),
        ),
        listing("The trash", "/trash", "#removed li", "/api/trash", "trash list"),
        Feature(
            "Restoring all of the trash",
            ["/library/trash", press("restoreAll"), DONE],
            partial(run, "/api/trash/restore", {"all": True}),
            "trash restore --all",
        ),
        Feature(
            "Suggested fixes for every track",
            ["/library/tidy", "#proposals li"],
            partial(post, "/api/tags/preview", {"search": ""}),
            "tags suggest --search ''",
        ),
        Feature(
            "Writing the set's tags",
            [
                f"/library/crates/{the_set}",
                ROWS,
                press("selectAll"),
                press("tidy"),
                "#proposals [role=status], #proposals li",
                press("writeTags"),
                CONFIRM,
                DONE,
            ],
            write_tags,
            "tags write --search crate:Set --yes",
            partial(edit, the_set),
        ),
        listing("Copies", "/duplicates", "#groups li", "/api/duplicates", "duplicates"),
        listing(
            "Versions",
            "/duplicates?kind=versions",
            "#groups li",
            "/api/duplicates?kind=versions",
            "duplicates --kind versions",
        ),
        Feature(
            "Merging all copies",
            ["/library/duplicates", press("mergeAll"), CONFIRM, DONE],
            merge_all,
            "duplicates merge --all",
        ),
        listing("The pool's tracks", f"/crates/{pool}", ROWS, f"/api/crates/{pool}/tracks", "crate show Pool"),
        Feature(
            "Planning the set",
            [f"/library/crates/{the_set}", ROWS, press("plan"), ".plan-columns"],
            partial(post, f"/api/crates/{the_set}/plan", {}),
            "crate plan Set",
        ),
        Feature(
            "Setting the pool's cues",
            [f"/library/crates/{pool}", ROWS, press("selectAll"), press("setCues"), CONFIRM, DONE],
            partial(run, "/api/cues/suggested", {"crate_id": pool}),
            "cues suggested --crate Pool",
        ),
        listing("Gigs", "/gigs", "#gigs li", "/api/gigs", "gigs list"),
        listing("One gig", f"/gigs/{gig}", "li.play", f"/api/gigs/{gig}", f"gigs show {gig}"),
        listing("The audit", "/audit", "#disagreements li", "/api/audit", "audit list"),
        listing("Links", "/transfer", "#in-step-lists li", "/api/links", "links"),
        Feature(
            "Previewing an import",
            [
                transfer,
                Fill("#import-form [name=path]", str(xml)),
                Click("#import-controls > .row > button"),
                "#import-result dl",
            ],
            partial(run, "/api/imports/from-path", {"path": str(xml), "preview": True}),
            f"import {xml} --preview",
        ),
        exporting("The pool for rekordbox", "rekordbox", pool),
        exporting("The set as a stick", "stick", the_set),
    ]


def latest_action(server: Client) -> str:
    return str(server.get("/api/activity", limit=1)["items"][0]["id"])


def walk(page: Page, steps: list[Step]) -> None:
    def found(selector: str) -> JSHandle:
        """Playwright's own waits look less and less often, and this one looks at every frame."""
        return page.wait_for_function("selector => document.querySelector(selector)", arg=selector)

    for step in steps:
        match step:
            case Click(selector):
                found(selector).evaluate("element => element.click()")
            case Fill(selector, value):
                found(selector).evaluate(FILL, value)
            case path if path.startswith("/"):
                page.goto(path)
            case selector:
                found(selector)


@contextmanager
def undone_afterwards(server: Client) -> Iterator[None]:
    before = latest_action(server)
    yield
    if (action := latest_action(server)) != before:
        server.finish(server.post(f"/api/activity/{action}/undo"))


def median_seconds(server: Client, feature: Feature, way: Callable[[], object]) -> float:
    """Something slow is timed once, and anything else a few times."""
    times: list[float] = []
    while len(times) < ROUNDS and sum(times) < ENOUGH_SECONDS:
        feature.before()
        with undone_afterwards(server):
            started = time.perf_counter()
            way()
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_features(library: Collection, words: tuple[str, ...]) -> None:
    http = library.server.http
    with open_browser() as browser:
        headers = {"Authorization": http.headers["authorization"]}
        page = browser.new_page(base_url=str(http.base_url), extra_http_headers=headers)
        page.set_default_timeout(120_000)
        for feature in features(library):
            if not words or any(word in feature.name.lower() for word in words):
                command = partial(slipmat, library.folder / "data", *shlex.split(feature.command))
                cells = []
                for way in (partial(walk, page, feature.page), feature.api, command):
                    cells.append(f"{median_seconds(library.server, feature, way):8.2f}")
                    page.goto("about:blank")  # an open page would load itself again after every change
                click.echo(f"{feature.name:<36}{''.join(cells)}")


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option("--tracks", "sizes", multiple=True, default=SIZES, show_default=True)
@click.option("--keep", type=click.Path(resolve_path=True, path_type=Path), help="Keep the libraries here.")
def main(words: tuple[str, ...], sizes: tuple[int, ...], keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            with made_up_collection(keep or Path(scratch), size) as library:
                click.echo(f"\n{f'Seconds, with {size:,} tracks':<36}{'Page':>8}{'API':>8}{'Command':>8}")
                time_features(library, words)


if __name__ == "__main__":
    main()
