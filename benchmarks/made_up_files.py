"""Folders of short tagged files, each with audio of its own, ten to an album."""

import time
from collections.abc import Iterable
from itertools import repeat
from pathlib import Path

import mediafile
import numpy as np

from benchmarks.made_up_library import GENRES
from slipmat_formats.collection import CollectionTrack
from slipmat_formats.serato import audio_tags
from slipmat_shared.contracts.tracks import Cue, Preparation
from slipmat_shared.music.grid import Grid, Segment
from tests.support.audio import write_audio

SUFFIXES = (".mp3",) * 7 + (".flac",) * 2 + (".m4a",)


def place(number: int, suffix: str) -> str:
    return f"Artist {number // 50}/Album {number // 10}/{number % 10 + 1:02} Title {number}{suffix}"


def template(path: Path, *, serato: bool) -> bytes:
    write_audio(path, np.random.default_rng(0).uniform(-0.1, 0.1, (22_050, 2)))
    if serato:
        cues = tuple(Cue(seconds=0.06 + pad / 20, pad=pad, name=f"Cue {pad}") for pad in range(6))
        work = Preparation(bpm=124, grid=Grid((Segment(0.06, 124),)), cues=cues)
        audio_tags.write_file(path, CollectionTrack(path=path.name, work=work))
    return path.read_bytes()


def generate(music: Path, files: int, *, serato: bool = False, names: Iterable[dict[str, str]] = repeat({})) -> None:
    """With `serato`, each file also holds six cues and a grid. `names` are tags for each file in turn."""
    templates = {suffix: template(music.parent / f"template{suffix}", serato=serato) for suffix in set(SUFFIXES)}
    for number, named in zip(range(files), names, strict=False):
        album, suffix = number // 10, SUFFIXES[number // 10 % len(SUFFIXES)]
        path = music / place(number, suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        audio = bytearray(templates[suffix])
        audio[-2000:-1992] = number.to_bytes(8)
        path.write_bytes(audio)
        tagged = mediafile.MediaFile(path)
        tagged.update({"title": f"Title {number}", "artist": f"Artist {album // 5}", "album": f"Album {album}"})
        tagged.update({"track": number % 10 + 1, "year": 1990 + album % 35, "bpm": 90 + number % 60})
        tagged.update({"genre": GENRES[album % len(GENRES)], "initial_key": f"{number % 12 + 1}A"})
        tagged.update(named)
        tagged.save()
    time.sleep(2)  # a scan waits for files that have only just been written
