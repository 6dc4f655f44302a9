import pytest
from msgspec.structs import replace

from slipmat_shared.contracts.jobs import Mode
from slipmat_shared.contracts.track_commands import (
    EditTrack,
    RemoveCue,
    RestoreWork,
    ReviewTrack,
    SetCues,
    WithdrawApproval,
)
from slipmat_shared.contracts.tracks import Cue, Details, Preparation, SourceWork, Tags
from slipmat_shared.errors import Refusal
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key
from tests.support.tracks import audio_file, native_summary, new_track

pytestmark = pytest.mark.parametrize("world", ["sqlite"], indirect=True)

IMPORTED = Preparation(bpm=126, key=Key.C_MAJOR, grid=Grid((Segment(0.3, 126),)))


def reviewed_track(world):
    track = world.analysed_track()
    world.ask(SetCues(track, 3, (Cue(seconds=10, pad=0),)))
    world.ask(ReviewTrack(track, 4, bpm=64))
    world.settle()
    return track


def test_reviewed_beats_imported_beats_predicted_beats_tagged(world):
    track = world.add_track(bpm=120)
    shown = [world.track(track).shown.bpm]
    world.run_job(track)
    shown.append(world.track(track).shown.bpm)
    world.change_track(track, lambda entry: entry.import_work("rekordbox", SourceWork(work=IMPORTED)))
    shown.append(world.track(track).shown.bpm)
    shown.append(world.ask(ReviewTrack(track, 4, bpm=63)).shown.bpm)
    assert shown == [120, 128, 126, 63]


def test_a_review_records_who_approved_which_revision(world):
    approval = world.track(reviewed_track(world)).approval
    assert (approval.user, approval.revision, approval.at) == ("dj", 4, world.now)


def test_no_later_analysis_scan_or_import_overwrites_a_review(world):
    track = reviewed_track(world)
    before = world.track(track).shown
    world.request(track)
    world.run_job(track, bpm=140.0, key=Key.D_MAJOR)
    world.change_track(track, lambda entry: entry.observe(entry.state.file, Tags(bpm=99, key=Key.E_MAJOR)))
    world.change_track(track, lambda entry: entry.import_work("rekordbox", SourceWork(work=IMPORTED)))
    assert (world.track(track).shown, world.track(track).review) == (before, "reviewed")


def test_a_grid_predicted_after_a_typed_bpm_runs_at_that_bpm(world):
    track = world.add_track()
    world.ask(ReviewTrack(track, 1, bpm=64))
    world.settle()
    world.request(track)
    world.run_job(track)
    assert world.track(track).shown.grid == Grid((Segment(0.1, 64),))


def test_a_conflicting_edit_is_refused(world):
    track = world.analysed_track()
    world.ask(ReviewTrack(track, 3, bpm=64))
    with pytest.raises(Refusal) as refused:
        world.ask(ReviewTrack(track, 3, bpm=100))
    assert (refused.value.status, refused.value.reason, world.track(track).shown.bpm) == (409, "stale_revision", 64)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (lambda id: ReviewTrack(id, 1, bpm=100, grid=Grid((Segment(0, 120),))), "bpm_contradicts_grid"),
        (lambda id: ReviewTrack(id, 1, grid=Grid((Segment(400, 120),))), "past_the_end"),
        (lambda id: ReviewTrack(id, 1, bpm=0), "invalid_request"),
        (lambda id: SetCues(id, 1, (Cue(seconds=1, pad=2), Cue(seconds=2, pad=2))), "pad_taken"),
    ],
)
def test_work_that_makes_no_sense_is_refused(world, command, reason):
    with pytest.raises(Refusal) as refused:
        world.ask(command(world.add_track()))
    assert refused.value.reason == reason


def test_tags_never_overwrite_an_edited_field_until_it_is_reverted(world):
    track = world.add_track(title="Old", artist="Old", genre="Old")
    world.ask(EditTrack(track, 1, Details(title="Mine", genre="")))
    retagged = Tags(details=Details(title="New", artist="New", genre="New"))
    world.change_track(track, lambda entry: entry.observe(entry.state.file, retagged))
    assert world.track(track).details == Details(title="Mine", artist="New", genre="")
    assert world.ask(EditTrack(track, None, Details(), revert=("title",))).details.title == "New"


