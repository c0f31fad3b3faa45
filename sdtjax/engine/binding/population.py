"""The priors of a bound model, and the unbounded vector that they describe.

A level has its prior on the natural scale. In a formula with slopes, that prior goes to the value
at the average predictors, and each slope gets a normal one, scaled by its predictor's spread.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Block, Layout, Values
from sdtjax.engine.binding.terms import GroupTerm
from sdtjax.engine.family import Arrays, Parameter
from sdtjax.engine.priors import Prior, half_normal, normal
from sdtjax.errors import InputError, suggest
from sdtjax.numerics import correlation

if TYPE_CHECKING:
    from sdtjax.engine.model import Model

Range = tuple[float, float]
_EVERYWHERE, _POSITIVE = (-np.inf, np.inf), (0.0, np.inf)


@dataclass(frozen=True)
class Elements:
    """Independent numbers, each with a prior and a range, as functions of unbounded ones."""

    priors: tuple[Prior, ...]
    ranges: tuple[Range, ...]

    def _groups(self) -> dict[tuple[Prior, Range], list[int]]:
        groups: dict[tuple[Prior, Range], list[int]] = {}
        for index, key in enumerate(zip(self.priors, self.ranges, strict=True)):
            groups.setdefault(key, []).append(index)
        return groups

    def _limits(self) -> tuple[np.ndarray, ...]:
        lower, upper = np.array(self.ranges).reshape(-1, 2).T
        has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
        return np.where(has_lower, lower, 0), np.where(has_upper, upper, 1), has_lower, has_upper

    def bound(self, free: Any) -> tuple[Any, Any]:
        """The numbers, and the log of each one's derivative."""
        xp, (lower, upper, has_lower, has_upper) = free.__array_namespace__(), self._limits()
        safe = xp.where(has_lower | has_upper, free, 0.0)
        grown = xp.exp(safe)
        one_sided = xp.where(has_lower, lower + grown, xp.where(has_upper, upper - grown, free))
        both, width = has_lower & has_upper, np.where(has_lower & has_upper, upper - lower, 1)
        value = xp.where(both, lower + width * grown / (1 + grown), one_sided)
        return value, safe + xp.where(both, np.log(width) - 2 * xp.log1p(grown), 0.0)

    def unbound(self, value: np.ndarray) -> np.ndarray:
        """The reverse. A value out of its range is moved just inside."""
        lower, upper, has_lower, has_upper = self._limits()
        margin = np.where(has_lower & has_upper, 1e-3 * (upper - lower), 1e-6)
        above = np.where(has_lower, np.log(np.maximum(value - lower, margin)), 0)
        below = np.where(has_upper, np.log(np.maximum(upper - value, margin)), 0)
        return np.where(has_lower, above - below, np.where(has_upper, below, value))

    def log_prior(self, free: Array) -> Array:
        value, log_slope = self.bound(free)
        total = log_slope.sum()
        for (prior, _), places in self._groups().items():
            total += prior.distribution().log_prob(value[np.array(places)]).sum()
        return total

    def draw(self, seed: int, draws: int) -> np.ndarray:
        """[draws, elements], each from its prior within its range."""
        values = np.full((draws, len(self.priors)), np.nan)
        for group, ((prior, (lower, upper)), places) in enumerate(self._groups().items()):
            # Each draw has its own key, so that it is the same however many are asked for.
            for attempt in range(100):
                missing = np.isnan(values[:, places])
                if not missing.any():
                    break
                path = np.array([seed, group, attempt])
                new = np.asarray(_draw(prior, len(places), path, np.arange(draws)))
                inside = missing & (new > lower) & (new < upper)
                values[:, places] = np.where(inside, new, values[:, places])
            else:
                raise InputError(f"The prior {prior} lies mostly outside {lower:g} to {upper:g}.")
        return values


def _draw_each(prior: Prior, width: int, path: Array, index: Array) -> Array:
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(path[0]), path[1]), path[2])
    return jax.vmap(lambda i: prior.distribution().sample(jax.random.fold_in(key, i), (width,)))(
        index
    )


_draw = jax.jit(_draw_each, static_argnums=(0, 1))


