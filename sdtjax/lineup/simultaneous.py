"""Decision rules for simultaneous lineups, as exact one-dimensional integrals.

Fillers are N(0, 1) and the suspect is N(mu, sigma). The best face is the ID if the rule's evidence
is above the first of K ascending `criteria` (last axis), which make K ratings. `rho` is the
covariance of any two faces. A lineup of size 1 is a showup under every rule.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from sdtjax.errors import InputError
from sdtjax.lineup.best_filler import LARGEST_LEAD, lead_density, lead_distribution
from sdtjax.lineup.first_above import face_answers
from sdtjax.lineup.outcomes import Outcomes
from sdtjax.numerics.normal import TINY, above, density
from sdtjax.numerics.quadrature import split_rule
from sdtjax.numerics.rowwise import floats, unless_zero
from sdtjax.tables.limits import MAX_LINEUP_SIZE

_NODES = 18
_REACH = 7.5  # SDs, beyond which a normal is spent
_LEAD_BREAKS = [1.5, 3.5]

# A rule gives P(suspect ID) and P(filler ID) with evidence above each criterion.
Rule = Callable[[Array, Array, Array, Array, Array | None], tuple[Array, Array]]


def independent(
    mu: ArrayLike, sigma: ArrayLike, criteria: ArrayLike, size: ArrayLike, rho: ArrayLike = 0
) -> Outcomes:
    """The MAX rule: the evidence is the best face's own strength."""
    return _outcomes(_independent, *_checked(mu, sigma, criteria, size), unless_zero(rho))


def ensemble(mu: ArrayLike, sigma: ArrayLike, criteria: ArrayLike, size: ArrayLike) -> Outcomes:
    """The evidence is the best face minus the mean of all faces."""
    return _outcomes(_ensemble, *_checked(mu, sigma, criteria, size), None)


def integration(
    mu: ArrayLike, sigma: ArrayLike, criteria: ArrayLike, size: ArrayLike, rho: ArrayLike = 0
) -> Outcomes:
    """The evidence is the sum of all faces."""
    return _outcomes(_integration, *_checked(mu, sigma, criteria, size), unless_zero(rho))


def _checked(*arguments: ArrayLike) -> tuple[Array, ...]:
    size = arguments[-1]
    if not isinstance(size, Array) and not np.isin(size, range(1, MAX_LINEUP_SIZE + 1)).all():
        raise InputError(f"A lineup's size is a whole number from 1 to {MAX_LINEUP_SIZE}: {size}.")
    return floats(*arguments)


@partial(jax.jit, static_argnames="rule")
def _outcomes(
    rule: Rule, mu: Array, sigma: Array, criteria: Array, size: Array, rho: Array | None
) -> Outcomes:
    fillers = jnp.maximum(size - 1, 1)[..., None]
    rho = None if rho is None else rho[..., None]
    suspect, filler = rule(mu[..., None], sigma[..., None], criteria, fillers, rho)
    # Without a barrier, XLA would compile the rule again into each expression that uses it.
    suspect, filler = jax.lax.optimization_barrier((suspect, filler))
    reject = jnp.maximum(1 - suspect[..., 0] - filler[..., 0], 0)
    showup, alone = size == 1, face_answers(mu, sigma, criteria)
    return Outcomes(
        suspect=jnp.where(showup[..., None], alone[..., 1:], _by_rating(suspect)),
        filler=jnp.where(showup[..., None], 0.0, _by_rating(filler)),
        reject=jnp.where(showup, alone[..., 0], reject),
    )


def _by_rating(cumulative: Array) -> Array:
    return jnp.maximum(-jnp.diff(cumulative, append=0.0), 0)


def _around(middle: Array, sd: Array) -> list[Array]:
    return [middle - _REACH * sd, middle, middle + _REACH * sd]


def _integral(weight: Array, values: Array) -> Array:
    """As a product, which XLA leaves to a library, where a sum would be several kernels."""
    return (weight * values) @ np.ones(weight.shape[-1])


def _split_off_shared(
    mu: Array, sigma: Array, criteria: Array, rho: Array | None
) -> tuple[Array, Array, Array, Array]:
    """The faces' own parts, in units where a filler's has SD 1, and the SD of their shared part."""
    if rho is None:
        return mu, sigma, criteria, jnp.zeros(())
    unit = jnp.sqrt(1 - rho)
    own = jnp.sqrt(jnp.maximum(sigma**2 - rho, 1e-12))
    return mu / unit, own / unit, criteria / unit, jnp.sqrt(rho + 1e-14) / unit


