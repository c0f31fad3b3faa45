"""A model at values that were given or drawn from its priors, and not estimated."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from sdtjax.engine.binding.bound import Binding, bind, check_value
from sdtjax.engine.binding.layout import Block, Values
from sdtjax.engine.binding.population import draw_prior
from sdtjax.engine.binding.rows import take
from sdtjax.engine.binding.terms import Grouping, term_labels
from sdtjax.engine.display import Block as Printed
from sdtjax.engine.results.quantities import find_term
from sdtjax.engine.results.result import Result
from sdtjax.errors import InputError, check_seed, suggest

if TYPE_CHECKING:
    from sdtjax.engine.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class Scenario(Result):
    """What `Model.at` and `Model.prior` give. Analyses and plots take it as they take a fit."""

    binding: Binding
    central: Values
    vary: Callable[[int, int], Values] | None = None

    def values(self) -> Values:
        return self.central

    def draw_values(self, draws: int, seed: int) -> Values:
        if self.vary is not None:
            return self.vary(draws, seed)
        return jax.tree.map(lambda leaf: np.repeat(leaf[None], draws, axis=0), self.central)

    @property
    def params(self) -> pd.DataFrame:
        layout, labels = self.binding.layout, self.binding.labels
        reported = layout.report(self.central.coefficients, self.binding.constants)
        members = self.binding.members.keys.merge(labels, how="cross")
        return members.assign(estimate=reported.ravel())

    def blocks(self) -> list[Printed]:
        title = "One draw from the priors of" if self.vary else "Given values of"
        return [f"{title} {self.model.describe()}", self.params]


def at_priors(binding: Binding, seed: int) -> Scenario:
    vary = partial(draw_prior, binding)
    return Scenario(binding, take(vary(1, check_seed(seed)), 0), vary)


def at_values(model: Model, design: Any, params: Any, seed: int) -> Scenario:
    sets, keys = value_sets(params)
    by = tuple(keys.columns) if set(keys.columns) <= set(getattr(design, "columns", ())) else None
    if by is None:
        raise InputError(
            f"These are values for each {' and '.join(keys.columns)}, so the design needs such a "
            "column. Or pass the rows of params for one of them, without that column."
        )
    binding = bind_values(model, design, sets[0], by)
    check_scaling(binding, params)
    if by:
        wanted = binding.members.keys
        sets = [sets[index] for index in Grouping(by, keys).index(wanted)]
    reported = np.array([reported_values(binding, each) for each in sets])
    coefficients = binding.layout.report(reported, binding.constants, undo=True)
    check_rooms(binding, coefficients)
    return Scenario(binding, Values(coefficients, _effects(binding, sets[0], seed)))


def value_sets(params: Any) -> tuple[list[Mapping[str, Any]], pd.DataFrame]:
    """Each group's values by parameter, and the groups' keys."""
    no_groups = pd.DataFrame(index=[0])
    if isinstance(params, Mapping):
        return [params], no_groups
    table = params.params if isinstance(params, Result) else params  # type: ignore[attr-defined]
    if not isinstance(table, pd.DataFrame) or {"parameter", "term", "estimate"} - set(table):
        raise InputError(
            'params is a mapping such as {"v": 1.0, "a": 1.5}, a fit, or its params table.'
        )

    def by_parameter(rows: pd.DataFrame) -> dict[str, Any]:
        groups = rows.groupby("parameter", sort=False)
        return {
            name: _Listed(zip(own["term"], own["estimate"], strict=True)) for name, own in groups
        }

    by = list(table.columns[: table.columns.get_loc("parameter")])
    if not by:
        return [by_parameter(table)], no_groups
    groups = table.groupby(by, observed=True)
    return [by_parameter(rows) for _, rows in groups], groups.size().index.to_frame(index=False)


class _Listed(dict):
    """A parameter's rows in a params table, where each element of a vector has its own term."""

    def length(self) -> int:
        return int(str(list(self)[-1]).rsplit(":", 1)[-1])


def bind_values(
    model: Model, design: Any, params: Mapping[str, Any], by: tuple[str, ...] = ()
) -> Binding:
    """Bind to a design, with room for values of parameters that the model holds fixed."""
    lengths: dict[str, int | None] = {}
    for name, value in params.items():
        if "|" in name:
            continue
        parameter = model.parameter(name)
        lengths[name] = None if parameter.length is None else _length(value)
        if name in model.fixed or (parameter.fixed is not None and name not in model.formulas):
            is_plain = not isinstance(value, Mapping | tuple)
            model = model.update(**{name: value}) if is_plain else model.update(f"{name} ~ 1")
    return bind(model, design, by, lengths)


