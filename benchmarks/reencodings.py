"""Makes copies and edits of a recording, as they turn up in a DJ's folders. Needs the ffmpeg program, with flite."""

import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

RATE = 44_100
WORD_SECONDS = 0.3

_QUICK_MP3 = "-compression_level 7"
_OTHER_ENCODINGS = (
    ("aac-96.m4a", "-c:a aac -aac_coder fast -b:a 96k"),
    ("vorbis-q1.ogg", "-c:a libvorbis -q:a 1"),
    ("opus-48.opus", "-c:a libopus -compression_level 3 -b:a 48k"),
    ("mp3-48.mp3", f"-ar 22050 -b:a 48k {_QUICK_MP3}"),
    ("mp3-vbr-48khz.mp3", f"-ar 48000 -q:a 4 {_QUICK_MP3}"),
    ("louder.wav", "-af volume=4dB -c:a pcm_s16le"),
)
_EDITS = ("muted", "voice", "reversed", "intro", "voice", "extended", "short")
_SPEECH = "Tonight we ride the last bus home and nobody can tell us how to move when all the lights go down"


class Made(NamedTuple):
    path: Path
    cut: str
    """The files of one recording that share it are copies."""
    moved: tuple[tuple[float, float], ...]
    """From each time in the source on, how much later the same sound comes here. NaN where it is left out."""


def make(source: Path, number: int, folder: Path) -> Iterator[Made]:
    """Every source gives two copies and an edit, whose kinds depend on its number. Every third gives two FLACs too."""
    chance, samples = np.random.default_rng(number), _decode("-i", source)
    samples /= max(np.abs(samples).max(), 1)

    def write(name: str, options: str, audio: np.ndarray, cut: str = "", moved: tuple = ((0, 0),)) -> Made:
        lead, tail = (int(chance.uniform(0, 3) * RATE) for _ in range(2))
        gain = 1 if name.startswith("louder") else 10 ** (chance.uniform(-12, 0) / 20)
        _encode(np.pad(audio * gain, (lead, tail)), options, folder / name)
        return Made(folder / name, cut, tuple((start, shift + lead / RATE) for start, shift in moved))

    yield Made(source, "", ((0, 0),))
    yield (mp3 := write("mp3-128.mp3", f"-ac 2 -b:a 128k {_QUICK_MP3}", samples))
    yield write(*_OTHER_ENCODINGS[number // 3 % len(_OTHER_ENCODINGS)], samples)
    if number % 3 == 0:
        yield write("lossless.flac", "-sample_fmt s16 -compression_level 0", samples)
        _ffmpeg("-i", mp3.path, "-sample_fmt", "s16", "-compression_level", "0", folder / "from-mp3.flac")
        yield mp3._replace(path=folder / "from-mp3.flac")
    for cut, audio, moved in _edits(_EDITS[number % len(_EDITS)], samples, chance):
        yield write(f"{cut}.wav", "-c:a pcm_s16le", audio, cut, moved)


def _edits(kind: str, samples: np.ndarray, chance: np.random.Generator) -> Iterator[tuple[str, np.ndarray, tuple]]:
    word, length, unmoved = int(WORD_SECONDS * RATE), len(samples), ((0, 0),)
    words = [slice(at, at + word) for at in (chance.uniform(0.2, 0.8, 3) * length).astype(int)]
    third, half = length // 3, length // 2
    edited = samples.copy()
    match kind:
        case "muted" | "reversed":
            for part in words:
                edited[part] = 0 if kind == "muted" else samples[part][::-1]
            yield kind, edited, unmoved
        case "voice":
            # The usual Clean edit drops words from the voice alone, while the music plays on, here twice as loud.
            voice = np.resize(_speech(), length) * 0.5 * samples.std() / _speech().std()
            yield "dirty", (samples + voice) / 2, unmoved
            for part in words:
                voice[part] = 0
            yield "clean", (samples + voice) / 2, unmoved
        case "intro":
            loop = np.tile(samples[half : half + 2 * RATE], 8)
            yield kind, np.concatenate([loop, samples]), ((0, len(loop) / RATE),)
        case "extended":
            extra = samples[third:half][::-1]
            moved = ((0, 0), (half / RATE, len(extra) / RATE))
            yield kind, np.concatenate([samples[:half], extra, samples[half:]]), moved
        case "short":
            moved = ((0, 0), (third / RATE, np.nan), (half / RATE, (third - half) / RATE))
            yield kind, np.concatenate([samples[:third], samples[half:]]), moved


@cache
def _speech() -> np.ndarray:
    speech = _decode("-f", "lavfi", "-i", f"flite=text={_SPEECH}:voice=slt")
    spoken = np.flatnonzero(np.abs(speech) > 0.05 * np.abs(speech).max())
    return speech[spoken[0] : spoken[-1]]


def _decode(*source: object) -> np.ndarray:
    return np.frombuffer(_ffmpeg(*source, "-vn", "-ac", 1, "-ar", RATE, "-f", "f32le", "-"), np.float32).copy()


def _encode(samples: np.ndarray, options: str, path: Path) -> None:
    _ffmpeg("-f", "f32le", "-ar", RATE, "-i", "-", *options.split(), path, given=samples.astype(np.float32).tobytes())


def _ffmpeg(*arguments: object, given: bytes = b"") -> bytes:
    command = ["ffmpeg", "-y", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout
