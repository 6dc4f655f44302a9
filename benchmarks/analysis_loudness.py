"""The largest differences from FFmpeg's `ebur128` meter over folders of audio.

    python -m benchmarks.analysis_loudness FOLDER...

Needs the ffmpeg program, which prints one decimal place: differences up to 0.05 are its rounding.
"""

import re
import subprocess
from pathlib import Path

import click
import numpy as np

from slipmat_analysis.native.measure import measure

FIGURES = {"I": "loudness_lufs", "LRA": "loudness_range_lu", "Peak": "true_peak_dbtp"}


def differences(path: Path) -> list[float]:
    meter = "apad=pad_len=256,ebur128=peak=true:framelog=verbose"  # unpadded, it misses a peak in the last few samples
    command = ["ffmpeg", "-nostdin", "-i", path, "-vn", "-af", meter, "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True).stderr
    summary = measure(path)[0].summary
    return [
        getattr(summary, ours) - float(re.findall(rf" {theirs}: +(\S+)", log)[-1]) for theirs, ours in FIGURES.items()
    ]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folders: tuple[Path, ...]) -> None:
    rows = np.array([differences(path) for folder in folders for path in sorted(folder.iterdir())])
    for name, column in zip(FIGURES.values(), rows.T, strict=True):
        print(f"{name:<18} from {column.min():+.2f} to {column.max():+.2f} over {len(column)} files")


if __name__ == "__main__":
    main()
