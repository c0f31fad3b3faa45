from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax.diffusion import marker, marker_logpdf, marker_sample, wiener_logpdf
from sdtjax.diffusion.process import Process
from sdtjax.errors import InputError
from tests.agreement import (
    arguments,
    assert_counts,
    assert_derivatives,
    assert_log_densities,
    log_time_rule,
    quick_jit,
)

DECISION = {"v": 0.9, "a": 1.2, "w": 0.45, "t0": 0.25, "sv": 1.1}
MARKERS, RATES = np.array([-0.3, 0.3, 0.9, 1.5]), np.array([1.5, 2.5])
PARAMS = DECISION | {"tj": 0.0, "markers": MARKERS, "rates": RATES}
# Of the time from choice to rating.
EDGES = np.array([1e-4, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 40])


def test_reference(reference):
    rows = reference("marker")
    given = arguments(rows, "rt choice rating confidence_rt v a w t0 tj sv sw")
    markers, rates = rows.filter(regex=r"^m\d").to_numpy(), rows.filter(like="rate").to_numpy()
    assert_log_densities(marker_logpdf(**given, markers=markers, rates=rates), rows, plain=1e-6)


@pytest.fixture(scope="module")
def cells():
    """Probabilities as [choice, fast or slow decision, rating, bin of stopping time]."""
    (t, by_t), (s, by_s) = log_time_rule([1e-3, 0.25, 30], 24), log_time_rule(EDGES, 16)
    choice, rt, rating, s = np.ix_([0, 1], 0.25 + t.ravel(), range(4), s.ravel())
    density = np.exp(marker_logpdf(rt, choice, rating, s, **PARAMS))
    return np.einsum("ctirsj,ti,sj->ctrs", density.reshape(2, 2, 24, 4, -1, 16), by_t, by_s)


def counted(choice, t, rating, s):
    edges = [[-0.5, 0.5, 1.5], [0, 0.25, np.inf], np.arange(5) - 0.5, [0, *EDGES[1:]]]
    return np.histogramdd(np.stack([choice, t, rating, s], axis=1), edges)[0]


def test_the_density_integrates_to_one_and_leaves_the_choice_alone(cells):
    t, weights = log_time_rule([1e-3, 0.25, 30], 24)
    first = np.exp(wiener_logpdf(0.25 + t, np.array([0, 1])[:, None, None], **DECISION))
    np.testing.assert_allclose(cells.sum((2, 3)), np.sum(weights * first, -1), atol=1e-7)
    assert cells.sum() == pytest.approx(1, abs=1e-7)


def walk(rng, place, drift, step, leaving):
    """Random walks on whole numbers, which end at each visit with the chance `leaving[place]`."""
    steps, running = np.zeros(len(place)), np.arange(len(place))
    upward = (1 + np.tanh(drift * step)) / 2
    while len(running):
        place[running] += 2 * (rng.random(len(running)) < upward[running]) - 1
        steps[running] += 1
        running = running[rng.random(len(running)) >= leaving[place[running]]]
    return place, steps * step**2


def test_against_a_random_walk(cells):
    rng, trials, step = np.random.default_rng(0), 20_000, 0.02
    drift = rng.normal(DECISION["v"], DECISION["sv"], trials)
    end, t = walk(rng, np.full(trials, 27), drift, step, np.isin(range(61), [0, 60]))
    sites, leaving = np.array([0, 30, 60, 90]), np.zeros(91)
    leaving[sites] = 1, *(RATES * step / (1 + RATES * step)), 1
    stop, s = walk(rng, np.full(trials, 45), np.where(end > 0, drift, -drift), step, leaving)
    assert_counts(counted(end > 0, t, np.searchsorted(sites, stop), s), cells)


def test_the_simulator_agrees_with_the_density_in_each_set_of_markers(cells):
    """Every tenth trial has other markers, and every hundredth starts beyond them all."""
    shift = np.select([np.arange(10**6) % 100 == 0, np.arange(10**6) % 10 == 0], [-2, 0.5])
    drawn = marker_sample(jax.random.key(0), **PARAMS | {"markers": MARKERS + shift[:, None]})
    rt, choice, rating, s = map(np.asarray, drawn)
    assert_counts(counted(*(each[shift == 0] for each in (choice, rt - 0.25, rating, s))), cells)
    assert rating[shift == 0.5].mean() < rating[shift == 0].mean() - 0.5
    assert np.all(rating[shift == -2] == 3) and not s[shift == -2].any()


