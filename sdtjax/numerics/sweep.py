"""Small symmetric systems that may be singular, in a form that maps over many at once."""

import jax
import jax.numpy as jnp
from jax import Array


def sweep(matrix: Array, allowed: Array, least_pivot: float) -> tuple[Array, Array, Array]:
    """Invert as much of a symmetric matrix, with a diagonal near 1, as is positive definite.

    Coordinates are taken in order, where `allowed` and where their pivot exceeds `least_pivot`.
    Returns the mask of those taken, the inverse on them (0 elsewhere), and a matrix whose column j,
    for each one refused, is the direction in which it moves at no cost.
    """
    index = jnp.arange(len(matrix))

    def step(k: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        swept, taken = state
        here = index == k
        use = allowed[k] & (swept[k, k] > least_pivot)
        edge = swept[k] - here
        change = jnp.outer(edge, edge / swept[k, k]) + 2 * jnp.outer(here, here)
        return jnp.where(use, swept - change, swept), taken | (here & use)

    swept, taken = jax.lax.fori_loop(0, len(matrix), step, (matrix, index < 0))
    refused = allowed & ~taken
    directions = jnp.where(taken[:, None], -swept, index[:, None] == index) * refused
    return taken, jnp.where(taken[:, None] & taken, -swept, 0.0), directions


def solve(matrix: Array, vector: Array) -> Array:
    """A solution for a positive semidefinite matrix, with 0 in dependent coordinates."""
    scale = jax.lax.rsqrt(jnp.diag(matrix) + 1e-30)
    inverse = sweep(matrix * jnp.outer(scale, scale), jnp.ones(len(vector), bool), 1e-12)[1]
    return scale * jnp.sum(inverse * (scale * vector), axis=-1)
