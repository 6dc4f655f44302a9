"""Generated audio files for tests. The suffix chooses the format."""

import os
from pathlib import Path

import av
import mediafile
import numpy as np

RATE = 44_100

_FORMATS = {
    ".mp3": ("mp3", "libmp3lame"),
    ".flac": ("flac", "flac"),
    ".wav": ("wav", "pcm_s16le"),
    ".aif": ("aiff", "pcm_s16be"),
    ".aiff": ("aiff", "pcm_s16be"),
    ".m4a": ("ipod", "aac"),
    ".aac": ("adts", "aac"),
    ".ogg": ("ogg", "vorbis"),
    ".opus": ("opus", "libopus"),
    ".wma": ("asf", "wmav2"),
    ".wv": ("wv", "wavpack"),
}
_LAYOUTS = {1: "mono", 2: "stereo", 5: "5.0", 6: "5.1", 8: "7.1"}


def write_audio(path, samples, rate=RATE, *, codec=None, kbps=192, muxer=None, encoder=None, **tags) -> Path:
    """Encode samples shaped (frames,) or (frames, channels). `codec="alac"` makes an .m4a lossless.

    `muxer` and `encoder` are FFmpeg options; other keywords are mediafile's tag names. Missing folders are made.
    """
    path = Path(os.fsdecode(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    container_name, default_codec = _FORMATS[path.suffix.lower()]
    codec = codec or default_codec
    samples = np.ascontiguousarray(samples, np.float32).reshape(len(samples), -1)
    layout = _LAYOUTS[samples.shape[1]]
    options = {"fflags": "+bitexact"} if container_name in ("ogg", "opus") else {}  # else the serial number is random
    with path.open("w+b") as file, av.open(file, "w", container_name, container_options=options | (muxer or {})) as out:
        stream = out.add_stream(
            codec, 48_000 if codec == "libopus" else rate, {"strict": "experimental"} | (encoder or {}), layout=layout
        )
        if kbps:
            stream.bit_rate = kbps * 1000
        for start in range(0, len(samples), 65_536):
            frame = av.AudioFrame.from_ndarray(samples[start : start + 65_536].reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = rate, start
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
    if tags:
        tagged = mediafile.MediaFile(path)
        tagged.update(tags)
        tagged.save()
    return path


def write_tone(path, seed=0, seconds=3, *, rate=RATE, channels=2, **options) -> Path:
    """A steady chord with no beat, different for each seed. Takes the options and tags of `write_audio`."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    root_hz = random.uniform(110, 440)
    chord = sum(random.uniform(0.05, 0.2) * np.sin(2 * np.pi * root_hz * ratio * time) for ratio in (1, 1.25, 1.5, 2))
    return write_audio(path, np.outer(chord, np.linspace(1, 0.8, channels)), rate, **options)


def write_beat(path, bpm=128, seconds=20, seed=0, *, rate=RATE, **options) -> Path:
    """A house loop in a minor key that depends on the seed, with its first downbeat at 0 seconds."""
    return write_audio(path, np.outer(beat(bpm, seconds, seed, rate), (1, 0.9)), rate, **options)


def beat(bpm=128, seconds=20, seed=0, rate=RATE, *, tonic_midi=None, harmony=True):
    """Mono samples. Without `tonic_midi`, seed 0 is in A minor and each further seed a fifth higher."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    period = 60 / bpm
    since_beat, since_offbeat, since_bar = time % period, (time + period / 2) % period, time % (4 * period)
    noise = random.standard_normal(len(time))
    kick = np.sin(2 * np.pi * (48 * since_beat + 3 * (1 - np.exp(-40 * since_beat)))) * np.exp(-14 * since_beat)
    clap = noise * np.exp(-30 * since_beat) * (time // period % 2 == 1)
    hat = np.diff(noise, prepend=0) * np.exp(-70 * since_offbeat)
    mix = 0.45 * kick + 0.08 * clap + 0.03 * hat + 0.03 * noise * np.exp(-200 * since_beat)
    if harmony:
        tonic = 45 + 7 * seed % 12 if tonic_midi is None else tonic_midi
        chords = np.array([(0, 12, 15, 19), (5, 12, 17, 20), (0, 12, 15, 19), (7, 14, 19, 22)])
        for voice in chords.T:
            hz = (440 * 2 ** ((tonic + voice - 69) / 12))[(time // (4 * period)).astype(int) % 4]
            phase = (2 * np.pi * hz * since_bar).astype(np.float32)
            mix += 0.06 * (np.sin(phase) + 0.4 * np.sin(2 * phase)) * np.exp(-0.8 * since_bar)
    return mix.astype(np.float32)
