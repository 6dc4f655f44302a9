"""Essentia's view of a track's key and tempo, where that optional package is installed."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from slipmat_shared.contracts.reports import SecondOpinion
from slipmat_shared.music.keys import Key

if TYPE_CHECKING:
    from slipmat_shared.media.source import AudioPath

_RATE = 44_100  # the only rate that Essentia's rhythm extractor works at
_LONGEST_SECONDS = 600  # Essentia holds everything in memory, and its onset buffers overflow on long mixes
_SHORTEST_SECONDS = 3
_SILENT_PEAK = 1e-3


def available() -> bool:
    return find_spec("essentia") is not None


def ask(path: "AudioPath", pcm_id: str) -> SecondOpinion:
    """Listens to the first ten minutes. Raises as `measure` does, and ImportError unless `available()`."""
    import essentia
    import numpy as np
    import soxr

    from slipmat_shared.media.decode import Decoder

    essentia.log.infoActive = essentia.log.warningActive = False
    from essentia.standard import KeyExtractor, RhythmExtractor2013

    with Decoder(path) as decoder:
        rate, parts = decoder.info.sample_rate, []
        resampler = soxr.ResampleStream(rate, _RATE, 1)
        for block in decoder.blocks():
            parts.append(resampler.resample_chunk(np.nan_to_num(block.mean(axis=1), posinf=0, neginf=0)))
            if decoder.frames >= _LONGEST_SECONDS * rate:
                break
    mono = np.concatenate(parts)

    analyser = f"Essentia {essentia.__version__}"
    if len(mono) < _SHORTEST_SECONDS * _RATE or np.abs(mono).max() < _SILENT_PEAK:
        return SecondOpinion(pcm_id=pcm_id, analyser=analyser, bpm=None, key=None, key_strength=None)
    bpm = RhythmExtractor2013(method="multifeature")(mono)[0]
    tonic, mode, strength = KeyExtractor(sampleRate=_RATE)(mono)
    return SecondOpinion(
        pcm_id=pcm_id,
        analyser=analyser,
        bpm=round(float(bpm), 2) or None,
        key=Key.parse(f"{tonic} {mode}"),
        key_strength=round(float(strength), 3),
    )
