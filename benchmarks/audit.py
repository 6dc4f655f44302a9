"""How many wrong imported grids the audit finds, and how many right ones it asks about.

python -m benchmarks.audit SET

SET is a labelled set with exact beats and bars, as for `benchmarks.accuracy`. Its audio is scanned and analysed. In
each round its labels are imported as a rekordbox collection, with a random third of the grids made wrong.
"""

import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import numpy as np

from benchmarks.measuring import show
from tests.exchange.dj import Dj, collection, entry
from tests.support.command import serving

Marker = tuple[float, float, int]
"""A time, a tempo and a place in the bar."""

FAULTS = ("another ratio", "half or double", "slightly off tempo", "off-beat", "shifted", "wrong beat one")
MARKER_SECONDS = 0.003


def true_markers(folder: Path, clip: dict[str, Any]) -> list[Marker]:
    """One marker for each stretch of the labels that keeps to one tempo and one count of the bar."""
    times, places = np.loadtxt(folder / clip["beats"], ndmin=2).T
    markers, first = [], 0
    while first < len(times) - 1:
        last = first + 1
        while last + 1 < len(times):
            period = (times[last] - times[first]) / (last - first)
            if abs(times[last] + period - times[last + 1]) > MARKER_SECONDS or places[last + 1] != places[last] % 4 + 1:
                break
            last += 1
        markers.append((times[first], 60 * (last - first) / (times[last] - times[first]), int(places[first]) or 1))
        first = last + 1
    return markers


def planted(markers: list[Marker], fault: str, chance: random.Random) -> list[Marker]:
    sign = chance.choice((-1, 1))
    ratio = {
        "another ratio": chance.choice((2 / 3, 3 / 4, 4 / 3, 3 / 2)),
        "half or double": 2.0**sign,
        "slightly off tempo": 1 + sign * chance.uniform(0.001, 0.01),
    }.get(fault, 1)
    late = {"off-beat": 30 / markers[0][1], "shifted": sign * chance.uniform(0.025, 0.1)}.get(fault, 0)
    turn = chance.randint(1, 3) if fault == "wrong beat one" else 0
    if markers[0][0] + late < 0:
        late += 4 * 60 / markers[0][1]
    return [(seconds + late, bpm * ratio, (place - 1 + turn) % 4 + 1) for seconds, bpm, place in markers]


def as_entry(path: Path, markers: list[Marker], key: str) -> str:
    tempos = (f'<TEMPO Inizio="{at:.3f}" Bpm="{bpm:.2f}" Metro="4/4" Battito="{place}"/>' for at, bpm, place in markers)
    return str(entry(quote(str(path)), "".join(tempos), Tonality=key))


@click.command(help=__doc__)
@click.argument("folder", metavar="SET", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--rounds", default=12, show_default=True)
@click.option("--data", type=click.Path(path_type=Path), help="Keep the analysed library here, to use again.")
@click.option("--seed", default=0)
def main(folder: Path, rounds: int, data: Path | None, seed: int) -> None:
    chance = random.Random(seed)
    listed = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    clips = {Path(clip["file"]).name: clip for clip in listed if clip.get("beats")}
    truth = {name: true_markers(folder, clip) for name, clip in clips.items()}
    tried, found = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, serving(data or Path(scratch) / "data") as server:
        dj = Dj(server, folder / "audio", None)
        dj.scan()
        while server.get("/api/queue")["remaining"]:
            time.sleep(1)
        for _ in range(rounds):
            wrong = chance.sample(sorted(clips), len(clips) // 3)
            faults = {name: FAULTS[place % len(FAULTS)] for place, name in enumerate(wrong, chance.randrange(6))}
            grids = truth | {name: planted(truth[name], fault, chance) for name, fault in faults.items()}
            entries = [
                as_entry(folder / clip["file"], grids[name], clip.get("key", "")) for name, clip in clips.items()
            ]
            dj.bring_in(collection(*entries))
            kinds = {
                item["track"]["path"]: {difference["kind"] for difference in item["differences"]}
                for item in server.items("/api/audit")
            }
            for name in clips:
                differs = kinds.get(name, set())
                groups = {"right grids listed": differs - {"key"}, "right tracks listed, for grid or key": differs}
                if name in faults:
                    groups = dict.fromkeys(
                        ("wrong grids found", f"wrong grids found: {faults[name]}"), differs - {"key"}
                    )
                tried.update(groups.keys())
                found.update(group for group, is_listed in groups.items() if is_listed)
            action = server.get("/api/activity")["items"][0]["id"]
            server.finish(server.post(f"/api/activity/{action}/undo"))
    for group in sorted(tried):
        show(group, f"{100 * found[group] / tried[group]:5.1f}% ({found[group]} of {tried[group]})")


if __name__ == "__main__":
    main()
