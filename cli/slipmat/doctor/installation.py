"""Checks the Python, the decoders and the analysis by using them, as a scan and a job would."""

import platform
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from slipmat.commands.analyze import analyse_file
from slipmat.doctor.finding import Finding, ok, problem
from slipmat_shared.isolation import ProcessPool

FORMATS = {
    "MP3": ("mp3", "libmp3lame"),
    "FLAC": ("flac", "flac"),
    "WAV": ("wav", "pcm_s16le"),
    "AIFF": ("aiff", "pcm_s16be"),
    "AAC": ("ipod", "aac"),
    "ALAC": ("ipod", "alac"),
    "Opus": ("opus", "libopus"),
}
REINSTALL = "Install Slipmat again: in a clone, delete .venv and run scripts/serve."

_RATE = 48_000
_SECONDS = 4
_LIMIT_SECONDS = 300  # the first analysis compiles its loops


def check_python() -> Iterator[Finding]:
    found = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE trial USING fts5 (words)")
            database.execute("SELECT json_valid('{}') FROM sqlite_schema")
    except sqlite3.OperationalError as error:
        advice = "Install Python 3.13 from https://www.python.org/downloads/."
        yield problem("python", f"{found} has an SQLite that lacks what Slipmat needs ({error}). {advice} {REINSTALL}")
    else:
        yield ok("python", f"Slipmat {version('slipmat')}, {found}, SQLite {sqlite3.sqlite_version}.")


def check_audio() -> Iterator[Finding]:
    """In another process, since a library that does not suit the machine can crash it."""
    with tempfile.TemporaryDirectory(prefix="slipmat-doctor-") as scratch, ProcessPool(1) as pool:

        def failure(trial: Callable[..., None], name: str) -> str | None:
            try:
                pool.call(trial, name, Path(scratch, name), timeout=_LIMIT_SECONDS)
            except Exception as error:
                return f"{type(error).__name__}: {error}"
            return None

        if failed := {name: reason for name in FORMATS if (reason := failure(try_decoding, name))}:
            yield problem("decoders", f"Cannot read {', '.join(failed)} ({min(failed.values())}). {REINSTALL}")
        else:
            yield ok("decoders", f"PyAV {version('av')} reads {', '.join(FORMATS)}.")
        if reason := failure(try_analysing, "WAV"):
            yield problem("analysis", f"A test tone could not be analysed ({reason}). {REINSTALL}")
        else:
            yield ok("analysis", f"A test tone was analysed, with ONNX Runtime {version('onnxruntime')}.")


def try_decoding(name: str, path: Path) -> None:
    from slipmat_shared.media.decode import Decoder

    _write_tone(name, path)
    with Decoder(path) as decoder:
        seconds = sum(len(block) for block in decoder.blocks()) / decoder.info.sample_rate
    if round(seconds) != _SECONDS:
        raise ValueError(f"{_SECONDS} seconds of audio came back as {seconds:.1f}")


def try_analysing(name: str, path: Path) -> None:
    _write_tone(name, path)
    if error := analyse_file(str(path)).get("error"):
        raise ValueError(error)


def _write_tone(name: str, path: Path) -> None:
    import av
    import numpy as np

    container_name, codec = FORMATS[name]
    samples = 0.3 * np.sin(2 * np.pi * 440 * np.arange(_SECONDS * _RATE, dtype=np.float32) / _RATE)
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", "mono")
    frame.sample_rate, frame.pts = _RATE, 0
    with av.open(path, "w", container_name) as container:
        stream = container.add_stream(codec, _RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