def _length(value: Any) -> int | None:
    if isinstance(value, _Listed):
        return value.length()
    value = next(iter(value.values())) if isinstance(value, Mapping) else value
    return np.shape(value)[-1] if np.ndim(value) else None


def reported_values(binding: Binding, params: Mapping[str, Any]) -> np.ndarray:
    def part(block: Block) -> np.ndarray:
        value = params.get(block.name, block.parameter.neutral)
        if value is None:
            needed = [b.name for b in binding.layout.blocks if b.parameter.neutral is None]
            raise InputError(f"params has no {block.name}. This model needs {', '.join(needed)}.")
        return block_values(binding, block, value)

    return binding.layout.join(part, np.zeros(0))


def block_values(binding: Binding, block: Block, value: Any) -> np.ndarray:
    """What the block reports, [columns, length], for one natural value or a value of each term."""
    parameter, labels = block.parameter, binding.terms[block.name].labels
    if isinstance(value, _Listed):
        value = _in_order(block.name, term_labels(parameter, labels), value)
        value = np.reshape(value, (block.columns, block.length))
    elif isinstance(value, Mapping):
        value = _in_order(block.name, labels, value)
    elif np.ndim(value) <= (parameter.length is not None):
        return _everywhere(binding, block, value)
    return _by_term(block, labels, value)


def _everywhere(binding: Binding, block: Block, value: Any) -> np.ndarray:
    """One natural value for every row, or else the coefficient of a lone slope."""
    parameter, terms = block.parameter, binding.terms[block.name]
    if block.natural:
        return np.tile(check_value(parameter, value), (block.columns, 1))
    constant = binding.constants.basis[block.name] @ binding.constants.unit[block.name]
    if not np.allclose(terms.learned @ constant, 1):
        return _by_term(block, terms.labels, [value] * (1 if np.any(value) else block.columns))
    with np.errstate(divide="ignore"):
        linked = parameter.link.formula.from_natural(check_value(parameter, value)).clip(-40, 40)
    return np.outer(constant.round(12), linked)


def _by_term(block: Block, labels: list[str], value: Any) -> np.ndarray:
    if len(value) != block.columns:
        raise InputError(
            f"{block.name} needs a value for each of {', '.join(labels)}, but got {len(value)}."
        )
    if block.natural:
        return np.array([check_value(block.parameter, each) for each in value])
    return np.asarray(value, float).reshape(block.columns, block.length)


def _in_order(name: str, labels: list[str], values: Mapping[Any, Any]) -> list[Any]:
    if isinstance(values, _Listed) and set(labels) <= set(values):
        return [values[label] for label in labels]
    placed = {find_term(name, labels, term): value for term, value in values.items()}
    if lacking := [label for index, label in enumerate(labels) if index not in placed]:
        raise InputError(f"params has no value of {name} for {', '.join(lacking)}.")
    return [placed[index] for index in range(len(labels))]


def check_scaling(binding: Binding, params: Any) -> None:
    """Transforms such as scale() learn from their table, and so change what a slope means."""
    for name, fitted in params.binding.terms.items() if isinstance(params, Result) else ():
        own = binding.terms.get(name)
        if own is None or own.labels != fitted.labels:
            continue
        theirs = fitted.build(binding.table)
        if theirs.shape == own.learned.shape and not np.allclose(theirs, own.learned):
            raise InputError(
                f"The formula for {name} would scale this design differently from the fitted "
                "table. Use the fit's own simulate(design), or scale the column yourself."
            )


def check_rooms(binding: Binding, coefficients: np.ndarray) -> None:
    for block in binding.layout.blocks:
        room = block.parameter.room
        if room and block.natural and (block.of(coefficients) > 1).any():
            raise InputError(f"{block.name} is larger than {' and '.join(room.left_by)} allows.")


def _effects(binding: Binding, params: Mapping[str, Any], seed: int) -> tuple[np.ndarray, ...]:
    rng, effects = np.random.default_rng(check_seed(seed)), []
    names = [term.name for term in binding.group_terms]
    for name in params:
        if "|" in name and name.split(" ")[0] not in names:
            raise InputError(f'The model has no group term "{name}". {suggest(name, names)}')
    for term in binding.group_terms:
        if term.name not in params:
            raise InputError(f'params needs "{term.name}", the SD of that group term.')
        sd = params[term.name]
        sd = _in_order(term.name, term.labels, sd) if isinstance(sd, Mapping) else sd
        if np.size(sd) not in (1, len(term.labels)):
            raise InputError(f"{term.name} needs one SD, or one for each of {term.labels}.")
        sd = np.broadcast_to(np.ravel(sd), len(term.labels)).reshape(term.shape[1:])
        effects.append(sd * rng.standard_normal(term.shape))
    return tuple(effects)
