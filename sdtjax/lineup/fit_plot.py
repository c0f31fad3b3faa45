"""A lineup model's predictions, drawn over its data."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdtjax import tables
from sdtjax.engine.plotting import literal, panels, style
from sdtjax.lineup.analyses.analysis import interval, show_legend
from sdtjax.lineup.analyses.cells import ABSENT, PRESENT
from sdtjax.lineup.analyses.rocs import roc_of
from sdtjax.lineup.analyses.tally import By, Tally, as_list, count
from sdtjax.lineup.lineups import REJECT, RESPONSES, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVEL = 0.95
_GAP = 0.8  # between the ratings of one response and the next


def plot_fit(observed: pd.DataFrame, predicted: pd.DataFrame, ax: Any = None, by: By = ()) -> Any:
    """The ROC, and every response's rate with the target present and absent.

    Points are data, and lines are `predicted`: expected or simulated lineups, with bands if they
    have a `draw` column. Returns three axes. Given a single one, it draws the ROC alone.
    """
    observed, predicted, names = read(observed), read(predicted), as_list(by)
    if not names and observed["size"].nunique() > 1:
        names = ["size"]
    labels = max(tables.rating_labels(observed), tables.rating_labels(predicted), key=len)
    observed, predicted = (tables.with_rating_labels(t, labels) for t in (observed, predicted))
    is_graded = predicted["rating"][predicted["response"] == "reject"].notna().any()
    # A model grades only a showup's rejections, and not always those.
    is_pooled = (observed["response"] == "reject") & ((observed["size"] > 1) | (not is_graded))
    observed["rating"] = observed["rating"].mask(is_pooled)

    is_single = ax is not None and np.ndim(ax) == 0
    made = panels(ax, 1 if is_single else 3)
    is_full = bool(is_graded and (tables.usable(observed)["size"] == 1).all())
    for counted in _tallies(observed, predicted, names):
        roc_of(counted, _LEVEL, is_full).plot(made[0])
    if is_single:
        return made[0]
    data, model = _tallies(_as_made(observed, names), _as_made(predicted, names), names)
    for panel, presence in zip(made[1:], (PRESENT, ABSENT), strict=True):
        _draw_responses(panel, data, model, presence)
    made[0].set_title("ROC")
    made[1].plot([], [], "o", color="0.3", ms=4, label="data")
    made[1].plot([], [], color="0.3", label="model")
    show_legend(made[1])
    return made


def _as_made(lineups: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Lineups in which no ID is credited to an unnamed suspect.

    Those with no suspect are then the comparison for every position.
    """
    named = lineups.assign(designated=True)
    if "position" not in by:
        return named
    has_suspect = lineups["target_present"] | lineups["designated"]
    places = lineups["position"][has_suspect].dropna().unique()
    copies = (named[~has_suspect].assign(position=place) for place in places)
    return pd.concat([named[has_suspect], *copies], ignore_index=True)


def _tallies(observed: pd.DataFrame, predicted: pd.DataFrame, by: list[str]) -> list[Tally]:
    stacked = predicted if "draw" in predicted else None
    data, model = count(observed, None, by, draws=0), count(predicted, stacked, by, draws=0)
    return [replace(data, is_model=False), replace(model, is_model=True)]


def _draw_responses(ax: Axes, data: Tally, model: Tally, presence: int) -> None:
    seen, expected = (t.share(t.counts[:, :, presence], presence) for t in (data, model))
    lower, upper = interval(expected, _LEVEL)
    occurs = (seen[0] > 0).any(axis=0) | (expected[0] > 0).any(axis=0)
    ticks: list[float] = []
    labels = []
    # From the surest rejection to the surest ID, as on a memory-strength axis.
    for response in np.flatnonzero(occurs.any(axis=1))[::-1]:
        rated = range(1, len(data.levels)) if occurs[response, 1:].any() else ()
        shown = [*([0] if occurs[response, 0] else []), *rated][:: -1 if response == REJECT else 1]
        x = (ticks[-1] + 1 + _GAP if ticks else 0) + np.arange(len(shown))
        ticks += x.tolist()
        labels += [f"{RESPONSES[response]} {data.levels[k] if k else ''}".strip() for k in shown]
        for group in range(len(data.groups)):
            look = style(group, len(data.groups))
            ax.plot(x, seen[0, group, response, shown], linestyle="", ms=4, **look)
        for group in range(len(model.groups)):
            look = {**style(group, len(model.groups)), "marker": ""}
            # A lone prediction is drawn as a short level line.
            span, cells = (x, shown) if len(shown) > 1 else (x + np.array([-0.35, 0.35]), shown * 2)
            ax.plot(span, expected[0, group, response, cells], **look)
            band = lower[group, response, cells], upper[group, response, cells]
            ax.fill_between(span, *band, color=look["color"], alpha=0.18 * look["alpha"], lw=0)
    step = -(-len(ticks) // 24)
    ax.set_xticks(ticks[::step], map(literal, labels[::step]), rotation=90, fontsize="small")
    title = "Target present" if presence == PRESENT else "Target absent"
    ax.set(title=title, xlabel="Response and confidence", ylabel="Share of lineups")
    ax.set_ylim(bottom=0)
