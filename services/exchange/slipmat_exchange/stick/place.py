"""Whether a folder can be made into a stick for the venue's players."""

from collections.abc import Sequence
from pathlib import Path

from slipmat_exchange import drives
from slipmat_exchange.readiness.players import Player, labels
from slipmat_formats.rekordbox import extra
from slipmat_formats.stick.places import HIDDEN_PLAYER_FOLDER, PLAYER_FOLDER, Stick
from slipmat_shared.contracts.club import Finding, Verdict
from slipmat_shared.errors import invalid

HOW_TO_REPLACE = "Import it first if you want its cues. Then choose to replace it (--replace); its music stays."


def require_extra(players: Sequence[Player]) -> None:
    if newest := labels(player for player in players if player.one_library):
        extra.require(f"A stick for the {newest}", "Or name only older players, such as the CDJ-3000.")


def usable_stick(folder: Path, players: Sequence[Player]) -> tuple[Stick, list[Finding]]:
    """Refuses a drive that the players cannot read, and returns any doubts about it."""
    findings = findings_at(folder, players)
    if failing := next((finding for finding in findings if finding.verdict is Verdict.FAILS), None):
        raise invalid(failing.code, f"{folder} was not written. {failing.reason} {failing.fix}")
    drive = drives.drive_holding(folder)
    is_hfs_plus = drive and drive.path == str(folder) and drive.file_system == drives.HFS_PLUS
    return Stick.find(folder) or Stick(folder, HIDDEN_PLAYER_FOLDER if is_hfs_plus else PLAYER_FOLDER), findings


def findings_at(folder: Path, players: Sequence[Player]) -> list[Finding]:
    """A plain folder has none: it may be copied to any stick later."""
    if not (drive := drives.drive_holding(folder)):
        return []
    if drive.path == str(folder):
        return list(drives.drive_findings(drive, players))
    reason = "Players look for a library only at the top of a drive."
    return [Finding(Verdict.PLAYS, "not_at_top", reason, "Move what is in this folder to the top of a stick.")]
