"""The files that a command writes. None that is there already is replaced unasked."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sdtjax.cli.options import Output
from sdtjax.cli.printing import tell
from sdtjax.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT = "report.html"
_FORMULA_STARTS = ("=", "+", "-", "@")


class Folder:
    """It is given its files' names first, so that a refusal comes before the work."""

    def __init__(self, path: Path, names: Sequence[str], overwrite: bool) -> None:
        self.path, self._names = path.expanduser(), set(names)
        if blocking := next((p for p in (self.path, *self.path.parents) if p.is_file()), None):
            raise InputError(f"{blocking} is a file. Give --out the name of a folder.")
        taken = sorted(name for name in self._names if (self.path / name).exists())
        if taken and not overwrite:
            raise InputError(
                f"{path} already has {', '.join(taken)}. Name another folder, or add --overwrite."
            )

    @classmethod
    def of(
        cls, output: Output, tables: Sequence[str], figures: Sequence[str], *others: str
    ) -> Folder | None:
        names = [f"{name}.csv" for name in tables]
        names += [f"{name}.{kind}" for name in figures for kind in ("png", "pdf")]
        return cls(output.out, [*names, *others, REPORT], output.overwrite) if output.out else None

    def file(self, name: str) -> Path:
        assert name in self._names, f"{name} was not checked"
        self.path.mkdir(parents=True, exist_ok=True)
        return self.path / name

    def write_tables(self, **tables: pd.DataFrame) -> None:
        for name, table in tables.items():
            text = _inert_table(table).to_csv(index=False, lineterminator="\r\n")
            # Excel takes a file with no byte order mark to be in the local code page.
            encoding = "ascii" if text.isascii() else "utf-8-sig"
            self.file(f"{name}.csv").write_text(text, encoding, newline="")

    def write_figure(self, name: str, axes: Any) -> Path:
        """The figure of these axes, for print and for the screen. Returns the PNG's path."""
        import matplotlib.pyplot as plt
        import numpy as np

        figure: Figure = np.ravel(axes)[0].figure
        # Journals refuse Type 3 fonts. A font that lacks some letters warns of each, many times.
        with plt.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings(record=True) as raised:
            figure.savefig(self.file(f"{name}.pdf"))
            figure.savefig(self.file(f"{name}.png"), dpi=150)
        if raised:
            tell(f"Check {name}.png. Matplotlib says: {raised[0].message}")
        plt.close(figure)
        return self.file(f"{name}.png")


def _inert_table(table: pd.DataFrame) -> pd.DataFrame:
    text = {
        name: column.astype(object).map(_inert)
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    return table.assign(**text).rename(columns=_inert)


def _inert(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
