"""CPU time of the whole analysis on one core, beside bare decoding and whichever peers are installed.

    python -m benchmarks.analysis_speed FOLDER

Times the folder's MP3, AAC, AIFF and FLAC files separately. Every contender is warmed up first, and they take
turns on each file, so that all meet the same machine.
"""

import resource
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import av
import click
import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from slipmat.commands.analyze import analyse_file
from slipmat_analysis.native.measure import measure
from slipmat_shared.media.decode import Decoder


def duration_seconds(path: Path) -> float:
    with Decoder(path) as decoder:
        return decoder.info.duration_seconds or 0


def bare_decoding(path: str) -> None:
    if path.endswith(".m4a"):  # libsndfile has no AAC
        with av.open(path) as container:
            for _ in container.decode(audio=0):
                pass
        return
    with soundfile.SoundFile(path) as sound:
        buffer = np.empty((65_536, sound.channels), np.float32)
        while len(sound.read(out=buffer)):
            pass


def with_librosa(path: str) -> None:
    import librosa

    samples, rate = librosa.load(path)
    librosa.beat.beat_track(y=samples, sr=rate)
    librosa.feature.chroma_cqt(y=samples, sr=rate)


def with_essentia(path: str) -> None:
    from essentia import standard

    stereo, rate, channels, *_ = standard.AudioLoader(filename=path)()
    mono = standard.MonoMixer()(stereo, channels)
    standard.RhythmExtractor2013()(mono)
    standard.KeyExtractor(sampleRate=rate)(mono)
    standard.LoudnessEBUR128(sampleRate=rate)(stereo)


def with_mixxx(path: str) -> None:
    import mixxx_analyzer

    mixxx_analyzer.analyze(path)


def with_sonara(path: str) -> None:
    import sonara

    sonara.analyze_file(path, mode="playlist")


PEERS = {"mixxx_analyzer": with_mixxx, "essentia": with_essentia, "sonara": with_sonara, "librosa": with_librosa}


def cpu_seconds(work: Callable[[str], object], path: Path) -> float:
    """Includes child processes, since Mixxx's analyser is one."""

    def clock() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = clock()
    work(str(path))
    return clock() - start


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repeats", default=3, show_default=True, help="Each file's best time counts.")
@click.option("--peer", "peers", multiple=True, type=click.Choice(PEERS), default=PEERS, help="By default, all.")
def main(folder: Path, repeats: int, peers: tuple[str, ...]) -> None:
    contenders = {"bare decoding": bare_decoding, "Slipmat, native stage": measure, "Slipmat, everything": analyse_file}
    contenders |= {name: work for name, work in PEERS.items() if name in peers and find_spec(name)}
    for suffix in ("mp3", "m4a", "aiff", "flac"):
        if not (files := sorted(folder.rglob(f"*.{suffix}"))):
            continue
        for work in contenders.values():
            work(str(files[0]))
        with threadpool_limits(1):
            times = [[[cpu_seconds(w, file) for w in contenders.values()] for _ in range(repeats)] for file in files]
        totals = np.min(times, axis=1).sum(axis=0)
        audio_seconds = sum(duration_seconds(file) for file in files)
        print(f"\n{suffix.upper()}: {len(files)} files, {audio_seconds:,.0f} s of audio")
        for name, total in zip(contenders, totals, strict=True):
            print(
                f"  {name:<22} {total:7.2f} s {total / totals[0]:6.2f} decodes {audio_seconds / total:6.0f}x real time"
            )


if __name__ == "__main__":
    main()
