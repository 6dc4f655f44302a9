"""How often a track's nearest neighbour is its own other half, or its own re-encoded copy.

    python -m benchmarks.analysis_similarity FOLDER...

Needs the ffmpeg program. A half competes with every half of every other track.
"""

import subprocess
import tempfile
from pathlib import Path

import click
import numpy as np

from slipmat_analysis.native.measure import measure
from slipmat_analysis.neural.interpret import interpret
from slipmat_shared.media.probe import probe


def embedding(path: Path) -> tuple[float, ...]:
    native, features = measure(path)
    return interpret(features, native).embedding


def converted(path: Path, suffix: str, *options: str) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"copy.{suffix}")
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", path, "-vn", *options, copy], check=True)
        return embedding(copy)


def share_paired(pairs: list[tuple[tuple[float, ...], tuple[float, ...]]]) -> float:
    vectors = np.reshape(pairs, (2 * len(pairs), -1))
    similarity = vectors @ vectors.T - 2 * np.eye(len(vectors))
    return float(np.mean(similarity.argmax(axis=1) == np.arange(len(vectors)) ^ 1))


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folders: tuple[Path, ...]) -> None:
    halves, copies = [], []
    for path in (path for folder in folders for path in sorted(folder.iterdir())):
        middle = str(probe(path).duration_seconds / 2)
        halves.append((converted(path, "wav", "-t", middle), converted(path, "wav", "-ss", middle)))
        quieter_mp3 = ("-af", "volume=-4dB", "-ar", "44100", "-b:a", "96k", "-compression_level", "9")
        copies.append((embedding(path), converted(path, "mp3", *quieter_mp3)))
    print(f"{len(halves)} tracks: other half {share_paired(halves):.1%}, 96 kbps copy {share_paired(copies):.1%}")


if __name__ == "__main__":
    main()
