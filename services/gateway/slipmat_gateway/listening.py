"""WAV copies for the player. Browsers lack AIFF, ALAC and WMA, and seek in an MP3 only roughly."""

import asyncio
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from slipmat_shared.contracts.messages import new_id
from slipmat_shared.isolation import ProcessPool

CACHE_BYTES = 1 << 30
TIMEOUT_SECONDS = 600
MAX_RATE = 48_000  # six hours of stereo at this rate still fit WAV's 4 GiB


async def wav_copy(source: Path, cache: Path, decoders: ProcessPool) -> Path:
    stat = await asyncio.to_thread(source.stat)
    name = hashlib.sha256(b"%d %d %s" % (stat.st_size, stat.st_mtime_ns, bytes(source))).hexdigest()
    copy = cache / f"{name}.wav"
    if not await asyncio.to_thread(_mark_used, copy):
        await decoders.run(_convert, source, copy, timeout=TIMEOUT_SECONDS)
    return copy


def _mark_used(copy: Path) -> bool:
    try:
        os.utime(copy, ns=(time.time_ns(), copy.stat().st_mtime_ns))  # the modification time is its ETag
    except FileNotFoundError:
        return False
    return True


def _convert(source: Path, copy: Path) -> None:
    import numpy as np
    import soundfile
    import soxr

    from slipmat_shared.media.decode import Decoder

    if copy.exists():
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    _make_room(copy.parent)
    draft = copy.with_name(f"{new_id()}.part")
    try:
        with Decoder(source) as decoder:
            rate, channels = min(decoder.info.sample_rate, MAX_RATE), 2 if decoder.info.channels == 2 else 1
            resampler = soxr.ResampleStream(decoder.info.sample_rate, rate, channels)
            with soundfile.SoundFile(draft, "w", rate, channels, "PCM_16", format="WAV") as wav:
                for block in decoder.blocks():
                    wav.write(resampler.resample_chunk(block if channels == 2 else block.mean(axis=1, keepdims=True)))
                wav.write(resampler.resample_chunk(np.empty((0, channels), np.float32), last=True))
        draft.replace(copy)
    except soundfile.LibsndfileError as error:
        raise OSError(error.error_string) from None
    finally:
        draft.unlink(missing_ok=True)


def _make_room(cache: Path) -> None:
    """Keep the copies that were played most recently."""
    kept = 0
    with suppress(FileNotFoundError):  # another process is doing the same
        for path in sorted(cache.iterdir(), key=lambda path: -path.stat().st_atime):
            kept += path.stat().st_size
            if kept > CACHE_BYTES:
                path.unlink()
