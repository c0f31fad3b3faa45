"""One fit across procedures: each row follows the rule that its label names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.engine.family import Arrays, Parameter, Params
from sdtjax.engine.priors import normal
from sdtjax.errors import InputError, check_columns, suggest
from sdtjax.lineup.families.base import RHO
from sdtjax.lineup.families.sequential import Sequential
from sdtjax.lineup.families.simultaneous import (
    Ensemble,
    Independent,
    Integration,
    Simultaneous,
    check_single,
)

_SIMULTANEOUS: dict[str, type[Simultaneous]] = {
    "independent": Independent,
    "ensemble": Ensemble,
    "integration": Integration,
}
# A showup is a sequential lineup of one face.
_RULES = ("sequential", "ratings", *_SIMULTANEOUS)


@dataclass(frozen=True, init=False)
class Mixed(Sequential):
    """`Mixed("procedure", {"seq": Sequential(), "sim": Ensemble()})`; names work as rules too.

    Parameters are shared unless a formula frees them, as in "criteria ~ 0 + procedure". Rejections
    are one outcome, and a simultaneous lineup takes the parameters of `face` 1.
    """

    column: str = ""
    rules: tuple[tuple[str, str], ...] = ()

    middle = normal(1.5, 2)
    citation = f"{Sequential.citation} {Simultaneous.citation}"

    def __init__(self, column: str, rules: Any, stop: int = 0, **learned: Any) -> None:
        try:
            pairs = dict(rules).items()
        except (TypeError, ValueError):
            raise InputError(
                f"Mixed takes a rule for each label in {column!r}, such as "
                f'{{"seq": Sequential(), "sim": Ensemble()}}, not {rules!r}.'
            ) from None
        stops = {rule.stop for _, rule in pairs if isinstance(rule, Sequential)}
        if len(stops) > 1:
            raise InputError("The sequential rules of Mixed share one stop. Fit the others apart.")
        super().__init__(max([stop, *stops]), **learned)
        object.__setattr__(self, "column", column)
        object.__setattr__(self, "rules", tuple((str(key), _name(rule)) for key, rule in pairs))

    def describe(self) -> str:
        stop = f", stop={self.stop}" if self.stop else ""
        return f"Mixed({self.column!r}, {dict(self.rules)}{stop})"

    @property
    def conditions(self) -> tuple[str, ...]:
        return (*super().conditions, self.column)

    @property
    def _simultaneous(self) -> list[str]:
        return sorted({rule for _, rule in self.rules} & set(_SIMULTANEOUS))

    def parameters(self) -> tuple[Parameter, ...]:
        has_rho = any(_SIMULTANEOUS[name].has_rho for name in self._simultaneous)
        return (*super().parameters(), *[RHO] * has_rho)

    def _rule_of(self, table: pd.DataFrame) -> np.ndarray:
        check_columns(table, [self.column])
        labels = table[self.column].astype(str)
        rules = labels.map(dict(self.rules))
        if rules.isna().any():
            label = labels[rules.isna()].iloc[0]
            hint = suggest(label, dict(self.rules))
            raise InputError(f'Mixed has no rule for {self.column} "{label}". {hint}')
        return rules.to_numpy(object)

    def is_sequential(self, table: pd.DataFrame) -> np.ndarray:
        return ~np.isin(self._rule_of(table), self._simultaneous)

    def given(self, table: pd.DataFrame) -> Arrays:
        rules = self._rule_of(table)
        check_single(table["size"][rules == "ratings"])
        return super().given(table) | {name: rules == name for name in self._simultaneous}

    def decode(self, table: pd.DataFrame, response: np.ndarray) -> pd.DataFrame:
        table = super().decode(table, response)
        if "picked" in table:
            table["picked"] = table["picked"].where(self.is_sequential(table))
        return table

    def outcomes(self, params: Params, given: Arrays) -> tuple[Array, Array, Array]:
        suspect, filler, reject = super().outcomes(params, given)
        mu, sigma, criteria = (each[:, 0] for each in self.suspect(params, given))
        first_slot = (np.arange(suspect.shape[1]) == 0)[:, None]
        for name in self._simultaneous:
            own = _SIMULTANEOUS[name].apply(mu, sigma, criteria, given, params.get("rho"))
            rows = given[name][:, None]
            suspect = jnp.where(rows[..., None], own[0] * first_slot, suspect)
            filler = jnp.where(rows[..., None], own[1] * first_slot, filler)
            reject = jnp.where(rows, own[2], reject)
        return suspect, filler, reject

    def plot(self, observed: pd.DataFrame, predicted: pd.DataFrame, ax: Any, by: list[str]) -> Any:
        return super().plot(observed, predicted, ax, [self.column, *by])


def _name(rule: Any) -> str:
    name = (rule if isinstance(rule, str) else type(rule).__name__).lower()
    if name not in _RULES:
        raise InputError(f"Mixed cannot use the rule {rule!r}. {suggest(name, _RULES)}")
    return name
