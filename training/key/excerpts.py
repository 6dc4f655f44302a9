"""Excerpts of Debian's game music, with the keys that two other detectors gave them."""

import csv
import logging
import tempfile
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from slipmat_shared.media.decode import Decoder, UndecodableAudio
from training.corpus import Clip, extract

_SECONDS = 30


def labelled_excerpts(table: Path, packages: Path) -> Iterator[Clip]:
    """The table's columns: package, path, start_seconds, key_by_cnn, key_by_profile. A clip's key is both, as `a|b`."""
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for number, ((package, path), group) in enumerate(groupby(rows, lambda row: (row["package"], row["path"]))):
        excerpts = list(group)
        try:
            mono, rate = _decode(packages / package, path, float(excerpts[-1]["start_seconds"]) + _SECONDS)
        except (OSError, UndecodableAudio) as error:
            logging.warning("Skipped %s: %s", path, error)
            continue
        for row in excerpts:
            samples = mono[int(row["start_seconds"]) * rate :][: _SECONDS * rate]
            name = f"{number:03}_{package}_{Path(path).stem}@{row['start_seconds']}"
            yield Clip(name, extract(samples, rate), key=f"{row['key_by_cnn']}|{row['key_by_profile']}")


def _decode(package: Path, path: str, seconds: float) -> tuple[np.ndarray, int]:
    outer, _, member = path.partition("!/")
    with tempfile.TemporaryDirectory() as folder:
        source = zipfile.ZipFile(package / outer).extract(member, folder) if member else package / outer
        with Decoder(source) as decoder:
            parts, mean = [], np.full(decoder.info.channels, 1 / decoder.info.channels, np.float32)
            for block in decoder.blocks():
                parts.append(block @ mean)
                if decoder.frames > seconds * decoder.info.sample_rate:
                    break
    return np.concatenate(parts), decoder.info.sample_rate
