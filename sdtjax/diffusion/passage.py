"""First passage of a Wiener process through one of two boundaries, with a normal drift.

Everything here is seen from the boundary that was chosen.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.numerics.normal import log_above
from sdtjax.numerics.polynomials import sin_pi
from sdtjax.numerics.roots import inverse_sqrt

_SWITCH = 2 / math.pi


class Passage(NamedTuple):
    t: Array  # decision time
    distance: Array  # from the start to the chosen boundary
    a: Array
    v: Array  # mean drift toward the chosen boundary
    variance: Array  # of the drift, across trials


def log_density(passage: Passage) -> Array:
    """Log density of reaching the chosen boundary, before the other, at time `t`."""
    t, distance, a, v, variance = passage
    exponent, spread = drift_factor(t, distance, v, variance)
    return exponent + _log_series(t / a**2, distance / a, a**4 * spread)


def drift_factor(t: Array, distance: Array, v: Array, variance: Array) -> tuple[Array, Array]:
    """A normal drift weighs each path to `distance` at `t` by exp(exponent) / sqrt(spread)."""
    spread = 1 + variance * t
    return (2 * v * distance + variance * distance**2 - v**2 * t) / (2 * spread), spread


def drift_given_decision(passage: Passage) -> tuple[Array, Array]:
    """Mean and variance of the drift on a trial that ended so: fast trials had high drifts."""
    shrink = 1 / (1 + passage.variance * passage.t)
    return (passage.v + passage.variance * passage.distance) * shrink, passage.variance * shrink


def distribution(passage: Passage, images: int) -> Array:
    """P(the chosen boundary is reached first, by time `t`), by the method of images.

    Each image is a normal tail, also after averaging over the drift (Blurton, Kesselmeier and
    Gondan, 2017). Machine precision takes about 9 sqrt(t) / a of them.
    """
    t, distance, a, v, variance = jnp.broadcast_arrays(*passage)
    index = np.repeat(np.arange(images), 2).reshape(-1, *[1] * t.ndim)
    side = np.tile([1.0, -1.0], images).reshape(index.shape)
    image = index * a + jnp.where(index % 2, a - distance, distance)
    tilt = distance - side * image
    z = (image - side * (v + tilt * variance) * t) * inverse_sqrt(t * (1 + variance * t))
    terms = jnp.exp(tilt * (v + tilt * variance / 2) + log_above(z))
    # A product, since a sum would be fused with the terms and keep them from being vectorised.
    return jnp.tensordot((-1.0) ** index.ravel(), terms, 1)


@jax.custom_jvp
def _log_series(u: Array, w: Array, scale: Array) -> Array:
    """log(f(u, w) / sqrt(scale)), for the driftless density f at distance w of boundaries 1 apart.

    `scale` rides along so that the whole density takes one logarithm.
    """
    return _series(u, w, scale)[0]


@_log_series.defjvp
def _log_series_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    value, by_u, by_w = _series(*primals)
    return value, by_u * tangents[0] + by_w * tangents[1] - 0.5 / primals[2] * tangents[2]


def _series(u: Array, w: Array, scale: Array) -> tuple[Array, Array, Array]:
    """The value of `_log_series`, and its derivatives in u and w.

    Seven small-time terms, or three large-time ones, follow from two exponentials.
    """
    early, rate = u < _SWITCH, 1 / u
    first = jnp.exp(jnp.where(early, -2 * (1 - w) * rate, -(math.pi**2) / 2 * u))
    second = jnp.exp(-2 * (1 + w) * rate)

    both = first * second
    weights: dict[int, Any] = {
        0: 1.0,
        -1: first,
        1: second,
        -2: first**2 * both,
        2: second**2 * both,
    }
    weights |= {-3: (first * both) ** 3, 3: (second * both) ** 3}
    moment = [sum((w + 2 * k) ** n * weight for k, weight in weights.items()) for n in range(4)]

    sine, cosine = sin_pi(jnp.where(w < 0.5, w, 1 - w)), sin_pi(0.5 - w)
    two, three = first**3, first**8
    sines = sine, 2 * sine * cosine * two, sine * (4 * cosine**2 - 1) * three
    cosines = cosine, (2 * cosine**2 - 1) * two, cosine * (4 * cosine**2 - 3) * three

    total = jnp.where(early, moment[1], sines[0] + 2 * sines[1] + 3 * sines[2])
    exponent = jnp.where(early, -0.5 * w**2 * rate, -(math.pi**2) / 2 * u)
    squared_factor = jnp.where(early, rate**3 / (2 * math.pi), math.pi**2)
    value = exponent + 0.5 * jnp.log(total**2 * squared_factor / scale)
    by_u = jnp.where(
        early,
        (0.5 * rate * moment[3] - 1.5 * moment[1]) * rate,
        -(math.pi**2) / 2 * (sines[0] + 8 * sines[1] + 27 * sines[2]),
    )
    by_w = jnp.where(
        early,
        moment[0] - moment[2] * rate,
        math.pi * (cosines[0] + 4 * cosines[1] + 9 * cosines[2]),
    )
    inverse = 1 / total
    return value, by_u * inverse, by_w * inverse
