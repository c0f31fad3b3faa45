"""How every result prints, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import TypeAlias

import pandas as pd

Block: TypeAlias = str | pd.DataFrame

_MOST_ROWS = 120


def format_number(value: float) -> str:
    """Four significant digits, but never so few that a log likelihood loses its decimals."""
    if abs(value) < 10 or abs(value) > 1e9:
        return f"{value:.4g}"
    return f"{value:.3f}" if value % 1 else f"{value:.0f}"


def table_as_text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format=format_number, na_rep="", max_rows=_MOST_ROWS)


def table_as_html(table: pd.DataFrame, max_rows: int | None = _MOST_ROWS) -> str:
    return table.to_html(
        index=False, float_format=format_number, na_rep="", max_rows=max_rows, border=0
    )


class Printable(ABC):
    """A result that prints as sentences and tables. Dataclasses pass `repr=False` to keep this."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """What to print, in order. Empty strings are left out."""

    def __repr__(self) -> str:
        return "\n\n".join(
            block if isinstance(block, str) else table_as_text(block)
            for block in self.blocks()
            if len(block)
        )

    def _repr_html_(self) -> str:
        return "".join(
            f'<p style="white-space: pre-wrap">{escape(block)}</p>'
            if isinstance(block, str)
            else table_as_html(block)
            for block in self.blocks()
            if len(block)
        )


class NotedTable(pd.DataFrame):
    """A DataFrame that prints with what a reader must know about it. Its slices are plain."""

    _metadata = ["before", "after"]  # noqa: RUF012
    before: Sequence[Block] = ()
    after: Sequence[Block] = ()

    def blocks(self) -> list[Block]:
        return [*self.before, pd.DataFrame(self), *self.after]

    __repr__, _repr_html_ = Printable.__repr__, Printable._repr_html_  # type: ignore[assignment]
