import jax
import numpy as np
import pytest
from scipy import stats

from sdtjax.diffusion import two_stage_logpdf, two_stage_sample, wiener_cdf, wiener_sample
from tests.agreement import assert_counts, log_time_rule

KEY = jax.random.key(0)


def test_a_million_trials_agree_with_the_density():
    params = {"v": 0.8, "a": 1.5, "w": 0.4, "t0": 0.3, "sv": 1.1, "sw": 0.4, "st0": 0.15}
    params |= {"tau": 0.7, "criteria": np.array([0.3, 0.9, 1.6]), "lam": 0.3, "origin": "start"}
    params |= {"v_ratio": 0.6, "weight": 0.7, "svis": 0.8, "sigvis": 0.4}
    rt, choice, rating = two_stage_sample(KEY, **params, shape=(10**6,))
    edges = np.union1d(np.geomspace(1e-3, 30, 30), [params["st0"]])
    cells = [[-0.5, 0.5, 1.5], np.arange(5) - 0.5, 0.3 + edges]
    counts = np.histogramdd(np.stack([choice, rating, rt], axis=1), cells)[0]
    t, weights = log_time_rule(edges, 8)
    choices, ratings, _, _ = np.ix_([0, 1], range(4), [0], [0])
    density = np.exp(two_stage_logpdf(0.3 + t, choices, ratings, **params))
    assert counts.sum() == 10**6
    assert_counts(counts, np.sum(weights * density, axis=-1))


EXTREMES = np.array(
    [[0, 1, 0.5], [25, 4, 0.5], [-25, 4, 0.99], [0.1, 0.05, 0.3], [3, 10, 0.01], [1e-9, 2, 0.999]]
).T


@pytest.fixture(scope="module")
def extreme_trials():
    return np.array(wiener_sample(KEY, *EXTREMES, 0.0, shape=(5000, 6)))


def test_extreme_parameters_give_uniform_probability_transforms(extreme_trials):
    rt, choice = extreme_trials
    lower = wiener_cdf(np.inf, 0, *EXTREMES, 0.0)
    transformed = choice * lower + wiener_cdf(rt, choice, *EXTREMES, 0.0)
    assert stats.kstest(np.asarray(transformed), "uniform").pvalue.min() > 1e-3


def test_the_key_decides_the_draw(extreme_trials):
    again, other = (
        wiener_sample(key, *EXTREMES, 0.0, shape=(5000, 6))[0] for key in (KEY, jax.random.key(1))
    )
    assert np.array_equal(again, extreme_trials[0])
    assert not np.any(other == again)


def test_two_stages_against_a_walk_with_small_steps():
    """The walk keeps each trial's drift for the second stage, where the kernel infers it."""
    rng, trials, step = np.random.default_rng(0), 40_000, 0.05
    params = {"v": 0.7, "a": 1.0, "w": 0.5, "t0": 0.0, "sv": 1.5, "tau": 0.5, "v_ratio": 1.3}
    drift = rng.normal(params["v"], params["sv"], trials)
    place, steps, running = np.zeros(trials, int), np.zeros(trials), np.arange(trials)
    while len(running):
        up = rng.random(len(running)) < (1 + np.tanh(drift[running] * step)) / 2
        place[running] += 2 * up - 1
        steps[running] += 1
        running = running[np.abs(place[running]) < 10]
    evidence = 0.5 + rng.normal(np.sign(place) * drift * 1.3 * 0.5, np.sqrt(0.5))
    criteria, edges = np.array([0.0, 0.7, 1.5]), np.array([1e-3, 81 * step**2, 30])
    responses = np.stack([place > 0, np.digitize(evidence, criteria), steps > 81], axis=1)
    t, weights = log_time_rule(edges, 40)
    choices, ratings, _, _ = np.ix_([0, 1], range(4), [0], [0])
    density = np.exp(two_stage_logpdf(t, choices, ratings, **params, criteria=criteria))
    assert_counts(np.histogramdd(responses, (2, 4, 2))[0], np.sum(weights * density, axis=-1))
