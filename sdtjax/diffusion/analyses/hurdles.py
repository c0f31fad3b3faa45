"""The eight empirical hurdles of Pleskac and Busemeyer (2010, Table 1)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from sdtjax.engine.display import Block, Printable
from sdtjax.engine.plotting import PALETTE, axes

from .drawing import GUIDE
from .ordering import describe_order, ordered_levels
from .source import By, Source, columns_named, has, trials_of
from .study import Estimate, Study, ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HOLDS, FAILS, NOT_TESTABLE = "holds", "fails", "not testable"

# Beyond this many levels of difficulty, neighbours are pooled, so that cells hold some errors.
_MOST_LEVELS = 12
_RELAXED, _PRESSED = 0, -1
_ALL = slice(None)


@dataclass(frozen=True)
class _Cells:
    """A study cut by pressure (rising) and difficulty (rising)."""

    study: Study
    pressure: np.ndarray
    difficulty: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.pressure.max()) + 1, int(self.difficulty.max()) + 1

    @property
    def easy(self) -> slice:
        return slice(None, max(self.shape[1] // 2, 1))

    @property
    def hard(self) -> slice:
        return slice(-max(self.shape[1] // 2, 1), None)

    def total(self, values: np.ndarray | float = 1.0) -> np.ndarray:
        """Sums, as [replicate, group, subject, pressure, difficulty]."""
        cell = self.pressure * self.shape[1] + self.difficulty
        sums = self.study.total(values, cell, self.shape[0] * self.shape[1])
        return sums.reshape(*sums.shape[:-1], *self.shape)

    def means(self, column: str) -> np.ndarray:
        return ratio(self.total(self.study.column(column)), self.total())

    def relaxed_minus_pressed(self, column: str) -> Estimate:
        """The difference at equal difficulty, since the conditions may mix it differently."""
        means = self.means(column)
        return self.contrast(means[..., _RELAXED, :], means[..., _PRESSED, :])

    def contrast(
        self, first: np.ndarray, second: np.ndarray, weight: np.ndarray | float = 1.0
    ) -> Estimate:
        """Two averages over the last axis, compared on the levels that a subject has in both."""
        shared = ~np.isnan(first - second)
        weight = weight * np.where(shared.any(-1, keepdims=True), shared, 1)
        return self.study.contrast(_average(first, weight), _average(second, weight))

    def correct_minus_wrong(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The difference in each cell, and its weight: the inverse of its variance."""
        values, correct = self.study.column(column), self.study.column("correct")
        right, wrong = self.total(correct), self.total(1 - correct)
        difference = ratio(self.total(values * correct), right)
        difference -= ratio(self.total(values * (1 - correct)), wrong)
        return difference, np.nan_to_num(ratio(right * wrong, right + wrong))

    def error_delay(self, pressure: int, difficulty: slice) -> Estimate:
        difference, weight = self.correct_minus_wrong("rt")
        where = (..., pressure, difficulty)
        return self.study.estimate(_average(-difference[where], weight[where]))


def _average(
    values: np.ndarray, weight: np.ndarray | float = 1.0, axis: int | tuple[int, ...] = -1
) -> np.ndarray:
    """The weighted mean of the values that are not NaN."""
    return ratio(np.nansum(values * weight, axis), np.sum(weight * ~np.isnan(values), axis))


def _trade_off(cells: _Cells) -> Estimate:
    return cells.relaxed_minus_pressed("correct")


def _discriminability(cells: _Cells) -> Estimate:
    means = cells.means("confidence")
    easy, hard = _average(means[..., cells.easy]), _average(means[..., cells.hard])
    return cells.contrast(easy, hard)


def _resolution(cells: _Cells) -> Estimate:
    return cells.study.estimate(_average(*cells.correct_minus_wrong("confidence"), axis=(-2, -1)))


def _rank_correlation(cells: _Cells) -> Estimate:
    study = cells.study
    within = [study.replicate * bool(study.draws), study.group, study.subject, cells.pressure]
    ranked = study.trials[["rt", "confidence"]].groupby(within)
    x, y = (ranked.rank() - (ranked.transform("count") + 1) / 2).to_numpy().T
    n, sx, sy, sxx, syy, sxy = (
        cells.total(each).sum(-1) for each in (1, x, y, x * x, y * y, x * y)
    )
    spread = (sxx - ratio(sx**2, n)) * (syy - ratio(sy**2, n))
    # Confidence that never varies is unrelated to time: a failure, not a missing value.
    correlation = np.nan_to_num(ratio(sxy - ratio(sx * sy, n), np.sqrt(np.abs(spread))))
    return study.estimate(_average(np.where(n > 2, correlation, np.nan), n))


