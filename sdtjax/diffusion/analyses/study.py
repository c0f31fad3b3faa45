"""Statistics per subject, averaged within groups, with intervals.

Every statistic here is a function of sums over trials. `Study.total` lays those sums out as
[replicate, group, subject, cell], so an analysis writes its formula once, in NumPy, and gets the
interval that suits its source:

- several subjects: Student's interval over subjects;
- one subject: a jackknife over random blocks of trials;
- a fitted result: the spread over simulated repeats of the study.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from sdtjax.errors import InputError
from sdtjax.tables import exclusions, usable

from .source import By, columns_named, complete, count_draws

_BLOCKS = 100
_RESULT_COLUMNS = ("statistic", "estimate", "lower", "upper", "subjects")


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """The quotient, or NaN where there is nothing to divide by."""
    return np.divide(numerator, np.where(np.asarray(denominator) > 0, denominator, np.nan))


def _mean_and_variance(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, sample variance and count of the values that are not NaN."""
    count = np.sum(~np.isnan(values), axis)
    mean = ratio(np.nansum(values, axis), count)
    squares = np.nansum((values - np.expand_dims(mean, axis)) ** 2, axis)
    return mean, ratio(squares, count - 1), count


class Estimate(NamedTuple):
    """Arrays of shape [group, ...]."""

    value: np.ndarray
    variance: np.ndarray
    freedom: np.ndarray
    subjects: np.ndarray

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference of two independent estimates, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        shares = sum(ratio(each.variance**2, each.freedom) for each in (self, other))
        freedom = np.where(variance > 0, ratio(variance**2, shares), 1)
        return Estimate(self.value - other.value, variance, freedom, self.subjects + other.subjects)


