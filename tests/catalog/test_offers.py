import pytest

from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage
from slipmat_shared.contracts.tracks import Cue
from tests.support.tracks import new_track, stage_result


def analyse(track, bpm):
    job = RequestJobs({track.id: track.state.revision}, Mode.NEURAL, False, str(bpm)).job(track.id, 0)
    track.take_result(job, Stage.NEURAL, stage_result(Stage.NEURAL, bpm=bpm))


def test_offers_are_listed_taken_in_bulk_and_undone(desk):
    cued, bare = tracks = new_track(), new_track()
    cued.add_cue(Cue(seconds=10))
    for track in tracks:
        analyse(track, 170.0)
        analyse(track, 85.0)
    desk.tracks(*tracks)

    assert [track["id"] for track in desk.server.tracks(q="offered:yes")] == [cued.id]
    kept = desk.shown(cued.id)
    assert (kept["bpm"], kept["offer"]["bpm"], desk.shown(bare.id)["bpm"]) == (170, 85, 85)
    action = desk.write("POST", "/analysis/offers", search="offered=true", accept=True)
    assert desk.server.finish(desk.answer)["result"] == {"changed": 1}
    assert (desk.shown(cued.id)["bpm"], desk.server.tracks(offered="true")) == (85, [])
    desk.undo(action)
    assert desk.shown(cued.id)["bpm"] == 170


def test_the_tempo_range_is_kept(desk):
    desk.write("PUT", "/analysis/settings", tempo_range={"low": 90, "high": 180})
    assert desk.get("/api/analysis/settings") == {"tempo_range": {"low": 90, "high": 180}}


@pytest.mark.parametrize(("low", "high"), [(180, 90), (0, 100)])
def test_a_senseless_tempo_range_is_refused(desk, low, high):
    assert desk.refused("PUT", "/analysis/settings", tempo_range={"low": low, "high": high})["detail"]