def _confidence_with_time(cells: _Cells) -> Estimate:
    return cells.relaxed_minus_pressed("confidence")


def _slow_errors(cells: _Cells) -> Estimate:
    return cells.error_delay(_RELAXED, cells.hard)


def _fast_errors(cells: _Cells) -> Estimate:
    return cells.error_delay(_PRESSED, cells.easy)


def _resolution_under_pressure(cells: _Cells) -> Estimate:
    difference, weight = cells.correct_minus_wrong("confidence")
    # One set of weights, since pressure adds errors on easy trials, where resolution is high.
    ends = weight[..., [_RELAXED, _PRESSED], :]
    common = np.where((ends > 0).all(-2), ratio(ends.prod(-2), ends.sum(-2)), ends.sum(-2))
    return cells.contrast(difference[..., _PRESSED, :], difference[..., _RELAXED, :], common)


class _Hurdle(NamedTuple):
    name: str
    statistic: str
    sign: int  # of the statistic, where the hurdle holds
    needs: tuple[str, ...]
    measure: Callable[[_Cells], Estimate]
    needs_slowing: bool = False  # whether it also claims that relaxed choices take longer


_HURDLES = (
    _Hurdle(
        "speed-accuracy trade-off",
        "accuracy, relaxed - pressed",
        +1,
        ("correct", "pressure"),
        _trade_off,
        needs_slowing=True,
    ),
    _Hurdle(
        "confidence rises with ease",
        "confidence, easy - hard",
        +1,
        ("confidence", "difficulty"),
        _discriminability,
    ),
    _Hurdle(
        "resolution of confidence",
        "confidence, correct - wrong",
        +1,
        ("confidence", "correct"),
        _resolution,
    ),
    _Hurdle(
        "fast choices are confident",
        "Spearman's r, confidence and rt",
        -1,
        ("confidence",),
        _rank_correlation,
    ),
    _Hurdle(
        "more time, more confidence",
        "confidence, relaxed - pressed",
        +1,
        ("confidence", "pressure"),
        _confidence_with_time,
        needs_slowing=True,
    ),
    _Hurdle(
        "slow errors",
        "rt (s), wrong - correct: hard, relaxed",
        +1,
        ("correct", "conditions"),
        _slow_errors,
    ),
    _Hurdle(
        "fast errors",
        "rt (s), wrong - correct: easy, pressed",
        -1,
        ("correct", "conditions"),
        _fast_errors,
    ),
    _Hurdle(
        "pressure raises resolution",
        "resolution, pressed - relaxed",
        +1,
        ("confidence", "correct", "pressure"),
        _resolution_under_pressure,
    ),
)

_NEEDS = {
    "correct": "needs to know which choices were correct",
    "confidence": "needs confidence",
    "difficulty": "needs two levels of difficulty=",
    "pressure": "needs two levels of pressure=",
    "conditions": "needs two levels of difficulty= or pressure=",
}


