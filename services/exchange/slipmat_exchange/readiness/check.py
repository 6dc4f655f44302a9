"""One verdict for each track and one for the set: will it play, and is it prepared?"""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from slipmat_exchange.readiness.drive_check import DriveCheck
from slipmat_exchange.readiness.groups import grouped
from slipmat_exchange.readiness.inspection import Original, inspect
from slipmat_exchange.readiness.playability import firmware_findings, format_findings
from slipmat_exchange.readiness.players import Player, for_stick, named
from slipmat_exchange.readiness.twins import Twins
from slipmat_exchange.transfer import Transfer
from slipmat_shared import paths
from slipmat_shared.contracts.club import CheckReadiness, Finding, Readiness, ReadinessSummary, TrackReadiness, Verdict
from slipmat_shared.contracts.tracks import Kind, ReviewStatus, Track
from slipmat_shared.sound.quality import clipped_share, suspect_cutoff_hz
from slipmat_shared.wording import artist_and_title, counted

CLIPPED_SHARE = 0.001
LOUDNESS_OUTLIER_LU = 4

_REVIEW = "Listen to it with the click, and approve or correct it."


class _Checked(NamedTuple):
    track_id: str
    name: str
    path: str
    findings: list[Finding]
    loudness_lufs: float | None


def check_readiness(transfer: Transfer, command: CheckReadiness) -> Readiness:
    """Of the files as they are in the library."""
    players = for_stick(command.players) if command.folder else named(command.players)
    track_ids = transfer.setlist.track_ids
    check = ReadinessCheck(players, transfer)
    transfer.task.total = len(track_ids)
    drive = DriveCheck(transfer, command.folder, players) if command.folder else None
    for track in transfer.tracks(track_ids):
        original = inspect(track, transfer)
        if isinstance(original, Finding):
            check.add(track, original)
        else:
            check.add(track, original, (*format_findings(original, players), *firmware_findings(original, players)))
            if drive:
                drive.add(track, original)
        transfer.advance()
    return drive.finish(check.finish()) if drive else check.finish()


