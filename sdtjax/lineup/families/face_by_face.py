"""The sequential rule over the answers of any model of one face."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import pandas as pd
from jax import Array

from sdtjax import lineup
from sdtjax.engine.family import Arrays, Named, Parameter, Params
from sdtjax.errors import check_columns
from sdtjax.lineup.families.sequential import Sequential
from sdtjax.lineup.lineups import FILLER, RESPONSES, SUSPECT
from sdtjax.tables.levels import Levels

if TYPE_CHECKING:
    from sdtjax.lineup.face_model import FaceModel


@dataclass(frozen=True)
class FaceByFace(Sequential):
    """It has no parameters: `Witness` turns each row's `faces` into its `answers` and `times`."""

    source: FaceModel = field(compare=False, repr=False, kw_only=True)

    @property
    def conditions(self) -> tuple[str, ...]:
        names = (*super().conditions, *self.source.conditions, *self.source.settings)
        return tuple(dict.fromkeys(names))

    def read(self, table: Any, like: pd.DataFrame | None = None) -> pd.DataFrame:
        if isinstance(table, pd.DataFrame) and "confidence" not in table:
            return lineup.read(table)
        levels = self.source.levels
        return lineup.read(table, **levels.bins) if levels.count > 1 else lineup.read(table, 1)

    def unusable(self, table: pd.DataFrame) -> dict[str, Any]:
        check_columns(table, self.source.conditions)
        predictors = self.source.result.binding.predictors
        return {f"no {n}": table[n].isna() for n in self.source.conditions if n in predictors}

    def levels_of(self, table: pd.DataFrame, named: Named) -> Levels:
        return self.source.levels

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        return replace(super().bind(table, named), has_picks=True)

    def parameters(self) -> tuple[Parameter, ...]:
        return ()

    def given(self, table: pd.DataFrame) -> Arrays:
        return super().given(table) | {"faces": self.source.inputs(table, self.faces(table))}

    def answers(self, params: Params, given: Arrays) -> tuple[Array, Array]:
        return given["answers"][:, SUSPECT], given["answers"][:, FILLER]

    def predict(self, params: Params, given: Arrays) -> Arrays:
        """With the mean time of the answer to the face that was the ID."""
        predicted = super().predict(params, given)
        if "times" not in given:
            return predicted
        ids = self.probabilities(params, given)[:, :-1].reshape(given["times"].shape)
        mass, timed = ids.sum(axis=2), jnp.sum(ids * given["times"], axis=2)
        for kind in (SUSPECT, FILLER):
            name = f"mean_rt_{RESPONSES[kind]}"
            predicted[name] = timed[:, kind].sum(axis=1) / mass[:, kind].sum(axis=1)
            for k in range(self.levels.count) if self.levels.count > 1 else ():
                predicted[f"{name}_{k}"] = timed[:, kind, k] / mass[:, kind, k]
        return predicted
