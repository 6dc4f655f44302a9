import random
from itertools import pairwise, permutations

import numpy as np
import pytest

from slipmat_indexer import mixing
from slipmat_indexer.planning import plan
from slipmat_shared.contracts.similarity import Candidate, PlanSet
from slipmat_shared.music.keys import Key


def pool(size, seed=0):
    choose = random.Random(seed)
    return [
        Candidate(str(number), choose.uniform(118, 134), choose.choice(list(Key)), choose.randint(1, 10))
        for number in range(size)
    ]


def seam_costs(tracks, orders):
    sounds = mixing.Sounds.of(tracks)
    table = 1 - mixing.scores(sounds.at(np.arange(len(tracks))[:, None]), sounds, key_lock=True)
    return table[orders[:, :-1], orders[:, 1:]].sum(axis=1)


@pytest.mark.parametrize(("size", "seed"), [(1, 0), (2, 0), (8, 1), (8, 2), (9, 3)])
def test_a_small_crate_gets_the_best_order_there_is(size, seed):
    tracks = pool(size, seed)
    order = plan(PlanSet(tracks, size)).order
    best = seam_costs(tracks, np.array(list(permutations(range(size))))).min()
    assert seam_costs(tracks, np.array([order]))[0] == pytest.approx(best)


def test_a_shuffled_walk_round_the_wheel_is_put_in_an_order_with_no_clash():
    tracks = [Candidate(str(n), 120 + n / 4, Key.on_wheel(n // 3, minor=True), 5) for n in range(36)]
    random.Random(0).shuffle(tracks)
    planned = plan(PlanSet(tracks, len(tracks)))
    assert sorted(planned.order) == list(range(36))
    assert not any(seam.clashes for seam in planned.seams)


def test_an_order_that_cannot_be_bettered_is_left_alone():
    assert plan(PlanSet([Candidate(str(n), 124, Key.A_MINOR, 5) for n in range(20)], 20)).order == list(range(20))


@pytest.mark.parametrize("size", [12, 500])
def test_pinned_tracks_keep_their_places(size):
    order = plan(PlanSet(pool(size), 12, pins={0: 7, 4: 2, 11: 0})).order
    assert [order[0], order[4], order[11]] == [7, 2, 0]
    assert len(set(order)) == 12


def test_a_set_from_a_pool_follows_the_curve():
    tracks = pool(3000)
    planned = plan(PlanSet(tracks, 15, energy=[2, 9, 2]))
    energies = [tracks[index].energy for index in planned.order]
    assert energies == pytest.approx([2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2], abs=2)
    assert not any(seam.clashes for seam in planned.seams)


def test_a_song_is_chosen_once():
    tracks = [Candidate(f"song {n % 3}", 124 + n % 3, Key.A_MINOR, 5) for n in range(12)]
    order = plan(PlanSet(tracks, 3)).order
    assert all(tracks[one].song != tracks[other].song for one, other in pairwise([*order, order[0]]))
