"""How rows of lineups become counts, by condition, suspect position, response and rating."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sdtjax.errors import InputError
from sdtjax.lineup.lineups import FILLER, RESPONSES, SUSPECT

Positions = Sequence[int] | Mapping[str, Sequence[int]] | None
ABSENT, PRESENT = 0, 1


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom


def with_suspect(table: pd.DataFrame) -> np.ndarray:
    return table["target_present"].to_numpy() | table["designated"].to_numpy()


@dataclass(frozen=True)
class Plan:
    """How rows become counts: groups are conditions, crossed with sets of suspect positions."""

    conditions: pd.DataFrame
    places: dict[Any, list[int]] | None
    levels: list[str]

    @classmethod
    def of(
        cls, rows: pd.DataFrame, by: list[str], positions: Positions, levels: list[str]
    ) -> "Plan":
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
        has_suspect = with_suspect(rows)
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
    has_suspect = with_suspect(rows)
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
