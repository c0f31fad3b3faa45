"""What the plots of the diffusion analyses share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdtjax.engine.plotting import PALETTE, literal, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 0.8, "linestyle": ":", "zorder": 0}


def group_label(values: Sequence[object]) -> str:
    return literal(
        ", ".join(f"{each:g}" if isinstance(each, float) else str(each) for each in values)
    )


def each_group(
    table: pd.DataFrame, by: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Each group's rows and style. Only groups that can be told apart get a label."""
    groups = list(table.groupby(list(by), observed=True)) if by else [((), table)]
    for index, (values, rows) in enumerate(groups):
        named = bool(by) and len(groups) <= len(PALETTE)
        yield rows, style(index, len(groups)) | {"label": group_label(values) if named else None}


def draw_intervals(ax: Axes, x: Any, rows: pd.DataFrame, look: dict[str, Any]) -> None:
    """Estimates with their intervals, which are left off where groups are too many to read."""
    ax.plot(x, rows["estimate"], markersize=5, **look)
    if look["alpha"] == 1:
        reach = np.abs(rows[["lower", "upper"]].to_numpy().T - rows["estimate"].to_numpy())
        ax.errorbar(x, rows["estimate"], reach, fmt="none", c=look["color"], capsize=2, alpha=0.5)


def add_legend(ax: Axes, by: Sequence[str], handles: Sequence[Any] = ()) -> None:
    if handles := handles or ax.get_legend_handles_labels()[0]:
        sizes: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small"}
        title = group_label(by) or None
        ax.legend(handles=handles, title=title, frameon=False, labelspacing=0.25, **sizes)
