"""Which of very many prints are worth comparing: those that share landmarks."""

from collections.abc import Sequence

import numpy as np

LEAST_SHARED = 2
MOST_CANDIDATES = 12
"""For each print. A larger family is still joined, through its members' links to each other."""

_COMMON = 200
"""A landmark that more prints than this have is a stock sound, and says nothing."""
_FILTER_MASK = (1 << 24) - 1


def candidate_pairs(landmarks: Sequence[bytes], wanted: Sequence[int]) -> set[tuple[int, int]]:
    """Places in `landmarks`, the lower first. One of each pair is among the `wanted`."""
    hashes = np.frombuffer(b"".join(landmarks), "<u4")
    ends = np.cumsum([len(each) // 4 for each in landmarks])
    sought = np.frombuffer(b"".join(landmarks[place] for place in wanted), "<u4")
    seekers = np.repeat(wanted, [len(landmarks[place]) // 4 for place in wanted]).astype(np.int64)

    # One look-up in a table of flags rules out nearly all the hashes, which spares sorting them.
    flags = np.zeros(_FILTER_MASK + 1, np.bool_)
    flags[sought & _FILTER_MASK] = True
    places = np.flatnonzero(flags[hashes & _FILTER_MASK])
    places = places[np.argsort(hashes[places])]
    hashes, owners = hashes[places], np.searchsorted(ends, places, "right")

    starts, stops = np.searchsorted(hashes, sought), np.searchsorted(hashes, sought, "right")
    sizes = np.where(stops - starts > _COMMON, 0, stops - starts)
    found = owners[np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)]
    pairs, shared = np.unique(np.repeat(seekers, sizes) * len(landmarks) + found, return_counts=True)
    seekers, found = np.divmod(pairs, len(landmarks))
    enough = (shared >= LEAST_SHARED) & (seekers != found)
    seekers, found, shared = seekers[enough], found[enough], shared[enough]

    order = np.lexsort((-shared, seekers))
    seekers, found = seekers[order], found[order]
    best = np.arange(len(seekers)) - np.searchsorted(seekers, seekers) < MOST_CANDIDATES
    return set(zip(np.minimum(seekers, found)[best].tolist(), np.maximum(seekers, found)[best].tolist(), strict=True))
