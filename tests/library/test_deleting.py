import os
import shutil

import pytest

from slipmat_library import claims, service
from slipmat_library.deleting import steps
from slipmat_library.deleting.deletion import Phase
from slipmat_shared.contracts.crates import CreateCrate
from slipmat_shared.contracts.deletions import PlanDeletion, RestoreEntries, Selection, StartDeletion, StopDeletion
from slipmat_shared.contracts.libraries import ReleaseClaim, ScanCounts, ScanLibrary, ScanMode
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from tests.library.rig import noise, outcomes, refusal
from tests.support.audio import write_tone


def on_disk(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_only_the_selected_file_goes(rig, music):
    library = rig.imported(music, "x/a.wav", "x/b.wav")
    (music / "x/notes.txt").write_text("keep")
    id = rig.ids()["x/a.wav"]
    assert outcomes(rig.delete(rig.selection("x/a.wav"))) == {"x/a.wav": "removed"}
    assert (on_disk(music), set(rig.tracks())) == ({"x/b.wav", "x/notes.txt"}, {"x/b.wav"})
    assert (set(rig.files(library)), rig.state(library).claim, rig.job(id).state.active) == ({"x/b.wav"}, None, False)
    assert refusal(rig.preview, Selection(track_ids=(id,))) == (404, "not_found")


def test_a_track_deleted_without_its_file_stays_out_until_restored(rig, music):
    library = rig.imported(music, "a.wav", "b.wav")
    reviewed = rig.review("a.wav")
    assert rig.delete(rig.selection("a.wav"), files=False).result["deleted"] == 1
    (music / "a.wav").rename(music / "moved.wav")
    rig.scan(library, ScanMode.FORCE)
    assert (set(rig.tracks()), rig.files(library)["moved.wav"]) == ({"b.wav"}, "excluded")
    rig.finish(RestoreEntries((reviewed.id,)))
    track = rig.tracks()["moved.wav"]
    assert (track.id, track.approval, track.available, rig.job(track.id).state) == (
        reviewed.id,
        reviewed.approval,
        True,
        "queued",
    )


def test_an_excluded_file_can_be_deleted_later(rig, music):
    library = rig.imported(music, "a.wav")
    selection = rig.selection("a.wav")
    rig.delete(selection, files=False)
    assert (outcomes(rig.delete(selection)), rig.files(library)) == ({"a.wav": "removed"}, {})


def test_one_file_already_gone_is_reported_with_the_other(rig, music):
    rig.imported(music, "a.wav", "b.wav")
    (music / "a.wav").unlink()
    assert outcomes(rig.delete(rig.selection("a.wav", "b.wav"))) == {"a.wav": "missing", "b.wav": "removed"}
    assert rig.tracks() == {}


def test_a_request_with_no_paths_is_allowed(rig):
    assert rig.delete(Selection()).result["deleted"] == 0


def replace_with_link(path, target):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to(target)


SPOILERS = {
    "root gone": (lambda music, _: shutil.rmtree(music), 409, "root_unavailable", "missing"),
    "link out": (
        lambda music, out: replace_with_link(music / "x/b.wav", out / "b.wav"),
        422,
        "outside_root",
        "outside_root",
    ),
    "folder out": (lambda music, out: replace_with_link(music / "x", out), 422, "outside_root", "outside_root"),
    "all gone": (
        lambda music, out: ((music / "a.wav").unlink(), replace_with_link(music / "x/b.wav", out / "nothing")),
        409,
        "all_files_missing",
        "missing",
    ),
    "read-only": (lambda music, _: (music / "x").chmod(0o555), 409, "directory_not_writable", "directory_not_writable"),
}


@pytest.mark.parametrize("case", SPOILERS)
def test_one_refusal_refuses_all_as_the_preview_said(rig, music, tmp_path, case):
    spoil, status, reason, verdict = SPOILERS[case]
    library = rig.imported(music, "a.wav", "x/b.wav")
    spoil(music, noise(tmp_path / "outside/b.wav").parent)
    selection, tracks, files, head = rig.selection("a.wav", "x/b.wav"), rig.tracks(), on_disk(music), rig.library.head()
    found = rig.preview(selection)
    assert (found.refusal.status, found.refusal.reason, found.files[1].verdict) == (status, reason, verdict)
    assert rig.library.head() == head
    assert rig.delete(selection).reason == reason
    assert (rig.tracks(), on_disk(music), rig.state(library).claim) == (tracks, files, None)
    assert (tmp_path / "outside/b.wav").exists()
    assert rig.delete(selection, files=False).status == "completed"


def test_a_preview_gives_bytes_crates_and_the_holder(rig, music):
    library = rig.imported(music, "a.wav", "b.wav")
    rig.ask(CreateCrate("Set", track_ids=tuple(rig.ids().values())))
    rig.ask(CreateCrate("Other", track_ids=(rig.ids()["b.wav"],)))
    rig.ask(ScanLibrary(library))
    found, plan = rig.preview(rig.selection("a.wav")), rig.ask(PlanDeletion(rig.selection("a.wav"), True))
    assert [(file.verdict, file.size_bytes) for file in found.files] == [("deletable", 4044)]
    assert [(crate.name, crate.tracks) for crate in plan.crates] == [("Set", 1)]
    assert (found.libraries[0].holder, found.refusal.reason) == ("scan", "library_busy")


def test_unlinking_a_link_spares_its_target(rig, music):
    rig.imported(music, "a.wav", "b.wav")
    replace_with_link(music / "a.wav", "b.wav")
    assert outcomes(rig.delete(rig.selection("a.wav"))) == {"a.wav": "removed"}
    assert on_disk(music) == {"b.wav"}


def test_a_missing_track_never_takes_the_file_now_at_its_path(rig, music):
    noise(music / "a.wav", frames=3000)
    library, before = rig.imported(music, "b.wav"), rig.ids()
    (music / "a.wav").rename(music / "b.wav")
    rig.scan(library)
    assert rig.delete(Selection(track_ids=(before["b.wav"],))).reason == "all_files_missing"


def test_a_folder_linked_to_its_neighbour_never_costs_the_neighbours_file(rig, music):
    rig.imported(music, "x/a.wav", "y/a.wav")
    replace_with_link(music / "x", "y")
    assert rig.delete(rig.selection("x/a.wav")).reason == "all_files_missing"


def swap_parent(music, outside):
    (music / "x").rename(outside)
    (music / "x").symlink_to(outside)


def swap_file(music, outside):
    os.replace(shutil.copy2(music / "x/a.wav", outside), music / "x/a.wav")


@pytest.mark.parametrize("change", [swap_parent, swap_file, lambda music, _: os.utime(music / "x/a.wav", (1, 1))])
def test_a_file_that_changes_after_approval_is_left(rig, music, tmp_path, change):
    rig.imported(music, "x/a.wav")
    id = rig.start_deletion(rig.selection("x/a.wav"))
    rig.advance_to(id, Phase.UNLINKING)
    change(music, tmp_path / "outside")
    assert outcomes(rig.advance_to(id, Phase.ENDED).operation) == {"x/a.wav": "changed"}
    assert (music / "x/a.wav").exists()


def test_every_library_is_claimed_or_none(rig, tmp_path):
    libraries = [rig.imported(tmp_path / name, f"{name}.wav") for name in "ab"]
    first, last = sorted(libraries)
    rig.ask(ScanLibrary(last))
    assert refusal(rig.start_deletion, rig.selection("a.wav", "b.wav")) == (409, "library_busy")
    assert rig.state(first).claim is None
    rig.run_scan(last)
    assert outcomes(rig.delete(rig.selection("a.wav", "b.wav"))) == {"a.wav": "removed", "b.wav": "removed"}


def test_a_track_outside_the_claimed_libraries_refuses_the_delete(rig, tmp_path):
    first, _ = [rig.imported(tmp_path / name, f"{name}.wav") for name in "ab"]
    id = rig.ask(StartDeletion(rig.selection("a.wav", "b.wav"), [first], True))
    assert rig.advance_to(id, Phase.ENDED).refusal.reason == "selection_changed"


def test_an_import_in_flight_commits_before_an_album_is_read(rig, music):
    write_tone(music / "1.flac", 1, seconds=1, album="Blue")
    library = rig.imported(music, "other.wav")
    write_tone(music / "2.flac", 2, seconds=1, album="Blue")
    rig.ask(ScanLibrary(library))
    rig.run_scan(library)
    assert "2.flac" not in rig.tracks()
    ended = rig.delete(Selection(album_id=rig.tracks()["1.flac"].album_id))
    assert (outcomes(ended), set(rig.tracks())) == ({"1.flac": "removed", "2.flac": "removed"}, {"other.wav"})


def lapse(rig, *_):
    rig.now += 16 * 60
    service.maintain(rig.library)


ENDINGS = {
    "stop": (lambda rig, _, id: rig.ask(StopDeletion(id)), "cancelled"),
    "force": (lambda rig, library, _: rig.ask(ReleaseClaim(library)), "claim_lost"),
    "lapse": (lapse, "claim_lost"),
}


@pytest.mark.parametrize("phase", [Phase.CLAIMED, Phase.PLANNED])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_delete_that_ends_before_approval_changes_nothing(rig, music, phase, ending):
    library, (end, reason) = rig.imported(music, "a.wav"), ENDINGS[ending]
    id = rig.start_deletion(rig.selection("a.wav"))
    rig.advance_to(id, phase)
    end(rig, library, id)
    assert rig.state(library).claim is None
    rig.run_deletions()
    assert (rig.deletion(id).operation.reason, set(rig.ids()), on_disk(music)) == (reason, {"a.wav"}, {"a.wav"})


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_approved_delete_holds_on_until_its_entries_have_gone_together(rig, music, ending):
    library, (end, reason) = rig.imported(music, "a.wav"), ENDINGS[ending]
    id = rig.start_deletion(rig.selection("a.wav"))
    rig.advance_to(id, Phase.APPROVED)
    end(rig, library, id)
    assert refusal(rig.scan, library) == (409, "library_busy")
    rig.run_deletions()
    assert (rig.tracks(), rig.files(library), rig.state(library).claim) == ({}, {}, None)
    assert outcomes(rig.deletion(id).operation) == {"a.wav": "removed" if ending == "lapse" else reason}


@pytest.mark.parametrize("ending", ["stop", "force"])
def test_a_file_that_is_left_is_new_to_the_next_scan(rig, music, monkeypatch, ending):
    monkeypatch.setattr(steps, "UNLINK_SECONDS", 0)
    library, (end, reason) = rig.imported(music, "a.wav", "b.wav", "c.wav"), ENDINGS[ending]
    before = rig.ids()
    id = rig.start_deletion(rig.selection("a.wav", "b.wav"))
    rig.advance_to(id, Phase.UNLINKING)
    rig.step_deletions()
    end(rig, library, id)
    rig.run_deletions()
    assert outcomes(rig.deletion(id).operation) == {"a.wav": "removed", "b.wav": reason}
    assert rig.scan(library).counts == ScanCounts(new=1)
    assert rig.ids()["b.wav"] != before["b.wav"]


def test_deleting_the_workspace_spares_the_files_that_a_delete_had_not_reached(rig, music):
    rig.imported(music, "a.wav")
    id = rig.start_deletion(rig.selection("a.wav"))
    rig.advance_to(id, Phase.UNLINKING)
    with rig.gateway.transaction():
        rig.gateway.announce("default", WorkspaceDeleted())
    rig.run_deletions()
    assert outcomes(rig.deletion(id).operation) == {"a.wav": "claim_lost"}


def test_files_go_only_after_their_entries(rig, music):
    rig.imported(music, "a.wav")
    id = rig.start_deletion(rig.selection("a.wav"))
    rig.advance_to(id, Phase.APPROVED)
    assert not rig.step_deletions()
    rig.deliver(Source.CATALOG, Source.LIBRARY)
    assert (rig.tracks(), on_disk(music)) == ({}, {"a.wav"})


@pytest.mark.parametrize("failures", [1, 2])
def test_a_failed_release_is_tried_again_and_never_hides_the_outcome(rig, music, monkeypatch, failures):
    library = rig.imported(music, "a.wav", "b.wav")
    release, calls = claims._release, []

    def failing(*arguments):
        release(*arguments)
        calls.append(1)
        if len(calls) <= failures:
            raise RuntimeError("The release failed")

    monkeypatch.setattr(claims, "_release", failing)
    assert outcomes(rig.delete(rig.selection("a.wav"))) == {"a.wav": "removed"}
    assert (len(calls), rig.state(library).claim is None) == (2, failures == 1)
    assert rig.scan(library).status == "completed"


def test_another_workspace_cannot_delete_or_restore(rig, music):
    library = rig.imported(music, "a.wav")
    selection = rig.selection("a.wav")
    for command in (
        PlanDeletion(selection, True),
        StartDeletion(selection, [library], True),
        RestoreEntries(selection.track_ids, skip_unknown=False),
    ):
        assert refusal(rig.ask, command, "other") == (404, "not_found")
