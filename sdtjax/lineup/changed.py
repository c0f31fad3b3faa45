"""A result whose parameters are scaled, moved or set, to ask what would happen then."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdtjax.engine.binding.bound import check_value
from sdtjax.engine.binding.layout import Inputs, Layout, Values
from sdtjax.engine.display import Block
from sdtjax.engine.evaluation import Job
from sdtjax.engine.family import Parameter, Params
from sdtjax.engine.results.result import Result
from sdtjax.errors import InputError
from sdtjax.lineup.analyses.source import model_notes

Numbers = Mapping[str, Any] | None


class Change(NamedTuple):
    """value * factor + offset. These are arguments, so that one compilation serves every change."""

    factor: Any = 1.0
    offset: Any = 0.0

    def describe(self, name: str) -> str:
        factor, offset = (np.squeeze(np.round(each, 4)).tolist() for each in self)
        if not np.any(self.factor):
            return f"{name} = {offset}"
        scaled = f"{name} * {factor}" if np.any(self.factor != 1) else name
        return f"{scaled} + {offset}" if np.any(self.offset) else scaled


@dataclass(frozen=True, repr=False, eq=False)
class Changed(Result):
    """Each row's natural values are changed after its formulas, in every draw."""

    original: Result
    changes: Mapping[str, Change] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "binding", self.original.binding)

    def further(self, to: Numbers = None, times: Numbers = None, plus: Numbers = None) -> Changed:
        """A copy in which parameters are set `to` values, then multiplied, then added to."""
        changes = dict(self.changes)
        for name, value in (to or {}).items():
            parameter = self._parameter(name)
            changes[name] = Change(0.0, check_value(parameter, _numbers(parameter, value)))
        for name, value in (times or {}).items():
            by = _numbers(self._parameter(name), value)
            changes[name] = Change(*(each * by for each in changes.get(name, Change())))
        for name, value in (plus or {}).items():
            factor, offset = changes.get(name, Change())
            changes[name] = Change(factor, offset + _numbers(self._parameter(name), value))
        changed = Changed(self.original, changes)
        if times or plus:
            changed._check_ranges()
        return changed

    def _parameter(self, name: str) -> Parameter:
        self.model.parameter(name)
        return next(each for each in self.family.parameters() if each.name == name)

    def _check_ranges(self) -> None:
        values = self.parameters(self._conditions(self._design(None)))
        for name, change in self.changes.items():
            if not (link := self._parameter(name).link).allows(values[name]):
                raise InputError(
                    f"{name} must be {link.describe()}, and {change.describe(name)} is not. "
                    "Make a smaller change."
                )

    def values(self) -> Values:
        return self.original.values()

    def draw_values(self, draws: int, seed: int) -> Values:
        return self.original.draw_values(draws, seed)

    def _has_values(self) -> np.ndarray:
        return self.original._has_values()

    def evaluate(self, job: Job, inputs: Inputs, values: Values | None = None, **more: Any) -> Any:
        """The job's arrays [draws, rows, ...], at `values` or else at the central ones."""
        per_row = {
            each.name: [
                np.broadcast_to(part, (len(inputs.member), each.length or 1))
                for part in self.changes.get(each.name, Change())
            ]
            for each in self.family.parameters()
            if each.name in self.changes or each.name not in self.binding.layout.zeros
            if each.length != 0 and (job.with_noise or not each.noise)
        }
        more["response"] = more.get("response"), per_row
        return super()._evaluate(_after_changes(job), inputs, values, **more)

    _evaluate = evaluate

    def rows(self, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """The rows that have values, without their responses."""
        return self._design(table)

    def problems(self) -> list[str]:
        return model_notes(self.original)

    def describe(self) -> str:
        changes = ", ".join(change.describe(name) for name, change in self.changes.items())
        return self.model.describe() + (f", but with {changes}" if changes else "")

    def blocks(self) -> list[Block]:
        return [self.describe()]


def _numbers(parameter: Parameter, value: Any) -> np.ndarray:
    try:
        numbers = np.asarray(value, float).ravel()
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all() or len(numbers) not in (1, parameter.length):
        wanted = f"one number, or {parameter.length}" if parameter.length else "one number"
        raise InputError(f"A change of {parameter.name} takes {wanted}, not {value!r}.")
    return numbers


@cache
def _after_changes(job: Job) -> Job:
    def function(layout: Layout, params: Params, inputs: Inputs, both: tuple, key: Any) -> Any:
        response, changes = both
        changed = dict(params)
        for name, parts in changes.items():
            value = params[name]
            shape = (len(value), *[1] * (value.ndim - 2), -1)[: value.ndim]
            factor, offset = (part.reshape(shape) for part in parts)
            changed[name] = value * factor + offset
        return job.function(layout, changed, inputs, response, key)

    return job._replace(function=function)
