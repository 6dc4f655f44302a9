"""Generated dance tracks, for trying Slipmat with no music at hand."""

import colorsys
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mediafile
import numpy as np
import soundfile
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from slipmat_shared.music.keys import Key

Sound = NDArray[np.float32]

_RATE = 44_100
_STEPS_PER_BAR = 16
_SCALES = {False: (0, 2, 4, 5, 7, 9, 11), True: (0, 2, 3, 5, 7, 8, 10)}
_GROOVE = ("kick", "hat")
_FULL = (*_GROOVE, "snare", "bass", "chords", "lead")
_ARRANGEMENT = (  # eight bars each
    (*_GROOVE, "pad"),
    _FULL,
    ("pad", "lead"),
    ("pad", "lead", "hat", "riser"),
    _FULL,
    (*_FULL, "pad"),
    (*_GROOVE, "snare"),
)


@dataclass(frozen=True)
class DemoTrack:
    """Patterns have a character for each sixteenth of a bar; `x` plays."""

    title: str
    genre: str
    bpm: int
    key: Key
    degrees: tuple[int, ...]
    """The scale degree of each bar's chord."""
    kick: str = "x...x...x...x..."
    snare: str = "....x.......x..."
    hat: str = "..x...x...x...x."
    bass: str = "..x...x...x...x."
    chords: str = "x..x..x...x....."
    lead: str = "x.x...x.x..x..x."
    brightness: float = 0.6
    arrangement: tuple[tuple[str, ...], ...] = _ARRANGEMENT


DEMO_TRACKS = (
    DemoTrack("First Pressing", "House", 124, Key.A_MINOR, (0, 5, 0, 4)),
    DemoTrack("Mirror Ball", "Disco", 122, Key.C_MAJOR, (0, 3, 4, 0), hat="x.xxx.xxx.xxx.xx", bass="x.x..xx.x.x..xx."),
    DemoTrack(
        "Concrete Floor",
        "Techno",
        128,
        Key.E_MINOR,
        (0, 0, 0, 3),
        bass=".xx..xx..xx..xxx",
        chords="x.....x.........",
        lead="x..x..x..x..x...",
        brightness=0.45,
    ),
    DemoTrack(
        "Long Sunrise", "Trance", 138, Key.B_MINOR, (0, 5, 3, 6), bass=".xxx.xxx.xxx.xxx", lead="x" * 16, brightness=0.8
    ),
    DemoTrack(
        "Night Bus",
        "Drum & Bass",
        174,
        Key.F_MINOR,
        (0, 0, 5, 4),
        kick="x.........x.....",
        hat="x.x.x.x.x.x.x.x.",
        bass="x.....x...x.....",
        chords="x.........x.....",
    ),
    DemoTrack(
        "Dusty Sleeve",
        "Hip-Hop",
        90,
        Key.D_MINOR,
        (0, 3, 0, 4),
        kick="x......x..x.....",
        hat="x.x.x.x.x.x.x.x.",
        bass="x......x..x.....",
        chords="x.....x.........",
        brightness=0.35,
        arrangement=(_ARRANGEMENT[0], _FULL, _ARRANGEMENT[2], _FULL, _ARRANGEMENT[-1]),
    ),
)


