"""A Laplace approximation to the posterior, which gives the sampler its start and its scales.

Scoring steps find the mode of the coefficients and group effects, and between them EM steps update
the effects' covariance. The largest factor is eliminated level by level, at a linear cost.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.linalg import block_diag

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Layout
from sdtjax.engine.binding.population import large_spreads
from sdtjax.engine.binding.rows import Rows, filled, padded_size, take
from sdtjax.engine.compiling import compiled
from sdtjax.engine.family import Categorical
from sdtjax.engine.fitting.likelihood import starting_points
from sdtjax.engine.sampling.transport import Data, Guide, Target, split
from sdtjax.errors import InputError
from sdtjax.numerics import correlation
from sdtjax.numerics.rowwise import value_and_partials

_TRIAL_STEPS, _MOST_STEPS, _SETTLED = 10, 60, 0.02
_FEW_CELLS = 64  # up to this many, which of them are empty does not change the compilation


class Laplace(NamedTuple):
    guides: tuple[Guide, ...]
    centre: np.ndarray  # a position
    root: np.ndarray  # of the covariance of the position's head; the rest is standard normal


class _Quadratic(NamedTuple):
    """The log likelihood and population prior around x. The tail of x is the largest factor."""

    value: Any
    gradient: Any
    head: Any  # the information, [head, head]
    cross: Any  # [levels, width, head]
    tail: Any  # [levels, width, width]


class _Solved(NamedTuple):
    step: np.ndarray
    promise: float
    head: np.ndarray  # the precision of the head, with the tail integrated out
    variances: list[np.ndarray]  # of each factor's effects, [levels, width, width]
    log_volume: float


def laplace(binding: Binding, target: Target, data: Data) -> Laplace:
    elements, layout = target.population.elements, binding.layout
    usual = [np.diag((0.4 * large_spreads(term)) ** 2) for term in binding.group_terms]
    observations = jax.device_put(data._replace(rows=_observations(layout, data.rows)))
    climb, found = partial(_climb, target, observations, usual), []
    for point in starting_points(layout, data.constants, data.rows)[: layout.family.enough_starts]:
        coefficients = layout.coefficients(point, data.constants)
        with np.errstate(all="ignore"):
            free = elements.unbound(target.population.numbers(coefficients, data.mixing))
        x = np.r_[free, np.zeros(sum(target.sizes[3:]))]
        found += climb(x, usual, _TRIAL_STEPS)
    if not found:
        raise InputError(
            "Some responses are impossible under the fixed values and the priors, so there is "
            "nothing to sample. Free the fixed parameters, or widen the priors."
        )
    _, x, _, covariances = max(found, key=lambda each: each[0])
    return _summarise(target, *climb(x, covariances, _MOST_STEPS)[0][1:])


def _observations(layout: Layout, rows: Rows) -> Rows:
    """Counts as one weighted row for each outcome that occurred, so that each has its own score."""
    if not isinstance(layout.family, Categorical):
        return rows
    row, outcome = np.nonzero(rows.response)
    each = Rows(take(rows.inputs, row), outcome, rows.response[row, outcome])
    return filled(each, padded_size(max(len(row), min(rows.response.size, _FEW_CELLS))))


def _climb(
    target: Target,
    data: Data,
    usual: list[np.ndarray],
    x: np.ndarray,
    covariances: list[np.ndarray],
    steps: int,
) -> list[tuple]:
    """The evidence, mode, quadratic and terms' covariances; or nothing from a hopeless start."""

    def expand(x: np.ndarray) -> _Quadratic:
        return jax.device_get(_expand(target, data, x))

    def height(x: np.ndarray, quadratic: _Quadratic) -> float:
        pairs = zip(_effects(target, x), _precisions(target, covariances), strict=True)
        value = quadratic.value - sum(np.sum(b @ precision * b) for b, precision in pairs) / 2
        return value if np.isfinite(value + quadratic.gradient.sum()) else -np.inf

    quadratic, length = expand(x), 1.0
    if height(x, quadratic) == -np.inf:
        return []
    solved = _solve(target, x, quadratic, covariances)
    for _ in range(steps):
        moved = x + length * solved.step
        tried = expand(moved)
        if height(moved, tried) < height(x, quadratic) - 1e-9:
            length *= 0.4
            continue
        x, quadratic, length, before = moved, tried, min(1.0, 1.5 * length), covariances
        covariances = _spread(target, x, solved.variances, usual)
        solved = _solve(target, x, quadratic, covariances)
        pairs = zip(before, covariances, strict=True)
        change = max((np.abs(np.diag(b) / np.diag(a) - 1).max() for a, b in pairs), default=0)
        if solved.promise < _SETTLED * np.sqrt(len(x)) and change < _SETTLED:
            break
    return [(height(x, quadratic) + solved.log_volume, x, quadratic, covariances)]


