"""Reads one audio file: its format, tags and fingerprint."""

import hashlib
import time
from typing import BinaryIO

from slipmat_formats.offsets import read_start
from slipmat_library.reading import fields, tags
from slipmat_library.reading.fingerprint import fingerprint
from slipmat_library.reading.tasks import Read, ReadFile
from slipmat_shared.contracts.files import AudioReading
from slipmat_shared.contracts.tracks import AudioFile, Damage
from slipmat_shared.media import containers, mp3
from slipmat_shared.media.probe import AudioInfo, probe_file
from slipmat_shared.media.source import audio_offset, size_of

DECODING_SECONDS = 10
"""How long a file is decoded for. Analysis finds any damage further on."""


def read_audio(file: BinaryIO, task: ReadFile) -> Read:
    info = probe_file(file)
    damage = _damage(file, info, task)
    found = tags.read(file, info)
    audio = AudioFile(
        library_id=task.library_id,
        path=task.path,
        size_bytes=task.stamp[0],
        modified_ns=task.stamp[1],
        fingerprint=fingerprint(file, info),
        container=info.container,
        codec=info.codec,
        sample_rate=info.sample_rate,
        channels=info.channels,
        bit_depth=info.bit_depth,
        bitrate_kbps=info.bitrate_kbps,
        duration_seconds=info.duration_seconds or 0,
        damage=damage,
        start=read_start(file, info.container),
    )
    picture = hashlib.sha256(found.picture).hexdigest()[:32] if found.picture else ""
    reading = AudioReading(audio, fields.interpret(found.texts, task.path), found.serato)
    return Read(reading, audio.fingerprint, picture, found.fault)


def _damage(file: BinaryIO, info: AudioInfo, task: ReadFile) -> Damage | None:
    """A scan goes by the header, and leaves the rest to analysis. An upload is decoded."""
    if info.container in ("wav", "aiff") and containers.is_cut_short(file):
        return Damage.CUT_SHORT
    header = mp3.xing_header(file, audio_offset(file)) if info.container == "mp3" else None
    # Some encoders count tags in this size, so it is only a reason to look closer.
    if task.prove or (header and header.stream_bytes > size_of(file)):
        return _decode(task.location)
    return None


def _decode(location: bytes) -> Damage | None:
    from slipmat_shared.media.decode import Decoder  # a scan should not wait for NumPy

    deadline = time.monotonic() + DECODING_SECONDS
    with Decoder(location) as decoder:
        for _ in decoder.blocks():
            if time.monotonic() > deadline:
                break
    return Damage.CUT_SHORT if decoder.truncated else Damage.DAMAGED if decoder.errors else None
