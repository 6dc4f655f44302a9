import pytest
from playwright.sync_api import expect

from slipmat_shared.contracts.jobs import Mode, RequestJobs, Stage
from slipmat_shared.contracts.tracks import Preparation, SourceWork
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.music.grid import Grid, Segment
from slipmat_shared.music.keys import Key
from tests.support.tracks import stage_result
from tests.support.waiting import eventually
from tests.web.driving import notice, open_page, slow_down

pytestmark = pytest.mark.browser


def disagree(site, track_id, **imported):
    """Analysis hears 128 BPM in A minor."""
    catalog = site.app.catalog
    with catalog.transaction():
        track = catalog.track(EMBEDDED_WORKSPACE, track_id)
        job = RequestJobs({track_id: track.state.revision}, Mode.FULL, False, "request").job(track_id, 0)
        track.take_result(job, Stage.NEURAL, stage_result(Stage.NEURAL))
        track.import_work("serato", SourceWork(work=Preparation(**imported)))
        catalog.save(track)
    eventually(lambda: site.get(f"/api/tracks/{track_id}")["audit"])


def test_one_key_settles_each_disagreement_and_undo_brings_it_back(page, press, site, dozen, failed_requests):
    failed_requests.extend([404, 409])  # These tracks have no waveforms.
    disagree(site, dozen["Alfa"], grid=Grid((Segment(0.15, 128),)))
    disagree(site, dozen["Bravo"], bpm=88, key=Key.F_MINOR)
    site.post("/api/crates", {"name": "Friday", "track_ids": [dozen["Bravo"]]})
    open_page(page, "/library/audit")
    slow_down(page)
    for what, key in (("88 BPM", "2"), ("F minor", "1"), ("50 ms later", "2")):
        expect(page.locator("#question")).to_contain_text(what)
        expect(page.locator("#disagreements [aria-current]")).to_be_visible()
        press(key)
    expect(page.get_by_text("No disagreements")).to_be_visible()
    bravo = site.get(f"/api/tracks/{dozen['Bravo']}")
    assert (bravo["bpm"], bravo["key"]) == (128, "F minor")
    press("Control+z")
    expect(page.locator("#question")).to_contain_text("50 ms later")


def test_a_pasted_list_becomes_a_crate_without_what_is_left_out(page, press, site, dozen):
    open_page(page, "/library/requests")
    page.get_by_label("Paste one song").fill("Artist 02 - Charlei\nNobody - Zulu\nArtist 00 - Alfa\nArtist 04 - Echo")
    page.get_by_role("button", name="Find the songs").click()
    expect(page.get_by_role("region", name="Missing")).to_contain_text("Nobody - Zulu")
    page.get_by_label("Track for Artist 04 - Echo").select_option(label="Leave it out")
    page.get_by_role("button", name="Make a crate").click()
    page.get_by_label("Name").fill("Wedding")
    press("Enter")
    expect(notice(page, "Made “Wedding”")).to_be_visible()
    (crate,) = site.items("/api/crates")
    assert site.get(f"/api/crates/{crate['id']}")["track_ids"] == [dozen["Charlie"], dozen["Alfa"]]
