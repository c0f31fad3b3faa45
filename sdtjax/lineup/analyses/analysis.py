"""What every lineup analysis returns: a table, any tests, and a plot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from sdtjax.engine.display import Block, Printable
from sdtjax.engine.plotting import PALETTE, axes, literal, style
from sdtjax.errors import InputError
from sdtjax.lineup.analyses.cells import ratio
from sdtjax.lineup.analyses.tally import UNRATED, describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COMPARED = 30  # groups: more would make hundreds of pairs


@dataclass(frozen=True)
class Chart:
    """Which columns of a table to draw. Without `x`, each row is one labelled point."""

    x: str | None
    y: str
    xlabel: str
    ylabel: str
    series: tuple[str, ...] = ()
    is_roc: bool = False
    is_smooth: bool = False  # a line with a band, and no markers
    is_joined: bool = True


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Printable):
    """`table` has the estimates, with intervals in the columns that end in `lower` and `upper`."""

    title: str
    table: pd.DataFrame
    chart: Chart
    notes: Sequence[str] = ()
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)

    def blocks(self) -> list[Block]:
        return [self.title, self.table, self.tests, "\n".join(self.notes)]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Data are points with error bars, and a model is a line with a band.

        Pass one result's axes to another to overlay them: groups keep their colours.
        """
        ax = axes(ax)
        draw = _draw_curves if self.chart.x else _draw_points
        draw(ax, self.table, self.chart)
        ax.set(xlabel=literal(self.chart.xlabel), ylabel=self.chart.ylabel)
        return ax


def interval(replicates: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Percentile limits from [estimate, *replicates], widened to hold the estimate."""
    if not 0 < level < 1:
        raise InputError(f"level={level} is not between 0 and 1. For 95% intervals it is 0.95.")
    estimate, ordered = replicates[0], np.sort(replicates[1:], axis=0)
    if not len(ordered):
        return np.full_like(estimate, np.nan), np.full_like(estimate, np.nan)
    # Order statistics, not interpolation: ratios can be infinite, and 0 / 0 sorts last.
    last = np.maximum(np.sum(~np.isnan(ordered), axis=0, keepdims=True) - 1, 0)
    lower, upper = (
        np.take_along_axis(ordered, np.rint(last * share).astype(int), axis=0)[0]
        for share in ((1 - level) / 2, (1 + level) / 2)
    )
    return np.minimum(lower, estimate), np.maximum(upper, estimate)


def tabulate(
    groups: pd.DataFrame,
    within: Mapping[str, Any],
    measures: Mapping[str, np.ndarray],
    level: float,
    plain: Mapping[str, np.ndarray] | None = None,
) -> pd.DataFrame:
    """A row for each group and entry of `within`, from measures [replicate, group, entry].

    `plain` columns are [group, entry], and get no interval.
    """
    entries = pd.DataFrame(within) if within else pd.DataFrame(index=[0])
    if clash := {*entries, *measures, *(plain or {})}.intersection(groups):
        raise InputError(f'The result has its own column "{clash.pop()}". Rename yours.')
    table = groups.merge(entries, how="cross")
    for name, values in (plain or {}).items():
        table[name] = np.ravel(values)
    for name, replicates in measures.items():
        table[name] = replicates[0].ravel()
        table[f"{name}_lower"], table[f"{name}_upper"] = map(np.ravel, interval(replicates, level))
    return table


def compare_groups(
    groups: pd.DataFrame, replicates: np.ndarray, level: float, statistic: str = "D"
) -> pd.DataFrame:
    """Each pair's difference in [replicate, group] over its standard error, as a normal test."""
    if len(replicates) == 1 or not 1 < len(groups) <= _MOST_COMPARED:
        return pd.DataFrame()
    first, second = np.array(list(combinations(range(len(groups)), 2))).T
    differences = replicates[:, first] - replicates[:, second]
    error = np.ma.masked_invalid(differences[1:]).std(axis=0, ddof=1).filled(np.nan)
    z = ratio(differences[0], np.where(error > 1e-12, error, np.nan))
    lower, upper = interval(differences, level)
    names = np.array([describe(group) for group in groups.to_dict("records")])
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "difference": differences[0],
            "lower": lower,
            "upper": upper,
            "se": error,
            statistic: z,
            "p": 2 * ndtr(-np.abs(z)),
        }
    )


