"""Type 2 ROCs: how well ratings tell a person's correct choices from their wrong ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sdtjax.engine.display import Block, Printable
from sdtjax.engine.plotting import axes

from .drawing import GUIDE, add_legend, draw_intervals, each_group
from .source import By, Source, require, trials_of
from .study import Study, ratio, stack_statistics

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Type2ROC(Printable):
    """`table` has the area by group. In `curve`, `estimate` is the share of correct choices with
    at least the rating `from_rating`, and `false_alarms` is that of wrong ones."""

    table: pd.DataFrame
    curve: pd.DataFrame
    by: tuple[str, ...]
    description: str

    def blocks(self) -> list[Block]:
        return [f"Area under the type 2 ROC (0.5 is chance). {self.description}", self.table]

    def plot(self, ax: Axes | None = None) -> Axes:
        ax = axes(ax)
        ax.plot([0, 1], [0, 1], **GUIDE)
        for rows, look in each_group(self.curve, self.by):
            draw_intervals(ax, rows["false_alarms"], rows, look)
        ax.set(
            xlabel="P(this rating or higher | wrong)",
            ylabel="P(this rating or higher | correct)",
            aspect="equal",
        )
        add_legend(ax, self.by)
        return ax


def type2_roc(
    source: Source, by: By = None, *, level: float = 0.95, draws: int = 50, seed: int = 0
) -> Type2ROC:
    """The type 2 ROC of trials, or of a fitted result's predictions, and its area.

    The area is the chance that a correct choice has a higher rating than a wrong one, with ties
    as half. It needs only the order of the ratings, so any scale will do.
    """
    trials = trials_of(source, draws, seed)
    require(trials, "correct", "rating")
    study = Study.of(trials, by, ["correct", "rating"], level, seed)
    rating, correct = study.column("rating"), study.column("correct")
    points = int(rating.max()) + 2  # one more than there are ratings, for the origin

    right, wrong = (
        np.cumsum(study.total(each, rating, points)[..., ::-1], -1)
        for each in (correct, 1 - correct)
    )
    # A subject without both outcomes has no curve, and must stay out of both coordinates.
    both = (right[..., -1:] > 0) & (wrong[..., -1:] > 0)
    right, wrong = right * both, wrong * both
    hits, false_alarms = ratio(right, right[..., -1:]), ratio(wrong, wrong[..., -1:])

    curve = study.proportion(right, np.broadcast_to(right[..., -1:], right.shape))
    where = len(study.groups.columns)
    curve.insert(where, "false_alarms", study.estimate(false_alarms).value.ravel())
    curve.insert(where, "from_rating", np.tile(np.arange(points)[::-1], len(study.groups)))
    corner = curve["from_rating"].isin([0, points - 1])
    curve.loc[corner, "lower"] = curve.loc[corner, "upper"] = curve["estimate"]
    return Type2ROC(
        table=stack_statistics({"area": study.summary(np.trapezoid(hits, false_alarms), 0, 1)}),
        curve=curve,
        by=tuple(study.groups.columns),
        description=study.describe(),
    )
