import jax
import numpy as np
import pytest
from scipy import optimize, special

from sdtjax.diffusion import optimal_observer, two_stage_sample
from sdtjax.errors import InputError

STATED = np.linspace(0.5, 1, 6)
MIXED = {"v": [0.5, 1.0, 1.0, 2.0], "sv": 0.6, "error": 1.0, "brier": 2.0}


@pytest.fixture(scope="module")
def observer():
    return optimal_observer(**MIXED, time=0.3, confidence_time=0.05)


@pytest.mark.parametrize("v", [0.2, 1.3, 6.0])
def test_with_one_drift_the_criteria_are_bayes_rule(v):
    found = optimal_observer(v, time=0.1 * v**2, error=1, brier=1, tau=1 / v**2)
    expected = special.logit(STATED[:-1] + 0.05) / (2 * v)
    assert found.converged
    assert found.tau == 1 / v**2
    np.testing.assert_allclose(found.criteria, expected, atol=1e-3 / v)


def test_without_a_price_on_confidence_the_boundary_is_walds():
    def cost(a, v=1.3):
        return 0.2 * a / (2 * v) * np.tanh(v * a / 2) + special.expit(-v * a)

    expected = optimize.minimize_scalar(cost, bounds=(0.1, 10))
    found = optimal_observer(1.3, time=0.2, error=1, brier=1e-6)
    assert (found.a, found.cost) == pytest.approx((expected.x, expected.fun), rel=1e-3)
    assert found.tau < 1e-3


def test_the_cost_is_that_of_simulated_trials(observer):
    settings = {"a": observer.a, "tau": observer.tau, "criteria": observer.criteria}
    v = np.repeat(MIXED["v"], 50_000)
    drawn = two_stage_sample(jax.random.key(0), v, w=0.5, t0=0, sv=MIXED["sv"], **settings)
    t, correct, rating = map(np.asarray, drawn)
    expected = t.mean(), observer.tau, 1 - correct.mean(), np.mean((STATED[rating] - correct) ** 2)
    np.testing.assert_allclose(observer.at()["expected"], expected, rtol=0.015)


def test_no_nearby_setting_is_cheaper(observer):
    best = np.array([observer.a, observer.tau, *observer.criteria])
    for move in 0.01 * np.r_[np.eye(7), -np.eye(7)]:
        a, tau, *criteria = best + move
        assert observer.at(a, tau, criteria)["cost"].sum() > observer.cost


def test_time_pressure_at_the_choice_moves_the_work_after_it(observer):
    pressed = optimal_observer(**MIXED, time=1.0, confidence_time=0.05)
    assert pressed.a < observer.a
    assert pressed.tau > observer.tau


def test_the_plot_has_its_minimum_at_the_optimum(observer):
    for ax, best in zip(observer.plot(), (observer.a, observer.tau), strict=True):
        x, total = ax.lines[0].get_data()
        assert x[total.argmin()] == pytest.approx(best, rel=0.05)
    assert "Brier score" in repr(observer)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"v": [-1, 0.5]}, "mean must be above 0"),
        ({"time": 0}, "time is 0"),
        ({"error": -1}, "0 or more"),
        ({"probabilities": [50, 100]}, "from 0 to 1"),
        ({"a": [1, 2]}, "one number"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(InputError, match=message):
        optimal_observer(**MIXED | {"time": 1} | change)
