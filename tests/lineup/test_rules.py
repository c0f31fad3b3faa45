"""What holds for the sequential rule and the three simultaneous ones alike."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax import lineup
from sdtjax.errors import InputError
from tests.agreement import arguments, assert_counts, assert_derivatives, quick_jit

SIMULTANEOUS = ["independent", "ensemble", "integration"]
OUTCOMES = [f"{who}{rating}" for who in ("suspect", "filler") for rating in (1, 2, 3)] + ["reject"]
SIZES = np.array([1, 2, 3, 6, 12, 30])
CRITERIA = np.array([0.7, 1.3, 2.1])


def flat(outcomes):
    return jnp.concatenate([outcomes.suspect, outcomes.filler, outcomes.reject[..., None]], -1)


def probabilities(rule, x):
    """For a lineup of 6, with x = mu, sigma, three criteria, and rho where the rule has it."""
    last = {"sequential": [3], "ensemble": []}.get(rule, [x[5]])
    return flat(getattr(lineup, rule)(x[0], x[1], x[2:5], 6, *last))


@pytest.mark.parametrize("rule", SIMULTANEOUS)
def test_simultaneous_reference(reference, rule):
    rows = reference("lineup").query("rule == @rule")
    criteria = rows[["c1", "c2", "c3"]].to_numpy()
    got = getattr(lineup, rule)(**arguments(rows, "mu sigma size"), criteria=criteria)
    np.testing.assert_allclose(flat(got), rows[OUTCOMES], rtol=0, atol=1e-9)


def test_sequential_reference(reference):
    for size, rows in reference("lineup").query("rule == 'sequential'").groupby("size"):
        criteria = rows[["c1", "c2", "c3"]].to_numpy()
        got = lineup.sequential(
            **arguments(rows, "mu sigma position"), criteria=criteria, size=size
        )
        np.testing.assert_allclose(np.column_stack(got), rows[OUTCOMES], rtol=0, atol=1e-9)


def witnesses(rule, mu, sigma, size, rho=0.0, suspect=0):
    """Counts of OUTCOMES among simulated witnesses."""
    rng = np.random.default_rng(size)
    faces = rng.normal(size=(100_000, size))
    own = np.where(np.arange(size) == suspect, sigma**2, 1) - rho
    faces = faces * np.sqrt(own) + np.sqrt(rho) * rng.normal(size=(len(faces), 1))
    faces[:, suspect] += mu
    picked = (faces > CRITERIA[0] if rule == "sequential" else faces).argmax(axis=1)
    evidence = faces[np.arange(len(faces)), picked]
    if rule == "ensemble" and size > 1:
        evidence -= faces.mean(axis=1)
    rating = np.digitize(faces.sum(axis=1) if rule == "integration" else evidence, CRITERIA) - 1
    return np.bincount(np.where(rating < 0, 6, rating + 3 * (picked != suspect)), minlength=7)


@pytest.mark.parametrize(
    ("rule", "options"),
    [(rule, {}) for rule in SIMULTANEOUS]
    + [(rule, {"rho": 0.45}) for rule in ("independent", "integration")],
)
def test_mixed_sizes_against_simulated_witnesses(rule, options):
    predicted = np.column_stack(getattr(lineup, rule)(1.4, 0.8, CRITERIA, SIZES, **options))
    for size, expected in zip(SIZES, predicted, strict=True):
        assert_counts(witnesses(rule, 1.4, 0.8, size, **options), expected)


@pytest.mark.parametrize(("size", "position"), [(1, 1), (6, 1), (6, 6), (30, 4)])
def test_sequential_against_simulated_witnesses(size, position):
    expected = np.hstack(lineup.sequential(1.4, 0.8, CRITERIA, size, position))
    assert_counts(witnesses("sequential", 1.4, 0.8, size, suspect=position - 1), expected)


@pytest.mark.parametrize("rule", ["sequential", *SIMULTANEOUS])
def test_derivatives(rule):
    def log_likelihood(x):
        return jnp.log(probabilities(rule, x)) @ np.linspace(0.2, 1, 7)

    assert_derivatives(log_likelihood, [1.4, 0.8, *CRITERIA, 0.3], tolerance=1e-5)


@cache
def with_slope(rule):
    """Mapped over rows of parameters: probabilities, and their change as all parameters rise."""
    function = partial(probabilities, rule)
    return quick_jit(jax.vmap(lambda x: jax.jvp(function, (x,), (jnp.ones(6),))))


@pytest.mark.parametrize("rule", ["sequential", *SIMULTANEOUS])
@given(
    mu=st.floats(-10, 40),
    sigma=st.floats(0.05, 10),
    criteria=st.lists(st.floats(-40, 40), min_size=3, max_size=3),
    share=st.floats(0, 0.99),
)
def test_any_parameters_give_a_distribution(rule, mu, sigma, criteria, share):
    x = np.array([[mu, sigma, *sorted(criteria), share * min(1, sigma**2)]])
    values, slopes = map(np.asarray, with_slope(rule)(x))
    assert values.min() >= 0
    assert values.sum() == pytest.approx(1, abs=1e-8)
    assert np.isfinite(slopes).all()


@pytest.mark.parametrize("rule", SIMULTANEOUS)
def test_a_suspect_like_the_fillers_is_picked_as_often_as_one(rule):
    suspect, filler, _ = getattr(lineup, rule)(0.0, 1.0, CRITERIA, SIZES)
    np.testing.assert_allclose(np.asarray(suspect) * (SIZES[:, None] - 1), filler, atol=1e-10)


@pytest.mark.parametrize("size", [0, 2.5, 31])
def test_impossible_sizes_are_refused(size):
    with pytest.raises(InputError, match="whole number from 1 to 30"):
        lineup.independent(1.0, 1.0, CRITERIA, size)
