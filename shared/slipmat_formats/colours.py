"""Every program has a palette of its own, so colours pass between them by their hue."""

import colorsys
from collections.abc import Iterable

from slipmat_shared.contracts.tracks import Colour

_GREY_SATURATION = 0.15

TRACK_COLOURS: dict[Colour, int] = {
    "pink": 0xFF0099,
    "red": 0xFF0000,
    "orange": 0xFF8000,
    "yellow": 0xFFFF00,
    "green": 0x00FF00,
    "aqua": 0x00FFFF,
    "blue": 0x0000FF,
    "purple": 0x9900FF,
}
_NAMES = {rgb: name for name, rgb in TRACK_COLOURS.items()}


def nearest_hue(rgb: int, palette: Iterable[int]) -> int | None:
    """None for white, black and grey, which programs use for no colour."""
    hue, saturation, _ = _hsv(rgb)
    if saturation < _GREY_SATURATION:
        return None

    def distance(other: int) -> float:
        apart = abs(_hsv(other)[0] - hue)
        return min(apart, 1 - apart)

    return min(palette, key=distance)


def colour_name(rgb: int | None) -> Colour | None:
    nearest = nearest_hue(rgb or 0, _NAMES)
    return None if nearest is None else _NAMES[nearest]


def _hsv(rgb: int) -> tuple[float, float, float]:
    red, green, blue = (rgb & 0xFFFFFF).to_bytes(3)
    return colorsys.rgb_to_hsv(red / 255, green / 255, blue / 255)
