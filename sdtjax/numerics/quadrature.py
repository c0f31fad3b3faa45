"""Gauss-Legendre rules."""

from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


@cache
def unit_rule(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes in (0, 1), and weights that sum to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def rule(lower: Any, upper: Any, count: int) -> tuple[Any, Any]:
    """Nodes and weights for integrals from `lower` to `upper` (arrays), along a new last axis."""
    nodes, weights = unit_rule(count)
    width = (upper - lower)[..., None]
    return lower[..., None] + width * nodes, width * weights


def split_rule(lower: Any, upper: Any, breaks: list[Any], count: int) -> tuple[Array, Array]:
    """A rule of `count` nodes on each piece between `breaks`, which may lie anywhere.

    Breaks at the middle and the ends of each feature of an integrand resolve it however narrow.
    """
    lower, upper, *breaks = jnp.broadcast_arrays(lower, jnp.maximum(lower, upper), *breaks)
    inner = jnp.sort(jax.lax.stop_gradient(jnp.stack(breaks, axis=-1)), axis=-1)
    lower, upper = lower[..., None], upper[..., None]
    inner = jnp.where(inner <= lower, lower, jnp.where(inner >= upper, upper, inner))
    edges = jnp.concatenate([lower, inner, upper], axis=-1)
    nodes, weights = rule(edges[..., :-1], edges[..., 1:], count)
    return nodes.reshape(*nodes.shape[:-2], -1), weights.reshape(*nodes.shape[:-2], -1)
