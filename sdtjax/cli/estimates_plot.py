"""Estimates with their intervals, in a panel for each parameter."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.plotting import PALETTE, literal, panels

_MOST_TICKS, _MOST_SOLID = 16, 8
_TIMES = ("t0", "st0", "tau", "tj")
_LEVEL = re.compile(r"([^[]+)\[([^]]*)\]")


def plot_estimates(params: pd.DataFrame) -> list[Any]:
    """The parameters that have estimates to compare. Several fits stand side by side."""
    parameters = list(params.groupby("parameter", sort=False))
    parameters = [(name, rows) for name, rows in parameters if len(rows) > 1] or parameters
    made = panels(None, len(parameters), columns=2 if len(parameters) == 4 else 3)
    for ax, (name, rows) in zip(made, parameters, strict=True):
        place, terms = pd.factorize(rows["term"])
        fits = len(rows) // len(terms)
        x = place + 0.6 * ((np.arange(len(rows)) // len(terms) + 0.5) / fits - 0.5)
        alpha, size = (1.0, 5) if fits <= _MOST_SOLID else (0.5, 3)
        ax.vlines(x, rows["lower"], rows["upper"], linewidth=1, color=PALETTE[0], alpha=alpha)
        ax.plot(x, rows["estimate"], "o", markersize=size, color=PALETTE[0], alpha=alpha)
        _label_terms(ax, list(terms), fits)
        scale = rows["scale"].iloc[0]
        unit = f" ({scale} scale)" if scale != "natural" else " (s)" * (name in _TIMES)
        ax.set_ylabel(f"{literal(name)}{unit}")
    return made


def _label_terms(ax: Any, terms: list[str], fits: int) -> None:
    title = "Term"
    levels = [match for term in terms if (match := _LEVEL.fullmatch(term))]
    if len(levels) == len(terms) and len({match[1] for match in levels}) == 1:
        title, terms = re.sub(r"^C\((.*)\)$", r"\1", levels[0][1]), [match[2] for match in levels]
    elif terms == ["Intercept"]:
        title, terms = "Each fit, in the table's order" * (fits > 1), [""]
    step = -(-len(terms) // _MOST_TICKS)
    labels = [literal(term) for term in terms[::step]]
    turn = {"rotation": 40, "ha": "right"} if len("".join(labels)) > 36 else {}
    ax.set_xticks(range(0, len(terms), step), labels, **turn)
    ax.set(xlim=(-0.6, len(terms) - 0.4), xlabel=literal(title))
