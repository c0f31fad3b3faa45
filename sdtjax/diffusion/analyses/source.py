"""The trials behind an analysis or a plot: a user's data, or a fitted result's predictions."""

from collections.abc import Sequence
from os import PathLike
from typing import Protocol, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from sdtjax import diffusion
from sdtjax.errors import InputError, check_columns
from sdtjax.tables import exclude, usable


class Fitted(Protocol):
    """What the analyses need of a fit or a posterior."""

    @property
    def table(self) -> pd.DataFrame: ...

    def predictive(self, draws: int, seed: int) -> pd.DataFrame: ...

    def simulate(self) -> pd.DataFrame: ...


Source: TypeAlias = pd.DataFrame | str | PathLike[str] | Fitted
By = str | Sequence[str] | None

_HOW_TO_NAME = {
    "correct": "correct=, or both choice= and stimulus=",
    "confidence": "confidence=",
    "rating": "confidence=",
}


def is_fitted(source: object) -> TypeGuard[Fitted]:
    return not isinstance(source, pd.DataFrame) and hasattr(source, "predictive")


def trials_of(source: Source, draws: int, seed: int) -> pd.DataFrame:
    """The data as `read` gives them, or `draws` copies of a fit's study, simulated from it."""
    if not is_fitted(source):
        return diffusion.read(source)
    if draws < 2:
        raise InputError(f"draws is {draws}, but an interval needs at least 2.")
    return source.predictive(draws=draws, seed=seed)


def own_trials(source: Fitted) -> pd.DataFrame:
    """A result's data. A model at given values may have only a design: it simulates one study."""
    table = source.table
    return table if has(table, "choice") or has(table, "correct") else source.simulate()


def has(trials: pd.DataFrame, column: str) -> bool:
    return column in trials and bool(trials[column].notna().any())


def require(trials: pd.DataFrame, *roles: str) -> None:
    for role in roles:
        if not has(trials, role):
            raise InputError(
                f'This needs "{role}", which these trials do not have. Name its column with '
                f"diffusion.read(..., {_HOW_TO_NAME.get(role, role + '=')}); if they come from a "
                "fit, use a family that models it."
            )


def columns_named(trials: pd.DataFrame, by: By) -> list[str]:
    """`by` as a list of the table's columns."""
    names = [by] if isinstance(by, str) else list(dict.fromkeys(() if by is None else by))
    check_columns(trials, names)
    return names


def complete(trials: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """The table, with a reason in `excluded` for each trial that lacks one of `columns`."""
    lacking = {"no response before the deadline": np.isinf(trials["rt"])}
    lacking |= {f"no {column}": trials[column].isna() for column in columns}
    for reason, mask in lacking.items():
        if mask.any():
            trials = exclude(trials, mask, reason)
    if usable(trials).empty:
        raise InputError(f"No trial can be used: each is excluded or lacks one of {list(columns)}.")
    return trials


def count_draws(trials: pd.DataFrame) -> int:
    """How many simulated copies of one study the table stacks, or 0 if it is not such a stack.

    A user's own column may be called "draw" too, so the layout must be that of `predictive`.
    """
    if "draw" not in trials or not pd.api.types.is_integer_dtype(trials["draw"]):
        return 0
    draws = trials["draw"].nunique()
    stacked = np.repeat(np.arange(draws), len(trials) // max(draws, 1))
    return draws if draws > 1 and np.array_equal(trials["draw"], stacked) else 0
