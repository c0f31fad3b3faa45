"""The Wiener model of choice and response time: its density and what follows from it.

Noise is 1, the boundaries are at 0 and `a`, and the start is at `w * a`. Across trials the drift
is normal with SD `sv`, `w` is uniform with range `sw`, and the non-decision time is uniform on
[`t0`, `t0 + st0`]. `choice` is 1 for the upper boundary and 0 for the lower.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from sdtjax.diffusion.passage import Passage, distribution, log_density
from sdtjax.diffusion.process import Process, log_average
from sdtjax.numerics.normal import TINY
from sdtjax.numerics.quadrature import unit_rule
from sdtjax.numerics.roots import increasing_root
from sdtjax.numerics.rowwise import floats

# By t = _SETTLED * a**2 all but 1e-13 of trials have ended, and _IMAGES terms still suffice.
_SETTLED, _IMAGES = 6.0, 21
_MEAN_NODES = 128


def wiener_logpdf(
    rt: ArrayLike,
    choice: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> Array:
    """Joint log density of the choice and its response time; -inf at or below `t0`."""
    return logpdf(*floats(rt, choice), Process.of(v, a, w, t0, sv, sw, st0))


def wiener_cdf(
    rt: ArrayLike,
    choice: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> Array:
    """Probability of making `choice` by `rt`. Over both choices it rises to 1."""
    return cdf(*floats(rt, choice), Process.of(v, a, w, t0, sv, sw, st0))


def choice_probability(
    choice: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
) -> Array:
    """Probability of `choice`."""
    return wiener_cdf(jnp.inf, choice, v, a, w, 0.0, sv, sw)


def mean_time(
    choice: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> Array:
    """Mean response time of the trials that end in `choice`."""
    decision = _mean_decision_time(*floats(choice), Process.of(v, a, w, 0.0, sv, sw))
    return decision + jnp.asarray(t0) + jnp.asarray(st0) / 2


def wiener_quantile(
    q: ArrayLike,
    choice: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> Array:
    """The response time below which lies a share `q` of the trials that end in `choice`."""
    return _quantile(*floats(q, choice), Process.of(v, a, w, 0.0, sv, sw, st0)) + jnp.asarray(t0)


@jax.jit
def logpdf(rt: Array, choice: Array, process: Process) -> Array:
    return log_average(lambda passage, _: log_density(passage), rt, choice, process)


@jax.jit
def cdf(rt: Array, choice: Array, process: Process, only: Array | None = None) -> Array:
    def log_distribution(passage: Passage, _: None) -> Array:
        settled = passage._replace(t=jnp.minimum(passage.t, _SETTLED * passage.a**2))
        return jnp.log(jnp.maximum(distribution(settled, _IMAGES), TINY))

    rt = jnp.minimum(rt, 1e9)
    return jnp.exp(log_average(log_distribution, rt, choice, process, None, 2 * _IMAGES, only))


def quadrature_times(choice: Array, process: Process, latest: Any = jnp.inf) -> tuple[Array, Array]:
    """Nodes and weights, on a new first axis, for integrals over the decision time to `latest`."""
    shape = jnp.broadcast_shapes(*map(jnp.shape, jax.tree.leaves((choice, process))))
    nodes, weights = (each.reshape(-1, *[1] * len(shape)) for each in unit_rule(_MEAN_NODES))
    share = jnp.where(choice > 0, 1 - process.w, process.w)
    if process.sw is not None:
        share = jnp.maximum(share - process.sw / 2, share / 100)
    distance = share * process.a
    earliest = distance**2 / (60 + 4 * distance * (jnp.abs(process.v) + 5 * process.sv))
    last = jnp.clip(latest, 1e-9, _SETTLED * process.a**2)
    earliest = jnp.minimum(earliest, last / 2)
    span = jnp.log(last / earliest)
    t = earliest * jnp.exp(span * nodes)
    return t, weights * span * t


@jax.jit
def _mean_decision_time(choice: Array, process: Process) -> Array:
    t, weights = quadrature_times(choice, process)
    return jnp.sum(t * jax.nn.softmax(logpdf(t, choice, process) + jnp.log(weights), axis=0), 0)


@jax.jit
def _quantile(q: Array, choice: Array, process: Process) -> Array:
    total = cdf(jnp.asarray(jnp.inf), choice, process)

    def excess(log_t: Array) -> tuple[Array, Array]:
        t = jnp.exp(log_t)
        return cdf(t, choice, process) - q * total, t * jnp.exp(logpdf(t, choice, process))

    start = jnp.log(process.a**2 / 8) + jnp.zeros_like(q * total)
    t = jnp.exp(increasing_root(excess, start, reach=16.0))
    return jnp.select([q == 0, q == 1, (q > 0) & (q < 1)], [0.0, jnp.inf, t], jnp.nan)