def _independent(
    mu: Array, sigma: Array, criteria: Array, fillers: Array, rho: Array | None
) -> tuple[Array, Array]:
    mu, sigma, criteria, shared = _split_off_shared(mu, sigma, criteria, rho)
    breaks = [-_REACH, -3.0, 0.0, 1.5, 3.5, _REACH, *_around(mu, sigma)]
    if rho is not None:
        breaks += _around(criteria, shared)[1:]
    highest = jnp.maximum(jnp.maximum(criteria, mu), 0)
    top = jax.lax.stop_gradient(highest + _REACH * jnp.maximum(sigma, 1) + 4)
    best, weight = split_rule(criteria - _REACH * shared, top, breaks, _NODES)
    if rho is not None:
        weight *= above((criteria[..., None] - best) / shared[..., None])
    mu, sigma, fillers = mu[..., None], sigma[..., None], fillers[..., None]
    z, below = (best - mu) / sigma, jnp.maximum(above(-best), TINY)
    weight *= jnp.exp((fillers - 1) * jnp.log(below))
    suspect = _integral(weight, below * density(z) / sigma)
    return suspect, _integral(weight, fillers * density(best) * above(-z))


def _ensemble(
    mu: Array, sigma: Array, criteria: Array, fillers: Array, rho: Array | None
) -> tuple[Array, Array]:
    """D = suspect - mean(fillers) is normal, and independent of the best filler's lead M.

    The suspect is best if D > M, with evidence D n / size. A filler's evidence is M - D / size.
    """
    size, sd = fillers + 1, jnp.sqrt(sigma**2 + 1 / fillers)
    kink = jnp.maximum(criteria * size / fillers, 0)

    def both(beyond: ArrayLike, before: ArrayLike) -> Array:
        """The leads beyond the kink and before it are one array, which compiles faster than two."""
        return jnp.stack(jnp.broadcast_arrays(beyond, before, kink, mu, sd)[:2])

    middle, spread = both(mu, criteria + mu / size), both(sd, sd / size)
    breaks = _LEAD_BREAKS + _around(middle, spread)
    lead, weight = split_rule(both(kink, 0.0), both(LARGEST_LEAD, kink), breaks, _NODES)
    weight *= lead_density(lead, fillers[..., None])
    z = (lead - middle[..., None]) / spread[..., None]
    weight, tail = jax.lax.optimization_barrier((weight, above(jnp.where(z > 0, z, -z))))
    suspect = _integral(weight[0], jnp.where(z > 0, tail, 1 - tail)[0])
    suspect += lead_distribution(kink, fillers) * above((kink - mu) / sd)
    filler = _integral(weight, jnp.where(z > 0, 1 - tail, tail)).sum(axis=0)
    return suspect, jnp.where(fillers == 1, above((mu + kink) / sd), filler)


def _integration(
    mu: Array, sigma: Array, criteria: Array, fillers: Array, rho: Array | None
) -> tuple[Array, Array]:
    """Given D = suspect - mean(fillers), the sum is normal; the suspect is best if D > M."""
    mu, sigma, criteria, shared = _split_off_shared(mu, sigma, criteria, rho)
    variance = sigma**2 + 1 / fillers
    sd, slope = jnp.sqrt(variance), (sigma**2 - 1) / variance
    rest = jnp.sqrt(sigma**2 + fillers - slope**2 * variance + ((fillers + 1) * shared) ** 2)
    lower, middle, upper = _around(mu, sd)
    breaks = [0.0, *_LEAD_BREAKS, LARGEST_LEAD, middle, (lower + middle) / 2, (middle + upper) / 2]
    difference, weight = split_rule(lower, upper, breaks, _NODES)
    suspect_best = jnp.where(difference > 0, lead_distribution(difference, fillers[..., None]), 0)
    mu, sd, slope, rest = (each[..., None] for each in (mu, sd, slope, rest))
    weight *= density((difference - mu) / sd) / sd
    weight *= above((criteria[..., None] - mu - slope * (difference - mu)) / rest)
    return _integral(weight, suspect_best), _integral(weight, 1 - suspect_best)
