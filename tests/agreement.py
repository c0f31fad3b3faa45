"""Comparisons of kernels with finite differences and with simulated counts."""

from functools import partial

import jax
import numpy as np
from scipy import stats

# For a few rows, optimising the machine code takes far longer than running it.
quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def differences(function, x, step=1e-5):
    """Central differences along each coordinate of `x`, on a last axis."""
    moves = step * np.eye(len(x))
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in moves], axis=-1)


def assert_derivatives(function, x, tolerance=1e-6):
    """The gradient and Hessian of a scalar function at `x` match its finite differences."""
    x, both = np.asarray(x, float), jax.value_and_grad(function)
    # One compilation gives the value, the gradient and each row of the Hessian.
    compiled = quick_jit(lambda x, h: jax.jvp(both, (x,), (h,)))
    close = {"rtol": tolerance, "atol": tolerance, "equal_nan": False}
    by_value = differences(lambda x: compiled(x, x)[0][0], x)
    np.testing.assert_allclose(compiled(x, x)[0][1], by_value, **close)
    hessian = [compiled(x, h)[1][1] for h in np.eye(len(x))]
    np.testing.assert_allclose(hessian, differences(lambda x: compiled(x, x)[0][1], x), **close)


def assert_counts(counts, probabilities):
    """Counts are a plausible multinomial draw. Cells too rare for a chi-square test are pooled."""
    counts, expected = np.ravel(counts), np.sum(counts) * np.ravel(probabilities)
    np.testing.assert_allclose(np.sum(probabilities), 1, atol=1e-5)
    rare = expected < 10
    assert counts[rare].sum() <= stats.poisson.isf(1e-5, expected[rare].sum() + 1e-9)
    statistic = np.sum((counts - expected)[~rare] ** 2 / expected[~rare])
    assert stats.chi2.sf(statistic, np.sum(~rare) - 1) > 1e-4


def log_time_rule(edges, nodes=16):
    """Times and weights [bin, node] for integrals between `edges`, even in log time."""
    x, weights = np.polynomial.legendre.leggauss(nodes)
    span = np.diff(np.log(edges))[:, None]
    t = np.asarray(edges)[:-1, None] * np.exp(span * (x + 1) / 2)
    return t, t * span * weights / 2


def arguments(rows, names):
    """Columns of a reference table, as keyword arguments."""
    return {name: rows[name].to_numpy() for name in names.split()}


def assert_log_densities(got, rows, plain=1e-9):
    """Quadrature over a range is held to less than a closed form, and least in the far tail."""
    ranged = rows.filter(["sw", "st0"]).any(axis=1)
    allowed = np.where(ranged, np.where(rows["logpdf"] < -30, 2e-3, 1e-5), plain)
    np.testing.assert_array_less(np.abs(np.asarray(got) - rows["logpdf"].to_numpy()), allowed)
