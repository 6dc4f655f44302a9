"""What the DJ has said about pairs and about energy, as what to play next and plans see it."""

from slipmat_shared.contracts.imports import ImportedTrack, ImportWork
from slipmat_shared.contracts.tracks import Preparation, SourceWork, Tags
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.music.keys import Key
from tests.support.waiting import eventually


def crate_of(studio, *ids, name="Set"):
    return studio.server.post("/api/crates", {"name": name, "track_ids": ids})["id"]


def following(studio, track, crate, count):
    def ask():
        items = studio.get(f"/api/tracks/{track}/next", in_crate=crate)["items"]
        return len(items) == count and items

    return eventually(ask)


def test_a_marked_pair_comes_first_until_that_is_undone(studio):
    playing, near, far = studio.analysed(120), studio.analysed(121), studio.analysed(128)
    crate = crate_of(studio, playing, near, far)
    action = studio.write("PUT", f"/tracks/{playing}/next/{far}")
    best = following(studio, playing, crate, 2)[0]
    assert (best["id"], best["reasons"][0]) == (far, "You marked this pair")
    studio.undo(action)
    assert following(studio, playing, crate, 2)[0]["id"] == near


def test_a_persons_energy_outranks_the_measured_one_and_reaches_the_matches(studio):
    playing, other = studio.analysed(), studio.analysed()
    crate = crate_of(studio, other)
    action = studio.edit(other, energy=9)
    assert studio.shown(other)["energy"] == 9
    eventually(lambda: "Energy up 3" in following(studio, playing, crate, 1)[0]["reasons"])
    studio.undo(action)
    eventually(lambda: "Same energy" in following(studio, playing, crate, 1)[0]["reasons"])


def test_an_imported_tempo_reaches_the_matches_until_it_is_undone(studio):
    playing, near, far = studio.analysed(120), studio.analysed(122), studio.analysed(125)
    crate = crate_of(studio, playing, near, far)
    tracks = [ImportedTrack(far, SourceWork(work=Preparation(bpm=120)))]
    studio.server.ask(ImportWork("rekordbox", "Imported", tracks))
    eventually(lambda: following(studio, playing, crate, 2)[0]["id"] == far)
    studio.undo(studio.get("/api/activity")["items"][0]["id"])
    eventually(lambda: following(studio, playing, crate, 2)[0]["id"] == near)


def test_a_plan_keeps_a_marked_pair_together_and_says_why(studio):
    slow, middle, fast = (studio.analysed(bpm) for bpm in (120, 123, 126))
    studio.write("PUT", f"/tracks/{slow}/next/{fast}")
    plan = studio.server.post(f"/api/crates/{crate_of(studio, slow, middle, fast)}/plan", {"first": slow})
    assert plan["track_ids"] == [slow, fast, middle]
    assert plan["reasons"][0]["reasons"][0] == "You marked this pair"


def test_a_pair_that_was_played_is_favoured(studio):
    playing, near, far = studio.analysed(120), studio.analysed(121), studio.analysed(128)
    studio.write("POST", "/gigs", crate_id=crate_of(studio, playing, far), venue="The Cellar", played_on="2026-05-01")
    best = following(studio, playing, crate_of(studio, near, far), 2)[0]
    assert (best["id"], best["reasons"][0]) == (far, "You played it next at The Cellar")


def test_a_cut_that_was_played_stays_behind_the_tracks_that_mix(studio):
    playing, near, cut, beyond = (studio.analysed(bpm) for bpm in (120, 128, 160, 135))
    studio.write("POST", "/gigs", crate_id=crate_of(studio, playing, cut), played_on="2026-05-02")
    matches = following(studio, playing, crate_of(studio, near, cut, beyond), 3)
    assert [match["id"] for match in matches] == [near, cut, beyond]


def test_a_bridge_clashes_with_neither_side(studio, run):
    keys = ("8A", "10B", "9A", "9B", "8B", "2A")
    playing, then, one_sided, *_ = ids = [studio.analysed(musical={"key": Key.parse(key)}) for key in keys]
    following(studio, playing, crate_of(studio, *ids, name="Bridges"), 5)
    bridges = run(f"track next {playing} --before {then} --in Bridges --json")["items"]
    assert [bridge["camelot"] for bridge in bridges] == ["8B"]  # From there to 10B is a lift.
    assert one_sided in run(f"track next {playing} --in Bridges")


def test_the_energy_in_a_files_tags_outranks_the_measured_one(studio):
    track = studio.analysed()
    catalog = studio.server.app.catalog
    with catalog.transaction():
        entry = catalog.track(EMBEDDED_WORKSPACE, track)
        entry.observe(entry.state.file, Tags(energy=8))
        catalog.save(entry)
    studio.edit(track, rating=1)
    assert (studio.answer["energy"], studio.answer["provenance"]["energy"]) == (8, "tagged")
    studio.edit(track, energy=3)
    assert (studio.answer["energy"], studio.answer["provenance"]["energy"]) == (3, "edited")
    studio.edit(track, energy=0)
    assert studio.answer["energy"] == 8
