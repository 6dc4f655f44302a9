"""The readiness report as plain text, for a bundle and for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from slipmat_formats.names import one_line
from slipmat_shared.contracts.club import Readiness, TrackReadiness, Verdict
from slipmat_shared.wording import counted

NAMED_TRACKS = 5

_HEADINGS = {"needed": "Needs you:", "none": "An export mends these by itself:", "advised": "Warnings:"}


def readiness_lines(readiness: Readiness) -> Iterator[str]:
    """The verdict, the drive, and then the findings by kind. Only what needs a person names every track."""
    summary = readiness.summary
    yield one_line(f"{summary.verdict.upper()} on the {', '.join(summary.players)}: {summary.reason}")
    if summary.fix:
        yield f"Fix: {summary.fix}"
    counts = ", ".join(f"{verdict}: {count:,}" for verdict, count in summary.counts.items())
    yield f"({counts}; with warnings: {summary.warnings:,})"
    if readiness.drive:
        yield from ("", "The drive:")
        yield from (one_line(f"  {finding.reason} Fix: {finding.fix}") for finding in readiness.drive)
    tracks = {track.track_id: track for track in readiness.tracks}
    for action, groups in groupby(readiness.groups, lambda group: group.action):
        yield from ("", _HEADINGS[action])
        for group in groups:
            count = len(group.track_ids)
            yield one_line(f"  {counted(count, 'track')}: {group.reason} Fix: {group.fix}")
            named = group.track_ids if action == "needed" else group.track_ids[:NAMED_TRACKS]
            for track in (tracks[id] for id in named):
                own = next(finding.reason for finding in track.findings if finding.code == group.code)
                yield one_line(f"      {track.name}  ({track.path})" + f"  {own}" * (own != group.reason))
            if count > len(named):
                yield f"      and {count - len(named):,} more"


def track_lines(track: TrackReadiness) -> Iterator[str]:
    yield one_line(f"{track.verdict:<8} {track.name}  ({track.path})")
    for finding in track.findings:
        label = "Warning: " if finding.verdict is Verdict.PLAYS else ""
        yield one_line(f"{'':<8} - {label}{finding.reason} Fix: {finding.fix}")
