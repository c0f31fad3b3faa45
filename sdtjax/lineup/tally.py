"""Counts of lineup outcomes by condition, with the replicates that give them intervals.

Every analysis is a function of these counts. Data get their replicates from a bootstrap, and a
model from its parameters' uncertainty, so an analysis need not know which it was given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from sdtjax import tables
from sdtjax.errors import InputError, suggest
from sdtjax.lineup.lineups import FILLER, REJECT, RESPONSES, SUSPECT, read
from sdtjax.tables.coding import add_note, record, recorded
from sdtjax.tables.exclusion import left_out

Data: TypeAlias = Any  # a table of lineups, its file, or a fitted result
By = str | Sequence[str] | None
Positions = Sequence[int] | Mapping[str, Sequence[int]] | None

ABSENT, PRESENT = 0, 1
UNRATED = "not rated"

_DATA_DRAWS, _MODEL_DRAWS = 2000, 400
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


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom


def at_or_above(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


def as_list(by: By, positions: Positions = None) -> list[str]:
    """The columns that define groups. To choose positions is to group by them."""
    names = [by] if isinstance(by, str) else list(by or ())
    return list(dict.fromkeys(names if positions is None else [*names, "position"]))


def is_result(data: Data) -> bool:
    return not isinstance(data, pd.DataFrame) and hasattr(data, "expected")


def lineup_tables(
    data: Data, keep: Sequence[str], draws: int | None, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The lineups to analyse, and for a model the same over draws of its parameters."""
    if not is_result(data):
        table = read(data)
        return table, table if "draw" in table else None
    check_lineup_model(data)
    check_columns(data.table, keep)
    draws = model_draws(data, _MODEL_DRAWS if draws is None else draws)
    stacked = read(data.expected(keep=tuple(keep), draws=draws, seed=seed)) if draws else None
    expected = read(data.expected(keep=tuple(keep)))
    add_note(expected, "model", "\n".join(model_notes(data)))
    record(expected, is_expected=True)
    return expected, stacked


def check_lineup_model(result: Data) -> None:
    if "target_present" not in result.family.conditions:
        raise InputError(
            f"{result.family.describe()} does not describe lineups. If it was fitted to their "
            "faces, analyse lineup.Witness(fit)."
        )


def model_draws(result: Data, draws: int) -> int:
    """How many draws to take: none of values that do not vary, as given ones do not."""
    _check_draws(draws)
    first, second = result.draw_values(2, 0).coefficients
    return 0 if np.array_equal(first, second, equal_nan=True) else draws


def model_notes(result: Data) -> list[str]:
    return result.problems() if hasattr(result, "problems") else []


def _check_draws(draws: int) -> None:
    if draws < 0 or draws == 1:
        raise InputError(f"draws={draws} gives no interval. Pass 0 for none, or 1,000 or more.")


def check_columns(table: pd.DataFrame, names: Sequence[str]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f'The lineups have no column "{name}". {suggest(name, table.columns)}')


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
    _check_draws(draws)
    table = _without_gaps(table, by)
    rows = tables.usable(table)
    if not len(rows):
        raise InputError(f"No lineup can be used. {left_out(table)}")
    plan = _Plan.of(rows, by, positions, [UNRATED, *(tables.rating_labels(table) or ["any"])])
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
            gaps &= _has_suspect(table)
        if gaps.any():
            table = tables.exclude(table, gaps, f"no {name}")
    return table


def _has_suspect(table: pd.DataFrame) -> np.ndarray:
    return table["target_present"].to_numpy() | table["designated"].to_numpy()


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