def packed(markers=MARKERS, rates=RATES, tj=0.1, **change):
    return np.array([*markers, *rates, tj, *(DECISION | change).values()])


def log_density(x, rating, confidence_rt, rt=0.8):
    named = dict(zip(DECISION, x[7:], strict=True))
    return marker_logpdf(
        rt, 1, rating, confidence_rt, markers=x[:4], rates=x[4:6], tj=x[6], **named
    ).sum()


def test_derivatives():
    rating, confidence_rt = np.ix_(range(4), [0.15, 0.6, 4.0])
    assert_derivatives(lambda x: log_density(x, rating, confidence_rt), packed(), 1e-5)


value_and_gradient = quick_jit(jax.value_and_grad(log_density))


@pytest.mark.parametrize(
    ("change", "rating", "confidence_rt", "rt"),
    [
        ({}, 1, 0.1, 0.8),
        ({}, 1, 0.5, 0.25),
        ({}, 4, 0.5, 0.8),
        ({"a": 3.0}, 1, 0.5, 0.8),
        ({"markers": [-0.3, 0.9, 0.3, 1.5]}, 1, 0.5, 0.8),
        ({"rates": [-1, 1]}, 1, 0.5, 0.8),
    ],
)
def test_the_impossible_has_no_density_and_a_finite_gradient(change, rating, confidence_rt, rt):
    value, gradient = value_and_gradient(packed(**change), rating, confidence_rt, rt)
    assert value == -np.inf
    assert np.isfinite(gradient).all()


@given(
    rating=st.integers(0, 3),
    log_s=st.floats(-12, 6),
    gaps=st.lists(st.floats(1e-3, 5), min_size=3, max_size=3),
    start=st.floats(0.001, 0.999),
    rates=st.lists(st.floats(1e-6, 1e3), min_size=2, max_size=2),
)
def test_the_possible_is_finite(rating, log_s, gaps, start, rates):
    markers = 0.6 + np.cumsum([0, *gaps]) - start * sum(gaps)
    x = packed(markers, rates, tj=0.0)
    value, gradient = value_and_gradient(x, rating, float(np.exp(log_s)), 0.8)
    assert np.isfinite([value, *gradient]).all()


@pytest.fixture(scope="module")
def by_row():
    """Each row's log density and its derivatives in s, a, the markers and the rates."""

    @partial(quick_jit, static_argnames="tabulate")
    def compute(rating, *inputs, tabulate):
        def rows(s, a, markers, rates):
            process = Process.of(**DECISION | {"a": a})
            return marker.logpdf(0.8, 1.0, rating, s, process, markers, rates, tabulate=tabulate)

        value, pull_back = jax.vjp(rows, *inputs)
        return jnp.column_stack([value, *pull_back(jnp.ones_like(value))])

    return compute


@pytest.mark.parametrize("sets", [1, 3, 7, 1500])
def test_tables_match_the_direct_inversion(by_row, sets):
    rng, rows = np.random.default_rng(sets), 1500
    a = rng.uniform(0.5, 2.5, sets)[np.arange(rows) % sets]
    inputs = rng.integers(0, 4, rows), np.exp(rng.uniform(np.log(1e-3), np.log(30), rows)), a
    inputs += np.tile(MARKERS, (rows, 1)), np.tile(RATES, (rows, 1))
    tabulated, direct = (np.asarray(by_row(*inputs, tabulate=each)) for each in (True, False))
    np.testing.assert_allclose(tabulated[:, 0], direct[:, 0], rtol=0, atol=2e-6)
    np.testing.assert_allclose(tabulated, direct, rtol=1e-4, atol=1e-4)


def test_rates_must_match_the_inner_markers():
    with pytest.raises(InputError, match="K - 2 rates"):
        marker_logpdf(0.8, 1, 0, 0.5, **PARAMS | {"rates": np.ones(4)})
