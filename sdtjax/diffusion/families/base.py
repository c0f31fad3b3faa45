"""What diffusion families share: the coding of choices, then guesses and deadlines."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax import diffusion
from sdtjax.diffusion import wiener
from sdtjax.diffusion.process import Process
from sdtjax.engine.family import Arrays, Family, Named, Parameter, Params, Room
from sdtjax.engine.links import NONNEGATIVE, POSITIVE, PROPORTION, SHARE, SPREAD, SPREAD_SHARE
from sdtjax.engine.priors import beta, half_normal, log_normal, normal
from sdtjax.errors import InputError
from sdtjax.numerics.normal import TINY
from sdtjax.numerics.rowwise import is_zero
from sdtjax.tables.levels import Levels, bins_like

Coding = Literal["choice", "stimulus", "accuracy"]

_BOTH_CHOICES: Any = np.array([[0.0], [1.0]])

V = Parameter("v", prior=normal(0, 2.5))
V_BIAS = Parameter("v_bias", prior=normal(0, 1), fixed=0, effect_sd=0.5)
SV = Parameter("sv", SPREAD, half_normal(1.5), neutral=0, effect_sd=0.5)
LAPSE = Parameter("lapse", SHARE, beta(1, 30), neutral=0, noise=True)


@dataclass(frozen=True)
class TrialFamily(Family):
    """A family for tables of trials."""

    _: KW_ONLY
    coding: Coding = field(default="choice", repr=False)
    levels: Levels = field(default=Levels(), repr=False)

    @property
    def responses(self) -> tuple[str, ...]:
        columns = ("rt", "choice", "correct", "confidence", "rating", "confidence_rt")
        return tuple(name for name in columns if name not in self.conditions)

    def has_responses(self, table: pd.DataFrame) -> bool:
        return "choice" in table or "correct" in table

    def read(self, table: Any, like: pd.DataFrame | None = None) -> pd.DataFrame:
        return diffusion.read(table, **bins_like(table, like))

    def read_design(self, table: Any) -> pd.DataFrame:
        return diffusion.read_design(table)

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        if "correct" in table and "choice" not in table:
            return replace(self, coding="accuracy")
        return replace(self, coding="stimulus" if "stimulus" in table else "choice")

    def given(self, table: pd.DataFrame) -> Arrays:
        """`side` turns `v` toward the correct boundary."""
        if self.coding != "stimulus":
            return {}
        return {"side": 2 * column(table, "stimulus") - 1}

    def drift(self, params: Params, given: Arrays) -> Array:
        return params["v"] * given.get("side", 1.0) + params["v_bias"]

    def choices(self, table: pd.DataFrame) -> np.ndarray:
        return column(table, "correct" if self.coding == "accuracy" else "choice")

    def with_choices(self, table: pd.DataFrame, choice: np.ndarray) -> pd.DataFrame:
        if self.coding == "accuracy":
            return table.assign(correct=choice)
        table = table.assign(choice=choice)
        if self.coding == "stimulus":
            table["correct"] = 1 - np.abs(choice - table["stimulus"].to_numpy(float))
        return table

    def choice_shares(self, p: Array, given: Arrays) -> Arrays:
        """From the probabilities [choice, rows]."""
        shares = {"p_upper": p[1], "p_lower": p[0]}
        if self.coding == "choice":
            return shares
        return {"p_correct": jnp.where(given.get("side", 1) > 0, p[1], p[0])} | shares

    def plot(self, observed: pd.DataFrame, predicted: pd.DataFrame, ax: Any, by: list[str]) -> Any:
        return diffusion.plot_fit(observed, predicted, ax, by)


def column(table: pd.DataFrame, role: str) -> np.ndarray:
    if role not in table:
        argument = "confidence" if role == "rating" else role
        raise InputError(
            f"This model needs {argument}, and the table has no such column. "
            f'Name it when you read the trials, with {argument}="its name".'
        )
    return table[role].to_numpy(float)


def log_fade(second_stage: Array) -> Array:
    """Fades out a second stage under 1 ms, whose density may jump or grow without end at 0."""
    ramp = jnp.clip(second_stage / 1e-3, 1e-6, 1)
    return jnp.log(ramp**2 * (3 - 2 * ramp))


def _room_for_range(w: Any) -> Any:
    return 2 * w.__array_namespace__().minimum(w, 1 - w)


@dataclass(frozen=True)
class Diffusion(TrialFamily):
    """A choice at a boundary. A share `lapse` of trials are guesses, and a deadline censors.

    A guess is uniform over responses, and each of its times has density 1 / (1 + t)^2.
    """

    # The responses beside the choice that the model describes.
    times: ClassVar[tuple[str, ...]] = ("rt",)
    is_rated: ClassVar[bool] = False

    @property
    def conditions(self) -> tuple[str, ...]:
        return ("stimulus", "deadline")

    def described(self) -> tuple[str, ...]:
        return ("choice", *self.times, *["rating"] * self.is_rated)

    def unusable(self, table: pd.DataFrame) -> dict[str, Any]:
        if not self.has_responses(table):
            return {}
        answered = np.isfinite(column(table, "rt"))
        reasons = {"rating": "no confidence", "confidence_rt": "no confidence time"}
        needed = [role for role in self.described() if role in reasons]
        return {reasons[role]: answered & np.isnan(column(table, role)) for role in needed}

    def parameters(self) -> tuple[Parameter, ...]:
        w = 0.5 if self.coding == "accuracy" else None
        return (
            V,
            Parameter("a", POSITIVE, log_normal(1.5, 0.75), effect_sd=0.5),
            Parameter("t0", NONNEGATIVE, log_normal(0.3, 1), effect_sd=0.5),
            Parameter("w", PROPORTION, beta(5, 5), fixed=w, neutral=0.5, effect_sd=0.5),
            SV,
            Parameter("sw", SPREAD_SHARE, beta(1, 2), fixed=0, room=Room(("w",), _room_for_range)),
            Parameter("st0", NONNEGATIVE, half_normal(0.3), fixed=0, effect_sd=0.5),
            V_BIAS,
            LAPSE,
        )

    def given(self, table: pd.DataFrame) -> Arrays:
        if "deadline" not in table or table["deadline"].isna().all():
            return super().given(table)
        deadline = np.nan_to_num(column(table, "deadline"), nan=np.inf, posinf=np.inf)
        return super().given(table) | {"deadline": deadline}

    def encode(self, table: pd.DataFrame) -> Arrays:
        if self.is_rated:
            self.levels.check(table)
        response = {role: column(table, role) for role in self.described()[1:]}
        response["choice"] = self.choices(table)
        # What a censored trial lacks is never scored, but must be harmless.
        filled = {
            role: np.nan_to_num(x, nan=float(role != "rating")) for role, x in response.items()
        }
        return filled | {"rt": response["rt"]}

    def decode(self, table: pd.DataFrame, response: Arrays) -> pd.DataFrame:
        answered = np.isfinite(response["rt"])
        seen = {role: np.where(answered, values, np.nan) for role, values in response.items()}
        table = self.with_choices(table.assign(rt=response["rt"]), seen["choice"])
        if self.is_rated:
            table = self.levels.put(table, seen["rating"])
        return table.assign(**{role: seen[role] for role in self.times[1:]})

    def process(self, params: Params, given: Arrays) -> Process:
        rest = (params.get(name, 0) for name in ("a", "w", "t0", "sv", "sw", "st0"))
        return Process.of(self.drift(params, given), *rest)

    @abstractmethod
    def log_density(self, params: Params, given: Arrays, response: Arrays) -> Array:
        """Of the responses, with no guesses and no deadline."""

    @abstractmethod
    def draw(self, key: Array, params: Params, given: Arrays) -> Arrays:
        """Responses, with no guesses and no deadline."""

    def log_prob(self, params: Params, given: Arrays, response: Arrays) -> Array:
        value, lapse = self.log_density(params, given, response), params["lapse"]
        guess = jnp.asarray(0.5 / (self.levels.count if self.is_rated else 1))
        for role in self.times:
            guess = guess / (1 + response[role]) ** 2
        if "deadline" in given:
            missed = jnp.isinf(response["rt"])
            value = jnp.where(missed, jnp.log(self._survival(params, given, missed)), value)
            guess = jnp.where(missed, 1 / (1 + given["deadline"]), guess)
        if is_zero(lapse):
            return value
        return jnp.log(jnp.maximum((1 - lapse) * jnp.exp(value) + lapse * guess, TINY))

    def _survival(self, params: Params, given: Arrays, only: Array | None = None) -> Array:
        ended = wiener.cdf(given["deadline"], _BOTH_CHOICES, self.process(params, given), only)
        return jnp.maximum(1 - ended.sum(axis=0), 1e-15)

    def sample(self, key: Array, params: Params, given: Arrays) -> Arrays:
        first, second = jax.random.split(key)
        response = self.draw(first, params, given)
        if not is_zero(params["lapse"]):
            shape = (len(response) + 1, len(response["rt"]))
            chance, *levels = jax.random.uniform(second, shape, minval=1e-12)
            counts = {"choice": 2, "rating": self.levels.count}
            for role, level in zip(sorted(response), levels, strict=True):
                guess = jnp.floor(level * counts[role]) if role in counts else level / (1 - level)
                response[role] = jnp.where(chance < params["lapse"], guess, response[role])
        if "deadline" in given:
            response["rt"] = jnp.where(response["rt"] > given["deadline"], jnp.inf, response["rt"])
        return {role: values.astype(float) for role, values in response.items()}

    def predict(self, params: Params, given: Arrays) -> Arrays:
        """Shares of trials and mean times, by choice and rating, of responses that are in time."""
        process = self.process(params, given)
        undelayed = process._replace(t0=jnp.zeros(()), st0=None)
        latest = given.get("deadline", jnp.inf) - process.t0
        t, weights = wiener.quadrature_times(_BOTH_CHOICES, undelayed, latest)
        rt = t + process.t0
        if process.st0 is not None:
            in_time = jnp.clip((latest - t) / (process.st0 + TINY), 0, 1)
            weights, rt = weights * in_time, rt + in_time * process.st0 / 2
        mass = weights * jnp.exp(self.log_joint(params, given, t, _BOTH_CHOICES, undelayed))
        p, timed = mass.sum(axis=1), (mass * rt).sum(axis=1)  # [rating, choice, row]
        predicted = self.choice_shares(p.sum(axis=0), given)
        predicted["mean_rt"] = timed.sum(axis=(0, 1)) / p.sum(axis=(0, 1))
        if "deadline" in given:
            predicted["p_missed"] = self._survival(params, given)
        ratings, sides = range(len(p) if len(p) > 1 else 0), {"upper": 1, "lower": 0}
        for side, c in sides.items():
            predicted[f"mean_rt_{side}"] = timed[:, c].sum(axis=0) / p[:, c].sum(axis=0)
        predicted |= {f"p_rating_{k}": p[k].sum(axis=0) for k in ratings}
        for name, cells in {"p": p, "mean_rt": timed / p}.items():
            predicted |= {f"{name}_{s}_{k}": cells[k, c] for s, c in sides.items() for k in ratings}
        return predicted

    def log_joint(
        self, params: Params, given: Arrays, t: Array, choice: Array, process: Process
    ) -> Array:
        """Of decision times and choices, with each rating that is predicted on a new first axis."""
        return wiener.logpdf(t, choice, process)[None]
