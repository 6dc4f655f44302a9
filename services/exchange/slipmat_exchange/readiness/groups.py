"""Folds a set's findings by kind, so that one warning about 300 tracks is one line."""

from collections import defaultdict
from collections.abc import Iterable

from slipmat_shared.contracts.club import Finding, FindingGroup, TrackReadiness

# For the kinds whose own sentences hold a figure or a name, and so differ from track to track.
_IN_GENERAL = {
    "bit_depth": "The players do not take the bit depth.",
    "channels": "The players' manuals name only stereo.",
    "clipping": "Many samples are clipped.",
    "damaged": "The audio is damaged.",
    "duplicate": "The set seems to hold the same track twice.",
    "format": "The players do not take the format.",
    "loudness": "The loudness is far from that of most of the set.",
    "memory_cues": "There are more memory cues than the players hold.",
    "sample_rate": "The players do not take the sample rate.",
    "transcode": "The top of the spectrum is missing, as in a copy of a poorer file.",
    "unreadable": "The file cannot be read.",
    "unreviewed": "Nobody has reviewed the grid or the key.",
    "wrong_extension": "The extension does not match the audio.",
}


def grouped(tracks: Iterable[TrackReadiness]) -> list[FindingGroup]:
    """What needs a person comes first, then what an export mends, then the warnings."""
    kinds: defaultdict[object, dict[str, Finding]] = defaultdict(dict)
    for track in tracks:
        for finding in track.findings:
            reason = None if finding.code in _IN_GENERAL else finding.reason
            kinds[finding.code, finding.verdict, finding.fix, reason][track.track_id] = finding
    groups = []
    for by_track in kinds.values():
        first = next(iter(by_track.values()))
        is_alike = all(finding.reason == first.reason for finding in by_track.values())
        groups.append(
            FindingGroup(
                action="none" if first.mended else "needed" if first.verdict.severity else "advised",
                verdict=first.verdict,
                code=first.code,
                reason=first.reason if is_alike else _IN_GENERAL[first.code],
                fix=first.fix,
                track_ids=list(by_track),
            )
        )
    order = ("needed", "none", "advised")
    return sorted(groups, key=lambda group: (order.index(group.action), -group.verdict.severity, -len(group.track_ids)))
