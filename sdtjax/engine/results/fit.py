"""Maximum likelihood estimates, as tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Layout, Values
from sdtjax.engine.display import Block
from sdtjax.engine.fitting.estimation import Estimate, Status, intervals
from sdtjax.engine.results.quantities import slopes
from sdtjax.engine.results.result import Inference
from sdtjax.errors import check_share

_EXPLANATIONS = {
    Status.BOUND: "bound: the estimate is at the end of its range, and has no standard error.",
    Status.UNIDENTIFIED: (
        "unidentified: other values fit these data as well, or a rate of 0 or 1 pushes it without "
        "end. Fix the parameter, or share it."
    ),
}


def normal_limit(level: float) -> float:
    return NormalDist().inv_cdf(0.5 + check_share("level", level) / 2)


def estimate_columns(layout: Layout, found: Estimate, level: float = 0.95) -> dict[str, Any]:
    """The columns from `estimate` on, for estimates [fits, coefficients]."""
    lower, upper = intervals(layout, found.estimate, found.se, normal_limit(level))
    # The search stops just short of a bound.
    on_bound = (found.status == Status.BOUND) & ~layout.each(lambda b: b.parameter.link.ordered)
    estimate = np.where(on_bound, found.estimate.round(5), found.estimate)
    columns = {"estimate": estimate, "se": found.se, "lower": lower, "upper": upper}
    return {name: values.ravel() for name, values in columns.items()}


def criteria_columns(loglik: np.ndarray, k: np.ndarray, n: np.ndarray) -> dict[str, Any]:
    return {"aic": 2 * (k - loglik), "bic": k * np.log(np.maximum(n, 1)) - 2 * loglik}


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Inference):
    """Maximum likelihood estimates: one set, or one for each group under `by=`."""

    binding: Binding
    found: Estimate

    @property
    def by(self) -> tuple[str, ...]:
        return self.binding.members.columns

    def _with_groups(self, columns: dict[str, Any], each: int) -> pd.DataFrame:
        keys = self.binding.members.keys
        groups = keys.iloc[np.arange(len(keys)).repeat(each)].reset_index(drop=True)
        groups = groups.rename(columns=lambda name: f"by_{name}" if name in columns else name)
        return groups.assign(**columns)

    @cached_property
    def params(self) -> pd.DataFrame:
        """Estimates with standard errors and 95% intervals, their `scale`, and their `status`."""
        found, labels = self.found, self.binding.labels
        tiled = {name: np.tile(labels[name].to_numpy(object), len(found.n)) for name in labels}
        scale, status = tiled.pop("scale"), np.array(Status.names())[found.status.ravel()]
        numbers = estimate_columns(self.binding.layout, found)
        return self._with_groups(tiled | numbers | {"scale": scale, "status": status}, len(labels))

    @cached_property
    def stats(self) -> pd.DataFrame:
        loglik, k, n = self.found.loglik, self.found.k, self.found.n
        columns = {"loglik": loglik, "k": k, "n": n if (n % 1).any() else n.astype(int)}
        columns |= criteria_columns(loglik, k, n)
        return self._with_groups(columns | {"converged": self.found.converged}, 1)

    @property
    def converged(self) -> bool:
        """Whether every fit is at an optimum."""
        return bool(self.found.converged.all())

    def _has_values(self) -> np.ndarray:
        return np.isfinite(self.found.loglik)

    def values(self) -> Values:
        return Values(self.binding.layout.coefficients(self.found.point, self.binding.constants))

    def draw_values(self, draws: int, seed: int) -> Values:
        """From the estimates' normal approximation, kept within their bounds."""
        layout, point = self.binding.layout, self.found.point
        variances, axes = np.linalg.eigh(self.found.point_covariance)
        root = (axes * np.sqrt(variances.clip(0))[:, None]) @ axes.mT
        noise = np.random.default_rng(seed).standard_normal((draws, *point.shape))
        points = (point + np.einsum("mij,dmj->dmi", root, noise)).clip(*layout.bounds())
        return Values(layout.coefficients(points, self.binding.constants))

    def derive(self, function: Callable[[Any], Any], level: float = 0.95) -> pd.DataFrame:
        """By the delta method. What the data leave open gets no standard error."""
        names, value, slope = slopes(function, self.binding, self.found.estimate)
        variance = np.einsum("mqi,mij,mqj->mq", slope, self.found.covariance, slope)
        is_known = (variance > 0) & (np.sum((slope @ self.found.flat) ** 2, -1) <= 1e-6 * variance)
        value, se = value.ravel(), np.sqrt(np.where(is_known, variance, np.nan)).ravel()
        reach = normal_limit(level) * se
        columns = {"quantity": names * len(slope), "estimate": value, "se": se}
        columns |= {"lower": value - reach, "upper": value + reach}
        return self._with_groups(columns, len(names))

    def goodness_of_fit(
        self, bootstrap: int = 0, seed: int = 0, keep: Sequence[str] = ()
    ) -> pd.DataFrame:
        """G2 and Pearson's chi-square, for a family of counts.

        With `bootstrap` simulated and refitted data sets, p values that hold for sparse cells too.
        The cells are those that the model tells apart, split further by the columns in `keep`.
        """
        from sdtjax.engine.studies.goodness import goodness_of_fit

        return self._with_groups(
            goodness_of_fit(self, [keep] if isinstance(keep, str) else keep, bootstrap, seed), 1
        )

    def problems(self) -> list[str]:
        """Why some fits did not converge, and what to do."""
        found, members = self.found, self.binding.members
        too_few, impossible = found.n <= self.binding.layout.size, np.isneginf(found.loglik)
        causes = {
            "there are no more observations than parameters": too_few,
            "some responses are impossible under the fixed values. Free them": impossible
            & ~too_few,
            "the search found no peak, as when the data push a parameter without end. "
            "Fix or share the parameters that look extreme": ~(
                found.converged | too_few | impossible
            ),
        }
        sentences = []
        for cause, mask in causes.items():
            if mask.any():
                who = [str(label) for label in np.array(members.labels())[mask]] if self.by else []
                named = f" for {members.name} {', '.join(who[:20])}" if who else ""
                sentences.append(f"NOT CONVERGED{named}{' and more' * (len(who) > 20)}: {cause}.")
        return sentences

    def blocks(self) -> list[Block]:
        usual = {"scale": "natural", "status": "ok"}
        plain = [name for name, value in usual.items() if (self.params[name] == value).all()]
        remarks = [text for status, text in _EXPLANATIONS.items() if status in self.found.status]
        return [
            f"Maximum likelihood fit of {self.model.describe()}",
            self.notes(),
            self.params.drop(columns=plain),
            "\n".join(remarks),
            self.stats,
            "\n".join(self.problems()),
        ]
