"""Times random queries in the search language, over HTTP, on an embedded server that holds many tracks.

python -m benchmarks.search --tracks 100000 --music FOLDER

Searching reads only the read models, so the made-up tracks are put straight into those.
"""

import asyncio
import random
import string
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from benchmarks.large_library import many_times_over
from benchmarks.made_up_library import GENRES, Names
from benchmarks.made_up_server import LARGE, data_option
from benchmarks.measuring import show, time_calls
from slipmat.data_folder import DataFolder
from slipmat_gateway.projections.crates import CRATES
from slipmat_gateway.projections.tracks import SORTABLE, TRACKS
from slipmat_gateway.projector import TABLES
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.store import Put
from slipmat_shared.contracts.crates import Crate, CrateEntry, CrateKind
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.contracts.tracks import Details, Tags, Track
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE as WORKSPACE
from slipmat_shared.music.keys import Key
from tests.support.command import serving
from tests.support.server import Client
from tests.support.tracks import audio_file, musical_summary, native_summary

MIXES = ("", "", "", " (Original Mix)", " (Extended Mix)", " (Clean)", " (Dirty)", " (Radio Edit)")
TAGS = ("peak", "warm up", "closing", "vocal", "classic", "tool")
CRATE_NAMES = ("friday", "wedding", "sunrise")


def made_up_tracks(size: int, chance: random.Random) -> list[Track]:
    names, tracks, now = Names(chance), [], time.time()
    record_labels = [names.phrase(2) for _ in range(500)]
    measured = {"basis_revision": 1, "revision": 3, "native": native_summary()}
    for number in range(size):
        if number % 8 == 0:
            album = Details(
                artist=names.phrase(2),
                album=names.phrase(2),
                genre=chance.choice(GENRES),
                record_label=chance.choice(record_labels),
                year=chance.randint(1975, 2026),
            )
        details = replace(
            album,
            title=names.phrase(3) + chance.choice(MIXES),
            comment=names.phrase(4) if chance.random() < 0.3 else None,
            labels=tuple(chance.sample(TAGS, chance.choice((0, 0, 1, 2)))),
            rating=chance.randint(0, 5),
        )
        kind = chance.choice(("mp3", "flac"))
        path = f"{album.artist}/{album.album}/{number % 8 + 1:02} {details.title}.{kind}".encode()
        bpm, key = round(chance.gauss(126, 15), 2), chance.choice(list(Key))
        track = Track(
            id=new_id(),
            added_at=now - chance.uniform(0, 1e8),
            file=audio_file(path=path, container=kind, codec=kind),
            tags=Tags(details=details),
            musical=musical_summary(bpm, key, energy=chance.randint(1, 10), vocal_score=chance.random()),
            **measured,  # type: ignore[arg-type]
        )
        tracks.append(track)
    return tracks


def make_library(data: Path, size: int, chance: random.Random) -> None:
    with serving(data, "--no-analysis"):
        pass
    asyncio.run(fill(data, size, chance))


async def fill(data: Path, size: int, chance: random.Random) -> None:
    tracks = made_up_tracks(size, chance)
    models = SqliteReadModels(DataFolder(data).read_models, TABLES)
    puts: list[Put[Any]] = [Put(TRACKS, track.id, WORKSPACE, track) for track in tracks]
    for name in CRATE_NAMES:
        entries = tuple(CrateEntry(track.id, track.id) for track in chance.sample(tracks, 300))
        crate = Crate(
            id=name, revision=1, name=name, kind=CrateKind.CRATE, parent_id=None, entries=entries, created_at=0
        )
        puts.append(Put(CRATES, name, WORKSPACE, crate))
    for start in range(0, len(puts), 1000):
        mark = await models.mark(Source.CATALOG)
        await models.apply(mark, mark.position, puts[start : start + 1000])
    await models.close()


