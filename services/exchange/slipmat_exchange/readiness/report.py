"""The readiness report as plain text, for a bundle and for a terminal."""

from collections.abc import Iterator

from slipmat_formats.names import one_line
from slipmat_shared.contracts.club import Readiness, TrackReadiness, Verdict


def readiness_lines(readiness: Readiness) -> Iterator[str]:
    """The verdict, then the tracks that fail, those in doubt, and the rest."""
    summary = readiness.summary
    yield f"{summary.verdict.upper()} on the {', '.join(summary.players)}: {summary.reason}"
    if summary.fix:
        yield f"Fix: {summary.fix}"
    counts = ", ".join(f"{verdict}: {count:,}" for verdict, count in summary.counts.items())
    yield f"({counts}; with warnings: {summary.warnings:,})"
    yield ""
    for verdict in reversed(Verdict):
        for track in readiness.tracks:
            if track.verdict is verdict:
                yield from track_lines(track)


def track_lines(track: TrackReadiness) -> Iterator[str]:
    yield one_line(f"{track.verdict:<8} {track.name}  ({track.path})")
    for finding in track.findings:
        label = "Warning: " if finding.verdict is Verdict.PLAYS else ""
        yield one_line(f"{'':<8} - {label}{finding.reason} Fix: {finding.fix}")
