"""Draws from a posterior: their summaries, and whether to trust them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Values
from sdtjax.engine.binding.rows import distinct
from sdtjax.engine.display import Block, NotedTable
from sdtjax.engine.results import labelled
from sdtjax.engine.results.quantities import quantities
from sdtjax.engine.results.result import Inference
from sdtjax.engine.sampling.transport import Draws
from sdtjax.errors import InputError, check_share, suggest

_MOST_R_HAT, _LEAST_ESS, MOST_DIVERGENT = 1.01, 400, 0.001
_NUMBERS_AT_ONCE, _MOST_POINTWISE = 2**23, 500_000_000


def describe_draws(draws: np.ndarray, level: float = 0.95) -> dict[str, np.ndarray]:
    """Mean, SD and central interval of each quantity on the last axis."""
    flat, tail = draws.reshape(-1, draws.shape[-1]), (1 - check_share("level", level)) / 2
    lower, upper = np.quantile(flat, [tail, 1 - tail], axis=0)
    return {"estimate": flat.mean(axis=0), "se": flat.std(axis=0), "lower": lower, "upper": upper}


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Inference):
    """`predict` and `simulate` use the posterior means. `predictive` and `log_prob` use draws."""

    binding: Binding
    draws: Draws  # with first axes [chain, draw]
    sample_stats: dict[str, np.ndarray]  # empty for an approximation
    seed: int
    used_priors: dict[str, Any]  # kept, since a later release may have other defaults

    @property
    def is_approximate(self) -> bool:
        return not self.sample_stats

    @property
    def priors(self) -> pd.DataFrame:
        return pd.DataFrame(self.used_priors)

    def _groups(self) -> dict[str, xr.Dataset]:
        posterior = labelled.dataset(self.binding, self.draws)
        stats = {name: (("chain", "draw"), values) for name, values in self.sample_stats.items()}
        coordinates = {name: posterior[name] for name in ("chain", "draw")}
        groups = {"posterior": posterior, "sample_stats": xr.Dataset(stats, coordinates)}
        return {name: group for name, group in groups.items() if len(group)}

    @cached_property
    def idata(self) -> Any:
        """The draws, as the installed ArviZ takes them."""
        from sdtjax.engine.results.arviz_bridge import inference_data

        return inference_data(self._groups())

    def _diagnose(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        if self.is_approximate:
            return {}
        from sdtjax.engine.results.arviz_bridge import diagnose

        return diagnose(draws)

    @cached_property
    def params(self) -> pd.DataFrame:
        """The population: means, SDs (`se`), central 95% intervals, R-hat and effective draws."""
        labels, draws = labelled.population(self.binding, self.draws)
        scale = labels.pop("scale")
        return labels.assign(**describe_draws(draws), scale=scale, **self._diagnose(draws))

    @cached_property
    def _levels(self) -> dict[str, pd.DataFrame]:
        tables: dict[str, list[pd.DataFrame]] = {}
        for index, term in enumerate(self.binding.group_terms):
            labels, draws = labelled.by_level(self.binding, self.draws, index)
            draws = draws.reshape(*draws.shape[:2], -1)
            terms = pd.DataFrame({"parameter": term.parameter.name, "term": labels})
            table = term.groups.keys.merge(terms, how="cross")
            table = table.assign(**describe_draws(draws), **self._diagnose(draws))
            tables.setdefault(term.groups.name, []).append(table)
        return {name: pd.concat(own, ignore_index=True) for name, own in tables.items()}

    def by(self, group: str = "subject") -> pd.DataFrame:
        """As `params`, for each subject or other group, on the natural scale."""
        if group not in self._levels:
            raise InputError(f'No parameter varies by "{group}". {suggest(group, self._levels)}')
        return self._levels[group]

    @cached_property
    def stats(self) -> pd.DataFrame:
        """One row, with the worst diagnostics over the population and all groups."""
        chains, draws = self.draws.coefficients.shape[:2]
        row = {"n": round(self.binding.counts(self.binding.table).sum()), "draws": chains * draws}
        if not self.is_approximate:
            every = pd.concat(
                [own[["r_hat", "ess"]] for own in (self.params, *self._levels.values())]
            )
            row |= {"chains": chains, "r_hat": every["r_hat"].max(), "ess": every["ess"].min()}
            row["divergences"] = self.sample_stats["diverging"].sum()
            row["converged"] = not _problems(row)
        return pd.DataFrame([row])

    @property
    def converged(self) -> bool:
        return not self.problems()

    def problems(self) -> list[str]:
        if self.is_approximate:
            return ["APPROXIMATION, for a first look. For results to publish, use sample()."]
        return _problems(self.stats.iloc[0])

    def summary(self) -> NotedTable:
        """`params`, printed with a verdict on the sampling in plain words."""
        summary = NotedTable(self.params)
        kind = "Laplace approximation to the posterior" if self.is_approximate else "Posterior"
        verdict = self.problems() or ["The chains agree, and there are enough effective draws."]
        summary.before = [f"{kind} of {self.model.describe()}", self.notes()]
        summary.after = [self.stats, "\n".join(verdict)]
        return summary

    def blocks(self) -> list[Block]:
        return [*self.summary().blocks(), "Priors:", self.priors]

    def _pooled(self) -> Values:
        values = Values(self.draws.coefficients[:, :, None], self.draws.effects)
        return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), values)

    def values(self) -> Values:
        return jax.tree.map(lambda leaf: leaf.mean(axis=0), self._pooled())

    def draw_values(self, draws: int, seed: int) -> Values:
        pooled = self._pooled()
        chosen = np.resize(np.random.default_rng(seed).permutation(len(pooled[0])), draws)
        return jax.tree.map(lambda leaf: leaf[chosen], pooled)

    def derive(self, function: Callable[[Any], Any], level: float = 0.95) -> pd.DataFrame:
        """Over the draws of the population's values. `p_positive` is the share above 0."""
        coefficients = self._pooled().coefficients[:, 0]
        reported = self.binding.layout.report(coefficients, self.binding.constants)
        names, values = quantities(function, self.binding, reported)
        columns = {"quantity": names, **describe_draws(values, level)}
        return pd.DataFrame(columns | {"p_positive": (values > 0).mean(axis=0)})

    def _in_chunks(self, rows: pd.DataFrame, summarise: Callable[[np.ndarray], Any]) -> Any:
        """`summarise` of the log likelihood [chain, draw, rows], with rows on its last axis."""
        shape, pooled = self.draws.coefficients.shape[:2], self._pooled()
        index, first = distinct((self.binding.inputs(rows), self.family.encode(rows)))
        size = 1 << (max(_NUMBERS_AT_ONCE // len(pooled[0]), 16).bit_length() - 1)

        def chunks() -> Iterator[Any]:
            for start in range(0, len(first), size):
                values = self._pointwise(rows.iloc[first[start : start + size]], pooled)
                yield summarise(values.reshape(*shape, -1))

        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1)[..., index], *chunks())

    def _log_prob(self, rows: pd.DataFrame) -> np.ndarray:
        return self._in_chunks(rows, _log_mean)

    def loo(self) -> pd.DataFrame:
        """Leave-one-out scores, by Pareto smoothing, of one observation in each usable row."""
        from sdtjax.engine.results.arviz_bridge import leave_one_out

        rows = self.binding.table
        found = self._in_chunks(rows, lambda x: leave_one_out(x) | {"p": _log_mean(x)})
        found |= {"p": found["p"] - found["elpd"], "count": self.binding.counts(rows)}
        return pd.DataFrame(found, index=rows.index)

    def with_log_likelihood(self) -> Any:
        """`idata` with each observation's log likelihood, for ArviZ's `loo` and `compare`."""
        from sdtjax.engine.results.arviz_bridge import inference_data

        rows = self.binding.table
        counts = np.rint(self.binding.counts(rows)).astype(int)
        if counts.sum() * self.draws.coefficients[..., 0].size > _MOST_POINTWISE:
            raise InputError(f"That is over {_MOST_POINTWISE:,} numbers. loo() needs far fewer.")
        values = self._in_chunks(rows.iloc[np.arange(len(rows)).repeat(counts)], lambda x: x)
        pointwise = xr.Dataset({"response": (("chain", "draw", "observation"), values)})
        return inference_data(self._groups() | {"log_likelihood": pointwise})


def _log_mean(log_likelihood: np.ndarray) -> np.ndarray:
    return logsumexp(log_likelihood, axis=(0, 1)) - np.log(log_likelihood[..., 0].size)


def _problems(stats: Any) -> list[str]:
    problems = []
    if stats["chains"] < 2:
        problems.append("One chain cannot show whether it converged. Pass chains=4.")
    elif not stats["r_hat"] <= _MOST_R_HAT:
        problems.append(
            f"DO NOT TRUST these draws: the chains disagree (R-hat up to {stats['r_hat']:.3f}, "
            f"above {_MOST_R_HAT}). Double draws= and warmup=. If it stays, the data allow several "
            "answers: fix or share the parameters with a high r_hat, or narrow their priors."
        )
    if not stats["ess"] >= _LEAST_ESS:
        problems.append(
            f"Some estimates rest on only {stats['ess']:.0f} effective draws, and intervals need "
            f"{_LEAST_ESS}. Raise draws=."
        )
    if stats["divergences"] > MOST_DIVERGENT * stats["draws"]:
        problems.append(
            f"{stats['divergences']} draws diverged, so part of the posterior may be missing. "
            "Pass target_accept=0.97, or narrow the priors."
        )
    return problems
