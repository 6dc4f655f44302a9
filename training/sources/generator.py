"""Generated club tracks, with exact beats, bars and keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.corpus import RATE, Clip, extract
from training.sources import instruments, studio, styles
from training.sources.harmony import Scale, contour, pick, rhythm
from training.sources.soundfont import SoundFont, installed_fonts

_SECONDS = 60
_ODD_BAR_ODDS = 0.1


@dataclass(frozen=True)
class _Section:
    """Positions are in sixteenths from the start of the track."""

    start: int
    stop: int
    energy: float
    """The odds that any one part plays."""
    has_drums: bool
    half_time: bool
    theme: int
    rest: int
    """Where parts may drop out for a fill or a pause before the next section."""


def tracks(packages: Path, rng: Generator, count: int) -> Iterator[Clip]:
    fonts = installed_fonts(packages)
    odds = np.array([style.odds for style in styles.STYLES])
    for number in range(count):
        style = styles.STYLES[rng.choice(len(odds), p=odds / odds.sum())]
        track = Track(rng, packages, pick(rng, *fonts), style)
        sound, counts = track.render(), np.arange(track.steps // 4)
        beats, places = track.seconds(4 * counts), counts % style.beats_per_bar + 1
        if len(track.sections) > 1 and rng.random() < _ODD_BAR_ODDS:
            restart = pick(rng, *track.sections[1:]).start // 4
            missing = slice(restart - pick(rng, 1, 2, 2, 2, style.beats_per_bar - 1), restart)
            start, stop = np.rint((beats[[missing.start, restart]] - 0.01) * RATE).astype(int)
            beats[restart:] -= (stop - start) / RATE
            sound, beats, places = np.delete(sound, slice(start, stop)), *np.delete([beats, places], missing, axis=1)
        yield Clip(f"{number:04}_{style.name}", extract(sound), beats, places.astype(int), track.scale.key)


class Track:
    def __init__(self, rng: Generator, packages: Path, font: SoundFont, style: styles.Style) -> None:
        self.rng, self.packages, self.font, self.style = rng, packages, font, style
        self.step_seconds = 15 / rng.uniform(*style.bpm)
        self.bar = 4 * style.beats_per_bar
        self.steps = int(_SECONDS / self.step_seconds / self.bar) * self.bar
        self.lead_in_seconds = rng.uniform(0.02, 1)
        swing = rng.uniform(0.08, 0.33) * (rng.random() < style.swing_odds)
        shuffled = rng.random() < 0.05
        self.groove = np.array([0, 1 / 3, 2 / 3, 1 / 3] if shuffled else [0, swing, 0, swing])
        self.is_band = rng.random() < style.band_odds
        self.looseness_seconds = pick(rng, 0, 0.003, 0.007) * self.is_band
        drift = np.cumsum(rng.normal(0, pick(rng, 0, 0, 0.0008) * self.is_band, self.steps + 1))
        self.clock = np.r_[0, np.cumsum(np.exp(drift - np.log(np.exp(drift).mean())))]
        self.scale = Scale.random(rng, 0.4 if self.is_band else 0.68)
        self.chord_at = [self._chord_changes() for _ in range(2)]
        self.sections = list(self._sections())

    def seconds(self, steps: np.ndarray) -> np.ndarray:
        return self.lead_in_seconds + (self.clock[steps] + self.groove[steps % 4]) * self.step_seconds

    def render(self) -> np.ndarray:
        rng = self.rng
        kick, kick_seconds = self._drum("kick", self.style.kicks, 0, half_time=styles.HALF_TIME_KICKS)
        drums = kick + self._drum("snare", self.style.snares, -4, half_time=styles.HALF_TIME_SNARES)[0]
        for role, patterns, gain_db, odds in (
            ("hat", self.style.hats or styles.HATS, -13, 0.9),
            ("open_hat", styles.OPEN_HATS, -13, 0.6),
            ("percussion", styles.PERCUSSION, -11, 0.6),
            ("snare", styles.PERCUSSION, -14, 0.3),
        ):
            if rng.random() < odds:
                drums += self._drum(role, patterns, gain_db)[0]
        parts = ((self._bass, 0.95), (self._chords, 0.85), (self._chords, 0.3), (self._arpeggio, 0.55))
        parts += ((self._tune, 0.75), (self._tune, 0.25), (self._voice, 0.5))
        parts += ((self._song, 0.85 if self.is_band else 0.35),)
        music = sum((part() for part, odds in parts if rng.random() < odds), self._transitions())
        music = studio.reverberated(rng, music + drums * np.float32(0.1), rng.uniform(0.05, 0.7))
        music *= self._ducking(kick_seconds) * np.float32(10 ** rng.uniform(-0.3, 0.45))
        return studio.mastered(rng, self._swept(drums + music))

    def _silence(self) -> np.ndarray:
        return np.zeros(int((self.lead_in_seconds + self.steps * self.step_seconds) * RATE), np.float32)

    def _sections(self) -> Iterator[_Section]:
        rng, start = self.rng, 0
        while start < self.steps:
            stop = start + self.bar * pick(rng, 2, 4, 4, 4, 8, 8, 8, 8, 16)
            half_time = self.bar == 16 and rng.random() < self.style.half_time_odds
            rest = stop - pick(rng, 0, 0, 2, 4, 4, 8, self.bar)
            energy, has_drums = rng.uniform(0.5, 1), rng.random() < 0.8
            yield _Section(start, min(stop, self.steps), energy, has_drums, half_time, pick(rng, 0, 0, 1), rest)
            start = stop

    def _chord_changes(self) -> np.ndarray:
        """The degree that sounds on each step. Changes are often pushed ahead of the beat."""
        rng = self.rng
        held = pick(rng, self.bar // 2 if self.bar == 16 else 12, *[self.bar] * 4, *[2 * self.bar] * 2, 64 * self.bar)
        degrees = self.scale.progression(rng, pick(rng, 2, 4, 4, 4, 8))
        steps = np.arange(self.steps + 4 * self.bar)
        pushed = pick(rng, 0, 0, 0, 2) * ((steps // held % 2 == 0) | (rng.random() < 0.4))
        return np.array(degrees)[(steps + pushed) // held % len(degrees)]

    def _pattern(self, patterns: tuple[str, ...]) -> np.ndarray:
        """A loop of one, two or four bars, as velocities."""
        rng = self.rng
        odds = styles.odds_of(pick(rng, *patterns)[: self.bar])
        bars = np.tile(rng.random(self.bar), (pick(rng, 1, 2, 2, 4), 1))
        varied = rng.random(bars.shape) < 0.35
        bars[varied] = rng.random(varied.sum())
        return ((bars < odds) * np.where(odds == 1, 1, rng.uniform(0.45, 1, self.bar))).ravel()

    def _notes(self, section: _Section, loop: np.ndarray) -> Iterator[tuple[int, float, int, int]]:
        """Each note's step, time, place in the loop and the steps until the next."""
        stop = min(section.rest if self.rng.random() < 0.6 else section.stop, section.stop)
        steps = section.start + np.flatnonzero(np.resize(loop, max(stop - section.start, 0)))
        places, lengths = (steps - section.start) % len(loop), np.diff(steps, append=stop)
        times = self.seconds(steps) + self.rng.normal(0, self.looseness_seconds, len(steps))
        return zip(steps.tolist(), times.tolist(), places.tolist(), lengths.tolist(), strict=True)

    def _drum(
        self, role: str, patterns: tuple[str, ...], gain_db: float, half_time: tuple[str, ...] = ()
    ) -> tuple[np.ndarray, list[float]]:
        rng, stem, times = self.rng, self._silence(), []
        sound = instruments.drum(rng, self.packages, role, recorded=self.is_band)
        sound *= np.float32(10 ** (rng.normal(gain_db, 3.5) / 20))
        loops = [self._pattern(patterns) for _ in range(2)]
        accents = np.ones(4) if half_time else rng.uniform(0.4, 1, 4)
        for section in self.sections:
            if rng.random() < (section.energy + 0.35 * bool(half_time) if section.has_drums else 0.12):
                loop = self._pattern(half_time) if section.half_time and half_time else loops[section.theme]
                for step, time, place, _ in self._notes(section, loop):
                    studio.add(stem, sound, time, loop[place] * accents[step % 4])
                    times.append(time)
        return stem, times

    def _part(
        self, role: str, gain_db: float, loops: list[np.ndarray], lines: list[np.ndarray], low: int
    ) -> np.ndarray:
        """`lines` give, for each step of a loop, the scale degrees above the chord's root to play."""
        rng, stem = self.rng, self._silence()
        wobbles = role == "bass" and rng.random() < self.style.wobble_odds
        voices = [self._instrument(role, wobbles) for _ in range(3)]
        gate, longest = pick(rng, 0.5, 0.8, 1, 1), pick(rng, 2, 4, 16, 16, 16)
        follows_chords, changes_voice = role in ("bass", "chords") or rng.random() < 0.4, rng.random() < 0.5
        gain = 10 ** (rng.normal(gain_db, 3.5) / 20)
        for section in self.sections:
            if rng.random() > (0.35 if role == "bass" and not section.has_drums else section.energy):
                continue
            theme = section.theme
            for step, time, place, length in self._notes(section, loops[theme]):
                root = self.chord_at[theme][step - section.start] * follows_chords
                octave = low + (self.scale.semitones(root) - low) % 12 - self.scale.semitones(root)
                play = voices[place * 7 // 9 % 3 if wobbles else theme * changes_voice]
                if role == "singer":
                    time += rng.normal(0, 0.018)
                for degree in lines[theme][place]:
                    note = int(octave + self.scale.semitones(root + degree))
                    studio.add(stem, play(note, min(length, longest) * gate * self.step_seconds), time, gain)
        if role != "bass" and rng.random() < 0.35:
            studio.add(stem, stem.copy(), pick(rng, 2, 3, 3, 4, 6) * self.step_seconds, rng.uniform(0.2, 0.55))
        return stem

    def _instrument(self, role: str, wobbles: bool) -> instruments.Instrument:
        if role == "singer":
            return instruments.singer(self.rng)
        if self.is_band:
            return instruments.band_instrument(self.rng, self.font, role)
        return instruments.instrument(self.rng, self.font, role, 4 * self.step_seconds, wobbles)

    def _bass(self) -> np.ndarray:
        rng, loops = self.rng, [self._pattern(styles.BASS_LINES) for _ in range(2)]
        degrees = pick(rng, (0,), (0,), (0, 0, 7), (0, 0, 0, 4, 7, -1, 2))
        return self._part(
            "bass", -3, loops, [rng.choice(degrees, (len(loop), 1)) for loop in loops], rng.integers(26, 37)
        )

    def _chords(self) -> np.ndarray:
        rng, loops = self.rng, [self._pattern(styles.CHORD_RHYTHMS) for _ in range(2)]
        voicing = pick(rng, (0, 2, 4), (0, 4, 9), (0, 2, 4, 6), (0, 4, 7), (2, 4, 7))
        return self._part(
            "chords", -11, loops, [np.tile(voicing, (len(loop), 1)) for loop in loops], rng.integers(45, 60)
        )

    def _arpeggio(self) -> np.ndarray:
        """Its figure may be three, five or six notes long, and so run against the beat."""
        rng = self.rng
        loop = np.resize(
            pick(rng, [1], [1], [1, 0], [1, 0, 0], [1, 0, 1, 1], [1, 0, 1, 0, 0]), self.bar * pick(rng, 1, 2, 4)
        )
        figure = rng.choice([0, 2, 4, 7, 9, 11], pick(rng, 3, 4, 4, 5, 6, 8))
        line = figure[np.cumsum(loop) % len(figure), None]
        return self._part("chords", -11, [loop] * 2, [line] * 2, rng.integers(48, 68))

    def _phrase(self) -> np.ndarray:
        rng, beats = self.rng, self.bar // 4 * pick(self.rng, 1, 2, 2, 4)
        loop = np.zeros(4 * beats)
        loop[rhythm(rng, 4, beats - pick(rng, 0, 0, 1), rng.uniform(0.4, 1.3), rng.uniform(0, 0.8))] = 1
        return np.tile(loop, pick(rng, 1, 2))

    def _tune(self) -> np.ndarray:
        rng, loops = self.rng, [self._phrase() for _ in range(2)]
        lines = [contour(rng, len(loop) + 1)[np.cumsum(loop).astype(int), None] for loop in loops]
        return self._part("lead", -7, loops, lines, rng.integers(52, 68))

    def _song(self) -> np.ndarray:
        """A singer is never quite in time, and syllables come at much the same pace at any tempo."""
        rng, beats = self.rng, self.bar // 4 * pick(self.rng, 2, 2, 4)
        steps_per_beat = 4 if self.step_seconds > rng.uniform(0.11, 0.17) else 2
        loops = [np.zeros(4 * beats) for _ in range(2)]
        for loop in loops:
            starts = rhythm(rng, steps_per_beat, beats - rng.integers(3), rng.uniform(0.8, 1.6), rng.uniform(0.3, 1))
            loop[starts * (4 // steps_per_beat) - pick(rng, 0, 0, 2, 4)] = 1
        lines = [contour(rng, len(loop) + 1)[np.cumsum(loop).astype(int), None] for loop in loops]
        return self._part("singer", -1, loops, lines, rng.integers(46, 62))

    def _voice(self) -> np.ndarray:
        """Speech, either running free or chopped to the rhythm."""
        rng, stem = self.rng, self._silence()
        gain, pitch = 10 ** rng.uniform(-0.5, 0.2), 2 ** rng.uniform(-0.2, 0.5)
        for section in self.sections:
            if rng.random() < 0.4:
                continue
            words = studio.repitched(np.concatenate([studio.voice(rng, self.packages) for _ in range(3)]), pitch)
            if rng.random() < 0.3:
                studio.add(stem, words, float(self.seconds(np.array(section.start))) + rng.random(), gain)
                continue
            for _, time, _, length in self._notes(section, self._phrase()):
                syllable = words[rng.integers(len(words)) :][: int(min(length, 4) * self.step_seconds * RATE)]
                fade = np.minimum(np.bartlett(len(syllable)) * 5, 1).astype(np.float32)
                studio.add(stem, syllable * fade, time + rng.normal(0, 0.01), gain)
        return stem

    def _transitions(self) -> np.ndarray:
        """Crashes, fills, snare rolls and risers."""
        rng, stem = self.rng, self._silence()
        crash = instruments.drum(rng, self.packages, "crash") * np.float32(10 ** rng.uniform(-0.9, -0.3))
        hits = [instruments.drum(rng, self.packages, role) for role in ("snare", "percussion", "kick")]
        for section in self.sections:
            start, stop = self.seconds(np.array([section.start, section.stop]))
            for step in range(section.start, section.stop, self.bar * pick(rng, 2, 4, 8, 16)):
                studio.add(stem, crash, float(self.seconds(np.array(step))), rng.random() < 0.65)
            if rng.random() < 0.6:
                for time in self.seconds(np.arange(section.rest, section.stop, pick(rng, 1, 1, 2))):
                    studio.add(stem, pick(rng, *hits), time, rng.uniform(0.2, 0.7) * (rng.random() < 0.8))
            if rng.random() < 0.15:
                roll = np.arange(max(section.stop - 4 * self.bar, section.start), section.stop, pick(rng, 1, 2))
                for gain, time in zip(np.linspace(0.05, 0.5, len(roll)), self.seconds(roll), strict=True):
                    studio.add(stem, hits[0], time, gain)
            if rng.random() < 0.3:
                length = int(min(stop - start, rng.uniform(0.5, 8)) * RATE)
                noise = studio.filtered(rng.standard_normal(length), "high", rng.uniform(200, 4000))
                studio.add(stem, noise * np.linspace(0, 1, length) ** 2, stop - length / RATE, rng.uniform(0.03, 0.2))
        return stem

    def _ducking(self, kick_seconds: list[float]) -> np.ndarray:
        """The gain of a compressor keyed by the kick."""
        dips = self._silence()
        dip = np.linspace(1, 0, int(self.rng.uniform(1, 3.5) * self.step_seconds * RATE), dtype=np.float32)
        depth = 0 if self.is_band else pick(self.rng, 0, 0, 0.4, 0.7, 0.95)
        for time in kick_seconds:
            studio.add(dips, dip, time, depth)
        return np.maximum(1 - dips, 0)

    def _swept(self, mix: np.ndarray) -> np.ndarray:
        """Some sections open up from behind a filter."""
        for section in self.sections:
            if self.rng.random() < 0.15:
                start, stop = (self.seconds(np.array([section.start, section.stop])) * RATE).astype(int)
                part = mix[start:stop]
                muffled = studio.filtered(part, pick(self.rng, "low", "high"), 2 ** self.rng.uniform(8, 10.5))
                part[:] = muffled + (part - muffled) * np.linspace(0, self.rng.random(), len(part)) ** 3
        return mix
