import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from sdtjax.numerics.normal import FAR, log_above, log_between, masses
from tests.agreement import assert_derivatives


def test_log_tail_holds_beyond_underflow():
    z = np.array([-40, -3, 0, 2, 20, 34.99, 35.01, 80, 1e4])
    np.testing.assert_allclose(jax.jit(log_above)(z), special.log_ndtr(-z), 1e-13, 1e-15)


def test_masses_are_exact_in_both_tails():
    got = jax.jit(masses)(np.array([-30.0, -29.0, 1.0, 29.0, 30.0]))
    sliver, tail = stats.norm.sf(29) - stats.norm.sf(30), stats.norm.sf(30)
    expected = [tail, sliver, stats.norm.cdf(1), stats.norm.sf(1), sliver, tail]
    np.testing.assert_allclose(got, expected, rtol=1e-12)


between = jax.jit(jax.value_and_grad(log_between, (0, 1)))


@given(lower=st.floats(-3, 200), width=st.floats(1e-3, 50) | st.just(FAR))
def test_interval_against_scipy_from_either_side(lower, width):
    near, beyond = special.log_ndtr(-lower), special.log_ndtr(-lower - width)
    expected = pytest.approx(near + np.log(-np.expm1(beyond - near)), rel=1e-10, abs=1e-11)
    assert between(lower, lower + width)[0] == expected
    assert between(-lower - width, -lower)[0] == expected


@pytest.mark.parametrize("limits", [(1.0, 1.0), (50.0, 50.0), (-FAR, FAR), (0.0, 1e-300)])
def test_degenerate_intervals_have_finite_slopes(limits):
    assert np.isfinite(jax.tree.leaves(between(*limits))).all()


def test_derivatives():
    def total(x):
        return log_between(x[:3], x[3:]).sum() + log_above(x).sum()

    assert_derivatives(total, [-0.5, 40.0, -9.0, 1.0, 40.1, -7.0])
