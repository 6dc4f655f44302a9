"""How many copies are found, and whether anything else is called one, among re-encodings and edits of real tracks.

    python -m benchmarks.duplicates_accuracy FOLDER [--every N] [--keep DIR]

Needs the ffmpeg program. No two files in FOLDER may hold the same recording.
"""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import combinations
from pathlib import Path

import click
import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from benchmarks.measuring import show
from benchmarks.reencodings import make
from slipmat_analysis.alignment import shared_passages
from slipmat_analysis.native.measure import measure
from slipmat_analysis.sound_print import take_print
from slipmat_catalog.duplicates.carrying import carried_cues
from slipmat_indexer.application import Indexer
from slipmat_indexer.qdrant_server import ServerVectors
from slipmat_indexer.sounds.handlers import compare_sounds, find_links
from slipmat_indexer.sounds.tables import note_track
from slipmat_shared import logs
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.sounds import CompareSounds, FindLinks
from slipmat_shared.contracts.track_facts import Outline
from slipmat_shared.contracts.tracks import Cue, Track
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE as WORKSPACE
from slipmat_shared.files import write_atomically
from slipmat_shared.media.probe import probe
from slipmat_shared.report_store import ReportStore
from slipmat_shared.settings import Settings
from slipmat_shared.sound import groups
from slipmat_shared.sound.prints import Sound
from slipmat_shared.sound.quality import best_first
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.support.tracks import audio_file, new_track

CALLER = Caller(WORKSPACE)
CUE_EVERY_SECONDS = 5
TOLERANCE_SECONDS = 0.002


class Known(Struct):
    """A made file, with the truth about it. Its track has no names, so that only sound can tell."""

    source: str
    name: str
    cut: str
    moved: tuple[tuple[float, float], ...]
    track: Track
    measuring_seconds: float
    print_seconds: float


def analysed(source: Path, number: int, reports: ReportStore) -> Iterator[Known]:
    with tempfile.TemporaryDirectory() as folder:
        for path, cut, moved in make(source, number, Path(folder)):
            started = time.process_time()
            report, features = measure(path)
            measured = time.process_time()
            sound_print = take_print(features)
            seconds = measured - started, time.process_time() - measured
            reports.keep_print(report.pcm_id, sound_print)
            info = probe(path)
            file = audio_file(bit_depth=info.bit_depth, bitrate_kbps=info.bitrate_kbps, channels=info.channels)
            track = replace(new_track(file=file).state, pcm_id=report.pcm_id, native=report.summary)
            yield Known(source.name, path.name, cut, moved, track, *seconds)


def show_grouping(files: list[Known], indexer: Indexer) -> None:
    tracks = {file.track.id: file.track for file in files}
    with indexer.transaction():
        for track in tracks.values():
            note_track(indexer.database, WORKSPACE, track.id, Outline.of(track))
    while indexer.linker.link_some(WORKSPACE):
        pass
    links = find_links(indexer, CALLER, FindLinks(list(tracks)))
    clues = {id: groups.Clues.of(track) for id, track in tracks.items()}
    copy_of, family_of = (
        {id: ids[0] for ids in found for id in ids} for found in (groups.copies(links, clues), groups.families(links))
    )
    counts, worst_seconds = Counter[tuple[str, bool]](), 0.0
    for one, other in combinations(files, 2):
        a, b = one.track, other.track
        called_copies, related = copy_of[a.id] == copy_of[b.id], one.source == other.source
        are_copies = related and one.cut == other.cut
        counts["copies" if are_copies else "not copies", called_copies] += 1
        if not are_copies:
            kind = " and ".join(sorted({one.cut, other.cut} - {""})) if related else "unrelated"
            counts[kind, family_of[a.id] == family_of[b.id]] += 1
        if called_copies != are_copies:
            show("missed" if are_copies else "FALSE COPY", f"{one.source} {one.name}, {other.source} {other.name}")
        elif are_copies and (likeness := compare_sounds(indexer, CALLER, CompareSounds(a.pcm_id, b.pcm_id))):
            worst_seconds = max(worst_seconds, abs(likeness.shift_seconds - other.moved[0][1] + one.moved[0][1]))

    def share(kind: str) -> str:
        total = counts[kind, True] + counts[kind, False]
        return f"{counts[kind, True]:,} of {total:,} ({counts[kind, True] / total:.1%})"

    show("pairs of copies that were found", share("copies"))
    show("other pairs that were called copies", share("not copies"))
    for kind in sorted({kind for kind, _ in counts} - {"copies", "not copies"}):
        show(f"pairs linked as versions: {kind}", share(kind))
    show("worst error in the shift between copies", f"{1000 * worst_seconds:.2f} ms")

    fakes, decoded = [file for file in files if file.name == "from-mp3.flac"], groups.same_samples(links)
    copies = ([file.track for file in files if (file.source, file.cut) == (fake.source, "")] for fake in fakes)
    lost = sum(best_first(same, decoded)[0].track is not fake.track for fake, same in zip(fakes, copies, strict=True))
    show("an MP3 saved as FLAC was not recommended", f"{lost} of {len(fakes)}")


def show_carrying(files: list[Known], reports: ReportStore) -> None:
    """From the MP3 to each edit that moves its audio."""
    outcomes = Counter[str]()
    mp3s = {file.source: file for file in files if file.name == "mp3-128.mp3"}
    for edit in (file for file in files if file.cut in ("intro", "extended", "short")):
        mp3 = mp3s[edit.source]
        passages = shared_passages(*(Sound(reports.read_print(file.track.pcm_id)) for file in (mp3, edit)))
        lead, end = mp3.moved[0][1], mp3.track.duration_seconds - mp3.track.native.trailing_silence_seconds
        for seconds in np.arange(0, end - lead - 1, CUE_EVERY_SECONDS).tolist():
            wanted = seconds + [shift for start, shift in edit.moved if start <= seconds][-1]
            cues, _ = carried_cues((Cue(seconds=seconds + lead),), edit.track, passages)
            if cues:
                outcomes["within 2 ms" if abs(cues[0].seconds - wanted) <= TOLERANCE_SECONDS else "elsewhere"] += 1
            else:
                outcomes["rightly left out" if math.isnan(wanted) else "wrongly left out"] += 1
    show("cues carried to another version", ", ".join(f"{count:,} {what}" for what, count in outcomes.most_common()))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--every", default=1, help="Take only every Nth track.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the prints here, so that a later run reuses them.")
def main(folder: Path, every: int, keep: Path | None) -> None:
    logs.configure("warning", as_json=False)
    with tempfile.TemporaryDirectory() as scratch, closing(SqliteDatabase(Path(scratch, "indexer"))) as database:
        settings = Settings(data_dir=keep or Path(scratch))
        reports, files = ReportStore(settings.workspace_dir(WORKSPACE)), list[Known]()
        sources = list(enumerate(sorted(folder.iterdir())))[::every]
        for number, source in sources:
            if not (kept := settings.data_dir / f"{source.name}.known").exists():
                write_atomically(kept, msgspec.msgpack.encode(list(analysed(source, number, reports))))
            files += msgspec.msgpack.decode(kept.read_bytes(), type=list[Known])
        show("recordings, and files made of them", f"{len(sources):,}, {len(files):,}")
        cost = sum(file.print_seconds for file in files) / sum(file.measuring_seconds for file in files)
        show("the print's cost, beside the rest of the native stage", f"{cost:.1%}")
        show_grouping(files, Indexer(database, settings, ServerVectors.in_process()))
        show_carrying(files, reports)


if __name__ == "__main__":
    main()
