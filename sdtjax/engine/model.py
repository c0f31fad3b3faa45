"""A family, with formulas for the parameters that vary and numbers for those that do not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdtjax.engine.binding.bound import bind, check_value
from sdtjax.engine.binding.formulas import Formula, parse
from sdtjax.engine.binding.population import default_priors
from sdtjax.engine.display import Block, Printable
from sdtjax.engine.family import Family, Named, Parameter
from sdtjax.engine.fitting.batches import fit_members
from sdtjax.engine.priors import Prior
from sdtjax.engine.results.fit import Fit
from sdtjax.engine.results.scenario import Scenario, at_priors, at_values
from sdtjax.errors import InputError, suggest

if TYPE_CHECKING:
    from sdtjax.engine.results.posterior import Posterior


class Model(Printable):
    """`Model(TwoStage(), "v ~ 0 + C(difficulty)", "a ~ 0 + instruction", w=0.5)`.

    A formula frees a parameter, a number fixes it, and otherwise the family's default holds.
    `priors` maps names, as the model prints them, to NumPyro distributions.
    """

    def __init__(
        self,
        family: Family,
        /,
        *formulas: str,
        priors: Mapping[str, Any] | None = None,
        **fixed: Any,
    ) -> None:
        if not isinstance(family, Family):
            raise InputError(
                f"A model starts with a family, such as sdt.diffusion.Wiener(), not {family!r}."
            )
        self.family = family
        self.formulas: dict[str, Formula] = {}
        for formula in map(parse, formulas):
            self._add(formula, fixed)
        self.fixed = {name: self._number(name, value) for name, value in fixed.items()}
        self.priors = {name: Prior.of(prior) for name, prior in (priors or {}).items()}
        for name in self.priors:
            self.parameter(name.split("|")[0].split(".")[0])

    def parameter(self, name: str) -> Parameter:
        known = {each.name: each for each in self.family.parameters()}
        if name not in known:
            raise InputError(
                f'{self.family.describe()} has no parameter "{name}". {suggest(name, known)}'
            )
        return known[name]

    def _add(self, formula: Formula, fixed: Mapping[str, Any]) -> None:
        name, parameter = formula.parameter, self.parameter(formula.parameter)
        if name in self.formulas or name in fixed:
            raise InputError(f"{name} is set twice. Give it one formula, or one number.")
        for variable in sorted(formula.variables - {parameter.axis}):
            if variable in self.family.responses or variable in self.family.axes():
                raise InputError(
                    f'Formula "{formula.text}": {variable} is part of the response, so it cannot '
                    f"predict {name}. Use a column that is known before the response."
                )
        self.formulas[name] = formula

    def _number(self, name: str, value: Any) -> Any:
        parameter = self.parameter(name)
        try:
            number = np.asarray(value, float)
        except (TypeError, ValueError):
            raise InputError(
                f'{name}={value!r} is not a number. To let it vary, pass a formula: "{name} ~ ...".'
            ) from None
        if parameter.length is None:
            check_value(parameter, number)
        return number.tolist()

    def columns(self) -> list[str]:
        """The table's columns that the formulas use."""
        used = (name for each in self.formulas.values() for name in sorted(each.variables))
        return [name for name in dict.fromkeys(used) if name not in self.family.axes()]

    def named(self) -> Named:
        lengths = {name: np.size(value) for name, value in self.fixed.items()}
        return {**dict.fromkeys(self.formulas), **lengths}

    def update(self, *formulas: str, **fixed: Any) -> Model:
        """A copy in which these formulas and numbers replace what was said of their parameters."""
        changed = {parse(text).parameter for text in formulas} | set(fixed)
        texts = [each.text for name, each in self.formulas.items() if name not in changed]
        numbers = {name: value for name, value in self.fixed.items() if name not in changed}
        return Model(self.family, *texts, *formulas, priors=self.priors, **numbers, **fixed)

    def fit(
        self,
        table: Any,
        by: str | Sequence[str] | None = None,
        *,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Fit:
        """Maximum likelihood estimates, for the whole table or for each group under `by`."""
        binding = bind(self, table, (by,) if isinstance(by, str) else tuple(by or ()))
        return Fit(binding, fit_members(binding, executor, progress))

    def sample(
        self,
        table: Any,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
        *,
        warmup: int = 500,
        target_accept: float = 0.85,
        progress: bool = True,
    ) -> Posterior:
        """`draws` from the posterior in each chain, by the No-U-Turn sampler."""
        from sdtjax.engine.sampling.sampler import sample

        return sample(bind(self, table), draws, chains, seed, warmup, target_accept, progress)

    def approximate(self, table: Any, draws: int = 1000, seed: int = 0) -> Posterior:
        """A Laplace approximation to the posterior, for a first look."""
        from sdtjax.engine.sampling.sampler import approximate

        return approximate(bind(self, table), draws, seed)

    def at(self, design: Any, params: Any, seed: int = 0) -> Scenario:
        """This model at given values, to predict, simulate, plot or analyse.

        `params` is a fit, its `params` table, or a mapping from each parameter to one natural
        value, a list over its terms, or a mapping from terms. "a|subject" gives the SD of a group
        term, whose effects are drawn under `seed`.
        """
        return at_values(self, design, params, seed)

    def simulate(self, design: Any, params: Any, seed: int = 0) -> pd.DataFrame:
        """`design` with responses simulated at `params`, which are as in `at`."""
        return self.at(design, params, seed).simulate(seed=seed)

    def prior(self, table: Any, seed: int = 0) -> Scenario:
        """This model under its priors: `predictive` and `plot` give prior predictive checks."""
        return at_priors(bind(self, table, design={}), seed)

    def describe(self) -> str:
        parts = [self.family.describe(), *(each.text for each in self.formulas.values())]
        return ", ".join([*parts, *(f"{name} = {value}" for name, value in self.fixed.items())])

    def blocks(self) -> list[Block]:
        return [self.describe(), "Priors, which only sample() uses:", default_priors(self)]
