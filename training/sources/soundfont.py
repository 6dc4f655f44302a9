"""Plays MIDI events through FluidSynth."""

import ctypes
import ctypes.util
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from training.corpus import RATE
from training.sources.recordings import find

Event = tuple[float, str, int, int, int]
"""A time, then `noteon`, `cc`, `program_change` or `pitch_bend`, a channel and up to two values."""

DRUM_CHANNEL = 9


class SoundFont:
    def __init__(self, path: Path) -> None:
        self._fluid = fluid = ctypes.CDLL(ctypes.util.find_library("fluidsynth"))
        fluid.new_fluid_settings.restype = fluid.new_fluid_synth.restype = ctypes.c_void_p
        settings = ctypes.c_void_p(fluid.new_fluid_settings())
        fluid.fluid_settings_setnum(settings, b"synth.sample-rate", ctypes.c_double(RATE))
        for name, value in {b"synth.polyphony": 64, b"synth.chorus.active": 0, b"synth.reverb.active": 0}.items():
            fluid.fluid_settings_setint(settings, name, value)
        self._synth = ctypes.c_void_p(fluid.new_fluid_synth(settings))
        fluid.fluid_synth_sfload(self._synth, bytes(path), 1)

    def play(self, events: Iterable[Event], seconds: float) -> np.ndarray:
        self._fluid.fluid_synth_system_reset(self._synth)
        stereo = np.zeros((int(seconds * RATE), 2), np.float32)
        played = 0
        for time, action, channel, first, second in sorted(events, key=lambda event: event[0]):
            if time >= seconds:
                break
            played += self._fill(stereo[played : max(int(time * RATE), 0)])
            getattr(self._fluid, f"fluid_synth_{action}")(self._synth, int(channel), int(first), int(second))
        self._fill(stereo[played:])
        return stereo[:, 0] + stereo[:, 1]

    def _fill(self, stereo: np.ndarray) -> int:
        address = ctypes.c_void_p(stereo.ctypes.data)
        self._fluid.fluid_synth_write_float(self._synth, len(stereo), address, 0, 2, address, 1, 2)
        return len(stereo)


@cache
def installed_fonts(packages: Path) -> list[SoundFont]:
    fonts = ("fluidr3mono-gm-soundfont", ".sf3"), ("timgm6mb-soundfont", ".sf2")
    return [SoundFont(find(packages / name, suffix)[0]) for name, suffix in fonts]
