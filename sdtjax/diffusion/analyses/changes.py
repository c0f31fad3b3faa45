"""Changes of mind: ratings on a full-range scale that favour the option not chosen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from sdtjax.engine.display import Block, Printable
from sdtjax.engine.plotting import PALETTE, axes
from sdtjax.errors import InputError, suggest

from .drawing import add_legend, draw_intervals, each_group
from .scale import Anchors, Scale, rated_trials
from .source import By, Source, has, is_fitted, require, trials_of
from .study import Study, ratio, stack_statistics

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLOTTED = {"changed": "All", "after_correct": "Correct", "after_wrong": "Wrong"}


@dataclass(frozen=True, repr=False, eq=False)
class ChangesOfMind(Printable):
    """`table` has each statistic by group."""

    table: pd.DataFrame
    by: tuple[str, ...]
    description: str

    def blocks(self) -> list[Block]:
        return [f"Changes of mind. {self.description}", self.table]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share of choices that were reversed, in all and by their outcome."""
        ax = axes(ax)
        shown = self.table[self.table["statistic"].isin(_PLOTTED)]
        groups = list(each_group(shown, self.by))
        step = 0.5 / max(len(groups), len(PALETTE))
        for index, (rows, look) in enumerate(groups):
            x = np.arange(len(rows)) + step * (index - (len(groups) - 1) / 2)
            draw_intervals(ax, x, rows, look | {"linestyle": "none"})
        labels = [_PLOTTED[name] for name in shown["statistic"].unique()]
        ax.set_xticks(range(len(labels)), labels)
        ax.set(xlabel="Choices", ylabel="Proportion reversed", xlim=(-0.5, len(labels) - 0.5))
        ax.set_ylim(bottom=0)
        add_legend(ax, self.by)
        return ax


def changes_of_mind(
    source: Source,
    by: By = None,
    *,
    scale: Anchors | None = None,
    about: Literal["chosen", "upper"] = "chosen",
    level: float = 0.95,
    draws: int = 50,
    seed: int = 0,
) -> ChangesOfMind:
    """How often the rating gives the choice less than an even chance, and what that gains.

    Confidence is the probability that the chosen option is right, or with `about="upper"` that the
    upper one is. `scale` is as in `calibration`. Exactly one half is no change. The statistics are
    the share `changed`, that share `after_correct` and `after_wrong` choices, and
    `accuracy_gain`: the accuracy of the final beliefs minus that of the choices.
    """
    if about not in ("chosen", "upper"):
        raise InputError(f'about is "{about}". {suggest(about, ["chosen", "upper"])}')
    trials = trials_of(source, draws, seed)
    needs = ["confidence", "choice"] if about == "upper" else ["confidence"]
    require(trials, *needs)
    scored = has(trials, "correct")
    study = Study.of(trials, by, [*needs, "correct"] if scored else needs, level, seed)
    rated = rated_trials(source, trials)
    meaning = Scale.of(rated["confidence"].to_numpy(float), scale)

    def reverses(rows: pd.DataFrame) -> np.ndarray:
        lead = np.round(meaning.probability(rows["confidence"].to_numpy(float)) - 0.5, 12)
        return lead * (2 * rows["choice"].to_numpy(float) - 1 if about == "upper" else 1) < 0

    if scale is None and not reverses(rated).any():
        raise InputError(
            'No value in column "confidence" goes against its choice, so this looks like a '
            "half-range scale, which cannot show a change of mind. If it is full-range, say so: "
            f"scale={dict(zip(meaning.points, meaning.probabilities, strict=True))}."
        )
    if is_fitted(source):
        _check_ratings_keep_sides(rated["rating"], reverses(rated))

    changed = reverses(study.trials)
    statistics = {"changed": study.proportion(study.total(changed), study.total())}
    if scored:
        correct = study.column("correct")
        count, changes = study.total(1, correct, 2), study.total(changed, correct, 2)
        statistics["after_correct"] = study.proportion(changes[..., 1], count[..., 1])
        statistics["after_wrong"] = study.proportion(changes[..., 0], count[..., 0])
        gain = ratio(changes[..., 0] - changes[..., 1], count.sum(-1))
        statistics["accuracy_gain"] = study.summary(gain, -1, 1)
    description = f"{study.describe()}\n{meaning.describe()} It is about the {about} option."
    return ChangesOfMind(stack_statistics(statistics), tuple(study.groups.columns), description)


def _check_ratings_keep_sides(rating: pd.Series, changed: np.ndarray) -> None:
    """A model predicts ratings only, so each must be wholly a change of mind or wholly not."""
    mixed = pd.Series(changed).groupby(rating.to_numpy()).nunique() > 1
    if mixed.any():
        raise InputError(
            f"Rating {mixed.idxmax():g} of this fit holds both changes of mind and other trials, "
            "so the model cannot tell them apart. Give confidence in the chosen option, read it "
            'with a bin edge at an even chance and closed="left", and fit again.'
        )
