"""Putting the levels of a design column in order of difficulty or of time pressure."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sdtjax.errors import InputError


def ordered_levels(
    trials: pd.DataFrame, column: str, given: Sequence[object] | None, falling: str
) -> list[object]:
    """The levels of `column`: as `given`, or else so that the mean of `falling` falls along them.

    Numbers and ordered categories keep their own order, and only its direction comes from the
    data: sorting close levels by a noisy mean would favour the effects that are then tested.
    """
    values = trials[column]
    if given is not None:
        present = values.unique().tolist()
        if len(given) != len(present) or set(given) != set(present):
            raise InputError(
                f'Column "{column}" has the levels {present}, but their order was given as '
                f"{list(given)}. List each level once."
            )
        return list(given)
    means = trials.groupby(column, observed=True)[falling].mean()
    if pd.api.types.is_numeric_dtype(values) or getattr(values.dtype, "ordered", False):
        position = np.arange(len(means)) - (len(means) - 1) / 2
        return list(means.index[::-1] if position @ means.to_numpy() > 0 else means.index)
    return list(means.sort_values(ascending=False, kind="stable").index)


def describe_order(column: str, levels: Sequence[object], direction: str) -> str:
    names = [f"{each:g}" if isinstance(each, float) else str(each) for each in levels]
    shown = names if len(names) <= 12 else [*names[:3], "...", *names[-3:]]
    return f'"{column}", from {direction}: {", ".join(shown)}.'
