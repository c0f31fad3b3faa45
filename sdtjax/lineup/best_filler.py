"""The lead of the best of n standard normal fillers over their mean. It has no parameters.

Its density is f_n(u) = n phi(u; variance (n - 1) / n) F_{n-1}(n u / (n - 1)), with F_1 = 1.
"""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.numerics.polynomials import Piecewise
from sdtjax.numerics.quadrature import rule
from sdtjax.tables.limits import MAX_LINEUP_SIZE

LARGEST_LEAD = 8.0
_GRID = Piecewise(0.0, LARGEST_LEAD, pieces=32, order=10)


def lead_density(lead: Array, fillers: Array) -> Array:
    """f_n(lead). With one filler the lead is always 0, so this is 0."""
    return _look_up(_tables()[0], lead, fillers)


def lead_distribution(lead: Array, fillers: Array) -> Array:
    """F_n(lead), for a lead of 0 or more."""
    return _look_up(_tables()[1], lead, fillers)


def _look_up(table: np.ndarray, lead: Array, fillers: Array) -> Array:
    piece, local = _GRID.locate(lead)
    return _GRID.evaluate(jnp.asarray(table)[fillers.astype(int) - 1, piece], local)


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    edges = _GRID.nodes.ravel()
    points, weights = rule(edges[:-1], edges[1:], 6)
    densities, distributions = [np.zeros_like(_GRID.nodes)], [np.ones_like(_GRID.nodes)]

    def density(lead: np.ndarray, n: int) -> np.ndarray:
        piece, local = _GRID.locate(lead * n / (n - 1))
        others = _GRID.evaluate(_GRID.fit(distributions[n - 2])[piece], local)
        variance = (n - 1) / n
        return n * np.exp(-(lead**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance) * others

    for n in range(2, MAX_LINEUP_SIZE):
        steps = np.sum(weights * density(points, n), axis=-1)
        densities.append(density(_GRID.nodes, n))
        distributions.append(np.append(0.0, np.cumsum(steps)).reshape(_GRID.nodes.shape))
    return _GRID.fit(np.array(densities)), _GRID.fit(np.array(distributions))
