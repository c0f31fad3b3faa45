"""What a report says of the data: their size, their coding and what was left out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sdtjax import datasets, tables
from sdtjax.cli.reading import is_public
from sdtjax.cli.report import Part
from sdtjax.tables.exclusion import observations

_MOST_LEVELS = 12


def is_lineups(table: pd.DataFrame) -> bool:
    return {"target_present", "response", "size"} <= set(table)


def amount(table: pd.DataFrame) -> str:
    """Such as "1,200 trials from 4 participants"."""
    rows = tables.usable(table)
    noun = "trials" if not is_lineups(rows) or (rows["size"] == 1).all() else "lineups"
    people = rows["subject"].nunique() if "subject" in rows else 0
    source = f" from {people:,} participant{'s' * (people > 1)}" if people else ""
    return f"{observations(rows).sum():,.0f} {noun}{source}"


def data_sections(file: str, table: pd.DataFrame, by: Sequence[str]) -> dict[str, list[Part]]:
    rows = tables.usable(table)
    conditions = [name for name in by if rows[name].nunique() <= _MOST_LEVELS]
    summary = (_lineup_counts if is_lineups(table) else _trial_means)(rows, conditions)
    left_out = tables.exclusions(table)
    return {
        "Data": [
            f"{Path(file).name}: {amount(table)} were used.",
            f"Source: {datasets.citation(file)}" if is_public(file) else "",
            "\n".join(tables.notes(table)),
            summary,
        ],
        "Exclusions": [left_out if len(left_out) else "Nothing was left out."],
    }


def _lineup_counts(rows: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    target = rows["target_present"].map({True: "present", False: "absent"}).rename("target")
    labels = {"suspect": "suspect IDs", "filler": "filler IDs", "reject": "rejections"}
    counts = pd.DataFrame(
        {label: observations(rows) * (rows["response"] == name) for name, label in labels.items()}
    )
    keys = [*(rows[name] for name in conditions if name != "target_present"), target]
    totals = counts.assign(all=observations(rows)).groupby(keys, observed=True).sum()
    return totals.reset_index(allow_duplicates=True)


def _trial_means(rows: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    wanted = {
        "trials": ("rt", "size"),
        "share correct": ("correct", "mean"),
        "share upper": ("choice", "mean"),
        "median time (s)": ("rt", "median"),
        "mean confidence": ("confidence", "mean"),
    }
    keys = [rows[name] for name in conditions] or np.zeros(len(rows))
    found = rows.groupby(keys, observed=True).agg(
        **{label: how for label, how in wanted.items() if how[0] in rows}
    )
    return found.reset_index(drop=not conditions, allow_duplicates=True)
