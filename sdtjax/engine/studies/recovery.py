"""Recovery studies: can a design tell the true values, or the true model?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.rows import take
from sdtjax.engine.display import Block, Printable
from sdtjax.engine.fitting.estimation import Estimate, Status
from sdtjax.engine.model import Model
from sdtjax.engine.results.fit import criteria_columns, estimate_columns
from sdtjax.engine.studies import plots
from sdtjax.engine.studies.replication import Folder, Study, Work
from sdtjax.engine.studies.truth import true_values
from sdtjax.errors import InputError, check_count, check_option

MAX_ESTIMATES = 100_000_000


def recover(
    model: Model,
    design: Any,
    truth: Any = None,
    *,
    replications: int = 1000,
    seed: int = 0,
    folder: Folder = None,
    executor: Executor | None = None,
    progress: bool = True,
    chunk: int | None = None,
) -> Recovery:
    """Simulate `design` many times, and fit `model` to each data set.

    Args:
        truth: A mapping as in `Model.at`, in which a tuple (low, high) is a uniform range; a
            DataFrame with a column for each parameter, whose rows are used in turn; or a fit,
            whose groups are used in turn. By default, draws from the model's priors.
        folder: Where each chunk is saved, so that the same call resumes after a kill.
        executor: Runs the chunks, of `chunk` data sets each, on its workers.
    """
    check_replications(replications, len(model.family.parameters()))
    source, coefficients = true_values(model, design, truth, replications, seed)
    (study,) = Study.each(source, [model])
    found = study.run(coefficients, (seed,), Work(folder, executor, progress, chunk))
    return Recovery(study.target, _as_fitted(source, study.target, coefficients), found)


def check_replications(replications: int, parameters: int) -> None:
    if check_count("replications", replications) * parameters > MAX_ESTIMATES:
        raise InputError(f"replications may be at most {MAX_ESTIMATES // parameters:,} here.")


def _as_fitted(source: Binding, target: Binding, coefficients: np.ndarray) -> np.ndarray:
    """The true values of what the fitted model reports."""
    reported = source.layout.report(coefficients, source.constants)
    true = {block.name: block.of(reported) for block in source.layout.blocks}
    true |= {
        name: np.tile(value, (len(reported), 1, 1))
        for name, value in source.constants.fixed.items()
    }
    return target.layout.join(lambda block: true[block.name], reported)


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Printable):
    binding: Binding
    true: np.ndarray  # [data sets, coefficients]
    found: Estimate

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each data set and parameter."""
        (count, size), labels = self.true.shape, self.binding.labels
        columns: dict[str, Any] = {"dataset": np.arange(count, dtype=np.int32).repeat(size)}
        for name in ("parameter", "term"):
            codes, values = pd.factorize(labels[name])
            columns[name] = pd.Categorical.from_codes(
                np.tile(codes.astype(np.int16), count), values
            )
        columns |= {"true": self.true.ravel(), **estimate_columns(self.binding.layout, self.found)}
        columns["status"] = pd.Categorical.from_codes(self.found.status.ravel(), Status.names())
        return pd.DataFrame(columns | {"converged": self.found.converged.repeat(size)}, copy=False)

    @property
    def converged(self) -> float:
        """The share of fits that converged."""
        return float(self.found.converged.mean())

    def summary(self) -> pd.DataFrame:
        """Over the fits that converged. `coverage` is of those that gave a 95% interval."""
        size, rows = self.true.shape[1], []
        for index in range(size):
            own = self.table.iloc[index::size]
            counts = np.bincount(self.found.status[:, index], minlength=len(Status))
            own = own[own["converged"]]
            error, spanned = own["estimate"] - own["true"], own[own["se"].notna()]
            varies = own["true"].std() > 1e-12 and own["estimate"].std() > 0
            rows.append(
                {
                    "bias": error.mean(),
                    "rmse": (error**2).mean() ** 0.5,
                    "correlation": own["estimate"].corr(own["true"]) if varies else np.nan,
                    "coverage": spanned["true"].between(spanned["lower"], spanned["upper"]).mean(),
                    **{status.name.lower(): counts[status] for status in list(Status)[1:]},
                }
            )
        return pd.concat([self.binding.labels[["parameter", "term"]], pd.DataFrame(rows)], axis=1)

    def _shown(self) -> tuple[list[str], np.ndarray, Estimate]:
        names = [
            name if term == "Intercept" else f"{name} {term}"
            for name, term, _ in self.binding.labels.to_numpy()
        ]
        shown = slice(plots.MOST_POINTS)
        return names, self.true[shown], take(self.found, shown)

    def plot(self, ax: Any = None) -> Any:
        """Estimates against true values, one panel for each parameter."""
        names, true, found = self._shown()
        return plots.recovered(names, true, found.estimate, found.converged, ax)

    def plot_tradeoffs(self, ax: Any = None) -> Any:
        """Rank correlations between the errors of parameters: which stand in for each other."""
        names, true, found = self._shown()
        errors = pd.DataFrame((found.estimate - true)[found.converged], columns=names)
        return plots.matrix(errors.corr("spearman"), ax, "Correlation of errors", signed=True)

    def blocks(self) -> list[Block]:
        count, failed = len(self.true), int((~self.found.converged).sum())
        return [
            f"Recovery of {self.binding.model.describe()}",
            f"{count:,} data sets of {self.found.n[0]:,.0f} observations. "
            f"{failed:,} fits did not converge, and are left out of bias, RMSE and coverage.",
            self.summary(),
        ]


