"""True values for a simulation study: from ranges, priors, a grid or a fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdtjax.engine.binding.bound import Binding, bind
from sdtjax.engine.binding.layout import Block
from sdtjax.engine.binding.population import draw_prior
from sdtjax.engine.results.scenario import (
    bind_values,
    check_rooms,
    check_scaling,
    reported_values,
    value_sets,
)
from sdtjax.errors import InputError, check_seed

if TYPE_CHECKING:
    from sdtjax.engine.model import Model


def true_values(
    model: Model, design: Any, truth: Any, count: int, seed: int
) -> tuple[Binding, np.ndarray]:
    """The model that simulates, and its coefficients for `count` data sets."""
    check_seed(seed)
    if any(formula.varying for formula in model.formulas.values()):
        raise InputError(
            "These studies fit by maximum likelihood, which has no (1 | group) terms. Leave them "
            "out and give the design of one subject, or loop over simulate() and sample()."
        )
    if truth is None:
        source = bind(model, design, design={})
        return source, draw_prior(source, count, seed).coefficients[:, 0]
    is_grid = isinstance(truth, pd.DataFrame) and "parameter" not in truth
    sets = truth.to_dict("records") if is_grid else value_sets(truth)[0]
    sets = [each for each in sets if not _has_gaps(each)]
    if not sets:
        raise InputError("There are no true values: the grid is empty, or no fit has estimates.")
    ends = [[_end(model, each, side) for each in sets[:count]] for side in (0, 1)]
    varied = [
        name for name in sets[0] if name in model.fixed or model.parameter(name).fixed is not None
    ]
    freed = [f"{name} ~ 1" for name in varied if _varies(name, ends) and name not in model.formulas]
    source = bind_values(model.update(*freed), design, ends[0][0])
    check_scaling(source, truth)
    lower, upper = (np.array([reported_values(source, each) for each in side]) for side in ends)
    place = np.arange(count) % len(lower)
    shares = np.random.default_rng(seed).random((count, source.layout.size))
    drawn = lower[place] + shares * (upper - lower)[place]

    def in_order(block: Block) -> np.ndarray:
        is_ordered = block.parameter.link.ordered and block.natural
        return np.sort(block.of(drawn)) if is_ordered else block.of(drawn)

    coefficients = source.layout.report(source.layout.join(in_order, drawn), source.constants, True)
    check_rooms(source, coefficients)
    return source, coefficients


def _has_gaps(values: Mapping[str, Any]) -> bool:
    terms = (own for own in values.values() if isinstance(own, Mapping))
    return any(np.isnan(value).any() for own in terms for value in own.values())


def _varies(name: str, ends: list[list[dict[str, Any]]]) -> bool:
    return len({repr(each[name]) for side in ends for each in side}) > 1


def _end(model: Model, values: Mapping[str, Any], side: int) -> dict[str, Any]:
    """`values` with each range, a tuple of two, replaced by one of its ends."""

    def end(value: Any, is_vector: bool) -> Any:
        if isinstance(value, Mapping):
            return type(value)((term, end(own, is_vector)) for term, own in value.items())  # type: ignore[call-arg]
        if isinstance(value, tuple):
            is_range = len(value) == 2 and np.ndim(value[0]) >= is_vector
            return value[side] if is_range else list(value)
        return [end(each, is_vector) for each in value] if isinstance(value, list) else value

    return {
        name: end(own, model.parameter(name).length is not None) for name, own in values.items()
    }
