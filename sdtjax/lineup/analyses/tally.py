"""Counts of lineup outcomes by condition, with the replicates that give them intervals.

Every analysis is a function of these counts. Data get their replicates from a bootstrap, and a
model from its parameters' uncertainty, so an analysis need not know which it was given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sdtjax import tables
from sdtjax.errors import InputError, check_columns
from sdtjax.lineup.analyses.cells import ABSENT, PRESENT, Plan, Positions, ratio, with_suspect
from sdtjax.lineup.analyses.source import Data, check_draws, lineup_tables
from sdtjax.lineup.lineups import REJECT, SUSPECT
from sdtjax.tables.coding import recorded
from sdtjax.tables.exclusion import left_out

By = str | Sequence[str] | None

UNRATED = "not rated"

_DATA_DRAWS = 2000
_MOST_NUMBERS = 100_000_000
_FEWEST_CLUSTERS = 10  # fewer subjects than this cannot show their own spread
_OUTCOMES = {"target_present", "response", "confidence", "rating", "picked", "count"}


@dataclass(frozen=True)
class Tally:
    """`counts` is [replicate, group, presence, response, level], and replicate 0 is the estimate.

    Level 0 is for responses with no rating. Where no innocent suspect is designated, a
    target-absent ID is split: `credit` of it to the suspect, and the rest to the fillers.
    """

    counts: np.ndarray
    groups: pd.DataFrame
    levels: list[str]
    credit: np.ndarray
    notes: list[str]
    is_model: bool
    seed: int

    @property
    def lineups(self) -> np.ndarray:
        """[replicate, group, presence]"""
        return self.counts.sum(axis=(-2, -1))

    def share(self, counts: np.ndarray, presence: int) -> np.ndarray:
        """Counts [replicate, group, ...] as a share of their group's lineups."""
        lineups = self.lineups[:, :, presence]
        return ratio(counts, lineups.reshape(lineups.shape + (1,) * (counts.ndim - 2)))

    def rate(self, counts: np.ndarray, presence: int, of_suspects: bool = False) -> np.ndarray:
        """`share`, with an honest interval where it is 0 or 1.

        Resampling never fills an empty cell, so there the replicates follow Jeffreys' posterior.
        """
        rate = self.share(counts, presence)
        if self.is_model:
            return rate
        rng = np.random.default_rng([self.seed, presence])
        for bound in (0, 1):
            group, *rest = np.nonzero(rate[0] == bound)
            lineups = self.lineups[0, group, presence]
            unseen = rng.beta(0.5, lineups + 0.5, size=(len(rate) - 1, len(group)))
            if of_suspects and presence == ABSENT:
                unseen *= self.credit[group]
            replicates: Any = (slice(1, None), group, *rest)
            rate[replicates] = np.abs(bound - unseen)
        return rate

    def suspect_rates(self, cumulative: bool) -> tuple[np.ndarray, np.ndarray]:
        """Hit and false-ID rates at each level, or at each level and above."""
        ids = self.counts[:, :, :, SUSPECT]
        ids = at_or_above(ids) if cumulative else ids
        return self.rate(ids[:, :, PRESENT], PRESENT), self.rate(ids[:, :, ABSENT], ABSENT, True)

    def id_levels(self) -> slice:
        """The levels to report: the unrated one only if some ID has no rating."""
        return slice(0 if self.counts[0, :, :, :REJECT, 0].any() else 1, None)