def recover_models(
    models: Mapping[str, Model],
    design: Any,
    truth: Mapping[str, Any] | None = None,
    *,
    criterion: str = "bic",
    replications: int = 200,
    seed: int = 0,
    folder: Folder = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> ModelRecovery:
    """Simulate from each model, fit all of them, and count which wins by "aic" or "bic".

    `truth` has, under each model's name, what `recover` takes.
    """
    check_option("criterion", criterion, ("aic", "bic"))
    check_replications(replications, len(models) ** 2)
    if truth is not None and set(truth) != set(models):
        raise InputError(f"truth needs true values under each name: {', '.join(models)}.")
    work, parts = Work(folder, executor, progress), []
    for index, (name, model) in enumerate(models.items()):
        source, values = true_values(model, design, truth and truth[name], replications, seed)
        for fitted, study in zip(models, Study.each(source, models.values()), strict=True):
            found = study.run(values, (seed, index), work)
            columns = {"true_model": name, "dataset": np.arange(replications), "model": fitted}
            columns |= {"loglik": found.loglik, **criteria_columns(found.loglik, found.k, found.n)}
            parts.append(pd.DataFrame(columns | {"converged": found.converged}))
    return ModelRecovery(pd.concat(parts, ignore_index=True), list(models), criterion)


@dataclass(frozen=True, repr=False, eq=False)
class ModelRecovery(Printable):
    table: pd.DataFrame  # one row for each data set and fitted model
    names: Sequence[str]
    criterion: str

    @property
    def confusion(self) -> pd.DataFrame:
        """For each true model (rows), the share of its data sets that each model wins."""
        count = len(self.names)
        scores = self.table[self.criterion].fillna(np.inf).to_numpy().reshape(count, count, -1)
        wins = scores.argmin(axis=1)[:, None] == np.arange(count)[:, None]
        index, columns = (pd.Index(self.names, name=name) for name in ("true model", "best fit"))
        return pd.DataFrame(wins.mean(axis=2), index, columns)

    def plot(self, ax: Any = None) -> Any:
        return plots.matrix(self.confusion, ax, "Share of data sets", signed=False)

    def blocks(self) -> list[Block]:
        failed = int((~self.table["converged"]).sum())
        return [
            f"Share of data sets that each model wins by {self.criterion.upper()}",
            self.confusion.rename_axis(columns=None).reset_index(),
            f"{failed:,} of {len(self.table):,} fits did not converge, and compete as they ended.",
        ]
