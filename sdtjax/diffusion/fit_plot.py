"""Plots of trials against a model's predictions. Marks are data, lines and bands are the model.

Each plot takes `observed` trials with `predicted` ones, or trials alone, or a fitted result alone.
Predictions stacked with a `draw` column get a 95% band. A plot splits by as many of the `by`
columns as stay legible, pools the rest, and says so in its title.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from sdtjax.engine.plotting import PALETTE, axes, literal, panels, style
from sdtjax.errors import InputError, suggest

from .analyses.comparison import Comparison, Summary, draw_series
from .analyses.drawing import GUIDE, add_legend
from .analyses.source import By, Source

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Outcome = Literal["correct", "choice"] | None

_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_TIME_BINS = 5
_FEWEST_TRIALS = 5  # behind a point that is a quantile or a mean
_MOST_CURVES = 4
_MOST_CONDITIONS = 24
_BY_SUBJECT = {
    "rt": ("median", "median time (s)"),
    "outcome": ("mean", "proportion {}"),
    "confidence": ("mean", "mean confidence"),
}


def plot_fit(
    observed: Source, predicted: pd.DataFrame | None = None, ax: Any = None, by: By = ()
) -> list[Axes]:
    """Every panel that the columns allow. Given fewer axes than panels, it draws the first ones."""
    both = Comparison.of(observed, predicted, by)
    # Where time is set by the experimenter, as under interrogation, it has no distribution to show.
    timed = both.observed["rt"].nunique() > _MOST_CONDITIONS
    allowed: dict[Callable[[Comparison, Axes], None], bool] = {
        _times: timed,
        _quantiles: timed,
        _ratings: both.has("rating"),
        _confidence_by_time: both.has("confidence"),
        _confidence_times: both.has("rating", "confidence_rt"),
        _subjects: both.predicted is not None and (both.observed["person"].any() or not timed),
    }
    plots = [plot for plot in allowed if allowed[plot]] or [_times]
    plots = plots if ax is None else plots[: np.size(ax)]
    made = panels(ax, len(plots), columns=2 if len(plots) == 4 else 3)
    for plot, each in zip(plots, made, strict=True):
        plot(both, each)
    return made


def plot_times(
    observed: Source,
    predicted: pd.DataFrame | None = None,
    ax: Axes | None = None,
    by: By = (),
    outcome: Outcome = None,
) -> Axes:
    """Response time distributions, with wrong or lower choices mirrored below the axis.

    Here and in the other plots, `outcome` splits trials by "correct" (if known) or by "choice".
    """
    return _single(_times, Comparison.of(observed, predicted, by, outcome), ax)


def plot_quantiles(
    observed: Source,
    predicted: pd.DataFrame | None = None,
    ax: Axes | None = None,
    by: By = (),
    outcome: Outcome = None,
) -> Axes:
    """The quantile-probability plot: five time quantiles above each response's probability."""
    return _single(_quantiles, Comparison.of(observed, predicted, by, outcome), ax)


def plot_ratings(
    observed: Source,
    predicted: pd.DataFrame | None = None,
    ax: Axes | None = None,
    by: By = (),
    outcome: Outcome = None,
) -> Axes:
    """The distribution of ratings, for correct and for wrong choices."""
    return _single(_ratings, Comparison.of(observed, predicted, by, outcome), ax)


def plot_confidence_by_time(
    observed: Source,
    predicted: pd.DataFrame | None = None,
    ax: Axes | None = None,
    by: By = (),
    outcome: Outcome = None,
) -> Axes:
    """Mean confidence in each fifth of a subject's response times."""
    return _single(_confidence_by_time, Comparison.of(observed, predicted, by, outcome), ax)


def plot_confidence_times(
    observed: Source,
    predicted: pd.DataFrame | None = None,
    ax: Axes | None = None,
    by: By = (),
    outcome: Outcome = None,
) -> Axes:
    """The median time from choice to rating, at each rating."""
    return _single(_confidence_times, Comparison.of(observed, predicted, by, outcome), ax)


