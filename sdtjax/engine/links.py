"""How a parameter's range is kept: one scale for formulas, and one for the search.

The search scale reaches a bound that an estimate can really sit on, such as `sv` = 0, which a
logarithm would put at infinity. Every function takes NumPy or JAX arrays, with a vector's elements
on the last axis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_NEAR_ZERO, _LEAST_GAP, _LOG_LIMIT = 1e-12, 1e-9, 12.0


def _same(x: Any) -> Any:
    return x


def _exp(x: Any) -> Any:
    return x.__array_namespace__().exp(x)


def _log(x: Any) -> Any:
    return x.__array_namespace__().log(x)


def _logistic(x: Any) -> Any:
    return 1 / (1 + _exp(-x))


def _logit(x: Any) -> Any:
    return _log(x / (1 - x))


def _root(x: Any) -> Any:
    return x.__array_namespace__().sqrt(x)


def _square(x: Any) -> Any:
    return x * x


def _from_gaps(x: Any) -> Any:
    return (x[..., None, :] * np.tri(x.shape[-1])).sum(-1)


def _to_gaps(x: Any) -> Any:
    return x.__array_namespace__().concat([x[..., :1], x[..., 1:] - x[..., :-1]], axis=-1)


def _is_middle(x: Any) -> np.ndarray:
    return np.arange(x.shape[-1]) == (x.shape[-1] - 1) // 2


def _outward(length: int) -> np.ndarray:
    """The matrix that gives ascending values from the middle one and the gaps away from it."""
    middle, (value, part) = (length - 1) // 2, np.indices((length, length))
    below, above = (value <= part) & (part < middle), (middle < part) & (part <= value)
    return 1.0 * (above | (part == middle)) - below


def _from_middle(x: Any) -> Any:
    xp, is_middle = x.__array_namespace__(), _is_middle(x)
    parts = xp.where(is_middle, x, xp.exp(x * ~is_middle))
    return (parts[..., None, :] * _outward(x.shape[-1])).sum(-1)


def _to_middle(x: Any) -> Any:
    xp, is_middle = x.__array_namespace__(), _is_middle(x)
    parts = (x[..., None, :] * np.linalg.inv(_outward(x.shape[-1])).round()).sum(-1)
    return xp.where(is_middle, parts, xp.log(xp.where(is_middle, 1.0, parts)))


def _from_log_steps(x: Any) -> Any:
    return _from_gaps(_exp(x))


def _to_log_steps(x: Any) -> Any:
    return _log(_to_gaps(x))


def _expm1(x: Any) -> Any:
    return _exp(x) - 1


def _log1p(x: Any) -> Any:
    return _log(1 + x)


@dataclass(frozen=True)
class Scale:
    name: str
    to_natural: Callable[[Any], Any]
    from_natural: Callable[[Any], Any]
    lower: float = -np.inf
    upper: float = np.inf


@dataclass(frozen=True)
class Link:
    """A parameter's range, from `lower` to `upper`, and the scales on which it is handled."""

    formula: Scale
    search: Scale
    lower: float = -np.inf
    upper: float = np.inf
    ordered: bool = False

    @property
    def closed(self) -> bool:
        """Whether the search's bounds are values of the model, and not mere limits."""
        return self.search.name != self.formula.name

    @property
    def interval(self) -> Scale:
        """The scale on which estimates are nearest to normal."""
        if self.ordered:
            return _NATURAL
        return self.formula if self.search == _SHARE else self.search

    def anchor(self, length: int) -> int:
        """Which element of an ordered vector is a place, while the others are gaps."""
        return (length - 1) // 2 if self.lower < 0 else 0

    def from_parts(self, length: int) -> np.ndarray:
        """The matrix that gives a vector's values from its anchor and gaps, if it is ordered."""
        if not self.ordered:
            return np.eye(length)
        return _outward(length) if self.lower < 0 else np.tri(length)

    def search_bounds(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = np.full(length, self.search.lower), np.full(length, self.search.upper)
        if self.ordered and self.lower < 0:
            lower[0] = -np.inf
        return lower, upper

    def allows(self, value: np.ndarray) -> bool:
        inside = np.greater_equal if self.closed else np.greater
        ascends = not self.ordered or (np.diff(value) >= 0).all()
        return bool(ascends and (inside(value, self.lower) & inside(self.upper, value)).all())

    def describe(self) -> str:
        if np.isfinite(self.upper):
            return f"between {self.lower:g} and {self.upper:g}"
        limit = f"{self.lower:g} or more" if self.closed else f"above {self.lower:g}"
        sign = limit if np.isfinite(self.lower) else "finite"
        return f"{sign} and ascending" if self.ordered else sign


_NATURAL = Scale("natural", _same, _same)
_LOG = Scale("log", _exp, _log, -_LOG_LIMIT, _LOG_LIMIT)
_LOGIT = Scale("logit", _logistic, _logit, -_LOG_LIMIT, _LOG_LIMIT)
_SHARE = Scale("natural", _same, _same, _NEAR_ZERO, 1 - 1e-9)
_GAPS = Scale("gaps", _from_gaps, _to_gaps, _LEAST_GAP)

REAL = Link(_NATURAL, _NATURAL)
POSITIVE = Link(_LOG, _LOG, 0)
NONNEGATIVE = Link(_LOG, Scale("natural", _same, _same, _NEAR_ZERO), 0)
FROM_MINUS_ONE = Link(
    Scale("log(1 + x)", _expm1, _log1p), Scale("natural", _same, _same, _NEAR_ZERO - 1), -1
)
PROPORTION = Link(_LOGIT, _LOGIT, 0, 1)
SHARE = Link(_LOGIT, _SHARE, 0, 1)
# An SD or a range enters the likelihood through its square, whose slope at 0 is not zero.
SPREAD = Link(_LOG, Scale("square", _root, _square, _NEAR_ZERO), 0)
SPREAD_SHARE = Link(_LOGIT, Scale("square", _root, _square, _NEAR_ZERO, 1 - 1e-9), 0, 1)
# Outer ratings often go unused. Measured from the middle, their gaps then move nothing else.
ORDERED = Link(Scale("middle, log gaps", _from_middle, _to_middle), _GAPS, ordered=True)
POSITIVE_ORDERED = Link(Scale("log gaps", _from_log_steps, _to_log_steps), _GAPS, 0, ordered=True)
