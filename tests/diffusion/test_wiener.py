import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax.diffusion import (
    choice_probability,
    mean_time,
    wiener_cdf,
    wiener_logpdf,
    wiener_quantile,
)
from tests.agreement import (
    arguments,
    assert_derivatives,
    assert_log_densities,
    log_time_rule,
    quick_jit,
)

CHOICES = np.array([0, 1])
FULL = {"v": 1.2, "a": 1.6, "w": 0.45, "t0": 0.25, "sv": 0.9, "sw": 0.3, "st0": 0.2}


@pytest.mark.parametrize("ranges", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_reference(reference, ranges):
    rows = reference("wiener")
    rows = rows[(np.sign(rows[["sw", "st0"]]) <= np.array(ranges)).all(axis=1)]
    assert_log_densities(wiener_logpdf(**arguments(rows, "rt choice v a w t0 sv sw st0")), rows)


@pytest.mark.parametrize("count", [5, 7])
def test_derivatives_in_both_series(count):
    rt = np.array([0.3, 0.5, 1.2, 2.5, 6.0])[:, None]
    assert_derivatives(lambda x: wiener_logpdf(rt, CHOICES, *x).sum(), [*FULL.values()][:count])


@pytest.fixture(scope="module", params=[5, 7], ids=["plain", "ranges"])
def value_and_gradient(request):
    both = quick_jit(jax.value_and_grad(lambda x: wiener_logpdf(x[0], 1, *x[1:])))
    return lambda rt, **values: both(np.array([rt, *(FULL | values).values()][: 1 + request.param]))


@pytest.mark.parametrize(
    "change",
    [{"rt": rt} for rt in (0.25, 0.1, -1.0, np.inf)] + [{"a": 0}, {"a": -1}, {"w": 0}, {"w": 1.2}],
    ids=str,
)
def test_the_impossible_has_no_density_and_a_finite_gradient(value_and_gradient, change):
    value, gradient = value_and_gradient(**{"rt": 1.0} | change)
    assert value == -np.inf
    assert np.isfinite(gradient).all()


@given(
    log_t=st.floats(-20, 7),
    v=st.floats(-30, 30),
    a=st.floats(0.02, 20),
    w=st.floats(1e-3, 1 - 1e-3),
    sv=st.floats(0, 10),
    room=st.floats(0, 1),
    st0=st.floats(0, 3),
)
def test_the_possible_is_finite(value_and_gradient, log_t, v, a, w, sv, room, st0):
    sw = 2 * room * min(w, 1 - w)
    value, gradient = value_and_gradient(0.25 + np.exp(log_t), v=v, a=a, w=w, sv=sv, sw=sw, st0=st0)
    assert np.isfinite([value, *gradient]).all()


def test_broadcasting_is_mapping():
    rt, v = np.linspace(0.2, 2, 5), np.array([-1.0, 0.0, 2.0])

    def one(v):
        return wiener_logpdf(rt, 1, **FULL | {"v": v})

    np.testing.assert_allclose(one(v[:, None]), quick_jit(jax.vmap(one))(v), rtol=1e-12)


@pytest.fixture(scope="module")
def integrated():
    """Bin edges, and the density's mass and first moment in each bin, by choice."""
    edges = np.union1d(np.geomspace(1e-4, 40, 30), [FULL["st0"]])
    t, weights = log_time_rule(edges)
    rt = FULL["t0"] + t
    mass = weights * np.exp(wiener_logpdf(rt, CHOICES[:, None, None], **FULL))
    return FULL["t0"] + edges[1:], mass.sum(-1), (mass * rt).sum(-1)


def test_the_density_integrates_to_one(integrated):
    assert integrated[1].sum() == pytest.approx(1, abs=1e-6)


def test_the_distribution_function_integrates_the_density(integrated):
    edges, mass, _ = integrated
    got = wiener_cdf(np.append(0.1, edges), CHOICES[:, None], **FULL)
    np.testing.assert_allclose(got, np.pad(mass.cumsum(-1), [(0, 0), (1, 0)]), atol=1e-6)


def test_mean_times_are_the_densitys(integrated):
    _, mass, moment = integrated
    np.testing.assert_allclose(mean_time(CHOICES, **FULL), moment.sum(-1) / mass.sum(-1), 1e-6)


def test_closed_forms_without_variability():
    v, a, w = (
        np.array([-6, -1, 0.01, 2.5]),
        np.array([3, 0.5, 2, 1.2]),
        np.array([0.8, 0.5, 0.1, 0.4]),
    )
    upper = np.expm1(-2 * v * a * w) / np.expm1(-2 * v * a)
    shares = choice_probability(CHOICES[:, None], v, a, w)
    np.testing.assert_allclose(shares, [1 - upper, upper], rtol=1e-9)
    # Wald's identity: the mean distance covered is the drift times the mean time.
    times = mean_time(CHOICES[:, None], v, a, w, 0.0)
    np.testing.assert_allclose(np.sum(shares * times, axis=0), a * (upper - w) / v, rtol=1e-8)


def test_quantiles_invert_the_distribution_function():
    q = np.array([0, 1e-4, 0.1, 0.5, 0.9, 0.9999, 1])
    rt = wiener_quantile(q, CHOICES[:, None], **FULL)
    reached = wiener_cdf(rt, CHOICES[:, None], **FULL)
    np.testing.assert_allclose(reached / reached[:, -1:], [q, q], atol=1e-7)
    assert rt[0, 0] == FULL["t0"]


def test_the_distribution_function_has_the_right_gradient():
    rt = np.array([0.4, 1.5, np.inf])
    x = [*FULL.values()][:5]
    assert_derivatives(lambda x: wiener_cdf(rt, 0, *x).sum(), x)
