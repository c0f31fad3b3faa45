"""The first-above-criterion likelihood in NumPy, under SciPy's L-BFGS."""

from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from benchmarks.peers.loop import fit_each


def _picks(mu: float, sigma: float, criteria: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """IDs [row, face, rating] and rejections. Rows: the culprit at each position, then absent."""
    is_culprit = np.eye(size + 1, size, dtype=bool)[..., None]
    edges = np.append(criteria, np.inf)
    below = np.where(is_culprit, ndtr((edges - mu) / sigma), ndtr(edges))
    passed = np.cumprod(below[..., 0], axis=1)
    reached = np.hstack([np.ones((size + 1, 1)), passed[:, :-1]])
    return reached[..., None] * np.diff(below), passed[:, -1:]


def _by_position(mu: float, sigma: float, criteria: np.ndarray, size: int) -> np.ndarray:
    picks, reject = _picks(mu, sigma, criteria, size)
    return np.hstack([picks.reshape(size + 1, -1), reject])


def _pooled(mu: float, sigma: float, criteria: np.ndarray, size: int) -> np.ndarray:
    """Rows: present, absent. Cells: the ratings of suspect IDs, those of filler IDs, reject."""
    picks, reject = _picks(mu, sigma, criteria, size)
    ids, suspect = picks.sum(axis=1), np.trace(picks) / size
    present = [suspect, ids[:-1].sum(axis=0) / size - suspect, reject[0]]
    return np.array([np.concatenate(present), np.concatenate([0 * suspect, ids[-1], reject[-1]])])


def _simulate_and_fit(
    truth: dict[str, Any], size: int, each: int, has_positions: bool, seed: int
) -> tuple[float, bool]:
    probabilities = _by_position if has_positions else _pooled
    lineups = np.append(np.full(size, each) if has_positions else size * each, size * each)
    counts = np.random.default_rng(seed).multinomial(lineups, probabilities(**truth, size=size))

    def cost(point: np.ndarray) -> float:
        criteria = np.cumsum(np.append(point[2], np.exp(point[3:])))
        cells = probabilities(point[0], np.exp(point[1]), criteria, size)
        return -np.sum(counts * np.log(np.maximum(cells, 1e-300))) / lineups.sum()

    start = [1.0, 0.0, 1.0, *np.log(np.full(len(truth["criteria"]) - 1, 0.25))]
    found = minimize(cost, start, method="L-BFGS-B")
    return found.x[0], found.success


def sequential(
    truth: dict[str, Any], size: int, each: int, has_positions: bool, count: int
) -> dict:
    fit = partial(_simulate_and_fit, truth, size, each, has_positions)
    return fit_each(fit, range(count), truth["mu"])
