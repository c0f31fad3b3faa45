"""Inversion of the Laplace transforms of diffusion times, accurate for very short and long ones."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.numerics import complexes
from sdtjax.numerics.normal import TINY
from sdtjax.numerics.roots import inverse_sqrt

NODES = 12
_VERTEX = math.sqrt(math.pi * NODES / 6)
_STEP = 3 * _VERTEX / NODES


def log_scaled_inverse(
    transform: Callable[[Array], Array], s: Array, distance: Array, decay: Array
) -> Array:
    """log(g(s) sqrt(s)) + distance^2 / 2s + decay s, which varies slowly in log s.

    g has the Laplace transform exp(-distance q) transform(q), with q = sqrt(2p), and no pole to
    the right of p = -decay. The contour is the parabola p = z^2 / 2s - decay, for z on a vertical
    line through the saddle point. `transform` gets its nodes on a new first axis.
    """
    height = (np.arange(NODES) + 0.5).reshape(-1, *[1] * s.ndim) * _STEP
    saddle = distance * inverse_sqrt(s)
    z = jax.lax.stop_gradient(jnp.maximum(_VERTEX, saddle)) + 1j * height
    q = complexes.sqrt(z * z * (1 / s) - 2 * decay)
    exponent = z * z * 0.5 - q * distance + saddle**2 / 2
    peak = jax.lax.stop_gradient(exponent.real[0])
    total = jnp.sum((complexes.exp(exponent - peak) * transform(q) * z).real, axis=0)
    return peak + jnp.log(jnp.maximum(total * _STEP / math.pi * inverse_sqrt(s), TINY))
