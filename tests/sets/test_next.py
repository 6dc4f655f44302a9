"""What the DJ has said about pairs and about energy, as what to play next and plans see it."""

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
