"""Two-stage dynamic signal detection (Pleskac and Busemeyer, 2010), and its relatives.

Evidence goes on accumulating for `tau` after the choice, and criteria turn it into a rating. Given
the first stage, that evidence is normal, so each trial needs one normal interval.
"""

from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from sdtjax.diffusion.passage import Passage, drift_given_decision, log_density
from sdtjax.diffusion.process import Process, log_average
from sdtjax.errors import InputError
from sdtjax.numerics.normal import FAR, log_between
from sdtjax.numerics.roots import inverse_sqrt
from sdtjax.numerics.rowwise import floats, unless_zero

Origin = Literal["middle", "start"]


class Visibility(NamedTuple):
    """dynaViTE's second signal (Hellmann, Zehetleitner and Rausch, 2023, 2024)."""

    weight: Array  # of the decision's evidence; the signal has the rest
    drift: Array
    svis: Array
    sigvis: Array


class SecondStage(NamedTuple):
    tau: Array
    lam: Array | None = None
    v_ratio: Array | float = 1.0
    visibility: Visibility | None = None


def two_stage_logpdf(
    rt: ArrayLike,
    choice: ArrayLike,
    rating: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    tau: ArrayLike,
    criteria: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    st0: ArrayLike = 0,
    lam: ArrayLike = 0,
    origin: Origin = "middle",
    *,
    v_ratio: ArrayLike = 1,
    weight: ArrayLike | None = None,
    svis: ArrayLike = 1,
    sigvis: ArrayLike = 0,
    muvis: ArrayLike | None = None,
) -> Array:
    """Joint log density of the choice, its response time and the rating.

    K - 1 ascending `criteria` (last axis) make ratings 0 to K - 1. Confidence is the evidence
    toward the chosen side, measured from `origin` and divided by (decision time + tau) ** `lam`.
    After the choice the drift is multiplied by `v_ratio`. With `weight` the model is dynaViTE,
    whose visibility signal has drift `muvis` (by default |v|), noise `svis` and drift SD `sigvis`.
    """
    process = Process.of(v, a, w, t0, sv, sw, st0)
    stage = second_stage(process, tau, lam, v_ratio, weight, svis, sigvis, muvis)
    return logpdf(*floats(rt, choice, rating, criteria), process, stage, check_origin(origin))


def check_origin(origin: Origin) -> Origin:
    if origin not in ("middle", "start"):
        raise InputError(f'origin is "middle" or "start", not {origin!r}.')
    return origin


def second_stage(
    process: Process,
    tau: ArrayLike,
    lam: ArrayLike = 0,
    v_ratio: ArrayLike = 1,
    weight: ArrayLike | None = None,
    svis: ArrayLike = 1,
    sigvis: ArrayLike = 0,
    muvis: ArrayLike | None = None,
) -> SecondStage:
    drift = jnp.abs(process.v) if muvis is None else muvis
    visibility = None if weight is None else Visibility(*floats(weight, drift, svis, sigvis))
    tau, v_ratio = floats(tau, v_ratio)
    return SecondStage(tau, unless_zero(lam), v_ratio, visibility)


def confidence_evidence(
    passage: Passage, stage: SecondStage, origin: Origin
) -> tuple[Array, Array]:
    """Mean and SD of the evidence that is rated, given how the first stage ended."""
    drift, drift_variance = drift_given_decision(passage)
    gain = stage.tau * stage.v_ratio
    mean = (passage.a / 2 if origin == "middle" else passage.distance) + gain * drift
    variance = stage.tau + gain**2 * drift_variance
    total = passage.t + stage.tau
    if stage.visibility is not None:
        weight, drift, svis, sigvis = stage.visibility
        mean = weight * mean + (1 - weight) * drift * total
        variance = weight**2 * variance + (1 - weight) ** 2 * total * (svis**2 + sigvis**2 * total)
    penalty = 1.0 if stage.lam is None else jnp.exp(-stage.lam * jnp.log(total))
    variance = variance + 1e-30
    return mean * penalty, variance * inverse_sqrt(variance) * penalty


def rating_limits(rating: Array, criteria: Array) -> tuple[Array, Array]:
    """The criteria below and above each rating."""
    lower, upper = jnp.asarray(-FAR), jnp.asarray(FAR)
    # Selections fuse with the rest of the density; a gather and its scatter would not.
    for index in range(criteria.shape[-1]):
        criterion = jnp.clip(criteria[..., index], -FAR, FAR)
        lower = jnp.where(rating == index + 1, criterion, lower)
        upper = jnp.where(rating == index, criterion, upper)
    return lower, upper


@partial(jax.jit, static_argnames="origin")
def logpdf(
    rt: Array,
    choice: Array,
    rating: Array,
    criteria: Array,
    process: Process,
    stage: SecondStage,
    origin: Origin,
) -> Array:
    def log_joint(passage: Passage, extra: tuple[Array, Array, SecondStage]) -> Array:
        lower, upper, stage = extra
        mean, sd = confidence_evidence(passage, stage, origin)
        precision = 1 / sd
        limits = (lower - mean) * precision, (upper - mean) * precision
        return log_density(passage) + log_between(*limits)

    lower, upper = rating_limits(rating, criteria)
    possible = (stage.tau >= 0) & (rating >= 0) & (rating <= criteria.shape[-1]) & (lower < upper)
    stage = stage._replace(tau=jnp.where(stage.tau >= 0, stage.tau, 1.0))
    value = log_average(log_joint, rt, choice, process, (lower, upper, stage))
    return jnp.where(possible, value, -jnp.inf)
