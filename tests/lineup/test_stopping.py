import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from sdtjax import lineup
from tests.lineup.witnesses import normal_faces

FACES = normal_faces(12_000, mu=1.74, criterion=0)


def first_above(stop, criterion, mu):
    """The chance that a suspect at a random position is reached, and is above `criterion`."""
    return np.mean(norm.cdf(stop) ** np.arange(6)) * norm.sf(criterion - mu)


def test_the_binary_roc_bends_back_to_one_in_six():
    table = lineup.binary_roc(FACES, draws=0).table
    for rate, mu in (("hit_rate", 1.74), ("false_id_rate", 0)):
        assert_allclose(table[rate], [first_above(c, c, mu) for c in table["threshold"]], atol=0.02)
    assert table["false_id_rate"].iloc[-1] == pytest.approx(1 / 6)
    assert table["hit_rate"].max() > 0.5 > 0.18 > table["hit_rate"].iloc[-1]


def test_each_stopping_threshold_has_its_own_roc():
    table = lineup.stopping_rocs(FACES, [-0.25, 1.75], bins=[-0.25, 1, 1.75, 9], draws=50).table
    points = [(-0.25, 1.75), (-0.25, 1), (-0.25, -0.25), (1.75, 1.75)]
    assert_allclose(table["hit_rate"], [first_above(*point, 1.74) for point in points], atol=0.02)


def test_siphoning_grows_with_position():
    table = lineup.filler_siphoning(lineup.score(FACES, threshold=1)).table
    assert_allclose(table["siphoned"], 1 - norm.cdf(1) ** np.arange(6), atol=0.04)
    assert_allclose(table["hit_rate_if_reached"], norm.sf(1 - 1.74), atol=0.05)