def test_new_audio_shelves_human_work_which_can_be_restored(world):
    track = reviewed_track(world)
    work = world.track(track).shown
    world.change_track(track, lambda entry: entry.observe(audio_file(), Tags()))
    world.run_job(track, pcm_id="new", bpm=140.0)
    now = world.track(track)
    assert (now.shown.bpm, now.shown.cues, now.review) == (140, (), "needs_review")
    assert world.ask(RestoreWork(track, now.revision, now.shelved[0].revision)).shown == work


@pytest.mark.parametrize(("loudness", "review"), [(-9.001, "reviewed"), (-12.0, "needs_review")])
def test_a_new_pcm_identity_shelves_work_only_if_the_audio_differs(world, loudness, review):
    track = reviewed_track(world)
    world.request(track, mode=Mode.FULL)
    world.run_job(track, pcm_id="decoded elsewhere", native=native_summary(loudness_lufs=loudness))
    assert (world.job(track).state, world.track(track).review) == ("completed", review)


def test_short_audio_is_a_sample_unless_the_user_says_otherwise(world):
    track = world.add_track(file=audio_file(duration_seconds=29.9))
    assert world.track(track).kind == "sample"
    assert world.ask(EditTrack(track, None, Details(kind="track"))).kind == "track"


def test_albums_join_discs_and_keep_namesakes_apart(world):
    def album(path, **details):
        return new_track(file=replace(audio_file(), path=path), album="Greatest Hits", **details).state.album_id

    assert album(b"abba/CD1/1.flac") == album(b"abba/Disc 2/1.flac") != album(b"queen/1.flac")
    assert album(b"a/1.flac", album_artist="ABBA") == album(b"b/1.flac", album_artist="Abba")


def albums_among(world, album, *artists_and_numbers):
    ids = [world.add_track(album=album, artist=artist, track_number=number) for artist, number in artists_and_numbers]
    return ids, len({world.track(id).album_id for id in ids})


@pytest.mark.parametrize(
    ("album", "tracks", "albums"),
    [
        ("Greatest Hits", [("ABBA", None), ("Queen", None), ("Queen & David Bowie", None)], 2),
        ("Home", [("Moss", 1), ("Moss feat. Fern", 2), ("Ivy", 1)], 2),
        ("Ibiza 99", [("Moss", 1), ("Fern", 2), ("Ivy", 3)], 1),
        ("Ibiza 99", [("Moss", None), ("Fern", None)], 1),
    ],
)
def test_one_title_in_one_folder_is_a_compilation_or_several_artists_albums(world, album, tracks, albums):
    assert albums_among(world, album, *tracks)[1] == albums


def test_an_album_that_was_split_by_a_wrong_number_joins_again_and_that_can_be_undone(world):
    ids, _ = albums_among(world, "Ibiza 99", ("Moss", 1), ("Fern", 1))
    mended = world.ask(EditTrack(ids[1], None, Details(track_number=2)))
    assert set(world.catalog.album_track_ids("default", mended.album_id)) == set(ids)
    world.undo_latest()
    assert world.catalog.album_track_ids("default", world.track(ids[1]).album_id) == ids[1:]


def test_an_approval_given_before_analysis_lapses_when_unseen_values_arrive(world):
    track = world.add_track(bpm=120)
    world.ask(ReviewTrack(track, 1))
    world.settle()
    world.request(track)
    world.run_job(track)
    assert world.track(track).review == "unreviewed"
    assert world.track(track).shown.bpm == 128


def test_a_withdrawn_approval_keeps_corrections_and_frees_the_rest(world):
    track = reviewed_track(world)
    assert world.ask(WithdrawApproval(track)).reviewed.given().keys() == {"bpm", "grid"}


def test_an_undo_puts_no_cue_on_audio_that_has_been_replaced_since(world):
    track = world.analysed_track()
    (cue,) = world.ask(SetCues(track, 3, (Cue(seconds=10),))).cues
    world.ask(RemoveCue(track, cue.id))
    world.change_track(track, lambda entry: entry.observe(audio_file(), Tags()))
    world.undo_latest()
    assert world.track(track).cues == ()
