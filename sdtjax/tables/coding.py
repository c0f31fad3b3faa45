"""The record of how a table was coded. It travels in `table.attrs`, as plain JSON values."""

from typing import Any

import pandas as pd

_KEY = "sdtjax"


def recorded(table: pd.DataFrame) -> dict[str, Any]:
    """The table's record, which is empty where pandas has dropped it."""
    return table.attrs.get(_KEY, {})


def record(table: pd.DataFrame, **entries: Any) -> None:
    """Add to the record of `table`, and of no table that it was copied from."""
    replace_record(table, {**recorded(table), **entries})


def replace_record(table: pd.DataFrame, entries: dict[str, Any]) -> None:
    table.attrs = {**table.attrs, _KEY: entries}


def add_note(table: pd.DataFrame, topic: str, sentence: str) -> None:
    """Record a sentence, in place of any earlier one on the same topic."""
    record(table, notes={**recorded(table).get("notes", {}), topic: sentence})


def notes(table: pd.DataFrame) -> list[str]:
    """Sentences on the coding that was assumed: boundaries, units, bins."""
    return [sentence for sentence in recorded(table).get("notes", {}).values() if sentence]
