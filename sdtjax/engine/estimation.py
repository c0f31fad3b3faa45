"""One maximum likelihood fit on the device: the search, and what is known at its end."""

from enum import IntEnum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.engine.layout import Constants, Layout
from sdtjax.engine.likelihood import Likelihood
from sdtjax.engine.rows import Rows
from sdtjax.engine.solver import maximise, typical_error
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


def estimate(layout: Layout, shared: tuple[Constants, Any], rows: Rows) -> Estimate:
    """`shared` holds the constants, and whether to search on from every start."""
    constants, thorough = shared
    likelihood = Likelihood(layout, constants, rows)
    lower, upper = layout.bounds()
    found, curvature = maximise(likelihood.evaluate, likelihood.starts(), lower, upper, thorough)
    loglik, gradient, information = found.best

    nearest = jnp.where(found.point - lower < upper - found.point, lower, upper)
    distance, precision = jnp.abs(found.point - nearest), jnp.diag(information)
    bound = (distance < 1e-4) & (distance**2 * precision < 1e-4)
    inward = jnp.where(nearest == lower, gradient, -gradient)
    held = (inward <= 0) | (inward**2 < _STATIONARY * precision)
    # A limit of the search, unlike a bound of the model, is neared only on a slope without end.
    runaway = ~layout.each(lambda block: block.parameter.link.closed) & (distance < _NEAR_LIMIT)

    # The information is exactly singular where the model is, which a differenced Hessian is not.
    scale = typical_error(information)
    scales = jnp.outer(scale, scale)
    free, _, flat = sweep(information * scales, ~bound, _FLAT)
    concave, inverse, _ = sweep(curvature * scales, free, 1e-3 * _FLAT)
    point_covariance = inverse * scales
    n = rows.weight.sum()
    converged = (
        jnp.isfinite(loglik)
        & (n > layout.size)
        & jnp.all((concave == free) & (held | ~bound) & ~runaway)
        & (gradient @ point_covariance @ gradient < _STATIONARY)
    )

    def report(point: Array) -> Array:
        return layout.report(layout.coefficients(point, constants), constants)

    point = jnp.where(bound, nearest, found.point)
    chain = jax.jacfwd(report)(point) * ~bound
    covariance = chain @ point_covariance @ chain.T
    scaled = chain * scale
    flat = scaled @ flat
    unidentified = jnp.sum(flat**2, axis=1) > 1e-6 * jnp.sum(scaled**2, axis=1)
    status = jnp.where(bound, Status.BOUND, jnp.where(unidentified, Status.UNIDENTIFIED, Status.OK))
    status = jnp.where(converged, status, Status.NOT_CONVERGED).astype(np.int8)
    # A closed gap between criteria is a rating that was never used, not a parameter that was spent.
    gap = layout.each(lambda block: block.parameter.link.ordered)
    return Estimate(
        estimate=jnp.where(jnp.isfinite(loglik) & (n > 0), report(point), jnp.nan),
        se=jnp.where(status == Status.OK, jnp.sqrt(jnp.diag(covariance)), jnp.nan),
        status=status,
        loglik=jnp.where(n > 0, loglik, jnp.nan),
        k=jnp.sum(free | (bound & ~gap)),
        n=n,
        converged=converged,
        evaluations=found.steps,
        point=point,
        point_covariance=jnp.where(converged, point_covariance, 0.0),
        covariance=jnp.where(converged, covariance, jnp.nan),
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
        slope = scale.from_natural(own + 1e-20j).imag / 1e-20  # the complex-step derivative
        is_closed = scale != block.parameter.link.formula
        lower, upper = np.round([scale.lower, scale.upper], 6) if is_closed else (-np.inf, np.inf)
        return scale.to_natural((middle + sign * z * error * slope).clip(lower, upper))

    with np.errstate(all="ignore"):
        return [layout.join(lambda b, sign=sign: limit(b, sign), value) for sign in (-1, 1)]  # type: ignore[misc]
