"""The seven waveforms of a track. Heights follow rekordbox's own rule; colours and bands are fitted approximations."""

import numpy as np
from numpy.typing import NDArray

from slipmat_formats.stick.sections import COLUMN_BYTES, COLUMNS_PER_SECOND, PREVIEW_COLUMNS, write_section
from slipmat_shared.contracts.reports import PlayerColumns

LEAST_PREVIEW_HEIGHTS = {"PWAV": 2, "PWV2": 1}
"""A nexus player takes anything lower for a preview that is not finished."""
MAX_BAND = 127

Bytes = NDArray[np.uint8]

# For the low, middle and high bands of the three-band view: how much of a peak is left a column later, the level
# that the band's gain aims at, the gain's limits, and the height of a full-scale signal at a gain of 1.
_RELEASE = np.array([[0.96], [0.92], [0.88]])
_GAIN_TARGETS = np.array([0.8, 1.0, 1.1])
_LEAST_GAINS, _MOST_GAINS = np.array([0.8, 0.8, 1]), np.array([3, 3, 5])
_BAND_HEIGHTS = np.array([125, 115, 60])
_PREVIEW_SHARES = np.array([[0.56], [0.71], [2]])

_LEVELS = np.arange(256)
_LOG_LEVELS = np.log(np.maximum(_LEVELS, 1e-3)).astype(np.float32)
# A colour's strength, looked up by the column's strongest band and then its own band. Silence is white.
_TINTS = np.rint(7 * np.minimum((_LEVELS + 1e-6) / (_LEVELS[:, None] + 1e-6), 1) ** 0.7).astype(np.uint16).ravel()


def column_count(samples: int, sample_rate: int) -> int:
    return -(-samples * COLUMNS_PER_SECOND // sample_rate)


def write_waveforms(measured: PlayerColumns, samples: int) -> dict[str, bytes]:
    """Each section, by its tag. `samples` is the track's length as rekordbox counts it."""
    count = column_count(samples, measured.sample_rate)
    outline = np.frombuffer(measured.outline[:count].ljust(count, b"\xe0"), np.uint8)
    planes = b"".join(band[:count].ljust(count, b"\0") for band in (measured.low, measured.mid, measured.high))
    bands = np.frombuffer(planes, np.uint8).reshape(3, count)
    strongest = bands.max(axis=0)
    gains, held = _three_bands(bands, measured.peak)
    columns: dict[str, np.ndarray] = {
        "PWAV": _preview(strongest, outline),
        "PWV2": _tiny_preview(strongest),
        "PWV3": outline,
        "PWV4": _colour_preview(bands, outline, measured.peak),
        "PWV5": _colour_detail(bands, strongest, outline),
        "PWV6": _as_columns(_means(held, PREVIEW_COLUMNS["PWV6"]) * _PREVIEW_SHARES),
        "PWV7": np.stack(list(held), axis=1),
    }
    sections = {
        tag: write_section(tag, values.tobytes(), count=values.nbytes // COLUMN_BYTES[tag])
        for tag, values in columns.items()
    }
    return sections | {"PWVC": write_section("PWVC", np.rint(100 * gains).astype(">u2").tobytes())}


def _colour_detail(bands: Bytes, strongest: Bytes, outline: Bytes) -> NDArray[np.uint16]:
    red, green, blue = _TINTS.take(strongest.astype(np.uint16) << 8 | bands)
    packed: NDArray[np.uint16] = red << 13 | green << 10 | blue << 7 | (outline & 31) << 2
    return packed.astype(">u2")


def _three_bands(bands: Bytes, peak: float) -> tuple[NDArray[np.float64], Bytes]:
    """Each band's gain, and its heights, which fall away slowly after a peak."""
    loudest = np.maximum(bands.max(axis=1) * (peak / 255), 1e-6)
    gains = np.clip(_GAIN_TARGETS / loudest, _LEAST_GAINS, _MOST_GAINS)
    # In logarithms the fall is a straight line, so adding a ramp turns it into a running maximum.
    ramps = -np.log(_RELEASE).astype(np.float32) * np.arange(bands.shape[1], dtype=np.float32)
    held = np.exp(np.maximum.accumulate(_LOG_LEVELS.take(bands) + ramps, axis=1) - ramps)
    held *= (gains * _BAND_HEIGHTS * peak / 255).astype(np.float32)[:, None]
    return gains, np.minimum(held + 0.5, MAX_BAND).astype(np.uint8)


def _preview(strongest: Bytes, outline: Bytes) -> Bytes:
    count = PREVIEW_COLUMNS["PWAV"]
    heights = np.maximum(np.rint(24 * _relative(_means(strongest, count))), LEAST_PREVIEW_HEIGHTS["PWAV"])
    whiteness = np.minimum(np.rint(_means(outline >> 5, count)), 5)
    return np.asarray(32 * whiteness + heights, np.uint8)


def _tiny_preview(strongest: Bytes) -> Bytes:
    heights = np.rint(15 * np.sqrt(_relative(_means(strongest, PREVIEW_COLUMNS["PWV2"]))))
    return np.asarray(np.maximum(heights, LEAST_PREVIEW_HEIGHTS["PWV2"]), np.uint8)


def _colour_preview(bands: Bytes, outline: Bytes, peak: float) -> Bytes:
    """The highest and the lowest sample as signed bytes, the level below the treble, then the three bands."""
    starts = _starts(len(outline), PREVIEW_COLUMNS["PWV4"])
    low, mid, high = np.maximum.reduceat(bands, starts, axis=1) * (MAX_BAND * peak / 255)
    top = np.sqrt(np.maximum.reduceat(outline & 31, starts) / 31) * MAX_BAND * peak
    top = np.maximum.reduce([top, low, mid, high])
    columns = _as_columns(np.array([top, top, np.hypot(low, mid / 2), low, mid, high]))
    columns[:, 1] = -columns[:, 1]
    return columns


def _as_columns(rows: NDArray[np.float64]) -> Bytes:
    return np.asarray(np.minimum(np.rint(rows.T), MAX_BAND), np.uint8)


def _starts(length: int, parts: int) -> NDArray[np.intp]:
    return np.arange(parts) * length // parts


def _means(values: np.ndarray, parts: int) -> NDArray[np.float64]:
    """Of so many equal stretches. In a track with fewer columns than that, columns repeat."""
    starts = _starts(values.shape[-1], parts)
    sums = np.add.reduceat(values, starts, axis=-1, dtype=np.uint32)
    return np.asarray(sums / np.maximum(np.diff(starts, append=values.shape[-1]), 1))


def _relative(levels: NDArray[np.float64]) -> NDArray[np.float64]:
    return levels / max(float(levels.max()), 1e-9)