def _effects(target: Target, x: Any) -> list[Any]:
    parts = split(x, [target.sizes[0], *target.sizes[3:]])[1:]
    return [own.reshape(f.levels, f.width) for f, own in zip(target.factors, parts, strict=True)]


def _precisions(target: Target, covariances: list[np.ndarray]) -> list[np.ndarray]:
    return [np.linalg.inv(block_diag(*[covariances[k] for k in f.terms])) for f in target.factors]


@compiled(static=1)
def _expand(target: Target, data: Data, x: Array) -> _Quadratic:
    """The information is the outer product of the rows' scores."""
    population, (inputs, response, weight) = target.population, data.rows
    layout, free, count = population.layout, x[: target.sizes[0]], len(weight)
    levels = [inputs.levels[factor.terms[0]] for factor in target.factors]

    def coefficients(free: Array) -> Array:
        return population.coefficients(population.elements.bound(free)[0], data.mixing)

    def log_prob(own: tuple[Array, list[Array]]) -> Array:
        each_row = inputs._replace(levels=(np.s_[:],) * len(target.shapes))
        predictors = layout.predictors(own[0], each_row, target.by_term(own[1]))
        params = layout.parameters(predictors, data.constants, count)
        return layout.family.log_prob(params, inputs.given, response)

    effects = [own[level] for own, level in zip(_effects(target, x), levels, strict=True)]
    values, scores = value_and_partials(
        log_prob, (jnp.tile(coefficients(free), (count, 1)), effects)
    )
    # The population is a factor of one level.
    parts = [(scores[0] @ jax.jacfwd(coefficients)(free), jnp.zeros(count, int), 1)]
    parts += zip(scores[1], levels, (factor.levels for factor in target.factors), strict=True)

    def products(first: Array, second: Array, level: Array, levels: int) -> Array:
        if levels == 1:
            return ((first.T * weight) @ second)[None]
        outer = (first * weight[:, None])[:, :, None] * second[:, None]
        return jax.ops.segment_sum(outer, level, levels)

    def block(one: tuple, other: tuple) -> Array:
        sums = products(one[0], other[0], one[1] * other[2] + other[1], one[2] * other[2])
        sums = sums.reshape(one[2], other[2], *sums.shape[1:]).swapaxes(1, 2)
        return sums.reshape(one[2] * one[0].shape[1], -1)

    ones = jnp.ones((count, 1))
    gradient = jnp.concatenate([products(own, ones, at, n).ravel() for own, at, n in parts])
    (prior, slope), (_, bend) = jax.jvp(
        jax.value_and_grad(population.elements.log_prior), (free,), (jnp.ones_like(free),)
    )
    early = parts[:-1] or parts
    head = jnp.block([[block(one, other) for other in early] for one in early])
    diagonal = np.arange(len(free))
    head = head.at[diagonal, diagonal].add(jnp.maximum(-bend, jnp.minimum(slope**2, 1)))
    cross, tail = jnp.zeros((0, 0, len(head))), jnp.zeros((0, 0, 0))
    if target.factors:
        tail = products(parts[-1][0], *parts[-1])
        cross = jnp.hstack([block(parts[-1], other) for other in early]).reshape(
            *tail.shape[:2], -1
        )
    return _Quadratic(weight @ values + prior, gradient.at[diagonal].add(slope), head, cross, tail)