def write_demo_tracks(folder: Path) -> list[Path]:
    """Writes whichever demo tracks the folder lacks, and returns the paths of all."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, track in enumerate(DEMO_TRACKS, 1):
        paths.append(path := folder / f"{number:02} {track.title}.flac")
        if not path.exists():
            partial = folder / f".{path.stem}.partial"  # so that neither a scan nor a crash meets half a track
            soundfile.write(partial, _render(track), _RATE, "PCM_16", format="FLAC", compression_level=0.0)
            tags = mediafile.MediaFile(partial)
            tags.update({"title": track.title, "artist": "Slipmat", "album": "Demo Crate", "track": number})
            tags.genres, tags.images = [track.genre], [mediafile.Image(_cover(track), type=mediafile.ImageType.front)]
            tags.save()
            partial.replace(path)
    for synthesised in (_note, _drum):
        synthesised.cache_clear()
    return paths


def _render(track: DemoTrack) -> Sound:
    step_seconds = 60 / track.bpm / 4
    bars = 8 * len(track.arrangement)
    mix = np.zeros((2, round((bars * _STEPS_PER_BAR * step_seconds + 1) * _RATE)), np.float32)
    tune = np.random.default_rng(track.bpm).choice([0, 2, 4, 7, 4, 2, 9], (2, _STEPS_PER_BAR)).tolist()

    def play(sound: Sound, step: int, gain: float, pan: float = 0) -> None:
        start = round(step * step_seconds * _RATE)
        for channel, side in zip(mix, (1 - pan, 1 + pan), strict=True):
            channel[start : start + len(sound)] += gain * side * sound[: len(channel) - start]

    def note(degree: int, octave: int, steps: int, decay: float) -> Sound:
        semitones = (track.key.pitch_class + 3) % 12 + _SCALES[track.key.minor][degree % 7] + 12 * (degree // 7)
        return _note(55 * 2 ** (octave + semitones / 12), steps * step_seconds, track.brightness, decay)

    for bar in range(bars):
        parts, root = track.arrangement[bar // 8], track.degrees[bar % len(track.degrees)]
        triad = [((root + third) % 7, pan) for third, pan in ((0, 0), (2, -0.5), (4, 0.5))]
        first = bar * _STEPS_PER_BAR
        if bar % 8 == 0:
            play(_drum("crash"), first, 0.1, 0.2)
        for degree, pan in triad if "pad" in parts else ():
            play(note(degree, 2, _STEPS_PER_BAR, decay=0.3), first, 0.05, pan)
        for step in range(_STEPS_PER_BAR):
            due = {part for part in parts if getattr(track, part, "." * _STEPS_PER_BAR)[step] == "x"}
            for drum, gain, pan in (("kick", 0.75, 0), ("snare", 0.25, 0), ("hat", 0.08, -0.3)):
                if drum in due:
                    play(_drum(drum), first + step, gain, pan)
            if "bass" in due:
                play(note(root - 7 * (root > 3), 0, 2, decay=3), first + step, 0.3)
            for degree, pan in triad if "chords" in due else ():
                play(note(degree, 2, 3, decay=6), first + step, 0.1, pan)
            if "lead" in due:
                for delay, gain, pan in ((0, 0.09, 0), (3, 0.03, 0.8)):
                    play(note(root + tune[bar % 2][step], 2, 2, decay=10), first + step + delay, gain, pan)
            if "riser" in parts and step % (4 >> max(bar % 8 // 2 - 1, 0)) == 0:
                play(_drum("snare"), first + step, 0.03 * (1 + bar % 8))
    return np.asarray(0.8 * np.tanh(2 * mix.T), np.float32)


@cache
def _note(hz: float, seconds: float, brightness: float, decay: float) -> Sound:
    time = np.arange(round(seconds * _RATE), dtype=np.float32) / _RATE
    tone = sum(brightness**n / (n + 1) ** 0.5 * np.sin(2 * np.pi * hz * (n + 1) * time) for n in range(10))
    sound: Sound = tone * np.exp(-decay * time) * np.minimum(np.minimum(time / 0.004, (seconds - time) / 0.02), 1)
    return sound


@cache
def _drum(name: str) -> Sound:
    time = np.arange(round(_RATE * (1.5 if name == "crash" else 0.35))) / _RATE
    noise = np.random.default_rng(0).standard_normal(len(time))
    hiss = np.diff(noise, prepend=0) / 2
    sounds = {
        "kick": np.sin(2 * np.pi * (46 * time + 3.5 * (1 - np.exp(-35 * time)))) * np.exp(-13 * time)
        + 0.1 * noise * np.exp(-300 * time),
        "snare": 0.6 * noise * np.exp(-24 * time) + np.sin(2 * np.pi * 190 * time) * np.exp(-35 * time),
        "hat": hiss * np.exp(-50 * time),
        "crash": hiss * np.exp(-3.5 * time),
    }
    return np.asarray(sounds[name], np.float32)


def _cover(track: DemoTrack) -> bytes:
    """A record on a sleeve in the colour of its key."""
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(track.key.hour / 12, 0.6, 0.9))
    image = Image.new("RGB", (500, 500), (red, green, blue))
    for radius, colour in ((215, "#16161a"), (75, (red, green, blue)), (7, "#16161a")):
        ImageDraw.Draw(image).circle((250, 250), radius, colour)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=90)
    return encoded.getvalue()
