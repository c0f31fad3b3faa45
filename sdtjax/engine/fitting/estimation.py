"""One maximum likelihood fit: the search, and what is known at its end."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import jax
import numpy as np

from sdtjax.engine.binding.layout import Constants, Layout
from sdtjax.engine.binding.rows import Rows
from sdtjax.engine.compiling import compiled
from sdtjax.engine.fitting.likelihood import Likelihood, starting_points
from sdtjax.engine.fitting.solver import Evaluation, maximise, typical_error
from sdtjax.numerics.complex_step import derivative, jacobian
from sdtjax.numerics.sweep import sweep

# A direction is flat if its information is below this share of its coordinates' own, or of 100.
_FLAT = 1e-6
_NEAR_LIMIT = 3.0
_STATIONARY = 1e-3  # twice the gain in log likelihood that a Newton step may still promise


class Status(IntEnum):
    OK = 0
    BOUND = 1
    UNIDENTIFIED = 2
    NOT_CONVERGED = 3

    @classmethod
    def names(cls) -> list[str]:
        return [status.name.lower().replace("_", " ") for status in cls]


class Estimate(NamedTuple):
    estimate: Any  # as reported
    se: Any
    status: Any
    loglik: Any
    k: Any
    n: Any
    converged: Any
    evaluations: Any
    point: Any
    point_covariance: Any
    covariance: Any  # of what is reported
    flat: Any  # columns: the directions, in what is reported, that the data leave open


def estimate(layout: Layout, constants: Constants, rows: Rows, is_quick: bool = False) -> Estimate:
    """All in JAX, for many fits. A quick one stops at the first start that comes to rest."""
    enough = 1 if is_quick else layout.family.enough_starts
    likelihood = Likelihood(layout, constants, rows)
    starts = layout.point_at(likelihood.start_values(), constants)
    return _search(layout, constants, likelihood.evaluate, starts, rows.weight.sum(), enough)


def estimate_stepwise(layout: Layout, constants: Constants, rows: Rows) -> Estimate:
    """The same search in NumPy, for a few fits: the likelihood alone compiles in half the time."""
    data, enough = jax.device_put((constants, rows)), layout.family.enough_starts

    def evaluate(point: np.ndarray) -> Evaluation:
        value, gradient, information = map(np.asarray, _evaluate(layout, *data, point))
        return Evaluation(value[()], gradient, information)

    with np.errstate(all="ignore"):
        starts = starting_points(layout, constants, rows)
        return _search(layout, constants, evaluate, starts, rows.weight.sum(), enough)


@compiled(static=1)
def _evaluate(layout: Layout, constants: Constants, rows: Rows, point: jax.Array) -> Evaluation:
    return Likelihood(layout, constants, rows).evaluate(point)


def _search(
    layout: Layout, constants: Constants, evaluate: Callable, starts: Any, n: Any, enough: int
) -> Estimate:
    xp, (lower, upper) = starts.__array_namespace__(), layout.bounds()
    found, curvature = maximise(evaluate, starts, lower, upper, enough)
    loglik, gradient, information = found.best

    nearest = xp.where(found.point - lower < upper - found.point, lower, upper)
    distance, precision = xp.abs(found.point - nearest), xp.diag(information)
    bound = (distance < 1e-4) & (distance**2 * precision < 1e-4)
    inward = xp.where(nearest == lower, gradient, -gradient)
    held = (inward <= 0) | (inward**2 < _STATIONARY * precision)
    # A limit of the search, unlike a bound of the model, is neared only on a slope without end.
    runaway = ~layout.each(lambda block: block.parameter.link.closed) & (distance < _NEAR_LIMIT)

    # The information is exactly singular where the model is, which a differenced Hessian is not.
    scale = typical_error(information)
    scales = xp.outer(scale, scale)
    free, _, flat = sweep(information * scales, ~bound, _FLAT)
    concave, inverse, _ = sweep(curvature * scales, free, 1e-3 * _FLAT)
    point_covariance = inverse * scales
    converged = (
        xp.isfinite(loglik)
        & (n > layout.size)
        & xp.all((concave == free) & (held | ~bound) & ~runaway)
        & (gradient @ point_covariance @ gradient < _STATIONARY)
    )

    def report(point: Any) -> Any:
        return layout.report(layout.coefficients(point, constants), constants)

    point = xp.where(bound, nearest, found.point)
    chain = jacobian(report, point) * ~bound
    covariance = chain @ point_covariance @ chain.T
    scaled = chain * scale
    flat = scaled @ flat
    unidentified = xp.sum(flat**2, axis=1) > 1e-6 * xp.sum(scaled**2, axis=1)
    status = xp.where(bound, Status.BOUND, xp.where(unidentified, Status.UNIDENTIFIED, Status.OK))
    status = xp.where(converged, status, Status.NOT_CONVERGED).astype(np.int8)
    # A closed gap between criteria is a rating that was never used, not a parameter that was spent.
    gap = layout.each(lambda block: block.parameter.link.ordered)
    return Estimate(
        estimate=xp.where(xp.isfinite(loglik) & (n > 0), report(point), xp.nan),
        se=xp.where(status == Status.OK, xp.sqrt(xp.diag(covariance)), xp.nan),
        status=status,
        loglik=xp.where(n > 0, loglik, xp.nan),
        k=xp.sum(free | (bound & ~gap)),
        n=n,
        converged=converged,
        evaluations=found.steps,
        point=point,
        point_covariance=xp.where(converged, point_covariance, 0.0),
        covariance=xp.where(converged, covariance, xp.nan),
        flat=flat,
    )


def intervals(layout: Layout, value: np.ndarray, se: np.ndarray, z: float) -> list[np.ndarray]:
    """Wald intervals, each made on its link's best scale so that it stays within the range."""

    def limit(block: Any, sign: int) -> np.ndarray:
        own, error = block.of(value), block.of(se)
        if not block.natural:
            return own + sign * z * error
        scale = block.parameter.link.interval
        middle = scale.from_natural(own)
        slope = derivative(scale.from_natural, own)
        is_closed = scale != block.parameter.link.formula
        lower, upper = np.round([scale.lower, scale.upper], 6) if is_closed else (-np.inf, np.inf)
        return scale.to_natural((middle + sign * z * error * slope).clip(lower, upper))

    with np.errstate(all="ignore"):
        return [layout.join(lambda b, sign=sign: limit(b, sign), value) for sign in (-1, 1)]  # type: ignore[misc]
