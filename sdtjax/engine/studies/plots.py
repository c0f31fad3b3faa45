"""Plots of recovery and power studies."""

from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.plotting import PALETTE, axes, literal, panels

MOST_POINTS = 5000


def recovered(
    names: list[str], true: np.ndarray, estimates: np.ndarray, converged: np.ndarray, ax: Any
) -> Any:
    made = panels(ax, len(names), columns=3 if len(names) in (3, 5, 6, 9) else 4)
    for panel, name, x, y in zip(made, names, true.T, estimates.T, strict=True):
        # A few wild estimates would flatten the rest, so they are drawn on the edge.
        low, high = np.nanquantile(np.r_[x, y], [0.002, 0.998]) + np.array([-1e-6, 1e-6])
        shown = y.clip(low, high)
        if np.ptp(x) < 1e-12:
            panel.hist(shown[converged], bins=30, color=PALETTE[0])
            panel.axvline(x[0], color="black")
            panel.set(xlabel="Estimate (line: true value)", ylabel="Data sets")
        else:
            panel.plot(x[converged], shown[converged], ".", color=PALETTE[0], alpha=0.3, ms=4)
            panel.axline((low, low), slope=1, color="black", lw=1)
            panel.set(xlabel="True value", ylabel="Estimate")
            if not converged.all():
                look: dict[str, Any] = {"color": PALETTE[1], "label": "not converged"}
                panel.plot(x[~converged], shown[~converged], "x", **look)
                panel.legend(frameon=False)
        panel.set_title(literal(name))
    return made


def matrix(table: pd.DataFrame, ax: Any, label: str, signed: bool) -> Any:
    ax = axes(ax)
    image = ax.imshow(table, cmap="RdBu_r" if signed else "Blues", vmin=-1 * signed, vmax=1)
    ax.figure.colorbar(image, ax=ax, label=label)
    ax.set_xticks(range(len(table)), map(literal, table.columns), rotation=90, fontsize="small")
    ax.set_yticks(range(len(table)), map(literal, table.index), fontsize="small")
    ax.set(xlabel=table.columns.name, ylabel=table.index.name)
    if len(table) <= 6:
        for (row, column), value in np.ndenumerate(table):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=8)
    return ax


def power_curve(table: pd.DataFrame, alpha: float, ax: Any) -> Any:
    ax = axes(ax)
    ax.fill_between(table["size"], table["lower"], table["upper"], color=PALETTE[0], alpha=0.2)
    ax.plot(table["size"], table["power"], "o-", color=PALETTE[0])
    for level in (alpha, 0.8):
        ax.axhline(level, color="0.5", linestyle=":", lw=1)
    ax.set(xlabel="Observations in all", ylabel="Power", ylim=(0, 1.02))
    return ax
