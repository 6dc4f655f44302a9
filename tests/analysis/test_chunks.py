import numpy as np
import pytest

from slipmat_analysis.native.chunks import CHUNK_FRAMES, chunks


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("order", ["C", "F"])
def test_blocks_of_any_size_and_layout_give_the_same_samples(channels, order):
    samples = np.random.default_rng(0).random((CHUNK_FRAMES + 5000, channels), np.float32)
    blocks = [np.array(block, order=order) for block in np.split(samples, [1, 700, CHUNK_FRAMES + 13])]
    heard = [
        np.stack([chunk.without_history(row) for row in (*chunk.channels, chunk.mono)], axis=1)
        for chunk in chunks(blocks, channels)
    ]
    assert [len(rows) for rows in heard] == [CHUNK_FRAMES, 5000]
    np.testing.assert_array_equal(np.concatenate(heard)[:, :-1], samples)
    np.testing.assert_allclose(np.concatenate(heard)[:, -1], samples.mean(axis=1), atol=1e-6)
