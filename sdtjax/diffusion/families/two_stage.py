"""Choice, response time and confidence, when the second stage lasts a set time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.diffusion import two_stage
from sdtjax.diffusion.families.base import Diffusion, column, log_fade
from sdtjax.diffusion.families.starts import (
    first_stage,
    quantiles,
    rating_shares,
    unstack,
    with_fixed,
)
from sdtjax.diffusion.passage import Passage
from sdtjax.diffusion.process import Process
from sdtjax.diffusion.simulators import decide_and_weigh, rate
from sdtjax.diffusion.two_stage import Origin, SecondStage, check_origin
from sdtjax.engine.family import Arrays, Named, Parameter, Params
from sdtjax.engine.links import FROM_MINUS_ONE, NONNEGATIVE, ORDERED, POSITIVE, SHARE, SPREAD
from sdtjax.engine.priors import beta, half_normal, log_normal, normal
from sdtjax.errors import check_option
from sdtjax.numerics.normal import rough_quantile
from sdtjax.tables.levels import Levels


@dataclass(frozen=True)
class TwoStage(Diffusion):
    """Two-stage dynamic signal detection: evidence runs on for `tau` after the choice.

    Args:
        timing: "free" estimates `tau`. "observed" takes it as `confidence_rt` - `tj`.
            "simultaneous" is for one response that gives both, so that `tau` is part of `rt`.
        origin: Whether confidence is measured from the "middle" or from the trial's "start".

    A formula for `criteria` may use `choice`.
    """

    timing: Literal["free", "observed", "simultaneous"] = "free"
    origin: Origin = "middle"

    is_rated, enough_starts = True, 4
    citation = (
        "Pleskac & Busemeyer (2010). Two-stage dynamic signal detection: A theory of choice, "
        "decision time, and confidence. Psychological Review, 117, 864-901."
    )

    def __post_init__(self) -> None:
        check_option("timing", self.timing, ("free", "observed", "simultaneous"))
        check_origin(self.origin)

    @property
    def conditions(self) -> tuple[str, ...]:
        return (*super().conditions, *["confidence_rt"] * (self.timing == "observed"))

    def unusable(self, table: pd.DataFrame) -> dict[str, Any]:
        if self.timing != "observed":
            return super().unusable(table)
        answered = table["rt"] < jnp.inf if self.has_responses(table) else True
        untimed = pd.isna(column(table, "confidence_rt")) & answered
        return super().unusable(table) | {"no confidence time": untimed}

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        criteria = named.get("criteria")
        levels = Levels.of(table, None if criteria is None else criteria + 1)
        return replace(super().bind(table, named), levels=levels)

    def axes(self) -> dict[str, Sequence[Any]]:
        return {"choice": (0, 1)}

    def parameters(self) -> tuple[Parameter, ...]:
        tau = Parameter("tau", POSITIVE, log_normal(0.5, 1), effect_sd=0.5)
        # Evidence also gathers while the choice is being executed, so tj may be a little negative.
        tj = Parameter("tj", FROM_MINUS_ONE, normal(0, 0.5), neutral=0, effect_sd=0.3)
        return (
            *super().parameters(),
            tj if self.timing == "observed" else tau,
            Parameter("criteria", ORDERED, normal(1, 2), None, self.levels.count - 1, "choice"),
            Parameter("lam", NONNEGATIVE, half_normal(1), fixed=0, neutral=0, effect_sd=0.5),
            Parameter("v_ratio", prior=normal(1, 1), fixed=1, effect_sd=0.5),
        )

    def given(self, table: pd.DataFrame) -> Arrays:
        if self.timing != "observed":
            return super().given(table)
        # Censored trials have no time of their own, which only a simulation would need.
        times = pd.Series(column(table, "confidence_rt"))
        return super().given(table) | {"confidence_rt": times.fillna(times.median()).to_numpy()}

    def process(self, params: Params, given: Arrays) -> Process:
        process = super().process(params, given)
        if self.timing != "simultaneous":
            return process
        return process._replace(t0=process.t0 + params["tau"])

    def _tau(self, params: Params, given: Arrays) -> Array:
        if self.timing == "observed":
            return jnp.maximum(given["confidence_rt"] - params["tj"], 0)
        return params["tau"]

    def stage(self, params: Params, given: Arrays) -> SecondStage:
        process, tau = self.process(params, given), self._tau(params, given)
        return two_stage.second_stage(process, tau, params["lam"], params["v_ratio"])

    def log_density(self, params: Params, given: Arrays, response: Arrays) -> Array:
        rt, choice, rating = response["rt"], response["choice"], response["rating"]
        process, stage = self.process(params, given), self.stage(params, given)
        criteria = _criteria_of(params, choice)
        if self.timing != "observed":
            return two_stage.logpdf(rt, choice, rating, criteria, process, stage, self.origin)
        # A rating that came before tj had passed can only be a guess.
        timed = stage._replace(tau=jnp.where(stage.tau > 0, stage.tau, -1.0))
        value = two_stage.logpdf(rt, choice, rating, criteria, process, timed, self.origin)
        return value + log_fade(stage.tau)

    def draw(self, key: Array, params: Params, given: Arrays) -> Arrays:
        process, stage = self.process(params, given), self.stage(params, given)
        rt, choice, evidence = decide_and_weigh(key, process, stage, self.origin)
        return {"rt": rt, "choice": choice, "rating": rate(evidence, _criteria_of(params, choice))}

    def log_joint(
        self, params: Params, given: Arrays, t: Array, choice: Array, process: Process
    ) -> Array:
        rating = jnp.arange(self.levels.count, dtype=float)[:, None, None, None]
        criteria, stage = _criteria_of(params, choice), self.stage(params, given)
        return two_stage.logpdf(t, choice, rating, criteria, process, stage, self.origin)

    def start(self, given: Arrays, response: Arrays, weight: Array, fixed: Params) -> list[Params]:
        z = rough_quantile(jnp.cumsum(rating_shares(response, weight, self.levels.count))[:-1])
        start, typical = first_stage(given, response, weight, fixed), {}
        share = np.resize([0.5, 0.85, 0.2], len(start["t"]))
        start |= {"lam": 0.3, "v_ratio": 1.0, "weight": share, "svis": 0.5, "sigvis": 0.5}
        if self.timing == "observed":
            early, typical["confidence_rt"] = quantiles(given["confidence_rt"], weight, [0, 0.5])
            start["tj"] = jnp.maximum(early * (1 - 2 * share) - 0.05, -0.5)
        elif self.timing == "simultaneous":
            delay = start["t0"]
            start["tau"] = with_fixed({"tau": share * delay}, fixed)["tau"]
            if "t0" in fixed:
                start["tau"] = jnp.maximum(delay - fixed["t0"][0], 0.01 * delay)
            start["t0"] = jnp.maximum(delay - start["tau"], 0.01 * delay)
        else:
            start["tau"] = start["t"] * 0.3 / share
        known = with_fixed(start | {"v_bias": 0.0}, fixed)
        a, stage = known["a"], self.stage(known, typical)
        passage = Passage(start["t"], a / 2, a, 0.6 * jnp.abs(known["v"]), known["sv"] ** 2)
        mean, sd = two_stage.confidence_evidence(passage, stage, self.origin)
        return unstack(start | {"criteria": mean[:, None] + 1.2 * sd[:, None] * z})


def _criteria_of(params: Params, choice: Array) -> Array:
    criteria = params["criteria"]
    if criteria.shape[1] == 1:
        return criteria[:, 0]
    return jnp.where(choice[..., None] > 0, criteria[:, 1], criteria[:, 0])


@dataclass(frozen=True)
class DynaViTE(TwoStage):
    """Confidence weighs the evidence (`weight`) with a visibility signal, and discounts time."""

    origin: Origin = "start"

    citation = (
        "Hellmann, Zehetleitner & Rausch (2024). Confidence is influenced by evidence accumulation "
        "time in dynamical decision models. Computational Brain & Behavior, 7, 287-313."
    )

    def parameters(self) -> tuple[Parameter, ...]:
        shared = super().parameters()
        return (
            *(replace(each, fixed=None) if each.name == "lam" else each for each in shared),
            Parameter("weight", SHARE, beta(2, 2)),
            Parameter("svis", SPREAD, half_normal(1.5), effect_sd=0.5),
            Parameter("sigvis", SPREAD, half_normal(1.5), neutral=0, effect_sd=0.5),
        )

    def stage(self, params: Params, given: Arrays) -> SecondStage:
        # |v|, rounded within 0.001 of zero so that the likelihood has no kink there.
        drift = jnp.maximum(jnp.abs(params["v"]), 1e-3)
        drift = (params["v"] ** 2 / drift + drift) / 2
        visibility = two_stage.Visibility(params["weight"], drift, params["svis"], params["sigvis"])
        return super().stage(params, given)._replace(visibility=visibility)


@dataclass(frozen=True)
class DynWEV(DynaViTE):
    """dynaViTE with `lam` at 0."""

    citation = (
        "Hellmann, Zehetleitner & Rausch (2023). Simultaneous modeling of choice, confidence, and "
        "response time in visual perception. Psychological Review, 130, 1521-1543."
    )

    def parameters(self) -> tuple[Parameter, ...]:
        shared = super().parameters()
        return tuple(replace(each, fixed=0) if each.name == "lam" else each for each in shared)
