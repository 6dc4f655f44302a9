"""The drive itself: its file system and its room."""

import errno
import shutil
import subprocess
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from slipmat_exchange import drives
from slipmat_exchange.stick.files import StickFiles
from slipmat_formats.stick.verify.run import verify
from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone
from tests.support.command import contents
from tests.support.programs import required_program


@pytest.fixture
def plug_in(dj, monkeypatch):
    """Makes the stick's folder look like a mounted drive."""

    def plug_in(kind, options="rw", **device):
        dj.out.mkdir(exist_ok=True)
        mounts = [("/dev/sdb1", str(dj.out), kind, options), ("/dev/sda1", "/", "ext4", "rw")]
        listed = [SimpleNamespace(device=d, mountpoint=m, fstype=f, opts=o) for d, m, f, o in mounts]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
        monkeypatch.setattr(drives, "_PLACES", (str(dj.out.parent),))
        monkeypatch.setattr(drives, "_device_properties", lambda top: device)

    return plug_in


def test_the_drives_are_listed_with_who_wrote_them(dj, plug_in):
    dj.add("a.wav")
    plug_in("fuseblk", ID_FS_TYPE="exfat")
    dj.write()
    (drive,) = dj.server.items("/api/drives")
    assert (drive["name"], drive["file_system"], drive["written_by"]) == ("GIG", "exFAT", "slipmat")


def test_readiness_judges_the_drive_for_the_players(dj, plug_in):
    dj.add("a.wav")
    cases = [
        ("vfat", {}, "cdj-2000nxs2", []),
        ("exfat", {}, "cdj-3000", []),
        ("exfat", {}, "cdj-2000nxs2", [("fails", "file_system")]),
        ("exfat", {}, "xdj-xz", [("unknown", "file_system")]),
        ("ntfs3", {}, "cdj-3000", [("fails", "file_system")]),
        ("vfat", {"options": "ro,noatime"}, "cdj-3000", [("fails", "read_only")]),
        ("vfat", {"ID_PART_ENTRY_SCHEME": "gpt"}, "cdj-2000nxs", [("fails", "partition")]),
        ("vfat", {"ID_PART_ENTRY_TYPE": "0x83"}, "cdj-3000", [("unknown", "partition")]),
        ("vfat", {}, "xdj-az", [("fails", "extra_needed")]),
    ]
    for kind, device, player, wanted in cases:
        plug_in(kind, **device)
        report = dj.readiness(player, folder=str(dj.out))
        assert [(finding["verdict"], finding["code"]) for finding in report["drive"]] == wanted
        assert report["summary"]["verdict"] == (wanted[0][0] if wanted else "plays")


def test_a_drive_that_the_players_cannot_read_is_not_written(dj, plug_in):
    dj.add("a.wav")
    plug_in("ntfs")
    with pytest.raises(Refusal, match="No player can read NTFS"):
        dj.write()
    assert contents(dj.out) == {}


def test_a_mac_formatted_drive_gets_the_hidden_folder(dj, plug_in):
    dj.add("a.wav")
    plug_in("hfs")
    assert dj.write()["verification"]["counts"] == {}
    assert (dj.out / ".PIONEER/rekordbox/export.pdb").is_file()


def test_a_set_that_does_not_fit_is_foreseen_and_refused_and_the_old_one_stays(dj, monkeypatch):
    dj.add("a.wav", "b.wav")
    dj.write("a.wav")
    before = contents(dj.out)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1_300_000))
    assert [finding["code"] for finding in dj.readiness("cdj-3000", folder=str(dj.out))["drive"]] == ["disk_full"]
    with pytest.raises(Refusal, match="1 MB are free"):
        dj.write()
    assert contents(dj.out) == before


def test_what_a_failed_export_left_behind_makes_room_for_the_next(dj, monkeypatch):
    dj.add("kept.wav", "abandoned.wav", "wanted.wav")
    dj.write("kept.wav")
    with monkeypatch.context() as patch:
        patch.setattr(StickFiles, "switch", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
        with pytest.raises(Refusal, match="filled up"):
            dj.write("kept.wav", "abandoned.wav")

    def audio():
        return {path.stem: path.stat().st_size for path in dj.out.rglob("*.wav")}

    size = 1_200_000 + sum(audio().values())
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=size - sum(audio().values())))
    ids = [dj.ids["kept.wav"], dj.ids["wanted.wav"]]
    assert dj.readiness("cdj-3000", folder=str(dj.out), track_ids=ids)["drive"] == []
    dj.write("kept.wav", "wanted.wav")
    assert audio().keys() == {"kept", "wanted"}


@pytest.mark.servers
def test_a_stick_survives_a_real_fat32_volume(dj, tmp_path, monkeypatch):
    for seed, artist in enumerate(("AC/DC", "ac_dc", 'Who?: "Me" *', "東京 Rødhåd", "nul", "Dots...", "x" * 99)):
        write_tone(dj.music / f"{seed} Don’t|stop.mp3", seed, 0.5, artist=artist, album=artist)
    dj.scan()
    dj.write()
    image, back = tmp_path / "fat32.img", tmp_path / "back" / "GIG"
    back.mkdir(parents=True)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for program, *arguments in (
        ("mkfs.vfat", "-F", "32", "-C", image, "40000"),
        ("mcopy", "-s", "-i", image, *dj.out.iterdir(), "::"),
        ("fsck.vfat", "-n", image),
        ("mcopy", "-s", "-i", image, "::*", back),
    ):
        subprocess.run([required_program(program), *arguments], check=True, stdin=subprocess.DEVNULL, timeout=60)
    assert contents(back) == contents(dj.out)
    assert verify(back).counts == {}
    dj.out = back
    assert dj.write()["summary"]["unchanged"] == 7
