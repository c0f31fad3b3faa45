import jax
import numpy as np
import pytest
from scipy import integrate, stats

from sdtjax.lineup.best_filler import LARGEST_LEAD, lead_density, lead_distribution

LEAD, FILLERS = np.linspace(0, LARGEST_LEAD, 4001), np.arange(2.0, 30)[:, None]


def test_the_lead_of_two_is_half_normal():
    expected = stats.halfnorm(scale=0.5**0.5).cdf(LEAD)
    np.testing.assert_allclose(jax.jit(lead_distribution)(LEAD, FILLERS)[0], expected, atol=1e-11)


def test_the_mean_lead_is_the_mean_of_the_best():
    density, x = np.asarray(jax.jit(lead_density)(LEAD, FILLERS)), np.linspace(-9, 9, 4001)
    best = FILLERS * stats.norm.pdf(x) * stats.norm.cdf(x) ** (FILLERS - 1)
    assert integrate.simpson(density, x=LEAD) == pytest.approx(1, abs=1e-9)
    expected = integrate.simpson(x * best, x=x)
    assert integrate.simpson(LEAD * density, x=LEAD) == pytest.approx(expected, abs=1e-9)
