"""A choice, and a rating if there is one, at a time that the experimenter sets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.diffusion.families.base import LAPSE, SV, V_BIAS, TrialFamily, V, column
from sdtjax.diffusion.families.two_stage import TwoStage
from sdtjax.engine.family import Arrays, Categorical, Named, Parameter, Params
from sdtjax.engine.links import NONNEGATIVE, POSITIVE_ORDERED
from sdtjax.engine.priors import log_normal, normal
from sdtjax.numerics.normal import masses, rough_quantile
from sdtjax.tables.levels import Levels

_LEAST_TIME = 1e-6


@dataclass(frozen=True)
class Interrogation(TrialFamily, Categorical):
    """Evidence runs from `bias`, with no boundary, for t = `rt` - `t0`. Its sign is the choice.

    So d' = 2 v sqrt(t / (1 + sv^2 t)). `criteria` rate the evidence's distance from zero, and
    their formula may use `choice`.
    """

    citation = TwoStage.citation

    @property
    def conditions(self) -> tuple[str, ...]:
        return ("stimulus", "rt")

    def counts(self, table: pd.DataFrame) -> np.ndarray:
        return np.ones(len(table))

    def unusable(self, table: pd.DataFrame) -> dict[str, Any]:
        lacking = {"no response before the deadline": ~np.isfinite(column(table, "rt"))}
        return lacking | ({"no confidence": table["rating"].isna()} if "rating" in table else {})

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        levels = Levels.of(table, (named.get("criteria") or 0) + 1)
        return replace(super().bind(table, named), levels=levels)

    def axes(self) -> dict[str, Sequence[Any]]:
        return {"choice": (0, 1)}

    def parameters(self) -> tuple[Parameter, ...]:
        bias, length = 0 if self.coding != "stimulus" else None, self.levels.count - 1
        return (
            V,
            Parameter("bias", prior=normal(0, 1), fixed=bias, neutral=0, effect_sd=0.5),
            Parameter("criteria", POSITIVE_ORDERED, log_normal(0.5, 1), None, length, "choice"),
            Parameter("t0", NONNEGATIVE, log_normal(0.2, 1), fixed=0, effect_sd=0.5),
            replace(SV, fixed=0),
            V_BIAS,
            replace(LAPSE, fixed=0),
        )

    def given(self, table: pd.DataFrame) -> Arrays:
        return super().given(table) | {"time": column(table, "rt")}

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        rating: Any = 0
        if self.levels.count > 1:
            rating = column(table, "rating")
            self.levels.check(table)
        return (self.choices(table) * self.levels.count + rating).astype(int)

    def decode(self, table: pd.DataFrame, response: np.ndarray) -> pd.DataFrame:
        choice, rating = np.divmod(response.astype(float), self.levels.count)
        table = self.with_choices(table, choice)
        return self.levels.put(table, rating) if self.levels.count > 1 else table

    def probabilities(self, params: Params, given: Arrays) -> Array:
        t = jnp.maximum(given["time"] - params["t0"], _LEAST_TIME)
        mean = params["bias"] + self.drift(params, given) * t
        sd = jnp.sqrt(t * (1 + params["sv"] ** 2 * t))
        criteria, count = params["criteria"], self.levels.count
        edges = jnp.hstack([-criteria[:, 0, ::-1], jnp.zeros((len(t), 1)), criteria[:, -1]])
        cells = masses((edges - mean[:, None]) / sd[:, None])
        cells = jnp.hstack([cells[:, :count][:, ::-1], cells[:, count:]])
        return cells + params["lapse"][:, None] * (0.5 / count - cells)

    def predict(self, params: Params, given: Arrays) -> Arrays:
        cells = self.probabilities(params, given).reshape(-1, 2, self.levels.count)
        ratings = cells.sum(axis=1).T if self.levels.count > 1 else ()
        shares = self.choice_shares(cells.sum(axis=2).T, given)
        return shares | {f"p_rating_{k}": p for k, p in enumerate(ratings)}

    def start(self, given: Arrays, response: Array, weight: Array, fixed: Params) -> list[Params]:
        cells = response.reshape(-1, 2, self.levels.count)
        toward = (cells[:, 1] - cells[:, 0]).sum(axis=1) * given.get("side", 1.0)
        sd = jnp.sqrt(weight @ given["time"] / weight.sum())
        ratings = cells.sum(axis=(0, 1)) + 0.5
        start = {
            "v": rough_quantile(0.5 + 0.5 * toward.sum() / (weight.sum() + 2)) / sd,
            "criteria": sd * rough_quantile(0.5 + 0.5 * jnp.cumsum(ratings)[:-1] / ratings.sum()),
            "lapse": 0.01,
        }
        shortest = given["time"].min()
        return [start | {"t0": share * shortest, "sv": share / sd} for share in (0.3, 0.8)]
