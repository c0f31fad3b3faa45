"""Polynomials that stand in for functions that are slow to evaluate."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from jax import Array

Values = TypeVar("Values", Array, np.ndarray)

_SINE = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11)]


def horner(coefficients: Iterable[Any], x: Values) -> Values:
    """The polynomial with `coefficients`, from the highest power down, at `x`."""
    return reduce(lambda total, coefficient: total * x + coefficient, coefficients)


def sin_pi(x: Array) -> Array:
    """sin(pi x) for |x| <= 1/2, to machine precision. XLA's own sine is not vectorised on a CPU."""
    return horner(_SINE[::-1], x * x) * x


class Piecewise:
    """Interpolation on [lower, upper] by one polynomial through Chebyshev nodes in each piece."""

    def __init__(self, lower: float, upper: float, pieces: int, order: int) -> None:
        self.lower, self.upper, self.pieces, self.order = lower, upper, pieces, order
        self._width = (upper - lower) / pieces
        local = -np.cos(np.pi * np.arange(order) / (order - 1))  # with both ends: pieces join
        self.nodes = lower + self._width * (np.arange(pieces)[:, None] + (local + 1) / 2)
        self._to_powers = np.linalg.inv(np.vander(local)).T

    def fit(self, values: Values) -> Values:
        """Coefficients [..., pieces, order] from `values` of that shape at `nodes`."""
        return values @ self._to_powers

    def locate(self, x: Values) -> tuple[Values, Values]:
        """The piece that holds `x`, and the place in it, from -1 to 1. The ends hold beyond."""
        place = (x.clip(self.lower, self.upper) - self.lower) / self._width
        piece = place.astype(int).clip(0, self.pieces - 1)
        return piece, 2 * (place - piece) - 1

    def evaluate(self, coefficients: Values, local: Values) -> Values:
        """The polynomials `coefficients` [..., order], of the located pieces, at `local`."""
        return horner((coefficients[..., index] for index in range(self.order)), local)
