"""How well confidence, read as a probability, matches being correct."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sdtjax.engine.display import Block, Printable
from sdtjax.engine.plotting import axes

from .drawing import GUIDE, add_legend, draw_intervals, each_group
from .scale import Anchors, Scale, rated_trials
from .source import By, Source, require, trials_of
from .study import Study, ratio, stack_statistics

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Printable):
    """`table` has each statistic by group; `curve` has the proportion correct at each rating."""

    table: pd.DataFrame
    curve: pd.DataFrame
    by: tuple[str, ...]
    description: str

    def blocks(self) -> list[Block]:
        return [f"Calibration of confidence. {self.description}", self.table]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The calibration curves. Points below the diagonal are overconfident."""
        ax = axes(ax)
        ends = [min(self.curve["probability"].min(), 0.5), 1]
        ax.plot(ends, ends, **GUIDE)
        for rows, look in each_group(self.curve, self.by):
            draw_intervals(ax, rows["probability"], rows, look)
        ax.set(xlabel="Confidence (probability)", ylabel="Proportion correct")
        add_legend(ax, self.by)
        return ax


def calibration(
    source: Source,
    by: By = None,
    *,
    scale: Anchors | None = None,
    level: float = 0.95,
    draws: int = 50,
    seed: int = 0,
) -> Calibration:
    """Bias, slope, scatter, DI', the Brier score and its parts, and calibration curves.

    `source` is trials, or a fitted result, whose study is then simulated `draws` times. `scale`
    maps confidences to probabilities, as in `{1: 0.5, 6: 1.0}`; percentages and proportions need
    none. With f the confidence and c being 1 on correct trials:

    - bias = mean(f) - mean(c), and slope = mean(f | correct) - mean(f | wrong);
    - scatter is the variance of f within correct and within wrong trials, pooled, and
      di_prime = slope / sqrt(scatter);
    - brier = mean((f - c)^2) = uncertainty + miscalibration - discrimination + within_ratings,
      Murphy's decomposition over ratings. The last term is 0 unless a rating pools confidences.
    """
    trials = trials_of(source, draws, seed)
    require(trials, "correct", "confidence")
    study = Study.of(trials, by, ["correct", "confidence", "rating"], level, seed)
    meaning = Scale.of(rated_trials(source, trials)["confidence"].to_numpy(float), scale)
    forecast, correct = meaning.probability(study.column("confidence")), study.column("correct")

    rating = study.column("rating")
    ratings = int(rating.max()) + 1
    count, hits, stated = (study.total(each, rating, ratings) for each in (1, correct, forecast))
    n, n_correct = count.sum(-1), hits.sum(-1)
    accuracy, confidence = ratio(n_correct, n), ratio(stated.sum(-1), n)

    def explained(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The mean square of cell means, over trials."""
        return ratio(np.nansum(ratio(sums**2, counts), -1), n)

    outcomes, by_outcome = study.total(1, correct, 2), study.total(forecast, correct, 2)
    slope = np.diff(ratio(by_outcome, outcomes))[..., 0]
    mean_square = ratio(study.total(forecast**2)[..., 0], n)
    # Rounded, so that constant confidence has no DI', instead of noise over noise.
    scatter = np.round(mean_square - explained(by_outcome, outcomes), 12) + 0.0
    brier = ratio(study.total((forecast - correct) ** 2)[..., 0], n)
    uncertainty = accuracy * (1 - accuracy)
    miscalibration = explained(stated - hits, count)
    discrimination = explained(hits, count) - accuracy**2
    remainder = np.round(brier - uncertainty - miscalibration + discrimination, 12) + 0.0

    table = stack_statistics(
        {
            "accuracy": study.proportion(n_correct, n),
            "confidence": study.summary(confidence, 0, 1),
            "bias": study.summary(confidence - accuracy, -1, 1),
            "slope": study.summary(slope, -1, 1),
            "scatter": study.summary(scatter, 0),
            "di_prime": study.summary(ratio(slope, np.sqrt(np.abs(scatter)))),
            "brier": study.summary(brier, 0, 1),
            "uncertainty": study.summary(uncertainty, 0, 0.25),
            "miscalibration": study.summary(miscalibration, 0),
            "discrimination": study.summary(discrimination, 0),
            "within_ratings": study.summary(remainder),
        }
    )
    curve = study.proportion(hits, count)
    where = len(study.groups.columns)
    curve.insert(where, "probability", study.estimate(ratio(stated, count)).value.ravel())
    curve["share"] = study.estimate(ratio(count, n[..., None])).value.ravel()
    return Calibration(
        table=table,
        curve=curve[curve["subjects"] > 0].reset_index(drop=True),
        by=tuple(study.groups.columns),
        description=f"{study.describe()}\n{meaning.describe()}",
    )