def show_legend(ax: Axes, title: str | None = None) -> None:
    """A legend in which an overlaid series does not repeat its label."""
    handles, labels = ax.get_legend_handles_labels()
    if once := dict(zip(labels, handles, strict=True)):
        ax.legend(once.values(), once.keys(), title=title, frameon=False, fontsize="small")


def _finite(table: pd.DataFrame, name: str) -> tuple[np.ndarray, ...]:
    """A measure and its limits. What cannot be drawn is NaN."""
    values = table.reindex(columns=[name, f"{name}_lower", f"{name}_upper"]).to_numpy(dtype=float)
    return tuple(np.where(np.isfinite(values), values, np.nan).T)


def _label(values: Sequence[object]) -> str:
    return literal(", ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in values))


def _draw_curves(ax: Axes, table: pd.DataFrame, chart: Chart) -> None:
    table = table[table[chart.x] != UNRATED]  # it has no place on an ordered axis
    series = list(table.groupby(list(chart.series), sort=False)) if chart.series else [((), table)]
    is_numeric = pd.api.types.is_numeric_dtype(table[chart.x])
    ticks = pd.Index(table[chart.x].unique())
    is_crowded = len(series) > len(PALETTE)
    for index, (key, rows) in enumerate(series):
        look = style(index, len(series))
        label = _label(key) if key and not is_crowded and rows[chart.y].notna().any() else None
        x = rows[chart.x].to_numpy() if is_numeric else ticks.get_indexer(rows[chart.x])
        y, lower, upper = _finite(rows, chart.y)
        if chart.is_roc:
            x, y, lower, upper = (np.append(0, values) for values in (x, y, lower, upper))
        if chart.is_smooth:
            ax.plot(x, y, label=label, **{**look, "marker": "" if len(x) > 1 else "_"})
            if not is_crowded:
                ax.fill_between(x, lower, upper, color=look["color"], alpha=0.18, linewidth=0)
            continue
        if not is_numeric:
            x = x + 0.3 * ((index + 0.5) / len(series) - 0.5)
        shown = slice(1 if chart.is_roc else 0, None)
        line = ":" if chart.is_joined else ""
        ax.plot(x, y, label=label, linewidth=0.9, linestyle=line, ms=4, markevery=shown, **look)
        if not is_crowded:
            ax.vlines(x, lower, upper, color=look["color"], linewidth=0.8, alpha=0.6)
    if chart.is_roc:
        ax.axline((0, 0), slope=1, color="0.6", linewidth=0.8, linestyle="--", zorder=0)
    if not is_numeric:
        _set_ticks(ax, [literal(tick) for tick in ticks])
    elif pd.api.types.is_integer_dtype(table[chart.x]):
        ax.locator_params(axis="x", integer=True)
    show_legend(ax, literal(", ".join(chart.series)))


def _draw_points(ax: Axes, table: pd.DataFrame, chart: Chart) -> None:
    y, lower, upper = _finite(table, chart.y)
    ax.vlines(np.arange(len(y)), lower, upper, color=PALETTE[0])
    ax.plot(y, linestyle="", marker="_" if chart.is_smooth else "o", color=PALETTE[0])
    keys = table[list(chart.series)].to_numpy(dtype=object)
    _set_ticks(ax, [_label(key) or "all lineups" for key in keys])


def _set_ticks(ax: Axes, labels: list[str]) -> None:
    step = -(-len(labels) // 25)
    is_tight = max(map(len, labels)) * len(labels) > 42
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(labels), step), labels[::step], **(turn if is_tight else {}))
    ax.set_xlim(-0.5, len(labels) - 0.5)
