import pytest
from msgspec.structs import replace

from slipmat_shared.contracts.crates import CreateCrate
from slipmat_shared.contracts.libraries import ChangeLibrary, EnsureLibrary, RegisterLibrary, ScanLibrary, ValidateRoot
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from tests.library.rig import noise, refusal


@pytest.mark.parametrize("command", [ValidateRoot, RegisterLibrary])
def test_a_bad_root_is_refused_with_its_reason(rig, music, tmp_path, settings, command):
    rig.register(music / "house")
    (music / "house/deep").mkdir()
    (tmp_path / "alias").symlink_to(music / "house")
    settings.workspace_dir("default").mkdir(parents=True)
    expected = {
        b"music": "path_not_absolute",
        b"/a\0b": "path_not_absolute",
        bytes(tmp_path / "nothing"): "not_a_directory",
        bytes(noise(tmp_path / "a.wav")): "not_a_directory",
        bytes(settings.data_dir): "own_storage",
        bytes(settings.workspace_dir("default")): "own_storage",
        **{bytes(path): "roots_overlap" for path in (music, music / "house", music / "house/deep", tmp_path / "alias")},
    }
    assert {path: refusal(rig.ask, command(path))[1] for path in expected} == expected
    assert refusal(rig.ask, command(bytes(music)), "other") == (409, "roots_overlap")


def test_a_folder_whose_name_only_starts_alike_does_not_overlap(rig, music):
    assert rig.register(music / "house") != rig.register(music / "house music")


def test_a_root_must_lie_under_an_allowed_one(rig, music, tmp_path, settings):
    rig.library.settings = replace(settings, allowed_roots=(music,))
    library = rig.register(music / "house")
    (music / "escape").symlink_to(tmp_path)
    for path in (tmp_path, tmp_path / "no such folder", music / "escape", music / ".."):
        for command in (RegisterLibrary(bytes(path)), ChangeLibrary(library, path=bytes(path))):
            assert refusal(rig.ask, command) == (403, "root_not_allowed")


def test_slugs_are_unique_and_outlive_a_new_name(rig, music):
    libraries = [rig.register(music / folder / "Café Del Mar!") for folder in "ab"]
    rig.ask(ChangeLibrary(libraries[0], name="Other"))
    assert [rig.state(library).slug for library in libraries] == ["cafe-del-mar", "cafe-del-mar-2"]


def test_naming_a_folder_again_or_one_inside_it_finds_its_library(rig, music):
    (music / "inner").mkdir()
    assert len({rig.ask(EnsureLibrary(bytes(folder))) for folder in (music, music, music / "inner")}) == 1


def test_deleting_a_workspace_removes_what_it_stored_and_no_file_of_its_folders(rig, music, tmp_path, settings):
    library = rig.imported(music, "a.wav")
    rig.upload(noise(tmp_path / "mine.wav"))
    rig.upload(tmp_path / "mine.wav", workspace="other")
    rig.ask(CreateCrate("Set"))
    noise(music / "late.wav")
    rig.ask(ScanLibrary(library))
    with rig.gateway.transaction():
        rig.gateway.announce("default", WorkspaceDeleted())
    rig.settle()
    rig.run_scan(library)
    rig.settle()
    rig.hosts[Source.LIBRARY].run_effects()
    assert (rig.library.libraries("default"), rig.tracks(), rig.catalog.crates("default")) == ([], {}, [])
    assert not list(settings.workspace_dir("default").rglob("*"))
    assert ((music / "a.wav").exists(), set(rig.tracks("other"))) == (True, {"mine.wav"})
