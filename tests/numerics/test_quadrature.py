import jax
import numpy as np
import pytest
from scipy import stats

from sdtjax.numerics.quadrature import rule, split_rule

split = jax.jit(split_rule, static_argnums=3)


def test_n_nodes_are_exact_to_degree_2n_minus_1():
    x, weights = rule(np.array([0.0, -1.0]), np.array([2.0, 3.0]), 4)
    assert np.sum(weights * x**7, axis=-1) == pytest.approx([2**8 / 8, (3**8 - 1) / 8], rel=1e-13)


def test_breaks_in_any_order_and_place_resolve_a_spike():
    x, weights = split(0.0, 10.0, [3.008, 50.0, 2.992, -4.0, 3.0], 20)
    assert np.sum(weights * stats.norm.pdf(x, 3, 0.001)) == pytest.approx(1, abs=1e-12)


def test_a_reversed_range_is_empty():
    assert not split(2.0, 1.0, [1.5] * 5, 20)[1].any()
