"""Estimates with their intervals, in a panel for each parameter."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.plotting import PALETTE, literal, panels

_MOST_TICKS, _MOST_SOLID = 12, 8
_TIMES = ("t0", "st0", "tau", "tj")
_LEVEL = re.compile(r"([^[]+)\[([^]]*)\]")


def plot_estimates(params: pd.DataFrame) -> list[Any]:
    """The parameters that have estimates to compare. Several fits stand side by side."""
    by = list(params.columns[: params.columns.get_loc("parameter")])
    parameters = list(params.groupby("parameter", sort=False))
    parameters = [(name, rows) for name, rows in parameters if len(rows) > 1] or parameters
    made = panels(None, len(parameters), columns=2 if len(parameters) == 4 else 3)
    for ax, (name, rows) in zip(made, parameters, strict=True):
        x, terms = pd.factorize(rows["term"])
        fit, fits = np.arange(len(rows)) // len(terms), len(rows) // len(terms)
        if by and len(terms) == 1:
            x = fit
            _label(ax, ", ".join(by), [", ".join(map(str, key)) for key in rows[by].to_numpy()])
        else:
            x = x + 0.6 * ((fit + 0.5) / fits - 0.5)
            _label(ax, *_shortened(list(terms)))
        _draw(ax, x, rows, is_crowded=fits > _MOST_SOLID)
        scale = rows["scale"].iloc[0]
        unit = f" ({scale} scale)" if scale != "natural" else " (s)" * (name in _TIMES)
        ax.set_ylabel(f"{literal(name)}{unit}")
    return made


def _draw(ax: Any, x: np.ndarray, rows: pd.DataFrame, is_crowded: bool) -> None:
    look = {"color": PALETTE[0], "alpha": 0.6 if is_crowded else 1}
    estimate, lower, upper = (rows[name].to_numpy() for name in ("estimate", "lower", "upper"))
    # One boundless interval would flatten all the rest, so it runs off the panel.
    spread = rows["estimate"].max() - rows["estimate"].min()
    reach = 4 * (rows["upper"] - rows["lower"]).median() + spread
    shown = lower.clip(estimate - reach), upper.clip(max=estimate + reach)
    ax.vlines(x, *shown, linewidth=1, **look)
    for mask, face in ((~np.isnan(lower), PALETTE[0]), (np.isnan(lower), "white")):
        ax.plot(x[mask], estimate[mask], "o", ms=3 if is_crowded else 5, mfc=face, **look)
    ax.set_ylim(ax.get_ylim())
    is_cut = (lower < shown[0]) | (upper > shown[1])
    ax.vlines(x[is_cut], lower[is_cut], upper[is_cut], linewidth=1, **look)


def _shortened(terms: list[str]) -> tuple[str, list[str]]:
    """A title and labels: "C(size)[6]" is the level 6 of size."""
    levels = [match for term in terms if (match := _LEVEL.fullmatch(term))]
    if len(levels) == len(terms) and len({match[1] for match in levels}) == 1:
        return re.sub(r"^C\((.*)\)$", r"\1", levels[0][1]), [match[2] for match in levels]
    return "Term", terms


def _label(ax: Any, title: str, labels: list[str]) -> None:
    step = -(-len(labels) // _MOST_TICKS)
    shown = [literal(label if len(label) <= 30 else f"{label[:27]}...") for label in labels[::step]]
    turn = {"rotation": 40, "ha": "right"} if len("".join(shown)) > 30 else {}
    ax.set_xticks(range(0, len(labels), step), shown, **turn)
    ax.set(xlim=(-0.6, len(labels) - 0.4), xlabel=literal(title))
