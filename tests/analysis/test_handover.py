import numpy as np
import pytest

from slipmat_analysis.features import FeatureExtractor
from slipmat_analysis.handover import Handover
from tests.support.audio import RATE, beat


@pytest.fixture
def features():
    extractor = FeatureExtractor(RATE)
    extractor.feed(beat(seconds=2))
    return extractor.finish()


def test_features_come_back_whole_and_only_for_their_own_audio(tmp_path, features):
    handover = Handover(tmp_path, "track")
    assert handover.collect("audio") is None
    handover.leave("audio", features)
    np.testing.assert_equal(vars(handover.collect("audio")), vars(features))
    assert handover.collect("other audio") is None


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-900], lambda b: b[:2000] + bytes(500) + b[2500:]])
def test_features_that_a_power_cut_damaged_are_not_used(tmp_path, features, damage):
    Handover(tmp_path, "track").leave("audio", features)
    (file,) = tmp_path.rglob("track")
    file.write_bytes(damage(file.read_bytes()))
    assert Handover(tmp_path, "track").collect("audio") is None
