"""The drives that are plugged into this machine, and whether club players can read one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from slipmat_exchange.readiness.players import Player, labels
from slipmat_formats.stick.places import JOURNAL, Stick
from slipmat_shared.contracts.club import Finding, Verdict
from slipmat_shared.contracts.sticks import Drive

FAT32, EXFAT, HFS_PLUS = "FAT32", "exFAT", "HFS+"

_PLACES = ("/Volumes/", "/media/", "/run/media/", "/mnt/")
_FILE_SYSTEMS = {
    **dict.fromkeys(("vfat", "msdos", "fat", "fuse.fusefat"), FAT32),
    **dict.fromkeys(("hfs", "hfsplus"), HFS_PLUS),
    **dict.fromkeys(("ntfs", "ntfs3"), "NTFS"),
    "exfat": EXFAT,
    "apfs": "APFS",
}
_LINUX_PARTITION = "0x83"
_FORMAT_IT = "Copy what you need off it, and format it as FAT32 with an MBR partition table."


def mounted_drives() -> list[Drive]:
    import psutil  # only embedded mode has drives, so a cluster's image leaves it out

    drives = {}
    for mount in psutil.disk_partitions(all=True):
        is_disk = mount.device.startswith("/dev/") or mount.fstype in _FILE_SYSTEMS
        if is_disk and mount.mountpoint.startswith(_PLACES):
            with suppress(OSError, UnicodeError):  # it has just been pulled, or it belongs to someone else
                drives[mount.mountpoint] = describe(Path(mount.mountpoint), mount.fstype, mount.opts.split(","))
    return sorted(drives.values(), key=lambda drive: drive.path)


def describe(top: Path, kind: str, options: Sequence[str]) -> Drive:
    usage, device = shutil.disk_usage(top), _device_properties(top)
    # Linux calls every file system that a helper program mounts "fuseblk".
    kind = device.get("ID_FS_TYPE", kind)
    return Drive(
        path=os.fsencode(top).decode(),
        name=top.name,
        file_system=None if kind == "fuseblk" else _FILE_SYSTEMS.get(kind, kind),
        partition_table=device.get("ID_PART_ENTRY_SCHEME"),
        partition_type=device.get("ID_PART_ENTRY_TYPE"),
        size_bytes=usage.total,
        free_bytes=usage.free,
        writable="ro" not in options and os.access(top, os.W_OK),
        written_by="slipmat" if (top / JOURNAL).is_file() else "other" if Stick.find(top) else None,
    )


def drive_holding(folder: Path) -> Drive | None:
    holding = [drive for drive in mounted_drives() if folder.is_relative_to(drive.path)]
    return max(holding, key=lambda drive: len(drive.path), default=None)


def drive_findings(drive: Drive, players: Sequence[Player]) -> Iterator[Finding]:
    if not drive.writable:
        fix = "Slide its lock open, or repair it with your disk utility, and plug it in again."
        yield Finding(Verdict.FAILS, "read_only", f"{drive.name} cannot be written to.", fix)
    if drive.file_system == EXFAT:
        if refusing := labels(player for player in players if player.exfat is False):
            yield Finding(Verdict.FAILS, "file_system", f"The {refusing} cannot read exFAT.", _FORMAT_IT)
        elif unsure := labels(player for player in players if player.exfat is None):
            reason = f"The {unsure} may read exFAT only with recent firmware."
            yield Finding(Verdict.UNKNOWN, "file_system", reason, _FORMAT_IT)
    elif drive.file_system is None:
        yield Finding(Verdict.UNKNOWN, "file_system", f"The file system of {drive.name} is not known.", _FORMAT_IT)
    elif drive.file_system not in (FAT32, HFS_PLUS):
        yield Finding(Verdict.FAILS, "file_system", f"No player can read {drive.file_system}.", _FORMAT_IT)
    # The players that do not know exFAT are also those that do not know GPT.
    if drive.partition_table == "gpt" and (refusing := labels(player for player in players if player.exfat is False)):
        yield Finding(Verdict.FAILS, "partition", f"The {refusing} cannot read a GPT partition table.", _FORMAT_IT)
    if drive.partition_type == _LINUX_PARTITION and drive.file_system == FAT32:
        reason = "Its partition is marked as Linux's, which some players refuse."
        yield Finding(Verdict.UNKNOWN, "partition", reason, "Set the partition's type to 0x0C, W95 FAT32 (LBA).")


def _device_properties(top: Path) -> dict[str, str]:
    """What Linux's device manager has found out about the partition. Other systems have no such file."""
    device = top.stat().st_dev
    try:
        lines = Path(f"/run/udev/data/b{os.major(device)}:{os.minor(device)}").read_text(errors="replace").splitlines()
    except OSError:
        return {}
    return dict(line[2:].partition("=")[::2] for line in lines if line.startswith("E:"))
