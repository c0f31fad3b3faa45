"""The distinct values of an array, by hashing: XLA's sort is slow on a CPU."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def distinct(values: Array) -> tuple[Array, Array, Array]:
    """Each row's group, each group's first row (padded to the full length), and the count."""
    size = len(values)
    rows, bits = jnp.arange(size), jax.lax.bitcast_convert_type(values, jnp.uint64)
    width = size.bit_length()
    bucket = ((bits * _GOLDEN) >> np.uint64(64 - width)).astype(int)

    def settle_one_in_each_bucket(first: Array) -> Array:
        waiting = first == size
        earliest = jnp.full(1 << width, size - 1).at[bucket].min(jnp.where(waiting, rows, size))
        return jnp.where(waiting & (bits[earliest[bucket]] == bits), earliest[bucket], first)

    first = jax.lax.while_loop(
        lambda first: jnp.any(first == size), settle_one_in_each_bucket, jnp.full(size, size)
    )
    counted = jnp.cumsum(first == rows)
    group = counted[first] - 1
    return group, jnp.zeros_like(rows).at[group].set(first), counted[-1]