@dataclass(frozen=True)
class Study:
    """Usable trials, each with the index of its replicate, its group and its subject there."""

    trials: pd.DataFrame
    groups: pd.DataFrame
    replicate: np.ndarray
    group: np.ndarray
    subject: np.ndarray
    lone: np.ndarray  # per group: whether it has one subject only
    draws: int  # 0 for data
    level: float
    left_out: dict[str, int]

    @classmethod
    def of(
        cls, table: pd.DataFrame, by: By, needs: Sequence[str], level: float, seed: int
    ) -> "Study":
        if not 0 < level < 1:
            raise InputError(f"level is {level}, but must lie between 0 and 1: 0.95, say.")
        names = columns_named(table, by)
        if clash := set(names) & set(_RESULT_COLUMNS):
            raise InputError(f'Results have their own column "{clash.pop()}": rename yours.')
        draws = count_draws(table)
        table = complete(table, [*needs, *names])
        trials = usable(table).reset_index(drop=True)

        if names:
            grouped = trials.groupby(names, observed=True, sort=True)
            group, groups = grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)
        else:
            group, groups = np.zeros(len(trials), int), pd.DataFrame(index=[0])
        person = pd.factorize(trials["subject"])[0] if "subject" in trials else 0 * group
        subject = pd.Series(person).groupby(group).rank(method="dense").to_numpy(int) - 1
        lone = np.bincount(group, subject) == 0

        if draws:
            replicate = trials["draw"].to_numpy()
        elif lone.any():
            # Blocks are dealt at random, since a design may repeat with their period.
            shuffled = pd.Series(np.random.default_rng(seed).random(len(trials)))
            replicate = shuffled.groupby(group).rank(method="first").to_numpy(int) % _BLOCKS
        else:
            replicate = 0 * group
        left_out = dict(exclusions(table).to_numpy())
        return cls(trials, groups, replicate, group, subject, lone, draws, level, left_out)

    def column(self, name: str) -> np.ndarray:
        return self.trials[name].to_numpy(float)

    def total(self, values: ArrayLike = 1.0, cell: ArrayLike = 0, cells: int = 1) -> np.ndarray:
        """Sums of `values`, as [replicate, group, subject, cell].

        For data, replicate 0 holds all trials, and each later one lacks one jackknife block.
        """
        jackknife = not self.draws and self.lone.any()
        replicates = _BLOCKS if jackknife else max(self.draws, 1)
        shape = (replicates, len(self.groups), int(self.subject.max()) + 1, cells)
        index = np.ravel_multi_index(
            (self.replicate, self.group, self.subject, np.asarray(cell, int)), shape
        )
        weights = np.broadcast_to(np.asarray(values, float), index.shape)
        sums = np.bincount(index, weights, int(np.prod(shape))).reshape(shape)
        if not jackknife:
            return sums
        whole = sums.sum(0, keepdims=True)
        return np.concatenate([whole, whole - sums])

    def estimate(self, values: np.ndarray) -> Estimate:
        """The mean over subjects of a statistic of shape [replicate, group, subject, ...]."""
        means, variances, counts = _mean_and_variance(values, axis=2)
        if self.draws:
            mean, variance, count = _mean_and_variance(means, axis=0)
            return Estimate(mean, variance * (1 + ratio(1, count)), count - 1, counts.max(0))
        variance, freedom = ratio(variances[0], counts[0]), counts[0] - 1
        if self.lone.any():
            squares = (means[1:] - means[1:].mean(0)) ** 2
            spread = squares.sum(0)
            # Satterthwaite's rule: what rests on a few errors has few degrees of freedom.
            effective = ratio(2 * spread**2, (squares**2).sum(0) - spread**2 / _BLOCKS)
            lone = self._lone_like(variance)
            variance = np.where(lone, spread * (_BLOCKS - 1) / _BLOCKS, variance)
            freedom = np.where(lone, np.fmin(effective, _BLOCKS - 1), freedom)
        return Estimate(means[0], variance, freedom, counts[0])

    def contrast(self, first: np.ndarray, second: np.ndarray) -> Estimate:
        """`first` minus `second`: within subjects, or between them where none gave both."""
        within = self.estimate(first - second)
        between = self.estimate(first).minus(self.estimate(second))
        return Estimate(*np.where(within.subjects > 0, within, between))

    def rows(self, estimate: Estimate, low: float = -np.inf, high: float = np.inf) -> pd.DataFrame:
        """One row per group and cell: its labels, the estimate and its interval."""
        margin = stdtrit(estimate.freedom, (1 + self.level) / 2) * np.sqrt(estimate.variance)
        cells = estimate.value.size // len(self.groups)
        labels = self.groups.loc[self.groups.index.repeat(cells)].reset_index(drop=True)
        return labels.assign(
            estimate=estimate.value.ravel(),
            lower=np.clip(estimate.value - margin, low, high).ravel(),
            upper=np.clip(estimate.value + margin, low, high).ravel(),
            subjects=estimate.subjects.ravel().astype(int),
        )

    def summary(
        self, values: np.ndarray, low: float = -np.inf, high: float = np.inf
    ) -> pd.DataFrame:
        return self.rows(self.estimate(values), low, high)

    def proportion(self, hits: np.ndarray, trials: np.ndarray) -> pd.DataFrame:
        """Summarise hits / trials. One subject's 3 of 3 gets Jeffreys' interval, not [1, 1]."""
        rows = self.summary(ratio(hits, trials), 0, 1)
        if self.draws:
            return rows
        hits, misses = hits[0, :, 0], (trials - hits)[0, :, 0]
        exact = (self._lone_like(hits) & (hits + misses > 0)).ravel()
        tail = (1 - self.level) / 2
        lower, upper = (betaincinv(hits + 0.5, misses + 0.5, p) for p in (tail, 1 - tail))
        rows.loc[exact, "lower"] = np.where(hits > 0, lower, 0).ravel()[exact]
        rows.loc[exact, "upper"] = np.where(misses > 0, upper, 1).ravel()[exact]
        return rows

    def describe(self) -> str:
        """Which trials were used, and what the intervals mean."""
        interval = f"{100 * self.level:g}% intervals"
        if self.draws:
            text = (
                f"Predicted from {self.draws} simulated repeats of the study, per subject and then "
                f"averaged, with {interval} for one such repeat."
            )
        elif self.lone.all():
            text = f"{len(self.trials):,} trials, with {interval} over trials."
        else:
            text = (
                f"{len(self.trials):,} trials, per subject and then averaged, with {interval} "
                f"over subjects{' (over trials in a group of one)' if self.lone.any() else ''}."
            )
        reasons = "; ".join(f"{count:,} ({reason})" for reason, count in self.left_out.items())
        where = " of all repeats" if self.draws else ""
        return f"{text}\nLeft out{where}: {reasons}." if reasons else text

    def _lone_like(self, values: np.ndarray) -> np.ndarray:
        return self.lone.reshape(-1, *[1] * (values.ndim - 1))


def stack_statistics(statistics: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Summaries one below the other, with their names in a first column."""
    table = pd.concat(statistics, names=["statistic"]).reset_index("statistic")
    return table.reset_index(drop=True)
