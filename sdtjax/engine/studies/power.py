"""How many observations a test needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Values
from sdtjax.engine.display import Block, Printable
from sdtjax.engine.model import Model
from sdtjax.engine.results.quantities import slopes
from sdtjax.engine.results.scenario import Scenario
from sdtjax.engine.studies import plots
from sdtjax.engine.studies.recovery import check_replications
from sdtjax.engine.studies.replication import Folder, Study, Work
from sdtjax.engine.studies.truth import true_values
from sdtjax.errors import InputError, check_count, check_share


@runtime_checkable
class DirectTest(Protocol):
    """A test that needs no fit, such as `lineup.PartialAUCTest`."""

    def p_values(self, truth: Scenario, size: int, replications: int, seed: int) -> np.ndarray:
        """Of simulated studies with `size` observations. NaN where there is no test."""


def power(
    model: Model,
    design: Any,
    params: Any,
    test: Any,
    sizes: Sequence[int] | None = None,
    replications: int = 1000,
    seed: int = 0,
    *,
    alpha: float = 0.05,
    folder: Folder = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> PowerCurve:
    """The share of simulated studies in which `test` is significant, at each of `sizes`.

    Args:
        params: The true values, as `recover` takes them.
        test: A parameter's name, for a likelihood-ratio test that its formula is not needed; a
            simpler `Model`; (parameter, term) or (parameter, term, other term), for a Wald test of
            a coefficient or a difference; a function as in `derive`, for a Wald test that it is 0;
            or `lineup.PartialAUCTest`.
        sizes: Total numbers of observations, shared out in the design's proportions.
    """
    check_share("alpha", alpha)
    check_replications(replications, len(model.family.parameters()) ** 2)
    source, truth = true_values(model, design, params, replications, seed)
    work, rows = Work(folder, executor, progress), []
    run = _runner(model, source, truth, test, work)
    if sizes is None:
        sizes = [round(source.counts(source.table).sum())]
    for size in sorted(check_count("Each size", size) for size in sizes):
        p = run(size, seed)
        share = float(np.mean(p < alpha))
        rows.append((size, share, *_wilson(share, replications), np.isnan(p).sum()))
    table = pd.DataFrame(rows, columns=["size", "power", "lower", "upper", "not_converged"])
    return PowerCurve(table, alpha, replications)


def _runner(
    model: Model, source: Binding, truth: np.ndarray, test: Any, work: Work
) -> Callable[[int, int], np.ndarray]:
    """From a size and a seed to each data set's p value, which is NaN if a fit failed."""
    if isinstance(test, DirectTest):
        if (truth != truth[0]).any():
            raise InputError("This test takes one set of true values, and no ranges.")
        scenario = Scenario(source, Values(truth[:1]))
        return lambda size, seed: test.p_values(scenario, size, len(truth), seed)
    if isinstance(test, str | Model):
        null = _without(model, test) if isinstance(test, str) else test
        full, simple = Study.each(source, [model, null])
        df = full.target.layout.size - simple.target.layout.size
        if df < 1:
            raise InputError("The model has no more parameters than the one it is tested against.")

        def by_likelihood_ratio(size: int, seed: int) -> np.ndarray:
            one, other = (
                each.resized(size).run(truth, (seed, size), work) for each in (full, simple)
            )
            p = chdtrc(df, np.maximum(2 * (one.loglik - other.loglik), 0))
            return np.where(one.converged & other.converged, p, np.nan)

        return by_likelihood_ratio

    function, (full,) = _as_function(test), Study.each(source, [model])

    def by_wald(size: int, seed: int) -> np.ndarray:
        found = full.resized(size).run(truth, (seed, size), work, covariance=True)
        _, value, slope = slopes(function, full.target, found.estimate)
        if value.shape[1] != 1:
            raise InputError(
                "A Wald test takes one number. Name one term, or pass a simpler Model."
            )
        variance = np.einsum("dqi,dij,dqj->d", slope, found.covariance, slope)
        return chdtrc(1, value[:, 0] ** 2 / np.where(variance > 0, variance, np.nan))

    return by_wald


def _without(model: Model, name: str) -> Model:
    """The model in which `name` does not vary, or has its usual value if it did not."""
    parameter, formula = model.parameter(name), model.formulas.get(name)
    if formula is not None and formula.common is not None and parameter.intercept:
        return model.update(f"{name} ~ 1")
    usual = parameter.neutral if parameter.fixed is None else parameter.fixed
    if usual is None:
        raise InputError(
            f'{name} has no effect to test. Give it a formula, such as "{name} ~ 0 + condition", '
            f"or pass model.update({name}=...) to test one value."
        )
    return model.update(**{name: usual})


def _as_function(test: Any) -> Callable[[Any], Any]:
    if callable(test):
        return test
    if not isinstance(test, tuple | list) or len(test) not in (2, 3):
        raise InputError(
            "test is a parameter's name, a simpler Model, (parameter, term), "
            f"(parameter, term, other term) or a function, not {test!r}."
        )
    name, first, *other = test
    return lambda p: p[name, first] - (p[name, other[0]] if other else 0)


def _wilson(share: float, count: int) -> tuple[float, float]:
    prior = 1.96**2 / count
    reach = np.sqrt(prior * share * (1 - share) + prior**2 / 4)
    return (share + prior / 2 - reach) / (1 + prior), (share + prior / 2 + reach) / (1 + prior)


@dataclass(frozen=True, repr=False, eq=False)
class PowerCurve(Printable):
    table: pd.DataFrame
    alpha: float
    replications: int

    def needed(self, power: float = 0.8) -> int | None:
        """The size that gives this power, or None if no size shows an effect.

        The probit of power is nearly straight in the square root of size: this interpolates it
        between sizes, and extends it from the nearest size beyond them.
        """
        target, rows = ndtri(check_share("power", power)), self.table
        if not (rows["lower"] > 2 * self.alpha).any():
            return None
        margin = 0.5 / self.replications
        z = np.maximum.accumulate(ndtri(rows["power"].clip(margin, 1 - margin).to_numpy()))
        roots, at_zero = np.sqrt(rows["size"].to_numpy()), ndtri(self.alpha / 2)
        if target > z[-1]:
            return int(np.ceil((roots[-1] * (target - at_zero) / (z[-1] - at_zero)) ** 2))
        return int(np.ceil(np.interp(target, [at_zero, *z], [0, *roots]) ** 2))

    def plot(self, ax: Any = None) -> Any:
        return plots.power_curve(self.table, self.alpha, ax)

    def blocks(self) -> list[Block]:
        size, sizes = self.needed(), self.table["size"]
        verdict = "No size here shows an effect."
        if size is not None:
            beyond = "" if sizes.min() <= size <= sizes.max() else ", beyond the sizes tried"
            verdict = f"80% power needs about {size:,} observations{beyond}."
        return [
            f"Power at alpha = {self.alpha:g}, from {self.replications:,} studies of each size. "
            "A fit that did not converge counts as not significant.",
            self.table,
            verdict,
        ]