def plot_subjects(
    observed: Source,
    predicted: pd.DataFrame | None = None,
    ax: Axes | None = None,
    by: By = (),
    measure: Literal["outcome", "rt", "confidence"] = "outcome",
) -> Axes:
    """Predicted against observed, by subject and condition: misfits leave the diagonal."""
    if measure not in _BY_SUBJECT:
        raise InputError(f'There is no measure "{measure}". {suggest(measure, _BY_SUBJECT)}')
    both = Comparison.of(observed, predicted, by)
    if both.predicted is None:
        raise InputError("This plot needs predictions: pass predicted trials, or a fitted result.")
    return _single(lambda both, ax: _subjects(both, ax, measure), both, ax)


def _single(plot: Callable[[Comparison, Axes], None], both: Comparison, ax: Axes | None) -> Axes:
    ax = axes(ax)
    plot(both, ax)
    return ax


def _times(both: Comparison, ax: Axes) -> None:
    rt = both.observed["rt"]
    first, last = rt.quantile([0.001, 0.98])
    bins = int(np.clip(len(rt) ** 0.4, 8, 45))
    width = max(last - first, 0.05) / bins
    edges = max(first - 2 * width, 0) + width * np.arange(bins + 3)

    def densities(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        point = np.searchsorted(edges, trials["rt"], side="right") - 1
        counts = _counts(trials.assign(point=point), [*keys, "outcome"], len(edges) - 1)
        density = counts.div(trials.groupby(keys).size(), axis=0).stack() / width
        sign = 2 * density.index.get_level_values("outcome") - 1
        x = edges[density.index.get_level_values("point")] + width / 2
        return pd.DataFrame({"x": x, "y": density * sign})

    missed = ", model ".join(f"{share:.0%}" for share in both.missed)
    _curves(both, ax, densities, "Response times" + f" (missed {missed})" * any(both.missed))
    ax.axhline(0, **GUIDE)
    ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    ax.set(xlabel="Response time (s)", ylabel="Density (1/s)")


def _quantiles(both: Comparison, ax: Axes) -> None:
    def quantiles(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        times = trials.groupby([*keys, "outcome"])["rt"]
        share = times.transform("size") / trials.groupby(keys)["rt"].transform("size")
        enough = trials.assign(x=share)[times.transform("size") >= _FEWEST_TRIALS]
        table = enough.groupby([*keys, "outcome"])[["x", "rt"]].quantile(np.array(_QUANTILES))
        return table.rename(columns={"rt": "y"}).rename_axis([*keys, "outcome", "point"])

    names = both.legible(_MOST_CONDITIONS)
    # The finest column runs along each line, and a coarse one gives the colours.
    coloured = names[:1] if len(names) > 1 and len(both.levels[names[0]]) <= _MOST_CURVES else []
    along = [name for name in names if name not in coloured]
    groups = both.groups(both.summarise(quantiles, names), coloured)
    for index, (_, group) in enumerate(groups):
        look = style(index, len(groups))
        for (outcome, _), rows in group.groupby(["outcome", "point"]):
            face = look["color"] if outcome else "white"
            ax.plot(rows["x"], rows["y"], linestyle="none", ms=4, mfc=face, **look)
            if "y_fit" in rows:
                rows = rows.dropna(subset="y_fit").sort_values("x_fit")
                line = (
                    "none" if len(along) != 1 or along == ["subject"] else "-" if outcome else "--"
                )
                pen: dict[str, Any] = {"color": look["color"], "lw": 1, "zorder": 1}
                ax.plot(rows["x_fit"], rows["y_fit"], marker="_", linestyle=line, **pen)
                ax.vlines(rows["x_fit"], rows["low"], rows["high"], look["color"], alpha=0.3, lw=3)
    both.caption(ax, "Time quantiles 0.1, 0.3, ..., 0.9", names)
    ax.set(xlabel="Probability of the response", ylabel="Response time (s)", xlim=(-0.03, 1.03))
    _legend(both, ax, [label for label, _ in groups], coloured)


def _ratings(both: Comparison, ax: Axes) -> None:
    both.require("rating")

    def shares(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        rated = trials.dropna(subset="rating")
        point = rated["rating"].astype(int)
        counts = _counts(rated.assign(point=point), [*keys, "outcome"], len(both.ratings))
        share = counts.div(counts.sum(axis=1), axis=0).stack()
        return pd.DataFrame({"x": share.index.get_level_values("point"), "y": share})

    _curves(both, ax, shares, "Ratings")
    _rating_axis(both, ax)
    ax.set(ylabel="Proportion of such choices", ylim=(0, None))


def _confidence_by_time(both: Comparison, ax: Axes) -> None:
    both.require("confidence")

    def means(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        rated = trials.dropna(subset="confidence")
        # Fifths within subjects, or slow subjects would pass for slow trials.
        rank = rated.groupby([*keys, "outcome", "person"])["rt"].rank(pct=True)
        cells = rated.assign(point=np.ceil(rank * _TIME_BINS)).groupby([*keys, "outcome", "point"])
        table = cells.agg(x=("rt", "median"), y=("confidence", "mean"))
        return table[cells.size() >= _FEWEST_TRIALS]

    _curves(both, ax, means, "Confidence against time")
    ax.set(xlabel="Response time (s)", ylabel="Mean confidence")


def _confidence_times(both: Comparison, ax: Axes) -> None:
    both.require("rating", "confidence_rt")

    def medians(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        cells = trials.assign(point=trials["rating"]).groupby([*keys, "outcome", "point"])
        table = cells.agg(x=("rating", "first"), y=("confidence_rt", "median"))
        return table[cells.size() >= _FEWEST_TRIALS]

    _curves(both, ax, medians, "Time from choice to rating")
    _rating_axis(both, ax)
    ax.set_ylabel("Median confidence time (s)")


def _subjects(both: Comparison, ax: Axes, measure: str = "outcome") -> None:
    both.require(measure)
    average, label = _BY_SUBJECT[measure]

    def averages(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        value = trials.groupby([*keys, "person"])[measure].agg(average)
        return pd.DataFrame({"x": value, "y": value})

    names = both.legible(_MOST_CURVES)
    groups = both.groups(both.summarise(averages, names), names)
    for index, (group, rows) in enumerate(groups):
        look = style(index, len(groups))
        ax.vlines(rows["y"], rows["low"], rows["high"], look["color"], alpha=0.3)
        ax.plot(rows["y"], rows["y_fit"], linestyle="none", ms=4, label=group, **look)
    ends = [min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])]
    ax.plot(ends, ends, **GUIDE)
    label = label.format(both.outcomes[1])
    ax.set(xlabel=f"Observed {label}", ylabel=f"Predicted {label}", xlim=ends, ylim=ends)
    both.caption(ax, "Each subject", [*names, "subject"])
    add_legend(ax, names)


def _counts(trials: pd.DataFrame, keys: list[str], points: int) -> pd.DataFrame:
    """Trials at each `point` from 0, with zeros where there are none, or bands would be biased."""
    counts = trials.groupby([*keys, "point"]).size().unstack("point", fill_value=0)
    return counts.reindex(columns=pd.RangeIndex(points, name="point"), fill_value=0)


def _curves(both: Comparison, ax: Axes, summary: Summary, title: str) -> None:
    """One curve for each outcome in each group."""
    names = both.legible(_MOST_CURVES)
    groups = both.groups(both.summarise(summary, names), names)
    for index, (_, group) in enumerate(groups):
        for outcome, rows in group.groupby("outcome"):
            draw_series(ax, rows, style(index, len(groups)), upper=bool(outcome))
    both.caption(ax, title, names)
    _legend(both, ax, [label for label, _ in groups], names)


def _rating_axis(both: Comparison, ax: Axes) -> None:
    shown = range(0, len(both.ratings), -(-len(both.ratings) // 11))
    labels = [literal(both.ratings[each]) for each in shown]
    crowded = sum(map(len, labels)) > 36
    ax.set_xticks(shown, labels, rotation=35 * crowded, ha="right" if crowded else "center")
    ax.set_xlabel("Confidence")


def _legend(both: Comparison, ax: Axes, labels: Sequence[str], names: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    ink = "0.25" if names else PALETTE[0]
    lower, upper = both.outcomes
    looks: list[tuple[str, dict[str, Any]]] = [
        (upper, {"color": ink, "marker": "o", "ls": "none"}),
        (lower, {"color": ink, "marker": "o", "ls": "none", "mfc": "white"}),
    ]
    if both.predicted is not None:
        looks.append(("model", {"color": ink}))
    if names:
        looks[:0] = [
            (each, style(i, len(labels)) | {"ls": "none"}) for i, each in enumerate(labels)
        ]
    handles = [Line2D([], [], ms=4.5, lw=1.2, label=label, **look) for label, look in looks]
    add_legend(ax, names, handles)