@dataclass(frozen=True)
class Population:
    """The coefficients' priors. `centred` names the blocks whose first element is their average."""

    layout: Layout
    elements: Elements
    centred: frozenset[str]

    def coefficients(self, numbers: Any, mixing: Arrays) -> Any:
        """From the elements' bounded `numbers` [..., size]."""
        xp = numbers.__array_namespace__()

        def part(block: Block) -> Any:
            own, link = block.of(numbers), block.parameter.link
            natural = own @ link.from_parts(block.length).T if link.ordered else own
            if block.natural:
                return natural
            if block.name in self.centred:
                average = link.formula.from_natural(natural[..., :1, :])
                own = xp.concat([average, own[..., 1:, :]], axis=-2)
            return mixing[block.name] @ own

        return self.layout.join(part, numbers)

    def numbers(self, coefficients: np.ndarray, mixing: Arrays) -> np.ndarray:
        """The reverse, for one vector."""

        def part(block: Block) -> np.ndarray:
            own, link = block.of(coefficients).copy(), block.parameter.link
            levels = block.columns if block.natural else int(block.name in self.centred)
            if not block.natural:
                own = np.linalg.solve(mixing[block.name], own)
                own[:levels] = link.formula.to_natural(own[:levels])
            own[:levels] = np.linalg.solve(link.from_parts(block.length), own[:levels].T).T
            return own

        return self.layout.join(part, coefficients)


@dataclass(frozen=True)
class Priors:
    population: Population
    mixing: Arrays  # [columns, columns] for each block on a link scale
    spreads: Elements  # the SDs of all group terms, in order
    table: pd.DataFrame

    @classmethod
    def of(cls, binding: Binding) -> Priors:
        chosen, rows, mixing, centred = _Choice(binding.model), [], {}, set()
        for block in binding.layout.blocks:
            terms, parameter = binding.terms[block.name], block.parameter
            levels, slopes = terms.labels, []
            if not block.natural:
                mixing[block.name], pivot, sds = _centre(terms.learned)
                centred |= {block.name} if pivot is not None else set()
                levels = ["at the average predictors"] * (pivot is not None)
                slopes = [(each, sds[k]) for k, each in enumerate(terms.labels) if k != pivot]
            rows += [row for term in levels for row in chosen.level(parameter, term)]
            for term, sd in slopes:
                rows += [chosen.slope(parameter, term, sd)] * block.length
        spreads = [row for term in binding.group_terms for row in chosen.spread(term)]
        chosen.check()
        listed = [(name, term, str(prior)) for name, term, prior, _ in rows + spreads]
        table = pd.DataFrame(listed, columns=["name", "term", "prior"]).drop_duplicates()
        population = Population(binding.layout, _elements(rows), frozenset(centred))
        return cls(population, mixing, _elements(spreads), table.reset_index(drop=True))


Row = tuple[str, str, Prior, Range]


def _elements(rows: list[Row]) -> Elements:
    ranges = []
    for name, _, prior, (lower, upper) in rows:
        low, high = prior.support()
        ranges.append((max(lower, low), min(upper, high)))
        if ranges[-1][0] >= ranges[-1][1]:
            raise InputError(f"The prior {prior} allows no value that {name} can have.")
    return Elements(tuple(row[2] for row in rows), tuple(ranges))


class _Choice:
    """Each element's prior: the user's, under the most exact name, or else the default."""

    def __init__(self, model: Model) -> None:
        self._own, self._names = model.priors, set[str]()

    def _pick(self, names: list[str], term: str, default: Prior, limits: Range) -> Row:
        self._names.update(names)
        name = next((name for name in names if name in self._own), names[-1])
        return name, term, self._own.get(name, default), limits

    def level(self, parameter: Parameter, term: str) -> list[Row]:
        name, link, length = parameter.name, parameter.link, parameter.length or 1
        first = self._pick(
            [f"{name}.{term}", name], term, parameter.prior, (link.lower, link.upper)
        )
        if not link.ordered:
            return [first] * length
        gap = self._pick([f"{name}.gap"], term, parameter.gap_prior, _POSITIVE)
        return [first if k == link.anchor(length) else gap for k in range(length)]

    def slope(self, parameter: Parameter, term: str, sd: float) -> Row:
        names = [f"{parameter.name}.{term}", f"{parameter.name}.slope"]
        return self._pick(names, term, normal(0, _rounded(parameter.effect_sd / sd)), _EVERYWHERE)

    def spread(self, term: GroupTerm) -> list[Row]:
        defaults = [half_normal(_rounded(sd)) for sd in large_spreads(term)]
        pairs = zip(term.labels, defaults, strict=True)
        return [self._pick([term.name], label, default, _POSITIVE) for label, default in pairs]

    def check(self) -> None:
        for name in self._own.keys() - self._names:
            raise InputError(f'Nothing free takes the prior "{name}". {suggest(name, self._names)}')


