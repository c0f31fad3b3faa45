import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy

from sdtjax import InputError, lineup
from tests.lineup.witnesses import counts


def test_guilt_is_bayes_rule():
    table = lineup.posterior_guilt(counts(), base_rate=0.25).table
    assert table["response"].tolist() == ["suspect", "filler", "reject"]
    assert_allclose(table["guilt"], [60 / (60 + 3 * 7), 10 / (10 + 3 * 35), 30 / (30 + 3 * 58)])


def test_guilt_by_confidence_agrees_with_the_cac():
    table = lineup.posterior_guilt(counts(), base_rate=0.5, confidence=True).table
    assert_allclose(table["guilt"][:3], lineup.cac(counts()).table["accuracy"])


def test_information_is_the_expected_drop_in_entropy():
    guilty = 0.3 * np.array([10, 20, 30, 6, 3, 1, 30]) / 100
    innocent = 0.7 * np.array([4, 2, 1, 20, 10, 5, 58]) / 100
    after = np.sum((guilty + innocent) * entropy([guilty, innocent], base=2))
    bits = lineup.information_gain(counts(), base_rate=0.3).table["bits"][0]
    assert bits == pytest.approx(entropy([0.3, 0.7], base=2) - after)


def test_a_perfect_witness_gives_one_bit_and_a_guesser_none():
    perfect = counts(hits=[100], fillers=[0], absent=[0])
    guesser = counts(hits=[10], fillers=[50], absent=[60])
    bits = [lineup.information_gain(table).table["bits"][0] for table in (perfect, guesser)]
    assert_allclose(bits, [1, 0], atol=1e-12)


def test_a_base_rate_is_a_probability():
    with pytest.raises(InputError, match="between 0 and 1"):
        lineup.posterior_guilt(counts(), base_rate=50)