class ReadinessCheck:
    """Takes one track at a time and keeps only what the report needs."""

    def __init__(self, players: Sequence[Player], transfer: Transfer) -> None:
        self._players = players
        self._pipelines = transfer.pipelines
        self._twins = Twins(transfer)
        self._checked: list[_Checked] = []

    def add(self, track: Track, original: Original | Finding, of_format: Iterable[Finding] = ()) -> None:
        if isinstance(original, Finding):
            findings = [original]
        else:
            findings = [*_damage(track, original), *of_format, *self._preparation(track), *_quality(track)]
        loudness = track.native.loudness_lufs if track.native and track.kind is Kind.TRACK else None
        self._twins.add(track)
        self._checked.append(_Checked(track.id, name_of(track), paths.display(track.file.path), findings, loudness))

    def finish(self) -> Readiness:
        levels = [checked.loudness_lufs for checked in self._checked if checked.loudness_lufs is not None]
        usual_lufs = statistics.median(levels) if len(levels) >= 3 else None
        twins, by_id = self._twins.earlier_ones(), {checked.track_id: checked for checked in self._checked}
        tracks = []
        for checked in self._checked:
            findings = [*checked.findings, *_loudness(checked.loudness_lufs, usual_lufs)]
            if twin := by_id.get(twins.get(checked.track_id, "")):
                findings.append(_warning("duplicate", f"It seems to be the same as {twin.path}.", "Keep one of them."))
            findings.sort(key=lambda finding: -finding.verdict.severity)
            verdict = findings[0].verdict if findings else Verdict.PLAYS
            tracks.append(
                TrackReadiness(
                    track_id=checked.track_id, name=checked.name, path=checked.path, verdict=verdict, findings=findings
                )
            )
        return Readiness(summary=self._summary(tracks), groups=grouped(tracks), tracks=tracks)

    def _summary(self, tracks: list[TrackReadiness]) -> ReadinessSummary:
        counts = Counter(track.verdict for track in tracks)
        verdict = max(counts, key=lambda verdict: verdict.severity, default=Verdict.PLAYS)
        share = f"{counts[verdict]:,} of {counted(len(tracks), 'track')}"
        reason = {
            Verdict.PLAYS: "Every track is in a form that these players list.",
            Verdict.UNKNOWN: f"{share} may not play.",
            Verdict.FAILS: f"{share} will not play.",
        }[verdict]
        troubles = [[f for f in track.findings if f.verdict is not Verdict.PLAYS] for track in tracks]
        needs_you = sum(not all(finding.mended for finding in findings) for findings in troubles)
        mended = sum(map(bool, troubles)) - needs_you
        fixes = Counter(f.fix for track in tracks for f in track.findings if f.verdict is verdict != Verdict.PLAYS)
        return ReadinessSummary(
            verdict=verdict,
            reason=reason,
            fix=" ".join(fix for fix, _ in fixes.most_common(3)) or None,
            players=[player.label for player in self._players],
            counts={verdict: counts[verdict] for verdict in Verdict},
            needs_you=needs_you,
            mended=mended,
            warnings=sum(any(f.verdict is Verdict.PLAYS for f in track.findings) for track in tracks),
        )

    def _preparation(self, track: Track) -> Iterator[Finding]:
        shown = track.shown
        if not track.native or not track.musical:
            unchecked = "" if track.native else " Its audio has not been checked for damage."
            yield _warning("not_analysed", f"It has not been analysed.{unchecked}", "Let its analysis run.")
        elif self._pipelines not in (None, (track.native_pipeline, track.musical_pipeline)):
            yield _warning("outdated_analysis", "An earlier version analysed it.", "Analyse it again.")
        if track.kind is Kind.TRACK and track.review is not ReviewStatus.REVIEWED:
            values = (("grid", shown.grid, track.imported.grid), ("key", shown.key, track.imported.key))
            predicted = " and ".join(name for name, value, imported in values if value and not imported)
            if track.audio_replaced:
                yield _warning("doubtful", "Its audio was replaced after it was prepared.", _REVIEW)
            elif track.review is ReviewStatus.NEEDS_REVIEW:
                yield _warning("doubtful", "The analysis has doubts about its grid or key.", _REVIEW)
            elif track.musical and not shown.grid:
                yield _warning("no_grid", "No beat was found, so it has no grid.", "Set a grid if it needs one.")
            elif track.musical and predicted:
                yield _warning("unreviewed", f"Nobody has reviewed its {predicted}.", _REVIEW)
        yield from self._cues(track)

    def _cues(self, track: Track) -> Iterator[Finding]:
        cues = track.shown.cues or ()
        if not cues and track.kind is Kind.TRACK:
            yield _warning("no_cues", "It has no cues.", "Set one where you bring it in.")
        room = min(player.memory_cues for player in self._players)
        if (count := sum(cue.pad is None for cue in cues)) > room:
            reason = f"It has {count} memory cues, and the players hold {room}."
            yield _warning("memory_cues", reason, f"Remove some, or a stick gets the first {room}.")
        pads = min(player.hot_cues for player in self._players)
        if any(cue.pad is not None and cue.pad >= pads for cue in cues):
            yield _warning("hot_cues", f"The players have {pads} pads, and it uses later ones.", "Move those cues.")


def name_of(track: Track) -> str:
    details = track.details
    title = details.title or PurePosixPath(paths.display(track.file.path)).stem
    return artist_and_title(details.artist, title)


def _damage(track: Track, original: Original) -> Iterator[Finding]:
    replace = "Replace the file with a sound copy."
    measured = None if original.changed else track.native
    if original.changed:
        what = "The file has changed" if original.same_audio else "Other audio has replaced the file"
        yield Finding(Verdict.UNKNOWN, "changed", f"{what} since the last scan.", "Scan the library.")
    if original.header.cut_short or (measured and measured.truncated):
        yield Finding(Verdict.FAILS, "truncated", "The file is cut short.", replace)
    elif measured and measured.decode_errors:
        reason = f"{measured.decode_errors:,} of its frames cannot be decoded, and a player may skip or stop there."
        yield Finding(Verdict.UNKNOWN, "damaged", reason, replace)


def _quality(track: Track) -> Iterator[Finding]:
    if (share := clipped_share(track)) >= CLIPPED_SHARE:
        reason = f"{share:.1%} of its samples are clipped."
        yield _warning("clipping", reason, "Listen for distortion, and look for a cleaner master.")
    if cutoff_hz := suspect_cutoff_hz(track):
        reason = f"It has nothing above {cutoff_hz / 1000:.1f} kHz, so it was probably made from a poorer file."
        yield _warning("transcode", reason, "Get it again from the label or a store.")


def _loudness(lufs: float | None, usual_lufs: float | None) -> Iterator[Finding]:
    if lufs is not None and usual_lufs is not None and abs(difference := lufs - usual_lufs) > LOUDNESS_OUTLIER_LU:
        reason = f"It is {abs(difference):.1f} LU {'louder' if difference > 0 else 'quieter'} than most of the set."
        yield _warning("loudness", reason, f"Turn the trim {'down' if difference > 0 else 'up'} when you play it.")


def _warning(code: str, reason: str, fix: str) -> Finding:
    return Finding(Verdict.PLAYS, code, reason, fix)