def large_spreads(term: GroupTerm) -> np.ndarray:
    """For each of the term's effects, an SD that would be large."""
    return term.parameter.effect_sd / _sizes(term.terms.learned).repeat(term.shape[2])


def _rounded(number: float) -> float:
    """Priors are compiled in, so similar tables should get equal ones."""
    return float(f"{number:.1g}")


def _sizes(matrix: np.ndarray) -> np.ndarray:
    """A usual change in each column: 1 for an indicator, and else its SD."""
    flat = matrix.reshape(-1, matrix.shape[-1])
    sd = flat.std(axis=0)
    size = np.where(sd > 1e-9 * np.abs(flat).max(axis=0), sd, np.abs(flat[0]))
    return np.where(np.isin(flat, (0, 1)).all(axis=0), 1, size)


def _centre(matrix: np.ndarray) -> tuple[np.ndarray, int | None, np.ndarray]:
    """The map to coefficients from (average, slopes), and the column that the average replaces."""
    flat = matrix.reshape(matrix.shape[0] * matrix.shape[1], -1)
    identity = np.eye(flat.shape[1])
    if not flat.size:
        return identity, None, np.ones(0)
    is_one = (flat == 1).all(axis=0)
    constant = identity[is_one.argmax()]
    if not is_one.any():
        constant = np.linalg.lstsq(flat, np.ones(len(flat)))[0].round(9)
    if not np.allclose(flat @ constant, 1):
        return identity, None, _sizes(matrix)
    pivot = int(np.flatnonzero(constant)[0])
    slopes = np.delete(identity - np.outer(constant / constant[pivot], identity[pivot]), pivot, 0)
    return np.linalg.inv(np.vstack([flat.mean(axis=0), slopes])), pivot, _sizes(matrix)


def default_priors(model: Model) -> pd.DataFrame:
    """What can be said of a model's priors before it has data."""
    rows = {}
    for parameter in model.family.parameters():
        name, formula = parameter.name, model.formulas.get(parameter.name)
        if name in model.fixed or (formula is None and parameter.fixed is not None):
            continue
        rows[name] = str(parameter.prior)
        if parameter.link.ordered:
            rows[f"{name}.gap"] = str(parameter.gap_prior)
        if formula and formula.common:
            rows[f"{name}.slope"] = f"Normal(0, {parameter.effect_sd:g} / the predictor's SD)"
        for factor in formula.varying if formula else ():
            rows[f"{name}|{':'.join(factor)}"] = str(half_normal(parameter.effect_sd))
    rows |= {name: str(prior) for name, prior in model.priors.items()}
    return pd.DataFrame(rows.items(), columns=["name", "prior"])


def draw_prior(binding: Binding, draws: int, seed: int) -> Values:
    """Values with a first axis of draws."""
    priors = Priors.of(binding)
    numbers = priors.population.elements.draw(seed, draws)
    coefficients = priors.population.coefficients(numbers, priors.mixing)
    rng, effects = np.random.default_rng(seed), []
    sds = priors.spreads.draw(seed + 1, draws)
    for term in binding.group_terms:
        width = len(term.labels)
        sd, sds = sds[:, :width], sds[:, width:]
        factor = sd[..., None] * correlation.factor(correlation.draw(rng, draws, width), width)
        unit = rng.standard_normal((draws, term.shape[0], width))
        effects.append((unit @ factor.mT).reshape(draws, *term.shape))
    return Values(coefficients[:, None], tuple(effects))
