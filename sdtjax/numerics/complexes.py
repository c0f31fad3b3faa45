"""Complex functions in real arithmetic. XLA's own call the C library once for each element."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from sdtjax.numerics.polynomials import sin_pi


@jax.custom_jvp
def exp(z: Array) -> Array:
    half_turns = z.imag * (1 / math.pi)
    whole = jnp.floor(half_turns + 0.5)
    rest = half_turns - whole
    size = jnp.exp(z.real) * (1 - 2 * (whole - 2 * jnp.floor(whole / 2)))
    return jax.lax.complex(size * sin_pi(0.5 - jnp.abs(rest)), size * sin_pi(rest))


@jax.custom_jvp
def reciprocal(z: Array) -> Array:
    scale = 1 / (z.real**2 + z.imag**2)
    return jax.lax.complex(z.real * scale, -z.imag * scale)


@jax.custom_jvp
def sqrt(z: Array) -> Array:
    """The principal root, for z in the upper half plane."""
    larger = jnp.sqrt((jnp.sqrt(z.real**2 + z.imag**2) + jnp.abs(z.real)) / 2)
    smaller, right = z.imag / (2 * larger), z.real > 0
    return jax.lax.complex(jnp.where(right, larger, smaller), jnp.where(right, smaller, larger))


exp.defjvps(lambda tangent, value, _: tangent * value)
reciprocal.defjvps(lambda tangent, value, _: -tangent * value * value)
sqrt.defjvps(lambda tangent, value, _: tangent * 0.5 * reciprocal(value))