def at_or_above(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


def as_list(by: By, positions: Positions = None) -> list[str]:
    """The columns that define groups. To choose positions is to group by them."""
    names = [by] if isinstance(by, str) else list(by or ())
    return list(dict.fromkeys(names if positions is None else [*names, "position"]))


def tally(
    data: Data, by: By = (), positions: Positions = None, draws: int | None = None, seed: int = 0
) -> Tally:
    """Count a table's lineups, or those that a fitted result expects."""
    names = as_list(by, positions)
    return count(*lineup_tables(data, names, draws, seed), names, positions, draws, seed)


def count(
    table: pd.DataFrame,
    stacked: pd.DataFrame | None,
    by: list[str],
    positions: Positions = None,
    draws: int | None = None,
    seed: int = 0,
) -> Tally:
    """`tally` for tables that have been read. `stacked` has the replicates, if they are given."""
    check_columns(table, by)
    if outcome := _OUTCOMES.intersection(by):
        raise InputError(f'by= takes conditions, and "{outcome.pop()}" is not one.')
    draws = _DATA_DRAWS if draws is None else draws
    check_draws(draws)
    table = _without_gaps(table, by)
    rows = tables.usable(table)
    if not len(rows):
        raise InputError(f"No lineup can be used. {left_out(table)}")
    plan = Plan.of(rows, by, positions, [UNRATED, *(tables.rating_labels(table) or ["any"])])
    is_expected = "count" in rows and bool(np.any(rows["count"].to_numpy() % 1))
    is_expected |= recorded(table).get("is_expected", False)
    if is_expected or stacked is not None:
        draws = 0 if stacked is None else stacked["draw"].nunique()
    if np.prod(plan.shape) * (draws + 1) > _MOST_NUMBERS:
        raise InputError(
            f"{len(plan.groups):,} groups with {draws:,} draws are too many to hold. Use coarser "
            "groups or bins, or fewer draws=."
        )

    cells = plan.cells(rows)
    features = plan.features(cells)
    estimate = (cells["count"].to_numpy() @ features)[None]
    if stacked is not None:
        replicates = plan.totals(tables.usable(_without_gaps(stacked, by)), "draw").toarray()
        estimate = estimate / (len(replicates) if "draw" in table else 1)
        how = f"{len(replicates):,} draws from the model"
    elif is_expected or not draws:
        replicates, how = estimate[:0], ""
    elif _is_clustered(rows, by):
        replicates = _resample_subjects(plan.totals(rows, "subject"), draws, seed)
        how = f"{draws:,} bootstrap samples of subjects"
    else:
        replicates = _resample_cells(cells, draws, seed) @ features
        how = f"{draws:,} bootstrap samples of lineups"
    counts = np.concatenate([estimate, replicates]).reshape(-1, *plan.shape)
    is_filled = _check_groups(counts[0].sum(axis=(-2, -1)), plan.groups)
    notes = [*tables.notes(table), left_out(table), how and f"Intervals are from {how}."]
    return Tally(
        counts if is_filled.all() else counts[:, is_filled],
        plan.groups[is_filled].reset_index(drop=True),
        plan.levels,
        plan.credit(cells)[is_filled],
        [note for note in notes if note],
        is_model=is_expected or stacked is not None,
        seed=seed,
    )


def describe(group: pd.Series | Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in dict(group).items())


def _without_gaps(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    for name in by:
        gaps = table[name].isna()
        if name == "position":
            gaps &= with_suspect(table)
        if gaps.any():
            table = tables.exclude(table, gaps, f"no {name}")
    return table


def _check_groups(lineups: np.ndarray, groups: pd.DataFrame) -> np.ndarray:
    """Which groups occur. One that has only half of what a rate needs is an error."""
    for group, presence in np.argwhere((lineups == 0) & lineups.any(axis=1, keepdims=True)):
        where = f" with {describe(groups.iloc[group])}" if len(groups.columns) else ""
        raise InputError(
            f"There are no target-{('absent', 'present')[presence]} lineups{where}. Hit and "
            "false-ID rates need both kinds in every group."
        )
    return lineups.sum(axis=1) > 0


def _is_clustered(rows: pd.DataFrame, by: list[str]) -> bool:
    if "subject" not in rows or "subject" in by or rows["subject"].isna().any():
        return False
    return _FEWEST_CLUSTERS <= rows["subject"].nunique() < len(rows)


def _resample_cells(cells: pd.DataFrame, draws: int, seed: int) -> np.ndarray:
    """[draw, cell] counts, with as many lineups of each kind as the design had."""
    rng = np.random.default_rng(seed)
    counts = cells["count"].to_numpy()
    resampled = np.zeros((draws, len(cells)))
    for own in cells.groupby(["condition", "presence", "position"]).indices.values():
        total = counts[own].sum()
        resampled[:, own] = rng.multinomial(int(total), counts[own] / total, size=draws)
    return resampled


def _resample_subjects(totals: sparse.csr_array, draws: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    subjects, by_feature = totals.shape[0], totals.T.tocsr()
    picks = (rng.integers(subjects, size=subjects) for _ in range(draws))
    return np.stack([by_feature @ np.bincount(own, minlength=subjects) for own in picks])
