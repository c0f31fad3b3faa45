"""Correlation matrices as unbounded numbers, with the LKJ prior (Lewandowski et al., 2009).

Row i of the Cholesky factor is (sinh of i free numbers, 1), scaled to unit length. Functions take
NumPy or JAX arrays, with the free numbers on the last axis.
"""

from typing import Any

import numpy as np

CONCENTRATION = 2.0


def size(width: int) -> int:
    return width * (width - 1) // 2


def _rows(free: Any, width: int) -> Any:
    places = np.zeros((size(width), width, width))
    places[(np.arange(size(width)), *np.tril_indices(width, -1))] = 1
    sinh = free.__array_namespace__().sinh(free)
    return np.eye(width) + (sinh @ places.reshape(-1, width**2)).reshape(
        *free.shape[:-1], width, width
    )


def factor(free: Any, width: int) -> Any:
    rows = _rows(free, width)
    return rows / (rows**2).sum(-1)[..., None] ** 0.5


def free_numbers(matrix: np.ndarray) -> np.ndarray:
    """Of a covariance or correlation matrix."""
    lower = np.linalg.cholesky(matrix)
    return np.arcsinh((lower / np.diag(lower)[:, None])[np.tril_indices(len(matrix), -1)])


def log_prior(free: Any, width: int) -> Any:
    """Up to a constant. Under LKJ each row's free part is a multivariate t."""
    xp, power = free.__array_namespace__(), (width + 2 * CONCENTRATION - 1) / 2
    return xp.log(xp.cosh(free)).sum() - power * xp.log((_rows(free, width) ** 2).sum(-1)).sum()


def draw(rng: np.random.Generator, draws: int, width: int) -> np.ndarray:
    row = np.tril_indices(width, -1)[0]
    squares = rng.chisquare(width + 2 * CONCENTRATION - 1 - np.arange(width), (draws, width))
    return np.arcsinh(rng.standard_normal((draws, size(width))) / np.sqrt(squares[:, row]))