@dataclass(frozen=True)
class _Plan:
    """How rows become counts: groups are conditions, crossed with sets of suspect positions."""

    conditions: pd.DataFrame
    places: dict[Any, list[int]] | None
    levels: list[str]

    @classmethod
    def of(
        cls, rows: pd.DataFrame, by: list[str], positions: Positions, levels: list[str]
    ) -> "_Plan":
        names = [name for name in by if name != "position"]
        conditions = rows[names].drop_duplicates().sort_values(names) if names else rows[[]][:1]
        conditions = conditions.reset_index(drop=True)
        conditions.attrs = {}
        return cls(conditions, _place_sets(rows, positions) if "position" in by else None, levels)

    @property
    def groups(self) -> pd.DataFrame:
        if self.places is None:
            return self.conditions
        return self.conditions.merge(pd.DataFrame({"position": list(self.places)}), how="cross")

    @property
    def shape(self) -> tuple[int, ...]:
        groups = len(self.conditions) * len(self.places or [None])
        return groups, 2, len(RESPONSES), len(self.levels)

    def cells(self, rows: pd.DataFrame, unit: str | None = None) -> pd.DataFrame:
        """Rows that no analysis can tell apart, summed."""
        keys = self.conditions.columns
        has_suspect = _has_suspect(rows)
        columns = {
            "condition": (
                pd.MultiIndex.from_frame(self.conditions).get_indexer(
                    pd.MultiIndex.from_frame(rows[keys])
                )
                if len(keys)
                else 0
            ),
            "presence": rows["target_present"].to_numpy(dtype=int),
            "response": pd.Index(RESPONSES).get_indexer(rows["response"]),
            "level": np.nan_to_num(rows["rating"].to_numpy() + 1).astype(int),
            "faces": np.where(has_suspect, 0, rows["size"]),  # any of them may be the suspect
            "position": 0,
            "picked": 0,
            "unit": pd.factorize(rows[unit])[0] if unit else 0,
        }
        if self.places is not None:
            picked = rows["picked"].fillna(0) if "picked" in rows else 0
            columns["position"] = np.where(has_suspect, rows["position"], 0).astype(int)
            columns["picked"] = np.where(has_suspect, 0, picked).astype(int)
        counts = rows["count"].to_numpy(dtype=float) if "count" in rows else 1.0
        cells = pd.DataFrame({**columns, "count": counts})
        return cells[cells["count"] > 0].groupby(list(columns), as_index=False).sum()

    def features(self, cells: pd.DataFrame) -> sparse.csr_array:
        """[cell, flattened counts]: what one lineup of each cell adds."""
        cell = {name: cells[name].to_numpy() for name in cells}
        is_split = (cell["faces"] > 0) & (cell["response"] == FILLER)
        response = np.where(is_split, SUSPECT, cell["response"])
        entries = []
        for group, belongs, credit in self._memberships(cell):
            credit = np.where(is_split, credit, 1.0)
            for to, weight in ((response, credit), (FILLER, 1 - credit)):
                where = np.broadcast_arrays(group, cell["presence"], to, cell["level"])
                own = np.flatnonzero(belongs & (weight > 0))
                entries.append((weight[own], own, np.ravel_multi_index(where, self.shape)[own]))
        weights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((weights, (rows, columns)), (len(cells), np.prod(self.shape)))

    def _memberships(self, cell: dict[str, np.ndarray]) -> list[tuple[Any, Any, Any]]:
        """For each set of positions: each cell's group, whether it belongs, and an ID's credit."""
        faces, position = cell["faces"], cell["position"]
        if self.places is None:
            return [(cell["condition"], np.full(len(faces), True), 1 / np.maximum(faces, 1))]
        memberships = []
        for index, places in enumerate(self.places.values()):
            in_set = np.isin(position, places)
            # A lineup with no suspect serves every position at which its condition has one.
            occurs = np.isin(cell["condition"], cell["condition"][in_set])
            within = np.sum(np.array(places) <= faces[:, None], axis=1)
            credit = np.isin(cell["picked"], places) / np.maximum(within, 1)
            group = cell["condition"] * len(self.places) + index
            memberships.append((group, in_set | occurs & (within > 0), credit))
        return memberships

    def totals(self, rows: pd.DataFrame, unit: str) -> sparse.csr_array:
        """[unit, flattened counts], for the subjects or draws that the column `unit` names."""
        cells = self.cells(rows, unit)
        index = (cells["unit"].to_numpy(), np.arange(len(cells)))
        return sparse.csr_array((cells["count"].to_numpy(), index)) @ self.features(cells)

    def credit(self, cells: pd.DataFrame) -> np.ndarray:
        """For each group, the most that one target-absent lineup adds to the false IDs."""
        if self.places is not None:
            return np.ones(self.shape[0])
        absent = cells[cells["presence"] == ABSENT]
        as_ids = absent.assign(response=np.where(absent["faces"] > 0, FILLER, SUSPECT))
        counts = (absent["count"].to_numpy() @ self.features(as_ids)).reshape(self.shape)
        return ratio(counts[:, ABSENT, SUSPECT].sum(axis=-1), counts.sum(axis=(1, 2, 3)))


def _place_sets(rows: pd.DataFrame, positions: Positions) -> dict[Any, list[int]]:
    has_suspect = _has_suspect(rows)
    is_unplaced = rows["picked"].isna().to_numpy() if "picked" in rows else True
    if np.any(~has_suspect & (rows["response"] == "filler").to_numpy() & is_unplaced):
        raise InputError(
            "With no designated innocent suspect, the false-ID rate at a position needs the place "
            "of every target-absent ID. Pass picked= to `read`, or designated=True."
        )
    found = sorted({int(place) for place in rows["position"].to_numpy()[has_suspect]})
    sets: dict[Any, list[int]]
    if isinstance(positions, Mapping):
        sets = {name: np.atleast_1d(places).tolist() for name, places in positions.items()}
    else:
        sets = {place: [place] for place in (found if positions is None else positions)}
    for places in list(sets.values()) or [[]]:
        if not places or not set(places) <= set(found):
            raise InputError(f"positions= has {places}, but suspects stood at {found}.")
    return sets
