"""Multinomial counts."""

import jax
from jax import Array


def multinomial(key: Array, totals: Array, probabilities: Array) -> Array:
    """Counts [rows, outcomes] that add up to `totals` [rows]."""
    return jax.random.multinomial(key, totals, probabilities)
