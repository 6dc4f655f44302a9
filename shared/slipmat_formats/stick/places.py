"""Where things lie on a stick. A stored path begins with a slash, at the top of the stick."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Self

AUDIO_FOLDER = "Contents"
PLAYER_FOLDER, HIDDEN_PLAYER_FOLDER = "PIONEER", ".PIONEER"
"""Players look for the hidden one on HFS+."""
PDB, ONE_LIBRARY, TAGS_PDB = "export.pdb", "exportLibrary.db", "exportExt.pdb"
JOURNAL = ".slipmat-stick.jsonl"
ANALYSIS_SUFFIXES = (".DAT", ".EXT", ".2EX")
MAX_NAME = 48
"""rekordbox cuts the name of a folder, and of a file with its extension, at this many characters."""

_FOLDER_BITS = (0, 2, 6, 7, 9, 13, 16)
_PICTURES_PER_FOLDER = 20


@dataclass(frozen=True)
class Stick:
    root: Path
    player_folder: str = PLAYER_FOLDER

    @classmethod
    def find(cls, root: Path) -> Self | None:
        """The stick whose top folder this is, if it has a database."""
        for folder in (PLAYER_FOLDER, HIDDEN_PLAYER_FOLDER):
            stick = cls(root, folder)
            if os.path.isfile(stick.database(PDB)) or os.path.isfile(stick.database(ONE_LIBRARY)):
                return stick
        return None

    def database(self, name: str) -> Path:
        return self.root / self.player_folder / "rekordbox" / name

    def file(self, stored_path: str) -> Path | None:
        """None unless it is a file on this stick. A Mac may have stored its name with the accents apart."""
        if ".." not in stored_path.split("/"):
            for spelling in (stored_path, unicodedata.normalize("NFD", stored_path)):
                if os.path.isfile(path := self.root / spelling.lstrip("/")):
                    return path
        return None

    def analysis_path(self, audio_path: str, number: int = 0) -> str:
        """Tracks whose paths have the same hash share a folder, and take the numbers from 0 up."""
        return f"/{self.player_folder}/USBANLZ/{analysis_folder(audio_path)}/ANLZ{number:04}.DAT"

    def artwork_path(self, id: int, letter: str = "a", suffix: str = "") -> str:
        return f"/{self.player_folder}/Artwork/{id // _PICTURES_PER_FOLDER + 1:05}/{letter}{id}{suffix}.jpg"


def analysis_folder(audio_path: str) -> str:
    """A player works this out for itself, whatever the database says."""
    encoded, digest = audio_path.encode("utf-16-le"), 0
    for unit in memoryview(encoded).cast("H"):
        digest = ((digest * 0x5BC9 + unit) * 0x93B5 + unit) % 2**32
    digest %= 200_003
    group = sum((digest >> bit & 1) << place for place, bit in enumerate(_FOLDER_BITS))
    return f"P{group:03X}/{digest:08X}"


def analysis_paths(dat_path: str) -> list[str]:
    """A track's three analysis files. Its row names only the first."""
    return [dat_path.removesuffix(".DAT") + suffix for suffix in ANALYSIS_SUFFIXES]


def stick_at(path: Path) -> Stick | None:
    """The stick that a person means by its top folder, its PIONEER folder, or a database or the folder of that."""
    inside = (PLAYER_FOLDER, HIDDEN_PLAYER_FOLDER, "rekordbox", PDB, ONE_LIBRARY)
    for folder in (path, *path.parents):
        if (stick := Stick.find(folder)) or folder.name not in inside:
            return stick
    return None
