"""Estimates with their intervals, in a panel for each parameter."""

from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.plotting import PALETTE, literal, panels

_MOST_TICKS = 16


def plot_estimates(params: pd.DataFrame) -> list[Any]:
    """Where there are several fits, each term has their points side by side."""
    parameters = params.groupby("parameter", sort=False)
    made = panels(None, len(parameters), columns=2 if len(parameters) == 4 else 3)
    for ax, (name, rows) in zip(made, parameters, strict=True):
        place, terms = pd.factorize(rows["term"])
        fits = len(rows) // len(terms)
        x = place + 0.6 * ((np.arange(len(rows)) // len(terms) + 0.5) / fits - 0.5)
        look = {"color": PALETTE[0], "alpha": 1 if fits <= 8 else 0.5}
        ax.vlines(x, rows["lower"], rows["upper"], linewidth=1, **look)
        ax.plot(x, rows["estimate"], "o", markersize=5 if fits <= 8 else 3, **look)
        step = -(-len(terms) // _MOST_TICKS)
        labels = [literal(term) * (list(terms) != ["Intercept"]) for term in terms[::step]]
        turn = {"rotation": 40, "ha": "right"} if len("".join(labels)) > 30 else {}
        ax.set_xticks(range(0, len(terms), step), labels, **turn)
        scale = rows["scale"].iloc[0]
        ax.set(title=literal(name), xlim=(-0.6, len(terms) - 0.4), xlabel="Term" * (len(terms) > 1))
        ax.set_ylabel("Estimate" if scale == "natural" else f"Estimate ({scale} scale)")
    return made
