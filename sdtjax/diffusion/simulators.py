"""Exact simulation of diffusion models: distribution functions are inverted, with no time step."""

import math
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from sdtjax.diffusion.passage import Passage, distribution, log_density
from sdtjax.diffusion.process import Process
from sdtjax.diffusion.two_stage import (
    Origin,
    SecondStage,
    check_origin,
    confidence_evidence,
    second_stage,
)
from sdtjax.numerics.normal import TINY
from sdtjax.numerics.polynomials import sin_pi
from sdtjax.numerics.roots import increasing_root, inverse_sqrt
from sdtjax.numerics.rowwise import floats

# With boundaries 1 apart: images before _SWITCH, modes after it, each to machine precision.
_SWITCH, _IMAGES, _MODES = 0.05, 2, 11


def wiener_sample(
    key: Array,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
    shape: tuple[int, ...] = (),
) -> tuple[Array, Array]:
    """Draw (rt, choice) from `wiener_logpdf`. `shape` broadcasts with the parameters."""
    return decide(key, Process.of(v, a, w, t0, sv, sw, st0), shape)[:2]


def two_stage_sample(
    key: Array,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    tau: ArrayLike,
    criteria: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
    lam: ArrayLike = 0,
    origin: Origin = "middle",
    shape: tuple[int, ...] = (),
    **options: ArrayLike,
) -> tuple[Array, Array, Array]:
    """Draw (rt, choice, rating) from `two_stage_logpdf`, whose keyword `options` it takes."""
    process = Process.of(v, a, w, t0, sv, sw, st0)
    stage = second_stage(process, tau, lam, **options)
    (criteria,) = floats(criteria)
    shape = jnp.broadcast_shapes(shape, criteria.shape[:-1])
    rt, choice, evidence = decide_and_weigh(key, process, stage, check_origin(origin), shape)
    return rt, choice, rate(evidence, criteria)


def rate(evidence: Array, criteria: Array) -> Array:
    return jnp.sum(evidence[..., None] > criteria, axis=-1)


@partial(jax.jit, static_argnames=("origin", "shape"))
def decide_and_weigh(
    key: Array, process: Process, stage: SecondStage, origin: Origin, shape: tuple[int, ...] = ()
) -> tuple[Array, Array, Array]:
    """Response time, choice, and the evidence for confidence."""
    first, second = jax.random.split(key)
    shape = jnp.broadcast_shapes(shape, *map(jnp.shape, jax.tree.leaves(stage)))
    rt, choice, passage = decide(first, process, shape)
    mean, sd = confidence_evidence(passage, stage, origin)
    return rt, choice, mean + sd * jax.random.normal(second, rt.shape)


@partial(jax.jit, static_argnames="shape")
def decide(
    key: Array, process: Process, shape: tuple[int, ...] = ()
) -> tuple[Array, Array, Passage]:
    """Response time, choice, and the passage with the start and drift that each trial had."""
    v, a, w, t0, sv, sw, st0 = process
    shape = jnp.broadcast_shapes(shape, *map(jnp.shape, jax.tree.leaves(process)))
    count = 3 + (sw is not None) + (st0 is not None)
    uniform = iter(jax.random.uniform(key, (count, *shape), minval=1e-15, maxval=1 - 1e-15))
    v = v + sv * math.sqrt(2) * jax.lax.erf_inv(2 * next(uniform) - 1)
    if sw is not None:
        w = w + sw * (next(uniform) - 0.5)
    if st0 is not None:
        t0 = t0 + st0 * next(uniform)
    upper = next(uniform) < _reach_probability(v * a, 1 - w)
    share = jnp.where(upper, 1 - w, w)
    t = a**2 * _standard_time(next(uniform), jnp.abs(v * a), share)
    passage = Passage(t, share * a, a, jnp.where(upper, v, -v), jnp.zeros(()))
    return t0 + t, upper.astype(int), passage


def _reach_probability(drift: Array, distance: Array) -> Array:
    """Of the boundary at `distance`, with `drift` toward it and boundaries 1 apart."""
    speed = jnp.maximum(jnp.abs(drift), 1e-100)
    with_drift = jnp.expm1(-2 * speed * (1 - distance)) / jnp.expm1(-2 * speed)
    return with_drift * jnp.exp(2 * jnp.minimum(drift, 0) * distance)


def _standard_time(level: Array, drift: Array, distance: Array) -> Array:
    """The `level` quantile of the time to a boundary. It is the same for either sign of drift."""
    # Without the barrier, XLA would draw these again inside every expression that uses them.
    level, drift, distance = jax.lax.optimization_barrier((level, drift, distance))
    total, cosine = _reach_probability(drift, distance), sin_pi(0.5 - distance)
    sine, target = sin_pi(jnp.minimum(distance, 1 - distance)), _asinh(jnp.log(level / (1 - level)))

    def still_running(t: Array) -> Array:
        """The sum over modes, whose sines and decays follow by recurrence."""
        fade, zero = jnp.exp(-(math.pi**2) / 2 * t), jnp.zeros(())
        modes, earlier, own = zero, zero, sine
        for k in range(1, _MODES + 1):
            modes += 2 * math.pi * k * own * fade ** (k * k) / (drift**2 + (math.pi * k) ** 2)
            earlier, own = own, 2 * cosine * own - earlier
        return modes * jnp.exp(drift * (distance - drift * t / 2))

    def excess(log_t: Array) -> tuple[Array, Array]:
        """On the scale asinh(logit), where the distribution is nearly straight in log time."""
        t = jnp.exp(log_t)
        passage = Passage(t, distance, jnp.ones(()), drift, jnp.zeros(()))
        ended, running = jax.lax.optimization_barrier(
            (distribution(passage, _IMAGES), still_running(t))
        )
        early = t < _SWITCH
        below = jnp.maximum(jnp.where(early, ended, total - running), TINY)
        # A difference that rounds to 0 would give a huge slope, and so a false root.
        left = jnp.maximum(total - ended, 1e-16 * total)
        beyond = jnp.maximum(jnp.where(early, left, running), TINY)
        logit = jnp.log(below / beyond)
        slope = t * jnp.exp(log_density(passage)) * total / (below * beyond)
        return jax.lax.optimization_barrier(
            (_asinh(logit) - target, slope * inverse_sqrt(1 + logit**2))
        )

    typical = distance**2 / (1 + drift * distance + distance * 2)
    start = jnp.log(typical) + target / 2
    return jnp.exp(increasing_root(excess, start, reach=30.0, last_step=1e-4))


def _asinh(x: Array) -> Array:
    """Half the cost of the library's, which also keeps its relative precision near 0."""
    return jnp.sign(x) * jnp.log(jnp.abs(x) + jnp.sqrt(1 + x * x))
