"""A damaged ZIP is unpacked or refused, whether it holds music, another program's library or a backup."""

import shutil
import zipfile
from contextlib import suppress

from slipmat import archive
from slipmat.data_folder import DataFolder
from slipmat_exchange.importing.sources import unpacked
from slipmat_formats.collection import Malformed
from slipmat_formats.program import Source
from slipmat_gateway import zip_uploads
from slipmat_shared.errors import Refusal
from tests.fuzzing.damage import TEXTS, damage_bytes
from tests.fuzzing.rounds import fuzz, long_enough
from tests.library.test_zip_uploads import zipped
from tests.support.server import start_server

pytestmark = long_enough

NAMES = (*TEXTS, "a", "a/b", "a/b/c.wav", "é.wav", "../up", "/top", "a\\b", "a/" * 1500 + "b")
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2)
CONTENT = b"a" * 50


def write_any_zip(path, chance):
    packed = zipped(dict.fromkeys(filter(None, chance.sample(NAMES, 2)), CONTENT), chance.choice(METHODS))
    path.write_bytes(damage_bytes(packed, chance) if chance.random() < 0.8 else packed)
    return path


def test_an_upload_gives_no_more_than_was_packed(tmp_path):
    def attempt(chance):
        path = write_any_zip(tmp_path / "a.zip", chance)
        with suppress(Refusal), zip_uploads.opened(path, zip_uploads.Budget.full(), 1) as members:
            assert all(len(b"".join(zip_uploads.chunks_of(member))) <= len(CONTENT) for member in members)

    fuzz(attempt, times=20)


def test_a_library_is_unpacked_inside_its_folder(tmp_path):
    def attempt(chance):
        with suppress(Malformed):
            unpacked(Source(write_any_zip(tmp_path / "a.zip", chance)), tmp_path / "library")
        shutil.rmtree(tmp_path / "library")
        assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]

    fuzz(attempt, times=20)


def test_a_librarys_names_in_utf8_that_do_not_say_so_are_read_as_utf8(tmp_path):
    packed = zipped({"CafXX.crate": CONTENT}).replace(b"CafXX", "Café".encode())
    (tmp_path / "a.zip").write_bytes(packed)
    assert unpacked(Source(tmp_path / "a.zip"), tmp_path / "library").name == "Café.crate"


def test_a_backup_is_restored_or_refused(tmp_path, settings):
    with start_server(settings):
        archive.write(DataFolder(settings.data_dir), backup := tmp_path / "backup.zip")
    content, restored = backup.read_bytes(), tmp_path / "restored"

    def attempt(chance):
        at = content.index(b"PK\1\2") if chance.random() < 0.8 else 0  # its directory, or anywhere
        backup.write_bytes(content[:at] + damage_bytes(content[at:], chance))
        restored.mkdir()
        with suppress(Refusal):
            archive.unpack(backup, restored)
        shutil.rmtree(restored)

    fuzz(attempt)
