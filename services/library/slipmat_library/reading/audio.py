"""Reads one audio file: its format, tags and fingerprint."""

import hashlib
from typing import BinaryIO

from slipmat_library.reading import tags
from slipmat_library.reading.fingerprint import fingerprint
from slipmat_library.reading.tasks import Read, ReadFile
from slipmat_shared.contracts.files import AudioReading
from slipmat_shared.contracts.tracks import AudioFile
from slipmat_shared.media.probe import probe_file

PROOF_SECONDS = 60


def read_audio(file: BinaryIO, task: ReadFile) -> Read:
    info = probe_file(file)
    if task.prove:
        _decode_opening(task.location)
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
    )
    picture = hashlib.sha256(found.picture).hexdigest()[:32] if found.picture else ""
    return Read(AudioReading(audio, tags.interpret(found.texts, task.path)), audio.fingerprint, picture, found.fault)


def _decode_opening(location: bytes) -> None:
    from slipmat_shared.media.decode import Decoder  # a scan should not wait for NumPy

    with Decoder(location) as decoder:
        for _ in decoder.blocks():
            if decoder.frames > PROOF_SECONDS * decoder.info.sample_rate:
                break