@dataclass(frozen=True, repr=False, eq=False)
class Hurdles(Printable):
    """`table` has, by group, each hurdle's statistic, its interval, a verdict and a note on it."""

    table: pd.DataFrame
    by: tuple[str, ...]
    description: str

    def blocks(self) -> list[Block]:
        return [f"The eight hurdles. {self.description}", self.table.drop(columns="subjects")]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each statistic with its interval, turned so that a hurdle holds right of zero."""
        ax = axes(ax)
        table = self.table
        index = table["hurdle"].to_numpy() - 1
        values = table[["estimate", "lower", "upper"]].to_numpy()
        values = values * np.array([each.sign for each in _HURDLES])[index, None]
        # The statistics have different units, so each hurdle is scaled to its own largest value.
        largest = pd.Series(np.nan_to_num(np.abs(values)).max(1)).groupby(index).transform("max")
        x, *ends = (values / largest.replace(0, 1).to_numpy()[:, None]).T
        groups = len(table) // len(_HURDLES)
        y = index + 0.7 * ((np.arange(len(table)) // len(_HURDLES) + 0.5) / groups - 0.5)
        for verdict, color, marker in ((HOLDS, PALETTE[0], "o"), (FAILS, PALETTE[1], "X")):
            rows = (table["verdict"] == verdict).to_numpy()
            ax.hlines(y[rows], ends[0][rows], ends[1][rows], color, linewidth=1.5 / groups**0.4)
            ax.plot(x[rows], y[rows], marker, color=color, label=verdict, ms=7 / groups**0.3)
        for untested in sorted(set(index) - set(index[table["verdict"] != NOT_TESTABLE])):
            ax.text(0.03, untested, NOT_TESTABLE, color="0.4", va="center", size="small")
        ax.axvline(0, **GUIDE)
        names = [f"{number} {each.name}" for number, each in enumerate(_HURDLES, 1)]
        ax.set_yticks(range(len(names)), names)
        ax.set(xlabel="Expected effect (relative)", xlim=(-1.1, 1.1), ylim=(len(names) - 0.5, -0.5))
        ax.legend(frameon=False, fontsize="small", ncols=2, loc=(0, 1))
        return ax


def hurdles(
    source: Source,
    difficulty: str | None = None,
    pressure: str | None = None,
    by: By = None,
    *,
    easy_to_hard: Sequence[object] | None = None,
    relaxed_to_pressed: Sequence[object] | None = None,
    level: float = 0.95,
    draws: int = 50,
    seed: int = 0,
) -> Hurdles:
    """Test the eight hurdles on trials, or on the predictions of a fitted result.

    `difficulty` and `pressure` name the columns that order the stimuli and the time pressure.
    Unless their levels are listed in `easy_to_hard` and `relaxed_to_pressed`, accuracy and mean
    time say which end is which, and the result prints the order. A hurdle holds when its whole
    interval lies on the side of zero that the paper expects.
    """
    trials = trials_of(source, draws, seed)
    design = columns_named(trials, [name for name in (difficulty, pressure) if name is not None])
    responses = [name for name in ("correct", "confidence") if has(trials, name)]
    study = Study.of(trials, by, [*responses, *design], level, seed)
    lines = [study.describe()]

    def ranks(
        column: str | None, given: Sequence[object] | None, trend: str, ends: str
    ) -> np.ndarray:
        if column is None:
            return np.zeros(len(study.trials), int)
        # Without accuracy, the hard stimuli are the slow ones.
        known = study.trials.assign(speed=-study.trials["rt"]) if trend == "speed" else study.trials
        levels = ordered_levels(known, column, given, trend)
        lines.append(describe_order(column, levels, ends))
        rank = pd.Index(levels).get_indexer(study.trials[column])
        if len(levels) <= _MOST_LEVELS:
            return rank
        lines.append(f"Its {len(levels)} levels are pooled into {_MOST_LEVELS}.")
        return rank * _MOST_LEVELS // len(levels)

    ease = "correct" if "correct" in responses else "speed"
    cells = _Cells(
        study,
        difficulty=ranks(difficulty, easy_to_hard, ease, "easy to hard"),
        pressure=ranks(pressure, relaxed_to_pressed, "rt", "relaxed to pressed"),
    )
    varied = {"pressure": cells.shape[0] > 1, "difficulty": cells.shape[1] > 1}
    varied["conditions"] = any(varied.values())
    available = {*responses, *(name for name in varied if varied[name])}

    verdicts = [_judge(hurdle, cells, available) for hurdle in _HURDLES]
    table = pd.concat(verdicts, keys=range(1, len(_HURDLES) + 1), names=["hurdle"])
    table = table.reset_index("hurdle").sort_index(kind="stable").reset_index(drop=True)
    names = list(study.groups.columns)
    return Hurdles(table[[*names, *table.columns.drop(names)]], tuple(names), "\n".join(lines))


def _judge(hurdle: _Hurdle, cells: _Cells, available: set[str]) -> pd.DataFrame:
    """One hurdle's row for each group."""
    study = cells.study
    lacking = [_NEEDS[need] for need in hurdle.needs if need not in available]
    nothing = np.full(len(study.groups), np.nan)
    rows = study.rows(
        Estimate(nothing, nothing, nothing, np.zeros_like(nothing))
        if lacking
        else hurdle.measure(cells)
    )
    # A model may predict exactly no effect, and rounding error must not pass for one.
    numbers = ["estimate", "lower", "upper"]
    rows[numbers] = rows[numbers].round(10) + 0.0
    estimate, lower, upper = (hurdle.sign * rows[numbers]).to_numpy().T
    slowed = np.ones(len(rows), bool)
    if hurdle.needs_slowing and not lacking:
        slowed = study.rows(cells.relaxed_minus_pressed("rt"))["lower"].to_numpy() > 0

    cases = [
        (np.isnan(lower), NOT_TESTABLE, lacking[0] if lacking else "too few trials or subjects"),
        (~slowed, FAILS, "pressure did not reliably shorten times"),
        (np.minimum(lower, upper) > 0, HOLDS, ""),
        (np.maximum(lower, upper) < 0, FAILS, "the opposite holds"),
        (estimate > 0, FAILS, "in direction only"),
    ]
    conditions, verdicts, notes = (list(each) for each in zip(*cases, strict=True))
    rows["verdict"] = np.select(conditions, verdicts, FAILS)
    rows["note"] = np.select(conditions, notes, "no sign of it")
    rows.insert(0, "statistic", hurdle.statistic)
    rows.insert(0, "name", hurdle.name)
    return rows
