"""Starting values from a few quantiles and shares, which stray trials cannot move."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.engine.family import Arrays, Params


def quantiles(times: Array, weight: Array, levels: list[float]) -> Array:
    """Of the finite times that have weight."""
    counted = (weight > 0) & jnp.isfinite(times)
    ordered = jnp.sort(jnp.where(counted, times, jnp.inf))
    found = ordered[(np.array(levels) * jnp.maximum(counted.sum() - 1, 0)).astype(int)]
    return jnp.where(counted.any(), found, 1.0)


def delays(times: Array, weight: Array, fixed: Params) -> tuple[list[Array], Array]:
    """Three guesses at the delay before `times` begin, and their median.

    Where guesses are allowed, each way of calling the fastest trials guesses is a local optimum.
    """
    fastest, early, later, median = quantiles(times, weight, [0, 0.02, 0.1, 0.5])
    usual = jnp.maximum(early - 0.25 * (median - early), 0.3 * early)
    high = jnp.maximum(later - 0.25 * (median - later), 0.5 * later)
    may_guess = jnp.all(fixed.get("lapse", 1.0) > 0)
    with_guesses = usual, jnp.minimum(0.9 * usual, 0.8 * fastest), high
    without = jnp.minimum(usual, 0.9 * fastest), 0.5 * fastest, 0.95 * fastest
    return [jnp.where(may_guess, *pair) for pair in zip(with_guesses, without, strict=True)], median


def first_stage(given: Arrays, response: Arrays, weight: Array, fixed: Params) -> list[Arrays]:
    """From accuracy and typical time, much as in EZ-diffusion. `t` is the mean decision time."""
    weight = weight * jnp.isfinite(response["rt"])
    toward = (2 * response["choice"] - 1) * given.get("side", 1.0)
    balance = (weight @ toward) / (weight.sum() + 2)
    logit = jnp.log((1 + balance) / (1 - balance))
    options, median = delays(response["rt"], weight, fixed)
    starts = []
    for t0, lapse, sv in zip(options, (0.01, 0.005, 0.05), (0.7, 1.5, 0.3), strict=True):
        t = 1.25 * jnp.maximum(median - t0, 0.05 * median)
        a = jnp.sqrt(t * 2 * (jnp.abs(logit) + 1e-3) / (jnp.abs(balance) + 5e-4))
        ranges = {"sv": 1.5 * sv / a, "sw": 0.3, "st0": 0.2 * t0}
        starts.append({"v": logit / a, "a": a, "t0": t0, "w": 0.5, "lapse": lapse, "t": t} | ranges)
    return starts


def rating_shares(response: Arrays, weight: Array, count: int) -> Array:
    """With half a trial added to each, so that none is 0."""
    counted = weight * jnp.isfinite(response["rt"])
    trials = jnp.sum(counted * (response["rating"] == np.arange(count)[:, None]), axis=1) + 0.5
    return trials / trials.sum()


def with_fixed(start: Arrays, fixed: Params) -> Arrays:
    return start | {name: value[0] for name, value in fixed.items() if len(value) == 1}
