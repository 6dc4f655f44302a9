"""Scores the shipped rhythm networks on a labelled set, leaving out every clip that they were trained on."""

import json
from collections import defaultdict
from pathlib import Path

import click
import mir_eval
import numpy as np

from slipmat_analysis.neural.rhythm import Rhythm, track_rhythm
from training.corpus import Clip
from training.rhythm.mixture import is_trained_on
from training.sources.recordings import labelled_set

_PAPER_SECONDS, _MIXING_SECONDS = 0.07, 0.025
_LEAD_IN_SECONDS = 5


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    """Prints percentages for FOLDER, which holds a manifest.jsonl. See docs/model-card.md for their meaning."""
    rows = {row["id"]: row for row in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())}
    totals = defaultdict(list)
    for clip in labelled_set(folder):
        if not is_trained_on(clip.name):
            for name, value in _scores(clip, rows[clip.name], track_rhythm(clip.features)).items():
                totals[name].append(value)
    for name, values in totals.items():
        click.echo(f"{name:22}{100 * np.mean(values):6.1f}  of {len(values)} clips")


def _scores(clip: Clip, row: dict, rhythm: Rhythm) -> dict[str, float]:
    found = np.reshape(list(rhythm.grid.beats(clip.features.duration_seconds)) if rhythm.grid else [], (-1, 2))
    first, last = clip.beats[clip.beats >= _LEAD_IN_SECONDS][[0, -1]]

    def f_measure(labels: np.ndarray, times: np.ndarray, window: float) -> float:
        times = times[(times >= first - window) & (times <= last + window)]
        return mir_eval.beat.f_measure(labels[labels >= first], times, window)

    bpm = rhythm.bpm or 0
    scores = {"bpm_4pct": abs(bpm / row["bpm"] - 1) <= 0.04, "flagged": rhythm.doubtful}
    scores["beat_f"] = f_measure(clip.beats, found[:, 0], _PAPER_SECONDS)
    if 1 in clip.places:
        scores["downbeat_f"] = f_measure(clip.beats[clip.places == 1], found[found[:, 1] == 1, 0], _PAPER_SECONDS)
    scores["beat_f_if_flagged" if rhythm.doubtful else "beat_f_if_trusted"] = scores["beat_f"]
    if "timing" in row:  # the labels come from a chart, and are exact
        scores["bpm_exact"] = abs(bpm - row["bpm"]) <= 0.05
        scores["grid_tight"] = f_measure(clip.beats, found[:, 0], _MIXING_SECONDS) >= 0.95
        scores["grid_ready"] = scores["grid_tight"] and scores["downbeat_f"] >= 0.9
        if not scores["grid_ready"]:
            scores["wrong_grids_flagged"] = rhythm.doubtful
    return scores


if __name__ == "__main__":
    main()
