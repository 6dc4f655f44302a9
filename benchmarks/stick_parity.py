"""Compares a stick that Slipmat writes with one that rekordbox wrote from the same audio.

python -m benchmarks.stick_parity STICK...
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from slipmat_formats.stick.pdb import read_pdb
from slipmat_formats.stick.places import AUDIO_FOLDER, PDB, Stick, analysis_paths
from slipmat_formats.stick.sections import COLUMN_BYTES, read_sections
from slipmat_formats.stick.verify.run import verify


def compare(theirs: Stick, work: Path) -> None:
    music, ours = shutil.copytree(theirs.root / AUDIO_FOLDER, work / "music"), Stick(work / "stick")
    for arguments in (
        ("library", "add", music),
        ("library", "scan", music.name),
        ("queue", "wait"),
        ("export", "--to", "stick", "--out", ours.root, "--player", "cdj-3000"),
    ):
        command = [sys.executable, "-m", "slipmat", *map(str, arguments)]
        subprocess.run(
            command, env=os.environ | {"SLIPMAT_DATA_DIR": str(work / "data")}, check=True, capture_output=True
        )
    print(f"{theirs.root.name}: faults in rekordbox's: {len(verify(theirs.root).faults)}")
    written = {track.path: track for track in read_pdb(ours.database(PDB)).tracks}
    for track in read_pdb(theirs.database(PDB)).tracks:
        if track.path not in written:
            print(f"  {track.path}: Slipmat gave it another path")
            continue
        wanted, found = _sections(theirs, track.analysis_path), _sections(ours, written[track.path].analysis_path)
        same = {
            "folder": written[track.path].analysis_path == track.analysis_path,
            "column counts": all(
                found[t].header["count"] == wanted[t].header["count"] for t in wanted if t in COLUMN_BYTES
            ),
            "seek tables": all(found[tag].data == wanted[tag].data for tag in ("PVBR", "PVB2") if tag in wanted),
        }
        print(f"  {track.path}: " + ", ".join(f"{'same' if equal else 'OTHER'} {name}" for name, equal in same.items()))
        if same["column counts"]:
            a, b = (np.frombuffer(sections["PWV3"].body, np.uint8).astype(int) for sections in (wanted, found))
            heights, whiteness = abs(a % 32 - b % 32), abs(a // 32 - b // 32)
            shares = np.mean(heights == 0), np.mean(heights <= 1), np.mean(whiteness <= 1)
            print("    heights equal {:.2%}, within one step {:.2%}; whiteness within one step {:.2%}".format(*shares))


def _sections(stick: Stick, dat_path: str) -> dict:
    files = filter(None, map(stick.file, analysis_paths(dat_path)))
    return {section.tag: section for file in files for section in read_sections(file, skip=())}


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        with TemporaryDirectory() as work:
            compare(Stick.find(Path(folder)) or sys.exit(f"{folder} is not a stick."), Path(work))
