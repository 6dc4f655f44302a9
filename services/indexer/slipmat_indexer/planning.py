"""Puts tracks in an order that mixes, and that follows an energy curve."""

from functools import cache
from itertools import pairwise

import numpy as np

from slipmat_indexer import mixing
from slipmat_shared.contracts.similarity import JudgeOrder, Plan, PlanSet, Seam

_COST_PER_ENERGY_STEP = 0.08
_UNKNOWN_ENERGY_STEPS = 3
_WIDEST_BEAM = 1300
"""Ten tracks have at most 1,260 ways to be part-way through, so up to ten the search misses nothing."""
_BEAM_BUDGET = 3_000_000
_MOVES_PER_ROUND, _MOVE_BUDGET, _PATIENCE = 256, 20_000_000, 25


def plan(request: PlanSet) -> Plan:
    planner = _Planner(request)
    order = planner.search()
    if request.count == len(request.candidates):
        present = np.arange(request.count)
        keeps_pins = all(place == index for place, index in request.pins.items())
        order = planner.improve(order)
        if keeps_pins and planner.costs(present[None])[0] <= planner.costs(order[None])[0] + 1e-9:
            order = present
    return Plan(order.tolist(), judge(JudgeOrder([request.candidates[index] for index in order], request.key_lock)))


def judge(request: JudgeOrder) -> list[Seam]:
    return [Seam(*mixing.explain(*pair, key_lock=request.key_lock)) for pair in pairwise(request.tracks)]


class _Planner:
    """An order costs what each seam falls short of a perfect one, and how far each track is from the curve."""

    def __init__(self, request: PlanSet) -> None:
        self._pins, self._count, self._key_lock = request.pins, request.count, request.key_lock
        self._sounds = mixing.Sounds.of(request.candidates)
        self._songs = np.unique([track.song for track in request.candidates], return_inverse=True)[1]
        self._favoured = np.array(request.favoured, np.intp).reshape(-1, 2)
        self._seams_from = cache(self._seam_costs)
        self._off_curve = np.zeros((self._count, len(self._songs)))
        if request.energy:
            wanted = np.interp(np.linspace(0, 1, self._count), np.linspace(0, 1, len(request.energy)), request.energy)
            steps = np.nan_to_num(np.abs(wanted[:, None] - self._sounds.energy), nan=_UNKNOWN_ENERGY_STEPS)
            self._off_curve = _COST_PER_ENERGY_STEP * steps

    def search(self) -> np.ndarray:
        """A beam search, which keeps the best way to each set of songs and last track."""
        size = len(self._songs)
        width = int(np.clip(_BEAM_BUDGET // (size * self._count), 1, _WIDEST_BEAM))
        orders, costs = np.zeros((1, 0), np.intp), np.zeros(1)
        taken = np.isin(self._songs, self._songs[list(self._pins.values())])[None]
        for place in range(self._count):
            seams = np.array([self._seams_from(last) for last in orders[:, -1].tolist()]) if place else 0
            allowed = np.arange(size) == self._pins[place] if place in self._pins else ~taken
            totals = np.where(allowed, costs[:, None] + seams + self._off_curve[place], np.inf)
            parents, tracks = _best_distinct(totals, taken, width)
            orders, costs = np.column_stack([orders[parents], tracks]), totals[parents, tracks]
            taken = taken[parents] | (self._songs == self._songs[tracks, None])
        best: np.ndarray = orders[costs.argmin()]
        return best

    def improve(self, order: np.ndarray) -> np.ndarray:
        """A narrow beam leaves the awkward tracks for last. Moving and reversing runs of tracks finds them a place."""
        free = np.array([place for place in range(self._count) if place not in self._pins], np.intp)
        random, places = np.random.default_rng(0), np.arange(len(free))
        cost, idle_rounds = self.costs(order[None])[0], 0
        for _ in range(_MOVE_BUDGET // (_MOVES_PER_ROUND * max(self._count, 100)) if len(free) > 1 else 0):
            start, last = np.sort(random.integers(len(free), size=(2, _MOVES_PER_ROUND, 1)), axis=0)
            turn = random.integers(-3, 4, size=(_MOVES_PER_ROUND, 1))
            moved = np.where(turn == 0, start + last - places, start + (places - start + turn) % (last - start + 1))
            options = np.tile(order, (_MOVES_PER_ROUND, 1))
            options[:, free] = order[free][np.where((start <= places) & (places <= last), moved, places)]
            costs = self.costs(options)
            if costs.min() < cost - 1e-9:
                order, cost, idle_rounds = options[costs.argmin()], costs.min(), 0
            elif (idle_rounds := idle_rounds + 1) > _PATIENCE:
                break
        return order

    def costs(self, orders: np.ndarray) -> np.ndarray:
        """For orders of all the tracks."""
        seams = np.array([self._seams_from(track) for track in range(self._count)])
        off_curve = self._off_curve[np.arange(self._count), orders]
        totals: np.ndarray = seams[orders[:, :-1], orders[:, 1:]].sum(axis=1) + off_curve.sum(axis=1)
        return totals

    def _seam_costs(self, track: int) -> np.ndarray:
        playing = self._sounds.at(np.array([track]))
        scores = mixing.scores(playing, self._sounds, key_lock=self._key_lock)
        favoured = self._favoured[self._favoured[:, 0] == track, 1]
        scores[favoured] = [mixing.favour(score) for score in scores[favoured]]
        return np.asarray(1 - scores)


def _best_distinct(totals: np.ndarray, taken: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the lowest totals. Rows that have taken the same songs compete for each column."""
    flat = totals.ravel()
    considered = min(10 * width, len(flat))
    lowest = np.argpartition(flat, considered - 1)[:considered]
    lowest = lowest[np.lexsort((lowest, flat[lowest]))]
    rows, columns = np.divmod(lowest[np.isfinite(flat[lowest])], totals.shape[1])
    groups: dict[bytes, int] = {}
    group_of_row = np.array([groups.setdefault(row.tobytes(), len(groups)) for row in np.packbits(taken, axis=1)])
    firsts = np.sort(np.unique(group_of_row[rows] * totals.shape[1] + columns, return_index=True)[1])[:width]
    return rows[firsts], columns[firsts]
