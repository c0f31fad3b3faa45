"""What an analysis is given: a table of lineups, or a model's result that expects some."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, check_columns
from sdtjax.lineup.lineups import read
from sdtjax.tables.coding import add_note, record

Data: TypeAlias = Any  # a table of lineups, its file, or a fitted result
_MODEL_DRAWS = 400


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
    check_draws(draws)
    first, second = result.draw_values(2, 0).coefficients
    return 0 if np.array_equal(first, second, equal_nan=True) else draws


def model_notes(result: Data) -> list[str]:
    return result.problems() if hasattr(result, "problems") else []


def check_draws(draws: int) -> None:
    if draws < 0 or draws == 1:
        raise InputError(f"draws={draws} gives no interval. Pass 0 for none, or 1,000 or more.")
