"""Small symmetric systems that may be singular, in NumPy or in a form that JAX maps over many."""

from typing import Any

import numpy as np

from sdtjax.numerics.control import choose, while_loop


def sweep(matrix: Any, allowed: Any, least_pivot: float) -> tuple[Any, Any, Any]:
    """Invert as much of a symmetric matrix, with a diagonal near 1, as is positive definite.

    Coordinates are taken in order, where `allowed` and where their pivot exceeds `least_pivot`.
    Returns the mask of those taken, the inverse on them (0 elsewhere), and a matrix whose column j,
    for each one refused, is the direction in which it moves at no cost.
    """
    xp, size = matrix.__array_namespace__(), len(matrix)
    index, identity = xp.arange(size), np.eye(size)

    def step(state: tuple) -> tuple:
        k, swept, taken = state
        here, pivot = index == k, swept[k, k]
        edge = swept[k] - here
        after = swept - edge[:, None] * (edge / pivot), taken | here
        return k + 1, *choose(allowed[k] & (pivot > least_pivot), after, (swept, taken))

    _, swept, taken = while_loop(lambda state: state[0] < size, step, (0, matrix, index < 0))
    directions = xp.where(taken[:, None], -swept, identity) * (allowed & ~taken)
    return taken, xp.where(taken[:, None] & taken, 2 * identity - swept, 0.0), directions


def solve(matrix: Any, vector: Any) -> Any:
    """A solution for a positive semidefinite matrix. A slight ridge holds flat directions still."""
    xp = matrix.__array_namespace__()
    scale = xp.sqrt(1 / (matrix.diagonal() + 1e-30))
    ridged = matrix * (scale[:, None] * scale) + 1e-12 * np.eye(len(vector))
    return scale * xp.linalg.solve(ridged, scale * vector)
