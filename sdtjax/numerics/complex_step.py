"""Exact derivatives of small analytic functions, in NumPy or JAX, by an imaginary step."""

from collections.abc import Callable
from typing import Any

import numpy as np

_STEP = 1e-20


def derivative(function: Callable[[Any], Any], x: Any, direction: Any = 1.0) -> Any:
    return function(x + 1j * _STEP * direction).imag / _STEP


def jacobian(function: Callable[[Any], Any], x: Any) -> Any:
    """Of a function of a vector, which also takes a stack of them."""
    return derivative(function, x, np.eye(len(x))).T
