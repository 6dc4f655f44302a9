"""Grids as a player holds them: every beat, to the millisecond in PQTZ, with the microseconds that it drops in PQT2."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from slipmat_formats.markers import steady_stretches
from slipmat_formats.stick.sections import BEAT, MICROSECONDS, Section, write_section
from slipmat_shared.music.grid import Grid, Segment

PQT2_VERSION = 0x01000002

_TOLERANCE_SECONDS = 0.00101  # a time is cut to the millisecond, and so is its segment's start


def write_grid(grid: Grid | None, seconds: float) -> tuple[bytes, bytes]:
    """PQTZ and PQT2. A track without beats has no PQT2."""
    timed = np.array(list(grid.beats(seconds)) if grid else [], float).reshape(-1, 2)
    beats = np.zeros(len(timed), BEAT)
    if not grid or not len(beats):
        return write_section("PQTZ", b"", count=0), b""
    starts, tempos = np.array([(segment.start_seconds, segment.bpm) for segment in grid.segments]).T
    beats["place"] = (timed[:, 1] - 1) % 4 + 1
    beats["bpm_x100"] = np.minimum(np.rint(100 * tempos[np.searchsorted(starts, timed[:, 0], "right") - 1]), 0xFFFF)
    beats["milliseconds"], microseconds = np.divmod(np.rint(timed[:, 0] * 1e6).astype(np.int64), 1000)
    fine = write_section("PQT2", microseconds.astype(MICROSECONDS).tobytes(), version=PQT2_VERSION, **summary(beats))
    return write_section("PQTZ", beats.tobytes(), count=len(beats)), fine


def summary(beats: np.ndarray) -> dict[str, int | bytes]:
    """What PQT2's header says about the grid that it belongs to."""
    return {
        "first_beat": beats[:1].tobytes(),
        "last_beat": beats[-1:].tobytes(),
        "count": len(beats),
        "checksum": sum(int(beats[name].sum(dtype=np.uint64)) for name in BEAT.names or ()) % 2**32,
    }


def belongs_to(fine: Section, beats: np.ndarray) -> bool:
    return all(fine.header[name] == value for name, value in summary(beats).items())


def read_segments(sections: Sequence[Section]) -> Iterator[Segment]:
    """The fewest stretches of one tempo that keep every beat within a millisecond. Their values are not checked."""
    by_tag = {section.tag: section for section in sections}
    if "PQTZ" not in by_tag:
        return
    beats = by_tag["PQTZ"].entries(BEAT)
    exact = beats["milliseconds"] / 1000
    if "PQT2" in by_tag and belongs_to(by_tag["PQT2"], beats):
        exact += by_tag["PQT2"].entries(MICROSECONDS) / 1e6
    times, places, tempos = exact.tolist(), beats["place"].tolist(), (beats["bpm_x100"] / 100).tolist()
    bar = 3 if len(places) > 4 and max(places) == 3 else 4
    changes = (i for i in range(1, len(times)) if tempos[i] != tempos[i - 1] or places[i] != places[i - 1] % bar + 1)
    for start, end in pairwise((0, *changes, len(times))):
        for first, slowest, fastest in steady_stretches(times[start:end], _TOLERANCE_SECONDS):
            # The stated tempo is rounded, so it is used only if it fits the beats.
            bpm = tempos[start] if slowest <= tempos[start] <= fastest else (slowest + fastest) / 2
            yield Segment(times[start + first], bpm, places[start + first], bar)
