"""Rows that cannot be used stay in the table, with their reason in `excluded`."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def is_usable(table: pd.DataFrame) -> np.ndarray:
    """For each row, whether no reason excludes it."""
    return table["excluded"].isna().to_numpy() if "excluded" in table else np.ones(len(table), bool)


def usable(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that no reason excludes."""
    return table[is_usable(table)] if "excluded" in table else table


def exclude(table: pd.DataFrame, mask: ArrayLike, reason: str) -> pd.DataFrame:
    """A copy in which the usable rows under `mask` get `reason`. A row keeps its first reason."""
    if isinstance(mask, pd.Series):
        aligned = mask if mask.index.equals(table.index) else mask.reindex(table.index)
        mask = aligned.to_numpy(dtype=bool, na_value=False)
    reasons = np.full(len(table), None, dtype=object)
    if "excluded" in table:
        reasons[:] = table["excluded"].to_numpy(dtype=object, na_value=None)
    reasons[np.asarray(mask, dtype=bool) & pd.isna(reasons)] = reason
    return table.assign(excluded=pd.Series(reasons, index=table.index, dtype=object))


def observations(table: pd.DataFrame) -> np.ndarray:
    """How many observations each row stands for."""
    # Among trials, `count` is no role: it may be the number of dots on the screen.
    is_trials = "target_present" not in table and ("choice" in table or "correct" in table)
    is_counted = "count" in table and not is_trials
    return table["count"].fillna(1).to_numpy() if is_counted else np.ones(len(table), dtype=int)


def exclusions(table: pd.DataFrame) -> pd.DataFrame:
    """How many observations went, and why: columns `reason` and `rows`."""
    reasons = table["excluded"].to_numpy() if "excluded" in table else np.full(len(table), None)
    rows = pd.DataFrame({"reason": reasons, "rows": observations(table)})
    totals = rows.groupby("reason", sort=False, as_index=False).sum()
    return totals.astype({"rows": int}) if (totals["rows"] % 1 == 0).all() else totals


def counted_reasons(table: pd.DataFrame) -> list[str]:
    """`exclusions` as phrases, such as "12 (no confidence)"."""
    return [f"{rows:,.0f} ({reason})" for reason, rows in exclusions(table).to_numpy()]


def left_out(table: pd.DataFrame) -> str:
    """`exclusions` as a sentence, which is empty if there are none."""
    counted = counted_reasons(table)
    return f"Left out: {', '.join(counted)}." if counted else ""
