"""What all plots share. Matplotlib is imported only when a plot is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX"


def panels(ax: Any, count: int, columns: int = 3) -> list[Axes]:
    """The caller's axes, or else those of a new figure with `count` panels."""
    if ax is not None:
        given = list(np.ravel(ax))
        if len(given) < count:
            raise ValueError(f"This plot has {count} panels: pass {count} axes, or none.")
        return given[:count]
    import matplotlib.pyplot as plt

    columns = min(count, columns)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(4.4 * columns, 3.7 * rows), layout="constrained")
    made = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for each in made:
        each.spines[["top", "right"]].set_visible(False)
    return made


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or else those of a new figure."""
    return panels(ax, 1)[0]


def style(index: int, count: int) -> dict[str, Any]:
    """Colour and marker of one of `count` series. Too many to tell apart share one faint style."""
    if count > len(PALETTE):
        return {"color": PALETTE[0], "marker": ".", "alpha": 0.35}
    return {"color": PALETTE[index], "marker": MARKERS[index], "alpha": 1.0}


def literal(label: object) -> str:
    """A user's label, kept from being read as mathtext or hidden from a legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
