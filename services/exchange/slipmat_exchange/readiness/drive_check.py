"""Whether a set can go onto a drive as a stick for these players: its file system, its room, and whose it is."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from slipmat_exchange.exporting import aiff
from slipmat_exchange.readiness.inspection import Original
from slipmat_exchange.readiness.playability import needs_conversion
from slipmat_exchange.readiness.players import Player
from slipmat_exchange.stick import place
from slipmat_exchange.stick.earlier import Earlier
from slipmat_exchange.stick.files import lack_of_room
from slipmat_exchange.transfer import Transfer
from slipmat_formats.stick.places import Stick
from slipmat_shared.contracts.club import Finding, Readiness, Verdict
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import Refusal


class DriveCheck:
    def __init__(self, transfer: Transfer, folder: str, players: Sequence[Player]) -> None:
        self._folder, self._players = Path(folder).resolve(), players
        self._earlier = Earlier(Stick.find(self._folder) or Stick(self._folder), transfer)
        # An abandoned copy is either used or removed, so its room counts as free.
        abandoned = set(self._earlier.abandoned())
        self._on_stick = {
            audio.track_id
            for audio in self._earlier.journal.audio.values()
            if audio not in abandoned and self._earlier.stick.file(audio.path)
        }
        self._needed_bytes = -sum(audio.size_bytes for audio in abandoned)

    def add(self, track: Track, original: Original) -> None:
        if track.id in self._on_stick:
            return
        if needs_conversion(original, self._players):
            audio, seconds = original.audio, track.duration_seconds
            target = aiff.target_for(audio.sample_rate, audio.bit_depth, seconds, self._players)
            self._needed_bytes += target.size_bytes(seconds)
        else:
            self._needed_bytes += original.size_bytes

    def finish(self, readiness: Readiness) -> Readiness:
        """A drive that fails is the first thing to put right, so it then speaks for the whole set."""
        findings, summary = sorted(self._findings(), key=lambda f: -f.verdict.severity), readiness.summary
        for worst in findings[:1]:
            if worst.verdict.severity >= max(summary.verdict.severity, 1):
                summary = replace(summary, verdict=worst.verdict, reason=worst.reason, fix=worst.fix)
        return replace(readiness, summary=summary, drive=findings)

    def _findings(self) -> Iterator[Finding]:
        yield from place.findings_at(self._folder, self._players)
        if shortage := lack_of_room(self._folder, self._needed_bytes, holds_library=bool(self._on_stick)):
            yield Finding(Verdict.FAILS, "disk_full", shortage, "Make room, or take a larger stick.")
        if owner := self._earlier.someone_elses():
            yield Finding(Verdict.PLAYS, "stick_in_use", owner, place.HOW_TO_REPLACE)
        try:
            place.require_extra(self._players)
        except Refusal as refusal:
            reason, _, fix = refusal.detail.partition(". ")
            yield Finding(Verdict.FAILS, refusal.reason, f"{reason}.", fix)
