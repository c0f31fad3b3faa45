"""Observed and predicted trials side by side: one summary of both, drawn as marks and as lines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdtjax import diffusion
from sdtjax.errors import InputError, suggest
from sdtjax.tables import rating_labels, usable

from .drawing import group_label
from .source import By, Source, columns_named, has, is_fitted, own_trials

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWS = 30
_BAND = (0.025, 0.975)
_RESPONSES = ("rt", "correct", "choice", "rating", "confidence", "confidence_rt")
_FEWEST_EACH = 20  # subjects with fewer trials, such as witnesses, are pooled
_OUTCOMES = {"correct": ("wrong", "correct"), "choice": ("lower", "upper")}

# Takes trials and the columns that split them, and gives a table indexed by those and by points.
Summary = Callable[[pd.DataFrame, list[str]], pd.DataFrame]


@dataclass(frozen=True)
class Comparison:
    """Trials cut down to responses, `outcome`, `draw`, `person` and a code per `by` column."""

    observed: pd.DataFrame
    predicted: pd.DataFrame | None
    levels: dict[str, pd.Index]  # of each `by` column
    outcomes: tuple[str, str]
    ratings: list[str]
    missed: list[float]  # the shares that passed a deadline: observed, then predicted

    @classmethod
    def of(
        cls, source: Source, predicted: pd.DataFrame | None, by: By, outcome: str | None = None
    ) -> Comparison:
        if is_fitted(source):
            table = own_trials(source)
            predicted = source.predictive(draws=_DRAWS, seed=0) if predicted is None else predicted
        else:
            table = diffusion.read(source)
        observed = usable(table)
        if observed.empty:
            raise InputError('Every trial is excluded: column "excluded" says why.')
        names = columns_named(observed, by)
        if predicted is not None:
            predicted = predicted if "excluded" in predicted else diffusion.read(predicted)
            predicted = usable(predicted)
            columns_named(predicted, names)
        tables = [observed] if predicted is None else [observed, predicted]
        possible = [name for name in _OUTCOMES if all(has(each, name) for each in tables)]
        if not possible:
            raise InputError('Observed and predicted trials share neither "correct" nor "choice".')
        if outcome not in (None, *possible):
            raise InputError(
                f'These trials cannot be split by "{outcome}". {suggest(outcome, possible)}'
            )
        split = outcome or possible[0]
        levels = {name: pd.Index(pd.factorize(observed[name], sort=True)[1]) for name in names}
        people = pd.Index(observed["subject"].unique() if "subject" in observed else [])
        if len(observed) < _FEWEST_EACH * len(people):
            people = people[:0]

        def cut(trials: pd.DataFrame, stacked: bool) -> pd.DataFrame:
            kept = {name: trials[name].to_numpy(float) for name in _RESPONSES if has(trials, name)}
            kept["outcome"] = kept[split]
            kept["draw"] = trials["draw"].to_numpy() if stacked and "draw" in trials else 0
            known = len(people) and "subject" in trials
            kept["person"] = people.get_indexer(trials["subject"]) if known else 0
            kept |= {code(name): levels[name].get_indexer(trials[name]) for name in names}
            rows = pd.DataFrame(kept)
            return rows[rows["outcome"].notna() & (rows[[*map(code, names)]] >= 0).all(axis=1)]

        return cls(
            observed=cut(observed, stacked=False),
            predicted=None if predicted is None else cut(predicted, stacked=True),
            levels=levels,
            outcomes=_OUTCOMES[split],
            ratings=[str(each) for each in rating_labels(table)] if has(table, "rating") else [],
            missed=[float(np.isinf(each["rt"]).mean()) for each in tables],
        )

    def has(self, *columns: str) -> bool:
        tables = [each for each in (self.observed, self.predicted) if each is not None]
        return all(column in table for table in tables for column in columns)

    def require(self, *columns: str) -> None:
        for column in columns:
            if not self.has(column):
                raise InputError(
                    f'This plot needs "{column}" in the observed and the predicted trials. Name '
                    "its column in diffusion.read, and use a family that models it."
                )

    def legible(self, most: int) -> list[str]:
        """As many `by` columns as make at most `most` groups: the coarsest conditions first."""
        kept: list[str] = []
        for name in sorted(
            self.levels, key=lambda name: (name == "subject", len(self.levels[name]))
        ):
            if self.observed.groupby([*map(code, [*kept, name])]).ngroups <= most:
                kept.append(name)
        return kept

    def summarise(self, summary: Summary, names: Sequence[str]) -> pd.DataFrame:
        """The observed `x` and `y` beside the predicted `x_fit`, `y_fit`, `low` and `high`."""
        keys = ["draw", *map(code, names)]
        table = summary(self.observed, keys).droplevel("draw")
        if self.predicted is None:
            return table.reset_index()
        draws = summary(self.predicted, keys).groupby(level=list(table.index.names))
        fitted = draws[["x", "y"]].mean().add_suffix("_fit")
        fitted["low"], fitted["high"] = (draws["y"].quantile(each) for each in _BAND)
        return table.join(fitted, how="outer").reset_index()

    def groups(self, table: pd.DataFrame, names: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
        """Each group's label and its rows of a summary."""
        if not names:
            return [("", table)]
        return [
            (group_label([self.levels[n][i] for n, i in zip(names, codes, strict=True)]), rows)
            for codes, rows in table.groupby([*map(code, names)])
        ]

    def caption(self, ax: Axes, title: str, names: Sequence[str]) -> None:
        """A title that owns up to the `by` columns that this panel pools."""
        pooled = [name for name in self.levels if name not in names]
        ax.set_title(
            f"{title}\npooled over {group_label(pooled)}" if pooled else title, size="medium"
        )


def code(name: str) -> str:
    """The column with the codes of a user's column, whose own name might clash with ours."""
    return f"by:{name}"


def draw_series(ax: Axes, rows: pd.DataFrame, look: dict[str, Any], upper: bool) -> None:
    """Data as marks, predictions as a line in a band. Lower outcomes are open and dashed."""
    color = look["color"]
    face = color if upper else "white"
    joined = "none" if "y_fit" in rows else "-" if upper else "--"
    ax.plot(
        rows["x"],
        rows["y"],
        linestyle=joined,
        linewidth=1,
        ms=3.5 if len(rows) > 15 else 4.5,
        mfc=face,
        **look,
    )
    if "y_fit" in rows:
        rows = rows.dropna(subset="y_fit")
        ax.plot(rows["x_fit"], rows["y_fit"], "-" if upper else "--", color=color, lw=1.2, zorder=1)
        ax.fill_between(rows["x_fit"], rows["low"], rows["high"], color=color, alpha=0.18, lw=0)
