"""Simultaneous lineups, and single faces."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import jax.numpy as jnp
import pandas as pd
from jax import Array

from sdtjax.engine.family import Arrays, Named, Parameter, Params
from sdtjax.engine.priors import log_normal, normal
from sdtjax.errors import InputError, check_option
from sdtjax.lineup.families.base import RHO, LineupFamily
from sdtjax.lineup.first_above import face_answers
from sdtjax.lineup.outcomes import Outcomes
from sdtjax.lineup.simultaneous import ensemble, independent, integration
from sdtjax.numerics.normal import rough_quantile
from sdtjax.tables.levels import Levels


@dataclass(frozen=True)
class Simultaneous(LineupFamily):
    rule: ClassVar[Callable[..., Outcomes]]
    has_rho: ClassVar[bool] = True
    citation = (
        "Wixted, Vul, Mickes & Wilson (2018). Models of lineup memory. "
        "Cognitive Psychology, 105, 81-114."
    )

    def parameters(self) -> tuple[Parameter, ...]:
        return (*super().parameters(), *[RHO] * self.has_rho)

    def outcomes(self, params: Params, given: Arrays) -> tuple[Array, Array, Array]:
        return self.apply(*self.suspect(params, given), given, params.get("rho"))

    @classmethod
    def apply(
        cls, mu: Array, sigma: Array, criteria: Array, given: Arrays, rho: Any
    ) -> tuple[Array, Array, Array]:
        size = jnp.sum(given["shown"], axis=1) if "smaller" in given else given["shown"].shape[1]
        suspect, filler, reject = cls.rule(mu, sigma, criteria, size, *[rho] * cls.has_rho)
        return suspect[:, None], filler[:, None], reject[:, None]


@dataclass(frozen=True)
class Independent(Simultaneous):
    """The MAX rule: the best face is the ID if its own strength is above the lowest criterion."""

    rule = staticmethod(independent)


@dataclass(frozen=True)
class Ensemble(Simultaneous):
    """The best face is the ID if it stands far enough above the mean of all faces."""

    rule = staticmethod(ensemble)
    has_rho = False

    def criteria_for(self, false_ids: Array, size: Array) -> Array:
        # Taking off the mean leaves the best face's expectation, and narrows its spread.
        middle = super().criteria_for(jnp.array(0.45), size)
        return middle + 0.75 * (super().criteria_for(false_ids, size) - middle)


@dataclass(frozen=True)
class Integration(Simultaneous):
    """The best face is the ID if the sum of all faces is above the lowest criterion."""

    rule = staticmethod(integration)
    middle, gap = normal(2.5, 3), log_normal(1, 1)

    def criteria_for(self, false_ids: Array, size: Array) -> Array:
        return -jnp.sqrt(size) * rough_quantile(false_ids)


@dataclass(frozen=True)
class Ratings(LineupFamily):
    """One face or item at a time: a showup, or old/new recognition.

    Rejections that have a confidence are graded by it, so that K ratings take 2K - 1 criteria.
    `rejections="pooled"` makes them one outcome, with K criteria.
    """

    rejections: Literal["graded", "pooled"] = "graded"
    is_graded: bool = field(default=False, repr=False, kw_only=True)

    middle = normal(0.75, 1)
    citation = "Green & Swets (1966). Signal detection theory and psychophysics. Wiley."

    def __post_init__(self) -> None:
        check_option("rejections", self.rejections, ("graded", "pooled"))

    @property
    def rejections_rated(self) -> int:
        return self.levels.count if self.is_graded else 1

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        bound, is_graded = super().bind(table, named), self.rejections == "graded"
        if "response" in table:
            is_graded &= bool(table["rating"][table["response"] == "reject"].notna().any())
        elif criteria := named.get("criteria"):
            is_graded &= criteria % 2 == 1
            ratings = (criteria + 1) // 2 if is_graded else criteria
            bound = replace(bound, levels=Levels.of(table, ratings))
        return replace(bound, is_graded=is_graded)

    def given(self, table: pd.DataFrame) -> Arrays:
        check_single(table["size"])
        return super().given(table)

    def outcomes(self, params: Params, given: Arrays) -> tuple[Array, Array, Array]:
        answers = face_answers(*self.suspect(params, given))
        no, yes = answers[:, : self.rejections_rated], answers[:, None, self.rejections_rated :]
        return yes, jnp.zeros_like(yes), no[:, ::-1]


def check_single(sizes: pd.Series) -> None:
    if sizes.max() > 1:
        raise InputError(
            f"Ratings describes one face at a time, but some lineups have {sizes.max()}. Give "
            "those a lineup rule, which takes showups too."
        )