def queries(tracks: list[Any], chance: random.Random) -> dict[str, Callable[[], dict[str, str]]]:
    """Each call gives the parameters of a new request."""

    def typed(field: str) -> str:
        text: str = chance.choice(tracks)[field]
        return text[: chance.randint(2, len(text))]

    def word(field: str) -> str:
        return str(chance.choice(chance.choice(tracks)[field].split()).strip("()"))

    def tempos() -> str:
        low = chance.randint(90, 150)
        return f"bpm{chance.choice(':~')}{low}..{low + chance.randint(2, 20)}"

    terms: list[Callable[[], str]] = [
        tempos,
        lambda: word("title"),
        lambda: f"artist:{word('artist')[: chance.randint(2, 8)]}",
        lambda: f'label:"{chance.choice(tracks)["record_label"]}"',
        lambda: '"' + " ".join(chance.choice(tracks)["title"].split()[-2:]) + '"',
        lambda: f'genre="{chance.choice(GENRES)}"',
        lambda: f"genre:{word('genre')}",
        lambda: f"tag:{chance.choice(TAGS)[:4]}",
        lambda: f"crate:{chance.choice(CRATE_NAMES)}",
        lambda: f"key{chance.choice(':~')}{chance.choice(list(Key)).camelot}",
        lambda: f"rating>={chance.randint(1, 5)}",
        lambda: f"energy>={chance.randint(1, 9)}",
        lambda: f"year{chance.choice('<>')}{chance.randint(1980, 2025)}",
        lambda: f"added<{chance.randint(1, 400)}d",
        lambda: chance.choice(("format:mp3", "cues:0", "plays:0", "vocals:yes", "has:comment")),
    ]

    def some(least: int, most: int) -> list[str]:
        return [term() for term in chance.sample(terms, chance.randint(least, most))]

    def logic() -> str:
        one, other, third = some(3, 3)
        return chance.choice((f"{one} -{other}", f"{one} OR {other}", f"({one} OR {other}) -{third}"))

    def order() -> str:
        return chance.choice(("", "-")) + chance.choice(SORTABLE)

    return {
        "words, as typed": lambda: {"q": typed(chance.choice(("title", "artist")))},
        "one letter": lambda: {"q": chance.choice(string.ascii_lowercase)},
        "one to three terms": lambda: {"q": " ".join(some(1, 3))},
        "one to three terms, any order": lambda: {"q": " ".join(some(1, 3)), "sort": order()},
        "OR, exclusions and brackets": lambda: {"q": logic()},
        "no query, any order": lambda: {"sort": order()},
    }


def requests(server: Client, chance: random.Random) -> dict[str, Callable[[], object]]:
    tracks = [track for track in server.get("/api/tracks", limit=1000, sort="added")["items"] if track["record_label"]]

    def get(path: str, parameters: Callable[[], dict[str, str]]) -> None:
        server.http.get(path, params=parameters()).raise_for_status()

    calls: dict[str, Callable[[], object]] = {
        what: partial(get, "/api/tracks", parameters) for what, parameters in queries(tracks, chance).items()
    }
    calls["completing an artist"] = partial(
        get, "/api/search/completions", lambda: {"q": f"artist:{chance.choice(tracks)['artist'][:3]}"}
    )
    return calls


def slower_requests(server: Client) -> dict[str, Callable[[], object]]:
    owned = server.get("/api/tracks", sort="added")["items"]
    lines = [f"{track['artist']} - {track['title'][:: -1 if place % 2 else 1]}" for place, track in enumerate(owned)]
    return {
        "nearest spelling": lambda: server.get("/api/search/advice", q="orignal"),
        "100 requests, half of them missing": lambda: server.post("/api/request-list", {"text": "\n".join(lines)}),
    }


@click.command(help=__doc__)
@click.option("--tracks", default=LARGE, show_default=True)
@click.option("--music", type=click.Path(exists=True, path_type=Path), help="Tracks to keep analysis busy.")
@data_option
@click.option("--seed", default=0, help="Another seed asks other queries.")
def main(tracks: int, music: Path | None, data: Path | None, seed: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, chance = data or Path(scratch) / "data", random.Random(seed)
        if not data.exists():
            make_library(data, tracks, chance)
        with serving(data) as server:
            show("tracks", f"{server.get('/api/tracks')['total']:,}")
            calls = requests(server, chance)
            time_calls(calls, "just started")  # The first query to name a column or an order reads it into memory.
            time_calls(calls, "idle")
            time_calls(slower_requests(server), "idle", repeats=5)
            if music:
                library = server.scan(many_times_over(music, Path(scratch) / "music"))
                time_calls(calls, "analysing")
                show("tracks still waiting at the end (must be over 0)", str(server.get("/api/queue")["remaining"]))
                server.finish(server.call("DELETE", f"/api/libraries/{library}"))


if __name__ == "__main__":
    main()
