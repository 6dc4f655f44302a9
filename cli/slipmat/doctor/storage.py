"""Checks the data folder and its logs, whether or not a server is using them."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import psutil

from slipmat import integrity
from slipmat.data_folder import DataFolder
from slipmat.doctor.finding import Finding, ok, problem, warning
from slipmat_shared.errors import Refusal

LOW_FREE_BYTES = 1_000_000_000

_NETWORK_FILE_SYSTEMS = {"afpfs", "cifs", "fuse.rclone", "fuse.sshfs", "nfs", "nfs4", "smb3", "smbfs", "webdav"}


def check_data_folder(folder: DataFolder) -> Iterator[Finding]:
    try:
        yield _data_folder(folder)
    except Refusal as refusal:
        yield problem("data_folder", refusal.detail)
    except OSError as error:
        advice = "Mend that, or set SLIPMAT_DATA_DIR to another folder."
        yield problem("data_folder", f"{folder.path} cannot be used: {error.strerror}. {advice}")


def check_logs(folder: DataFolder) -> Iterator[Finding]:
    try:
        heads = integrity.check_logs(folder)
    except integrity.Damaged as damage:
        yield problem("logs", integrity.damage_refusal(folder, damage).detail)
    except Refusal as refusal:
        yield problem("logs", refusal.detail)
    except (OSError, sqlite3.OperationalError) as error:
        yield problem("logs", f"They cannot be read: {error}. Check who owns {folder.logs}, and may write to it.")
    else:
        yield ok("logs", f"{len(heads)} logs with {sum(heads.values()):,} events were read through, and are whole.")


def _data_folder(folder: DataFolder) -> Finding:
    folder.refuse_if_foreign()
    integrity.check_format(folder)
    existing = next(place for place in (folder.path, *folder.path.parents) if place.exists())
    integrity.check_room(existing)
    if not os.access(existing, os.W_OK | os.X_OK):
        return problem("data_folder", f"You may not write to {existing}. Set SLIPMAT_DATA_DIR to a folder of your own.")
    if (kind := _file_system(existing)) in _NETWORK_FILE_SYSTEMS:
        return warning(
            "data_folder",
            f"{folder.path} is on a network share ({kind}), where databases get damaged. Back it up, set "
            "SLIPMAT_DATA_DIR to a local folder, and restore it there. The music can stay on the share.",
        )
    free = shutil.disk_usage(existing).free
    found = f"{folder.path} has {free / 1e9:,.1f} GB free"
    if free < LOW_FREE_BYTES:
        return warning("data_folder", f"{found}. Make more room: edits are refused once the disk is full.")
    return ok("data_folder", f"{found}." if folder.has_library() else f"{found}, and no library yet.")


def _file_system(path: Path) -> str | None:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.resolve().is_relative_to(mount.mountpoint)]
    return max(mounts, key=lambda mount: len(mount.mountpoint)).fstype if mounts else None
