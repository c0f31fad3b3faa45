"""Masses of the standard normal distribution, accurate far into its tails."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import erfc

# Stands in for an infinite limit, which would turn a zero derivative into NaN.
FAR = 1e10
# Stands in for a probability of zero, under a logarithm.
TINY = 1e-300

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_UNDERFLOW = 35.0


def density(z: Array) -> Array:
    return jnp.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI)


def above(z: Array) -> Array:
    """P(Z > z). `erfc` is several times cheaper than `ndtr`."""
    return 0.5 * erfc(z * math.sqrt(0.5))


def rough_quantile(p: Array) -> Array:
    """For starting values, the z with P(Z < z) near p: Tukey's lambda, which compiles quickly."""
    return 4.91 * (p**0.14 - (1 - p) ** 0.14)


def masses(edges: Array) -> Array:
    """The K + 1 masses that K ascending `edges` (last axis) cut, each from its nearer tail."""
    positive = edges > 0
    tail = above(jnp.where(positive, edges, -edges))
    ends = [(0, 0)] * (edges.ndim - 1)
    # The distribution function is whole + part: differencing them apart keeps small masses exact.
    part = jnp.pad(jnp.where(positive, -tail, tail), [*ends, (1, 1)])
    whole = jnp.pad(positive.astype(float), [*ends, (1, 1)], constant_values=(0.0, 1.0))
    return (whole[..., 1:] - whole[..., :-1]) + (part[..., 1:] - part[..., :-1])


def _mills_ratio(z: Array) -> Array:
    """P(Z > z) / density(z), for z beyond _UNDERFLOW."""
    inverse = 1 / z
    x = inverse * inverse
    return (1 - x * (1 - 3 * x * (1 - 5 * x * (1 - 7 * x * (1 - 9 * x))))) * inverse


@jax.custom_jvp
def log_above(z: Array) -> Array:
    """log P(Z > z)."""
    far = z > _UNDERFLOW
    scale = jnp.where(far, -0.5 * z * z - _LOG_ROOT_TWO_PI, 0.0)
    return scale + jnp.log(jnp.where(far, _mills_ratio(z), above(z)))


@log_above.defjvp
def _log_above_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value = log_above(primals[0])
    return value, -_density_over(primals[0], value) * tangents[0]


@jax.custom_jvp
def log_between(lower: Array, upper: Array) -> Array:
    """log P(lower < Z < upper), for finite limits."""
    flip = lower + upper < 0
    near, beyond = jnp.where(flip, -upper, lower), jnp.where(flip, -lower, upper)
    far = near > _UNDERFLOW
    scale = jnp.where(far, -0.5 * near * near - _LOG_ROOT_TWO_PI, 0.0)
    scaled = _mills_ratio(near) - _mills_ratio(beyond) * jnp.exp(0.5 * (near**2 - beyond**2))
    return scale + jnp.log(jnp.maximum(jnp.where(far, scaled, above(near) - above(beyond)), TINY))


@log_between.defjvp
def _log_between_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    lower, upper = primals
    value = log_between(lower, upper)
    at_lower, at_upper = _density_over(lower, value), _density_over(upper, value)
    return value, at_upper * tangents[1] - at_lower * tangents[0]


def _density_over(z: Array, log_mass: Array) -> Array:
    # The cap holds only for an interval of no width, whose slope would overflow.
    return jnp.exp(jnp.minimum(-0.5 * z * z - _LOG_ROOT_TWO_PI - log_mass, 100.0))
