"""Learns the embedding's projection: the directions that tell pieces apart and vary least within a piece."""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import scipy.linalg

from slipmat_analysis.features import MEL_FPS, PITCH_FPS, Features
from slipmat_analysis.neural.embedding import describe
from slipmat_analysis.neural.key import hear_notes
from slipmat_analysis.neural.network import WEIGHTS
from slipmat_analysis.neural.rhythm.pulse import levelled
from slipmat_analysis.neural.texture import Texture
from slipmat_shared.contracts.reports import EMBEDDING_SIZE
from training.corpus import load_clips

_SHRINKAGE = 0.15


def describe_parts(features: Features, count: int) -> list[np.ndarray]:
    seconds = int(features.duration_seconds / count)
    mels = (features.mel[part * seconds * MEL_FPS :][: seconds * MEL_FPS] for part in range(count))
    pitches = (features.pitch[part * seconds * PITCH_FPS :][: seconds * PITCH_FPS] for part in range(count))
    return [describe(Texture.of(levelled(mel)), hear_notes(pitch)) for mel, pitch in zip(mels, pitches, strict=True)]


def pieces_in(clips: Path) -> list[np.ndarray]:
    """For each piece, the descriptions of its parts."""
    pieces = defaultdict(list)
    for source in ("keyed", "games", "modules"):
        for clip in load_clips(clips / source):
            count = 1 if source == "keyed" else 2
            if clip.features.duration_seconds >= 15 * count:
                pieces[source, clip.name.partition("@")[0]] += describe_parts(clip.features, count)
    return [np.array(parts) for parts in pieces.values() if len(parts) > 1]


def fit_projection(pieces: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Linear discriminant analysis, with each piece as a class."""
    centres = np.array([parts.mean(axis=0) for parts in pieces])
    within = np.cov(np.vstack([parts - centre for parts, centre in zip(pieces, centres, strict=True)]).T)
    within += _SHRINKAGE * np.diag(np.diag(within))
    spreads, directions = scipy.linalg.eigh(np.cov(centres.T), within)
    projection = (directions * spreads**-0.25)[:, ::-1][:, :EMBEDDING_SIZE]
    return {"mean": centres.mean(axis=0).astype(np.float32), "projection": projection.astype(np.float32)}


@click.command()
@click.argument("clips", type=click.Path(exists=True, path_type=Path))
def main(clips: Path) -> None:
    np.savez(WEIGHTS / "embedding.npz", **fit_projection(pieces_in(clips)))


if __name__ == "__main__":
    main()
