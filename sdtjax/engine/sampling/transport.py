"""The posterior density, in coordinates in which it is close to a standard normal.

Group effects are neither centred nor non-centred. Each is written as its approximate conditional
mean, given the population, plus its conditional spread times a standard normal number. A subject
with much data is then in effect centred, one with little is non-centred, and trade-offs within a
subject are undone. The change of variables is exact: a poor approximation costs only time.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import block_diag

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Constants, Values
from sdtjax.engine.binding.population import Elements, Population, Priors
from sdtjax.engine.binding.rows import Rows
from sdtjax.engine.family import Arrays
from sdtjax.engine.fitting.likelihood import run_log_likelihood
from sdtjax.numerics import correlation
from sdtjax.numerics.roots import inverse_sqrt


class Factor(NamedTuple):
    """The group terms that share their groups."""

    terms: tuple[int, ...]
    levels: int
    width: int

    @property
    def size(self) -> int:
        return self.levels * self.width


class Guide(NamedTuple):
    """A factor's log likelihood as a quadratic, with levels on the last axis.

    Its slope in the effects b is pull - cross x - precision b, where x is all that precedes them.
    """

    precision: Any  # [width, width, levels]
    pull: Any  # [width, levels]
    cross: Any  # [width, levels, earlier]


class Data(NamedTuple):
    constants: Constants
    mixing: Arrays
    rows: Rows
    guides: tuple[Guide, ...] = ()


class Draws(NamedTuple):
    coefficients: Any  # [size]
    sds: Any  # of all group terms, in order
    correlations: Any  # likewise: each term's lower triangle
    effects: tuple[Any, ...]  # [levels, columns, length] for each group term


@dataclass(frozen=True)
class Target:
    """A position holds the population's numbers, the SDs, the correlations, then each factor."""

    population: Population
    spreads: Elements
    shapes: tuple[tuple[int, int, int], ...]  # of each group term
    factors: tuple[Factor, ...]  # the largest last

    @classmethod
    def of(cls, binding: Binding, priors: Priors) -> Target:
        shapes = tuple(term.shape for term in binding.group_terms)
        by_groups: dict[str, list[int]] = {}
        for index, term in enumerate(binding.group_terms):
            by_groups.setdefault(term.groups.name, []).append(index)
        factors = [
            Factor(tuple(own), shapes[own[0]][0], sum(shapes[k][1] * shapes[k][2] for k in own))
            for own in by_groups.values()
        ]
        factors.sort(key=lambda factor: factor.size)
        return cls(priors.population, priors.spreads, shapes, tuple(factors))

    @property
    def widths(self) -> list[int]:
        return [columns * length for _, columns, length in self.shapes]

    @property
    def sizes(self) -> list[int]:
        """Of the parts of a position."""
        correlations = sum(map(correlation.size, self.widths))
        head = [self.population.layout.size, sum(self.widths), correlations]
        return [*head, *(factor.size for factor in self.factors)]

    def by_term(self, effects: list[Any]) -> tuple[Any, ...]:
        """From each factor's [levels, width] to each group term's [levels, columns, length]."""
        found: dict[int, Any] = {}
        for factor, own in zip(self.factors, effects, strict=True):
            parts = split(own, [self.widths[k] for k in factor.terms])
            found |= dict(zip(factor.terms, parts, strict=True))
        return tuple(found[k].reshape(-1, *shape[1:]) for k, shape in enumerate(self.shapes))

    def unpack(self, data: Data, position: Array) -> tuple[Draws, Array, Array]:
        """The values at `position`, the log prior, and its part in each of the last levels."""
        free, free_sds, free_correlations, *units = split(position, self.sizes)
        elements, sds = self.population.elements, self.spreads.bound(free_sds)[0]
        log_prior = elements.log_prior(free) + self.spreads.log_prior(free_sds)
        roots, correlations = [], [jnp.zeros(0)]
        pairs = split(free_correlations, [correlation.size(width) for width in self.widths])
        for width, sd, own in zip(self.widths, split(sds, self.widths), pairs, strict=True):
            root = jnp.ones((1, 1))
            if width > 1:
                root = correlation.factor(own, width)
                log_prior += correlation.log_prior(own, width)
                correlations.append((root @ root.T)[np.tril_indices(width, -1)])
            roots.append(sd[:, None] * root)
        earlier, effects, by_level = free, [], jnp.zeros(0)
        for factor, guide, unit in zip(self.factors, data.guides, units, strict=True):
            root = block_diag(*[roots[k] for k in factor.terms])
            own, by_level = _effects(guide, earlier, root, unit.reshape(factor.width, -1))
            earlier, log_prior = jnp.concatenate([earlier, own.ravel()]), log_prior + by_level.sum()
            effects.append(own)
        coefficients = self.population.coefficients(elements.bound(free)[0], data.mixing)
        draws = Draws(coefficients, sds, jnp.concatenate(correlations), self.by_term(effects))
        return draws, log_prior, by_level

    def potential(self, data: Data, position: Array) -> Array:
        """Minus the log posterior density."""
        draws, log_prior, _ = self.unpack(data, position)
        return -log_prior - self._run_log_likelihood(data, draws).sum()

    def level_log_density(self, data: Data, position: Array) -> Array:
        """The part of the log posterior that each level of the last factor has to itself."""
        draws, _, by_level = self.unpack(data, position)
        level = data.rows.inputs.levels[self.factors[-1].terms[0]]
        return by_level.at[level].add(self._run_log_likelihood(data, draws))

    def _run_log_likelihood(self, data: Data, draws: Draws) -> Array:
        values = Values(draws.coefficients[None], draws.effects)
        return run_log_likelihood(self.population.layout, values, data.constants, data.rows)


def split(vector: Any, sizes: list[int]) -> list[Any]:
    ends = np.cumsum(sizes, dtype=int)
    return [vector[..., end - size : end] for size, end in zip(sizes, ends, strict=True)]


def _effects(guide: Guide, earlier: Array, root: Array, unit: Array) -> tuple[Array, Array]:
    """Effects [levels, width] with covariance root root', and each level's log prior in `unit`."""
    width = len(root)
    half = jnp.tensordot(root.T, guide.precision, 1).swapaxes(0, 1)
    matrix = jnp.tensordot(root.T, half, 1) + np.eye(width)[..., None]
    pull = root.T @ (guide.pull - guide.cross @ earlier)
    # Cholesky's method by hand: a library call for each level would cost more than the likelihood.
    steps, log_slope = [], jnp.zeros(())
    for k in range(width):
        scale = inverse_sqrt(matrix[0, 0])
        column, solved = matrix[1:, 0] * scale, pull[0] * scale
        matrix, pull = matrix[1:, 1:] - column[:, None] * column, pull[1:] - column * solved
        steps.append((scale, column, solved + unit[k]))
        log_slope += jnp.log(scale)
    standard = jnp.zeros((0, unit.shape[1]))
    for scale, column, value in reversed(steps):
        first = (value - jnp.sum(column * standard, axis=0)) * scale
        standard = jnp.concatenate([first[None], standard])
    return (root @ standard).T, log_slope - jnp.sum(standard**2, axis=0) / 2
