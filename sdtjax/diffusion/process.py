"""The parameters of the decision stage, and averages over its ranges of start and delay."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from sdtjax.diffusion.passage import Passage
from sdtjax.numerics.quadrature import unit_rule
from sdtjax.numerics.rowwise import floats, rowwise, unless_zero

_START_NODES, _TIME_NODES = 9, 12
# Earlier decision times are left out once their density has fallen by exp(-_NEGLIGIBLE).
_NEGLIGIBLE = 16.0
_INSTANT = 1e-30
_EDGE = 1e-12


class Process(NamedTuple):
    """A diffusion between 0 and `a`. A range known to be zero is None, and costs nothing."""

    v: Array
    a: Array
    w: Array
    t0: Array
    sv: Array
    sw: Array | None
    st0: Array | None

    @classmethod
    def of(
        cls,
        v: ArrayLike,
        a: ArrayLike,
        w: ArrayLike,
        t0: ArrayLike,
        sv: ArrayLike = 0,
        sw: ArrayLike = 0,
        st0: ArrayLike = 0,
    ) -> "Process":
        v, a, w, t0, sv = floats(v, a, w, t0, sv)
        return cls(v, a, w, t0, sv, unless_zero(sw), unless_zero(st0))


def log_average(
    log_value: Callable[[Passage, Any], Array],
    rt: Array,
    choice: Array,
    process: Process,
    extra: Any = None,
    cost: int = 1,
    only: Array | None = None,
) -> Array:
    """log of the mean of exp(log_value(passage, extra)) over start and non-decision time.

    It is -inf, with a zero gradient, where the time or the parameters are impossible. `extra` is
    a tree of arrays, one value to a trial. `cost` and `only` are as in `rowwise`.
    """
    v, a, w, t0, sv, sw, st0 = process
    t, room = rt - t0, jnp.minimum(w, 1 - w)
    possible = (t > _INSTANT) & (t < jnp.inf) & (a > 0) & (room > _EDGE)
    if sw is not None:
        possible &= jnp.abs(sw) <= 2 * room + _EDGE
        sw = jnp.where(possible, sw, 0.0)
    if st0 is not None:
        possible &= st0 >= 0
        st0 = jnp.where(possible, st0, 0.0)
    a, upper = jnp.where(a > 0, a, 1.0), choice > 0
    distance = a * jnp.where(room > _EDGE, jnp.where(upper, 1 - w, w), 0.5)
    passage = Passage(jnp.where(possible, t, 1.0), distance, a, jnp.where(upper, v, -v), sv**2)

    nodes = (1 if sw is None else _START_NODES) * (1 if st0 is None else _TIME_NODES)
    if nodes * cost == 1:
        value = log_value(passage, extra)
    else:
        arguments = (passage, sw, st0, extra)
        value = rowwise(lambda rows: _integrate(log_value, *rows), arguments, nodes * cost, only)
    return jnp.where(possible, value, -jnp.inf)


def _integrate(
    log_value: Callable[[Passage, Any], Array],
    passage: Passage,
    sw: Array | None,
    st0: Array | None,
    extra: Any,
) -> Array:
    """The average for a flat block of trials, over axes [time, start, trial]."""
    weight = jnp.ones((1, 1, 1))
    if sw is not None:
        nodes, weights = unit_rule(_START_NODES)
        distance = passage.distance + passage.a * sw * (nodes[:, None] - 0.5)
        passage, weight = passage._replace(distance=distance), weight * weights[:, None]
    if st0 is not None:
        t, by_time = _time_rule(passage, st0)
        passage, weight = passage._replace(t=t), weight * by_time
    values = log_value(passage, extra)
    values = jnp.broadcast_to(values, jnp.broadcast_shapes(values.shape, weight.shape))
    peak = jax.lax.stop_gradient(values.max(axis=(0, 1)))
    return peak + jnp.log(jnp.sum(weight * jnp.exp(values - peak), axis=(0, 1)))


def _time_rule(passage: Passage, st0: Array) -> tuple[Array, Array]:
    """Nodes and weights for the mean over [t - st0, t], even in log time: fast trials need that."""
    t, distance, _, v, _ = passage
    headroom = 2 * _NEGLIGIBLE + v**2 * t / (1 + passage.variance * t)
    most, asked = headroom / (headroom + distance**2 / t), st0 / t
    cut = asked > most
    share = jnp.where(cut, jnp.minimum(most, 1 - _EDGE), asked)
    # span / share, by its series where st0 is at or near 0.
    small = share < 1e-4
    safe = jnp.where(small, 0.5, share)
    stretch = jnp.where(small, 1 + share * (1 / 2 + share / 3), -jnp.log1p(-safe) / safe)
    covered = jnp.where(cut, share / jnp.where(cut, asked, 1.0), 1.0)
    nodes, weights = (each[:, None, None] for each in unit_rule(_TIME_NODES))
    fraction = jnp.exp(-stretch * share * nodes)
    return t * fraction, weights * fraction * stretch * covered