def _solve(
    target: Target, x: np.ndarray, quadratic: _Quadratic, covariances: list[np.ndarray]
) -> _Solved:
    precisions, size = _precisions(target, covariances), target.sizes[0]
    pulls = [(b @ own).ravel() for b, own in zip(_effects(target, x), precisions, strict=True)]
    gradient = quadratic.gradient - np.concatenate([np.zeros(size), *pulls])
    early = list(zip(target.factors[:-1], precisions, strict=False))
    prior = block_diag(
        np.zeros((size, size)), *[np.kron(np.eye(f.levels), own) for f, own in early]
    )
    tail = np.linalg.inv(quadratic.tail + (precisions[-1] if precisions else 0))
    cross, regression = (
        y.reshape(-1, len(prior)) for y in (quadratic.cross, tail @ quadratic.cross)
    )
    head = quadratic.head + prior - cross.T @ regression
    covariance, own = np.linalg.inv(head), gradient[len(head) :]
    step = covariance @ (gradient[: len(head)] - regression.T @ own)
    step = np.r_[step, (tail @ own.reshape(*tail.shape[:2], 1)).ravel() - regression @ step]
    places = _effects(target, np.arange(len(x)))[:-1]
    variances = [covariance[own[:, :, None], own[:, None]] for own in places]
    through = regression.reshape(quadratic.cross.shape)
    variances += [tail + through @ covariance @ through.mT] if precisions else []
    volume = np.linalg.slogdet(tail)[1].sum() - np.linalg.slogdet(head)[1]
    for factor, precision in zip(target.factors, precisions, strict=True):
        volume += factor.levels * np.linalg.slogdet(precision)[1]
    return _Solved(step, step @ gradient, head, variances, volume / 2)


def _by_term(target: Target, matrices: list[np.ndarray]) -> list[np.ndarray]:
    """Each group term's block of its factor's matrices [..., width, width]."""
    found: dict[int, Any] = {}
    for factor, matrix in zip(target.factors, matrices, strict=True):
        places = split(np.arange(factor.width), [target.widths[k] for k in factor.terms])
        found |= {k: matrix[..., p[:, None], p] for k, p in zip(factor.terms, places, strict=True)}
    return [found[k] for k in range(len(found))]


def _spread(
    target: Target, x: np.ndarray, variances: list[np.ndarray], usual: list[np.ndarray]
) -> list[np.ndarray]:
    """The EM step, with a share of one usual level added, and correlations shrunk as LKJ does."""
    pairs = zip(_effects(target, x), variances, strict=True)
    sums = _by_term(target, [b.T @ b + variance.sum(axis=0) for b, variance in pairs])
    covariances = []
    for total, own, (levels, _, _) in zip(sums, usual, target.shapes, strict=True):
        mean, trust = (total + 0.2 * own) / levels, levels / (levels + len(own) + 1)
        covariances.append(trust * mean + (1 - trust) * np.diag(np.diag(mean)))
    return covariances


def _summarise(
    target: Target, x: np.ndarray, quadratic: _Quadratic, covariances: list[np.ndarray]
) -> Laplace:
    solved, guides = _solve(target, x, quadratic, covariances), list[Guide]()
    head, factors = (
        solved.head,
        zip(_effects(target, x), _precisions(target, covariances), strict=True),
    )
    for index, (b, prior) in enumerate(reversed(list(factors))):
        precision, cross = quadratic.tail, quadratic.cross
        if index:
            at = len(head) - b.size
            regression = np.linalg.solve(head[at:, at:], head[at:, :at])
            blocks = np.einsum("jajb->jab", head[at:, at:].reshape(*b.shape, *b.shape))
            precision, cross = blocks - prior, blocks @ regression.reshape(*b.shape, at)
            head = head[:at, :at] - head[:at, at:] @ regression
        pull = ((precision + prior) @ b[..., None])[..., 0] + cross @ x[: cross.shape[-1]]
        guides.insert(0, Guide(precision.transpose(1, 2, 0), pull.T, cross.swapaxes(0, 1)))

    # What a level says of its term's covariance grows with the share of it that its data explain.
    sds, pairs, sd_information, pair_information = [], [], [], []
    for covariance, left in zip(covariances, _by_term(target, solved.variances), strict=True):
        explained = (1 - np.einsum("jaa->ja", left) / np.diag(covariance)).clip(0)
        information = explained.T @ explained
        sds += np.sqrt(np.diag(covariance)).tolist()
        pairs += correlation.free_numbers(covariance).tolist()
        sd_information += (2 * np.diag(information) + 1.5).tolist()
        pair_information += (information[np.tril_indices(len(covariance), -1)] + 4).tolist()
    free = x[: target.sizes[0]], target.spreads.unbound(np.array(sds)), pairs
    centre = np.concatenate([*free, np.zeros(sum(target.sizes[3:]))])
    scales = np.r_[sd_information, pair_information, np.ones(sum(target.sizes[3:-1]))] ** -0.5
    root = block_diag(np.linalg.cholesky(np.linalg.inv(head)), np.diag(scales))
    return Laplace(tuple(guides), centre, root)
