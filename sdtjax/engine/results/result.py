"""What follows from a model with values, whether they were given, fitted or sampled."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from sdtjax import tables
from sdtjax.engine import evaluation
from sdtjax.engine.binding.bound import Binding, is_data
from sdtjax.engine.binding.layout import Inputs, Values
from sdtjax.engine.binding.rows import distinct, take
from sdtjax.engine.display import Printable
from sdtjax.engine.family import Categorical, Family
from sdtjax.errors import InputError, check_count, check_seed
from sdtjax.tables.exclusion import is_usable, left_out

if TYPE_CHECKING:
    from sdtjax.engine.model import Model

_MOST_PLOTTED_LEVELS = 12
_PLOTTED_ROWS = 200_000


class Result(Printable):
    """A method that takes a `table` uses the result's own rows if it is given none."""

    binding: Binding

    @abstractmethod
    def values(self) -> Values:
        """The central values."""

    @abstractmethod
    def draw_values(self, draws: int, seed: int) -> Values:
        """Values that reflect their uncertainty, along a new first axis."""

    def _has_values(self) -> np.ndarray:
        """For each member."""
        return np.ones(len(self.binding.members.keys), bool)

    @property
    def model(self) -> Model:
        return self.binding.model

    @property
    def family(self) -> Family:
        """The family, with what it learned from the table."""
        return self.binding.family

    @property
    def table(self) -> pd.DataFrame:
        """Every row that the model was given, with the reasons for exclusion."""
        return self.binding.data

    @property
    def exclusions(self) -> pd.DataFrame:
        return tables.exclusions(self.table)

    def notes(self) -> str:
        """The coding that was assumed, and the rows that were left out."""
        return "\n".join(filter(None, [*tables.notes(self.table), left_out(self.table)]))

    def _screen(self, table: Any, responses: bool = False) -> pd.DataFrame:
        """All of the rows, with a reason for each that this result cannot describe."""
        rows = self.table if table is None else self.binding.screen(table, responses)
        if self._has_values().all():
            return rows
        used, lacking = is_usable(rows), np.zeros(len(rows), bool)
        lacking[used] = ~self._has_values()[self.binding.members.index(rows[used])]
        return tables.exclude(rows, lacking, "no estimate")

    def _design(self, table: Any) -> pd.DataFrame:
        rows = tables.usable(self._screen(table))
        if not len(rows):
            raise InputError("No row has estimates, so there is nothing to predict.")
        return self.binding.design(rows)

    def _evaluate(
        self, job: evaluation.Job, inputs: Inputs, values: Values | None = None, **more: Any
    ) -> Any:
        values = take(self.values(), None) if values is None else values
        layout, constants = self.binding.layout, self.binding.constants
        return evaluation.over_rows(job, layout, constants, values, inputs, **more)

    def _conditions(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The distinct conditions among `rows`, with the number of observations in `count`."""
        conditions, counts = self._tally(rows)
        # Among trials, a column of that name may be a predictor, such as a number of dots.
        return conditions.assign(**{"trials" if "count" in conditions else "count": counts})

    def _tally(self, rows: pd.DataFrame, keep: Sequence[str] = ()) -> tuple[pd.DataFrame, Any]:
        wanted = dict.fromkeys([*keep, *self.binding.predictors, *self.family.conditions])
        names = [name for name in wanted if name in rows]
        codes = [pd.factorize(rows[name], sort=True)[0] for name in names]
        index, first = distinct([np.zeros(len(rows)), *codes])
        order = np.lexsort([first, *(code[first] for code in reversed(codes))])
        counts = np.bincount(index, self.binding.counts(rows))
        return rows.iloc[first[order]][names].reset_index(drop=True), counts[order]

    def parameters(self, table: Any = None) -> dict[str, np.ndarray]:
        """Every parameter's natural value in each usable row.

        Rows are the first axis. A formula that uses the family's axis adds it, and then comes
        the length of a vector.
        """
        found = take(
            self._evaluate(evaluation.PARAMETERS, self.binding.inputs(self._design(table))), 0
        )
        return {
            each.name: value[:, 0] if each.axis and value.shape[1] == 1 else value
            for each in self.family.parameters()
            for value in [found[each.name]]
        }

    def predict(self, table: Any = None) -> pd.DataFrame:
        """Predictions, without guesses, for each usable row of `table` or else each condition."""
        rows = self._design(table)
        if table is None:
            rows = self._conditions(rows)
        inputs = self.binding.inputs(rows)
        index, first = distinct(inputs)
        found = self._evaluate(evaluation.PREDICT, take(inputs, first))
        return rows.assign(**{name: x[0, index] for each in found for name, x in each.items()})

    def log_prob(self, table: Any = None) -> pd.Series:
        """Each row's log probability or density, times its `count`. NaN where it is excluded."""
        if table is None and not is_data(self.family, self.table):
            raise InputError("A design has no responses to score. Pass a table of data.")
        screened = self._screen(table, responses=True)
        rows, values = tables.usable(screened), np.full(len(screened), np.nan)
        if len(rows):
            values[is_usable(screened)] = self._log_prob(rows) * self.binding.counts(rows)
        return pd.Series(values, index=screened.index, name="log_prob")

    def _log_prob(self, rows: pd.DataFrame) -> np.ndarray:
        return self._pointwise(rows, None)[0]

    def _pointwise(self, rows: pd.DataFrame, values: Values | None) -> np.ndarray:
        """[draws, rows], for one observation of each row."""
        both = self.binding.inputs(rows), self.family.encode(rows)
        index, first = distinct(both)
        inputs, response = take(both, first)
        return self._evaluate(evaluation.LOG_PROB, inputs, values, response=response)[:, index]

    def simulate(self, table: Any = None, *, seed: int = 0, guesses: bool = True) -> pd.DataFrame:
        """New responses at the central values, with one row for each observation."""
        job = evaluation.simulation(self.family, with_noise=guesses)
        return self._simulate(job, self._design(table), None, check_seed(seed))

    def predictive(self, draws: int = 100, seed: int = 0, table: Any = None) -> pd.DataFrame:
        """`draws` simulated studies without guesses, each at a draw of the values, by `draw`."""
        values = self.draw_values(check_count("draws", draws), check_seed(seed))
        job = evaluation.simulation(self.family, with_noise=False)
        stacked = self._simulate(job, self._design(table), values, seed)
        return stacked.assign(draw=np.arange(draws).repeat(len(stacked) // draws))

    def _simulate(
        self, job: evaluation.Job, design: pd.DataFrame, values: Values | None, seed: int
    ) -> pd.DataFrame:
        draws = 1 if values is None else len(values.coefficients)
        counts = np.rint(self.binding.counts(design)).astype(int)
        if counts.sum() * draws > tables.limits.MAX_ROWS:
            raise InputError(
                f"That is {counts.sum() * draws:,} simulated rows, and the limit is "
                f"{tables.limits.MAX_ROWS:,}. Ask for fewer draws, or use a smaller design."
            )
        index = np.repeat(np.arange(len(design)), counts)
        found = self._evaluate(job, take(self.binding.inputs(design), index), values, seed=seed)
        if not np.array_equal(counts, np.ones(len(design))):
            design = design.drop(columns="count")
        rows = design.iloc[np.tile(index, draws)].reset_index(drop=True)
        response = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), found)
        return self.family.decode(rows, response)

    def expected(
        self, table: Any = None, *, keep: Sequence[str] = (), draws: int = 0, seed: int = 0
    ) -> pd.DataFrame:
        """The expected `count` of each outcome in each condition, split further by `keep`.

        With `draws`, one such table for each draw of the values, by `draw`.
        """
        if not isinstance(self.family, Categorical):
            raise InputError(f"{self.family.describe()} has no counts. Use predict or simulate.")
        rows, counts = self._tally(self._design(table), keep)
        values = self.draw_values(draws, seed) if draws else None
        p = self._evaluate(evaluation.PROBABILITIES, self.binding.inputs(rows), values)
        row, outcome = np.nonzero((p > 1e-200).any(axis=0))
        cells = self.family.decode(rows.assign(count=counts).iloc[row], outcome)
        stacked = cells.iloc[np.tile(np.arange(len(cells)), len(p))].reset_index(drop=True)
        stacked["count"] = (p * counts[:, None])[:, row, outcome].ravel()
        return stacked.assign(draw=np.arange(draws).repeat(len(cells))) if draws else stacked

    def plot(self, ax: Any = None, by: str | Sequence[str] | None = None, seed: int = 0) -> Any:
        """The data with the model's predictions, split `by` columns: by default, its factors."""
        observed = self._screen(None) if is_data(self.family, self.table) else self.simulate()
        if by is None:
            levels = {name: observed[name].nunique() for name in self.binding.predictors}
            by = [name for name, count in levels.items() if 1 < count <= _MOST_PLOTTED_LEVELS]
        by = [by] if isinstance(by, str) else list(by)
        draws = int(np.clip(_PLOTTED_ROWS // len(self.binding.table), 20, 200))
        if self.family.plots_counts:
            predicted = self.expected(keep=by, draws=200, seed=seed)
        else:
            most = max(1, tables.limits.MAX_ROWS // 4 // len(self.binding.table))
            predicted = self.predictive(min(draws, most), seed)
        return self.family.plot(observed, predicted, ax, by)


class Inference(Result):
    """A result that was estimated from data."""

    @property
    @abstractmethod
    def converged(self) -> bool: ...

    @abstractmethod
    def problems(self) -> list[str]:
        """Why the result is not to be trusted, and what to do."""

    @abstractmethod
    def derive(self, function: Callable[[Any], Any], level: float = 0.95) -> pd.DataFrame:
        """Any function of the parameters, with an interval.

        `function` gets `p`, where `p["mu"]` is a number, or an array over the terms as `params`
        lists them, and `p["v", term]` is one term, named in full or by its level. It returns a
        number, an array or a dictionary.
        """

    def contrast(
        self, parameter: str, first: Any, second: Any, level: float = 0.95
    ) -> pd.DataFrame:
        """The difference between two terms of a parameter, with an interval."""
        name = f"{parameter}: {first} - {second}"
        return self.derive(lambda p: {name: p[parameter, first] - p[parameter, second]}, level)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file, which `sdtjax.load` opens."""
        from sdtjax.engine.saving.storage import save

        save(self, path)
