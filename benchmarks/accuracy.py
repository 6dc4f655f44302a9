"""Scores estimates against a labelled set. docs/model-card.md says what each figure means.

    slipmat analyze --json SET/audio > estimates.jsonl
    python -m benchmarks.accuracy SET estimates.jsonl

For a set that the networks were trained on, use the cross-validated estimates that training writes. Needs mir_eval.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import mir_eval
import numpy as np

from benchmarks.measuring import show

PAPER_SECONDS, MIXING_SECONDS = 0.07, 0.025
LEAD_IN_SECONDS = 5
CUE_SECONDS = 0.1

Scores = Iterator[tuple[str, float]]


def score_rhythm(folder: Path, clip: dict, found: dict) -> Scores:
    times, places = np.loadtxt(folder / clip["beats"], ndmin=2).T
    first, last = times[times >= LEAD_IN_SECONDS][[0, -1]]

    def agreement(labels: np.ndarray, name: str, window: float) -> float:
        heard = [time for time in found[name] if first - window <= time <= last + window]
        return mir_eval.beat.f_measure(labels[labels >= first], np.array(heard), window)

    yield "beat_f", (beat_f := agreement(times, "beats", PAPER_SECONDS))
    yield "beat_f_if_flagged" if found["needs_review"] else "beat_f_if_trusted", beat_f
    if 1 in places:
        yield "downbeat_f", (downbeat_f := agreement(times[places == 1], "downbeats", PAPER_SECONDS))
    if "timing" in clip:  # the labels come from a chart, and are exact
        yield "grid_tight", (tight := agreement(times, "beats", MIXING_SECONDS) >= 0.95)
    if "timing" in clip and 1 in places:
        yield "grid_ready", (ready := tight and downbeat_f >= 0.9)
        yield "flagged", found["needs_review"]
        if not ready:
            yield "wrong_grids_flagged", found["needs_review"]


def score_tempo(_: Path, clip: dict, found: dict) -> Scores:
    bpm = found["bpm"] or 0
    yield "bpm_4pct", abs(bpm / clip["bpm"] - 1) <= 0.04
    if "timing" in clip:
        yield "bpm_exact", abs(bpm - clip["bpm"]) <= 0.05


def score_drops(folder: Path, clip: dict, found: dict) -> Scores:
    drops = np.loadtxt(folder / clip["drops"], ndmin=1)
    named_drop = [cue for cue in found["cues"] if cue[1].startswith("Drop")]
    for name, cues in (("drops_cued", found["cues"]), ("drops_cued_as_drops", named_drop)):
        yield name, np.mean([any(abs(seconds - drop) <= CUE_SECONDS for seconds, _ in cues) for drop in drops])


def score_key(_: Path, clip: dict, found: dict) -> Scores:
    if clip.get("genre") != "blues":  # whose labels are minor almost regardless
        credit = mir_eval.key.weighted_score(clip["key"], found["key"]) if found["key"] else 0
        yield from (("key_exact", credit == 1), ("key_weighted", credit))


def score_vocals(folder: Path, clip: dict, found: dict) -> Scores:
    labelled = np.loadtxt(folder / clip["vocals"], ndmin=2)
    tenths = np.arange(0, labelled.max(), 0.1)
    sung, heard = (
        np.array([any(start <= time < end for start, end in spans) for time in tenths])
        for spans in (labelled.tolist(), found["vocals"])
    )
    yield "vocals_balanced", (heard[sung].mean() + 1 - heard[~sung].mean()) / 2


# Each scorer, with the label and the estimate that it needs.
SCORERS = (
    (score_tempo, "bpm", "bpm"),
    (score_rhythm, "beats", "beats"),
    (score_drops, "drops", "cues"),
    (score_key, "key", "key"),
    (score_vocals, "vocals", "vocals"),
)


@click.command(help=__doc__)
@click.argument("folder", metavar="SET", type=click.Path(exists=True, path_type=Path))
@click.argument("estimates", nargs=-1, required=True, type=click.File())
def main(folder: Path, estimates: tuple) -> None:
    found = defaultdict(dict)
    for line in (json.loads(text) for file in estimates for text in file):
        found[Path(line["file"]).stem] |= line
    scores = defaultdict(list)
    for clip in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        for scorer, label, estimate in SCORERS:
            if clip.get(label) and estimate in found[clip["id"]]:
                for name, score in scorer(folder, clip, found[clip["id"]]):
                    scores[name].append(score)
    for name, values in scores.items():
        show(name, f"{100 * np.mean(values):5.1f} of {len(values)} clips")


if __name__ == "__main__":
    main()
