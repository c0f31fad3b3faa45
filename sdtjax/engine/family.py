"""The contract between a model of responses and the engine that estimates it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.engine.links import REAL, Link
from sdtjax.engine.priors import Prior, log_normal, normal
from sdtjax.errors import InputError
from sdtjax.numerics.normal import TINY

# Arrays by name, with rows on the first axis. A parameter is [rows], then its family's axis if it
# has one (of length 1 where no formula uses it), then its own length if it is a vector.
Params = Mapping[str, Any]
Arrays = dict[str, Any]
# The parameters that the user named, with the length of any value that was given for each.
Named = Mapping[str, int | None]


class Room(NamedTuple):
    """The largest value that other parameters leave: `size` of those named in `left_by`.

    `size` is differentiated by a complex step, so it may use `minimum` but not `abs`.
    """

    left_by: tuple[str, ...]
    size: Callable[..., Any]


@dataclass(frozen=True)
class Parameter:
    name: str
    link: Link = REAL
    prior: Prior = field(default=normal(0, 2.5), compare=False)
    fixed: float | None = None  # its value unless a formula frees it
    length: int | None = None  # of a vector
    axis: str | None = None  # the family's axis along which a formula may vary it
    neutral: float | None = None  # its value in a simulation that gives none
    gap_prior: Prior = field(default=log_normal(0.5, 1), compare=False)  # of an ordered vector
    effect_sd: float = 1.0  # a large effect of a predictor or a group, on the formula's scale
    intercept: bool = True  # False where another parameter already is its intercept
    room: Room | None = None  # it is estimated as a share of this
    noise: bool = False  # predictions describe the process with this at 0


@dataclass(frozen=True)
class Family(ABC):
    """A model of one row's responses. Its fields are its compilation key and its saved form.

    The methods on tables run once, in pandas. Those on arrays run in JAX, for all rows at once;
    the engine pads, weights and maps them.
    """

    citation: ClassVar[str] = ""
    enough_starts: ClassVar[int] = 100  # if so many starts reach one peak, the rest are not tried
    plots_counts: ClassVar[bool] = False  # `plot` takes expected counts, and not simulated rows

    @property
    @abstractmethod
    def responses(self) -> tuple[str, ...]:
        """The columns that a simulation replaces, which no formula may use."""

    @property
    def conditions(self) -> tuple[str, ...]:
        """The columns that `given` may use."""
        return ()

    def described(self) -> tuple[str, ...]:
        """The responses that the model scores. Families that agree here can fit the same data."""
        return self.responses

    def has_responses(self, table: pd.DataFrame) -> bool:
        """Whether `table` is data, and not a design."""
        return self.responses[0] in table

    def read(self, table: Any, like: pd.DataFrame | None = None) -> pd.DataFrame:
        """Check a table of data. `like` is the fitted table, whose coding new rows must share."""
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"Pass a pandas DataFrame, not {type(table).__name__}.")
        return table

    def read_design(self, table: Any) -> pd.DataFrame:
        """Check a table that has no responses yet."""
        return Family.read(self, table)

    def unusable(self, table: pd.DataFrame) -> dict[str, Any]:
        """Masks of the rows that this family cannot use, by reason."""
        return {}

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        """A copy that has learned what it needs from data or a design, such as the ratings."""
        return self

    def axes(self) -> dict[str, Sequence[Any]]:
        """The values of each axis, at all of which a formula that names it is evaluated."""
        return {}

    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]: ...

    def given(self, table: pd.DataFrame) -> Arrays:
        """What is known of each row before its response."""
        return {name: table[name].to_numpy(float) for name in self.conditions if name in table}

    @abstractmethod
    def encode(self, table: pd.DataFrame) -> Any:
        """The rows' responses, as arrays."""

    @abstractmethod
    def decode(self, table: pd.DataFrame, response: Any) -> pd.DataFrame:
        """`table`, which has no responses, with simulated ones as columns."""

    def start(self, given: Arrays, response: Any, weight: Array, fixed: Params) -> list[Params]:
        """Natural values from which to search, best first. Those left out get plain ones."""
        return [{}]

    @abstractmethod
    def log_prob(self, params: Params, given: Arrays, response: Any) -> Array: ...

    @abstractmethod
    def sample(self, key: Array, params: Params, given: Arrays) -> Any: ...

    def predict(self, params: Params, given: Arrays) -> Arrays:
        """Summaries of each row's responses, such as their means."""
        raise InputError(f"{type(self).__name__} has no predict(). Use simulate().")

    def plot(self, observed: pd.DataFrame, predicted: pd.DataFrame, ax: Any, by: list[str]) -> Any:
        raise InputError(f"{type(self).__name__} has no plot(). Plot what simulate() gives.")

    def options(self) -> dict[str, Any]:
        """The constructor's arguments that differ from their defaults."""
        values = {each: getattr(self, each.name) for each in fields(self) if each.repr}
        return {each.name: value for each, value in values.items() if value != each.default}

    def describe(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options().items())
        return f"{type(self).__name__}({options})"


@dataclass(frozen=True)
class Categorical(Family):
    """A family whose response is one of a few outcomes. Equal rows are pooled into counts.

    `encode` gives each row's outcome as an index, and `decode` takes such indices. `start` gets
    counts [rows, outcomes] as its response.
    """

    @abstractmethod
    def probabilities(self, params: Params, given: Arrays) -> Array:
        """[rows, outcomes], summing to 1."""

    def counts(self, table: pd.DataFrame) -> np.ndarray:
        """How many observations each row stands for."""
        return table["count"].to_numpy(float) if "count" in table else np.ones(len(table))

    def partly_known(self, table: pd.DataFrame) -> np.ndarray:
        """The rows whose outcome is known less exactly than that of others in their condition."""
        return np.zeros(len(table), bool)

    def log_prob(self, params: Params, given: Arrays, response: Any) -> Array:
        return log_of_outcome(self.probabilities(params, given), response)

    def sample(self, key: Array, params: Params, given: Arrays) -> Array:
        return draw_outcome(key, self.probabilities(params, given))

    def predict(self, params: Params, given: Arrays) -> Arrays:
        return {f"p_{k}": p for k, p in enumerate(self.probabilities(params, given).T)}


def log_of_outcome(probabilities: Array, outcome: Array) -> Array:
    chosen = jnp.take_along_axis(probabilities, outcome[..., None].astype(int), axis=-1)
    return jnp.log(jnp.maximum(chosen[..., 0], TINY))


def draw_outcome(key: Array, probabilities: Array) -> Array:
    cumulative = jnp.cumsum(probabilities, axis=-1)
    level = jax.random.uniform(key, (*probabilities.shape[:-1], 1)) * cumulative[..., -1:]
    return jnp.sum(cumulative <= level, axis=-1)
