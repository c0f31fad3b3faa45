"""Starting values from a few quantiles and shares, which stray trials cannot move."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.engine.family import Arrays, Params
from sdtjax.numerics.rowwise import is_zero

_SHORTEST, _SPAN, _HALVINGS = 1e-6, 1e12, 15  # to a thousandth of any time up to 1e6 s

# A row for each start: the share of times that it calls too fast, how far the delay lies before the
# rest (in their distance from the median), and the least share of their time that the delay takes.
_GUESSED, _LEAD, _LEAST = np.transpose(
    [
        (0.02, 0.25, 0.3),
        (0.0, 0.5, 0.5),
        (0.1, 0.25, 0.5),
        (0.04, 0.18, 0.6),
        (0.2, 0.4, 0.2),
        (0.3, 0.4, 0.2),
        (0.1, 0.07, 0.85),
        (0.0, 0.18, 0.6),
    ]
)


def quantiles(times: Array, weight: Array, levels: list[float]) -> Array:
    """Of the finite times that have weight, a hair low. By bisection, as XLA's sort is slow."""
    times = jnp.where(weight > 0, times, jnp.inf)
    count = jnp.isfinite(times).sum()
    ranks = np.array(levels) * (count - 1)

    def narrow(step: Array, lower: Array) -> Array:
        middle = lower * _SPAN ** (0.5 ** (step + 1))
        return jnp.where(jnp.sum(times < middle[:, None], axis=1) <= ranks, middle, lower)

    found = jax.lax.fori_loop(0, _HALVINGS, narrow, jnp.full(len(levels), _SHORTEST))
    return jnp.where(count > 0, found, 1.0)


def delays(times: Array, weight: Array, fixed: Params) -> tuple[Array, Array]:
    """Guesses at the delay before `times` begin, and their median.

    Where guesses are allowed, each way of calling the fastest trials guesses is a local optimum.
    """
    found = quantiles(times, weight, [*_GUESSED, 0.5])
    edge, fastest, median = found[:-1], found[1], found[-1]
    delay = jnp.maximum(edge - _LEAD * (median - edge), _LEAST * edge)
    if is_zero(fixed.get("lapse", 1.0)):
        delay = jnp.minimum(delay[:3], np.array([0.9, 0.5, 0.95]) * fastest)
    return delay, median


def first_stage(given: Arrays, response: Arrays, weight: Array, fixed: Params) -> Arrays:
    """Starts, stacked, from accuracy and typical time, much as in EZ-diffusion.

    `t` is the mean decision time.
    """
    weight = weight * jnp.isfinite(response["rt"])
    toward = (2 * response["choice"] - 1) * given.get("side", 1.0)
    balance = (weight @ toward) / (weight.sum() + 2)
    logit = jnp.log((1 + balance) / (1 - balance))
    t0, median = delays(response["rt"], weight, fixed)
    t = 1.25 * jnp.maximum(median - t0, 0.05 * median)
    a = jnp.sqrt(t * 2 * (jnp.abs(logit) + 1e-3) / (jnp.abs(balance) + 5e-4))
    ranges = {"sv": 1.5 * np.resize([0.7, 1.5, 0.3], len(t)) / a, "sw": 0.3, "st0": 0.2 * t0}
    lapse = 0.005 + 0.7 * _GUESSED[: len(t)]
    return {"v": logit / a, "a": a, "t0": t0, "w": 0.5, "lapse": lapse, "t": t} | ranges


def unstack(starts: Arrays) -> list[Params]:
    """Each start by itself. A single number serves them all."""
    return [
        {name: value[k] if jnp.ndim(value) else value for name, value in starts.items()}
        for k in range(len(starts["t0"]))
    ]


def rating_shares(response: Arrays, weight: Array, count: int) -> Array:
    """With half a trial added to each, so that none is 0."""
    counted = weight * jnp.isfinite(response["rt"])
    trials = jnp.sum(counted * (response["rating"] == np.arange(count)[:, None]), axis=1) + 0.5
    return trials / trials.sum()


def with_fixed(start: Arrays, fixed: Params) -> Arrays:
    return start | {name: value[0] for name, value in fixed.items() if len(value) == 1}
