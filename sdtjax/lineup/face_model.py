"""A model of one face, of either field, as a source of the answers that make up a lineup.

All that is asked of the model is `predict`: the probability of a yes with each rating, and if it
has times, the mean time of each.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import jax
import numpy as np
import pandas as pd

from sdtjax.engine.binding.layout import Inputs, Values
from sdtjax.engine.binding.rows import distinct, take
from sdtjax.engine.evaluation import PREDICT
from sdtjax.engine.family import Arrays
from sdtjax.errors import InputError, check_columns
from sdtjax.lineup.analyses.cells import ratio
from sdtjax.lineup.changed import Changed
from sdtjax.lineup.families.base import LineupFamily
from sdtjax.lineup.families.simultaneous import Ratings
from sdtjax.tables.levels import Levels

_FACE_ROLES = ("stimulus", "face", "is_suspect")
_UNRATED = Levels(1, ("any",), (1.0,))


@dataclass(frozen=True, eq=False)
class FaceModel:
    """A yes counts from the rating `lowest` up. Below 0, so do the least sure noes."""

    result: Changed
    lowest: int = 0

    def __post_init__(self) -> None:
        family = self.result.family
        if isinstance(family, LineupFamily) and not self._is_ratings:
            raise InputError(
                f"{family.describe()} describes whole lineups, and analyses take its fit as it is. "
                "A witness needs a model of one face, such as Ratings or TwoStage."
            )
        if "stimulus" not in self.fitted:
            raise InputError(
                "A witness needs a model that tells the culprit from fillers. Fit it to faces "
                "whose `choice` is yes or no, and whose `stimulus` marks the culprit."
            )
        if self.lowest not in self.steps:
            raise InputError(
                f"lowest is a rating from {self.steps[0]} to {self.steps[-1]}, not {self.lowest!r}."
            )

    @property
    def _is_ratings(self) -> bool:
        return isinstance(self.result.family, Ratings)

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """The model's own rows, with the names that a table of faces has."""
        rows = self.result.rows()
        if not self._is_ratings:
            return rows
        rows = rows.assign(stimulus=rows["target_present"].astype(float))
        rows = rows.drop(columns=["target_present", "size", "designated"])
        return rows.rename(columns={"lineup_size": "size"})

    @cached_property
    def knows_innocent(self) -> bool:
        """Whether the model tells an innocent suspect from a filler."""
        keys = [lookup.columns for lookup in self._derived.values()]
        is_used = any("is_suspect" in each for each in (self.result.binding.predictors, *keys))
        return is_used and bool((self.fitted["is_suspect"] > self.fitted["stimulus"]).any())

    @cached_property
    def _needed(self) -> list[str]:
        """The columns that the model reads, other than those that say which face it is."""
        names = [*self.result.binding.predictors]
        if self._is_ratings:
            names = ["size" if name == "lineup_size" else name for name in names]
        else:
            names += self.result.family.conditions
        return [n for n in dict.fromkeys(names) if n not in _FACE_ROLES and n in self.fitted]

    @cached_property
    def _derived(self) -> dict[str, pd.DataFrame]:
        """A table to look up each of the user's columns that only restates which face it is."""
        roles = [role for role in _FACE_ROLES if role in self.fitted]
        keys = [list(each) for count in (1, 2, 3) for each in combinations(roles, count)]
        found = {}
        for name in self._needed:
            rows = self.fitted[[*roles, name]].drop_duplicates()
            for key in keys if rows[name].nunique() > 1 else ():
                if not (lookup := rows[[*key, name]].drop_duplicates()).duplicated(key).any():
                    found[name] = lookup
                    break
        return found

    @property
    def conditions(self) -> list[str]:
        """The columns that lineups must have. Each holds for all of a lineup's faces."""
        return [name for name in self._needed if name not in self._derived]

    @property
    def settings(self) -> list[str]:
        """The columns that lineups may have, such as a deadline."""
        own = () if self._is_ratings else self.result.family.conditions
        return [name for name in own if name not in (*_FACE_ROLES, *self._needed)]

    @cached_property
    def _names(self) -> tuple[list[str], list[str]]:
        """The predictions of a no and of a yes, each from the least sure, without their prefix."""
        predicted = self.result.predict(self.result.rows()[:1])

        def by_rating(answer: str) -> list[str]:
            rated = predicted.filter(regex=rf"^p_{answer}_\d+$").columns
            return [name.removeprefix("p_") for name in rated] or [answer]

        no, yes = ("reject", "suspect") if self._is_ratings else ("lower", "upper")
        return by_rating(no), by_rating(yes)

    @property
    def steps(self) -> range:
        """Every answer, from the surest no to the surest yes. The least sure yes is 0."""
        no, yes = self._names
        return range(-len(no), len(yes))

    @property
    def levels(self) -> Levels:
        family: Any = self.result.family
        return family.levels if self.steps[-1] else _UNRATED

    def rows(self, lineups: pd.DataFrame, face: np.ndarray, is_suspect: np.ndarray) -> pd.DataFrame:
        """The model's row for one face of each of `lineups`."""
        check_columns(lineups, self.conditions)
        is_culprit = is_suspect & lineups["target_present"].to_numpy(bool)
        names = [*self.conditions, *(name for name in self.settings if name in lineups)]
        rows = lineups[names].reset_index(drop=True)
        rows = rows.assign(
            stimulus=is_culprit.astype(float),
            face=face,
            is_suspect=is_suspect if self.knows_innocent else is_culprit,
        )
        for name, lookup in self._derived.items():
            rows = rows.merge(lookup, how="left", on=list(lookup.columns[:-1]))
            if rows[name].isna().any():
                raise InputError(
                    f'The fitted faces do not show what "{name}" is for every face of these '
                    "lineups. Write it in the formula from the roles, as in C(face > 1)."
                )
        rows.attrs = {}
        if self._is_ratings:
            rows = rows.rename(columns={"size": "lineup_size"})
            rows = rows.assign(target_present=is_culprit, size=1, designated=True)
        return rows

    def inputs(self, lineups: pd.DataFrame, faces: int) -> Inputs:
        """The model's inputs [lineup, 2, faces, ...]: the suspect and a filler at each place."""
        names = ["target_present", "designated", "size", *self.conditions, *self.settings]
        index, first = distinct([pd.factorize(lineups[n])[0] for n in names if n in lineups])
        lineup, kind, face = np.indices((len(first), 2, faces)).reshape(3, -1)
        own = lineups.iloc[first[lineup]]
        has_suspect = (own["target_present"] | own["designated"]).to_numpy(bool)
        face = np.minimum(face + 1, own["size"].to_numpy())
        rows = self.rows(own, face, has_suspect & (kind == 0))
        if len(usable := self.result.rows(rows)) < len(rows):
            raise InputError("The model of faces has no estimates for some of these lineups.")
        inputs = self.result.binding.inputs(usable)
        return jax.tree.map(lambda x: x.reshape(len(first), 2, faces, *x.shape[1:])[index], inputs)

    def answers(self, inputs: Inputs, values: Values | None) -> Arrays:
        """`answers` [draws, lineup, 2, faces, 1 + K], and any mean `times` of the yeses."""
        flat = jax.tree.map(lambda x: x.reshape(inputs.member.size, *x.shape[3:]), inputs)
        index, first = distinct(flat)
        found = self.result.evaluate(PREDICT, take(flat, first), values)
        predicted = {name: x for each in found for name, x in each.items()}
        steps, names = np.array(self.steps), [*self._names[0][::-1], *self._names[1]]
        counted = [name for name, step in zip(names, steps, strict=True) if step >= self.lowest]
        as_rating = np.eye(self.levels.count)[steps[steps >= self.lowest].clip(0)]

        def stacked(prefix: str) -> np.ndarray:
            return np.stack([predicted[f"{prefix}_{name}"] for name in counted], axis=-1)

        yes = stacked("p") @ as_rating
        # A face that gets no answer in time is passed, as one that gets a no is.
        no = np.maximum(1 - yes.sum(axis=-1, keepdims=True), 0)
        result = {"answers": np.concatenate([no, yes], axis=-1)}
        if f"mean_rt_{counted[0]}" in predicted:
            timed = np.nan_to_num(stacked("p") * stacked("mean_rt")) @ as_rating
            result["times"] = np.nan_to_num(ratio(timed, yes))
        shape = (len(yes), *inputs.member.shape, -1)
        return {name: x[:, index].reshape(shape) for name, x in result.items()}

    def step_of(self, simulated: pd.DataFrame) -> np.ndarray:
        """Each simulated answer's place among `steps`, or NaN if it came too late."""
        yes = simulated["response"] == "suspect" if self._is_ratings else simulated["choice"]
        yes, rating = yes.to_numpy(float), np.nan_to_num(simulated.get("rating", 0.0))
        return np.select([yes == 1, yes == 0], [rating, -1 - rating], np.nan)
