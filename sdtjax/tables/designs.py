"""Tables of rows that have no responses yet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, check_count, suggest
from sdtjax.tables.exclusion import usable
from sdtjax.tables.limits import MAX_ROWS


def design(
    trials: int = 1, subjects: int | None = None, between: str | Sequence[str] = (), **columns: Any
) -> pd.DataFrame:
    """Every combination of the columns' values, `trials` times for each subject.

    `design(100, subjects=20, stimulus=[0, 1], difficulty=[1, 2, 3], deadline=2)`. Columns named
    in `between` differ between subjects, and each of their combinations gets `subjects` of its own.
    """
    levels = {name: list(x) if np.ndim(x) else [x] for name, x in columns.items()}
    between = [between] if isinstance(between, str) else list(between)
    for name in set(between) - set(levels):
        raise InputError(f'between= names "{name}", which has no values. {suggest(name, levels)}')
    people = 1 if subjects is None else check_count("subjects", subjects)
    _check_rows(
        check_count("trials", trials) * people * np.prod([float(len(x)) for x in levels.values()])
    )
    order = {name: levels[name] for name in between} | {"_person": range(people)} | levels
    crossed = pd.MultiIndex.from_product([*order.values(), range(trials)], names=[*order, "_trial"])
    table = crossed.to_frame(index=False)
    if subjects is not None:
        table.insert(0, "subject", table.groupby([*between, "_person"], sort=False).ngroup() + 1)
    return table.drop(columns=["_person", "_trial"])


def design_like(
    pilot: pd.DataFrame, trials: int | None = None, subjects: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """`trials` rows for each of `subjects`, drawn from the usable rows of pilot data.

    Each new subject draws from one pilot subject, in turn, and uses every row before any twice.
    The rows keep their responses, which tell a model its ratings and coding; a simulation
    replaces them.
    """
    rows, rng = usable(pilot), np.random.default_rng(seed)
    if not len(rows):
        raise InputError("The pilot table has no usable rows.")
    pools = [np.arange(len(rows))]
    if subjects is not None and "subject" in rows:
        pools = list(rows.groupby("subject", observed=True).indices.values())
    people = 1 if subjects is None else check_count("subjects", subjects)
    trials = max(map(len, pools)) if trials is None else check_count("trials", trials)
    _check_rows(trials * people)
    drawn = [np.resize(rng.permutation(pools[k % len(pools)]), trials) for k in range(people)]
    table = rows.iloc[np.concatenate(drawn)].reset_index(drop=True)
    if subjects is None:
        return table.drop(columns="subject", errors="ignore")
    return table.assign(subject=np.arange(1, people + 1).repeat(trials))


def _check_rows(rows: float) -> None:
    if not 0 < rows <= MAX_ROWS:
        raise InputError(f"That design has {rows:,.0f} rows, and may have 1 to {MAX_ROWS:,}.")
