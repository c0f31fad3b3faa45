"""The terms of a formula as matrices, and the groups that its factors make."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.engine.binding.formulas import Factor, Matrix, variables
from sdtjax.engine.family import Parameter
from sdtjax.errors import InputError

INTERCEPT = "Intercept"


class Terms:
    """One matrix [rows, axis, columns] of a parameter's formula."""

    def __init__(
        self, text: str, terms: tuple | None, axis: dict, table: pd.DataFrame, anchor: bool = False
    ) -> None:
        self.variables = variables(terms)
        self._axis = {name: values for name, values in axis.items() if name in self.variables}
        self._matrix = None
        if terms and self.variables:
            self._matrix = Matrix(text, terms, self._frame(table), anchor)
        intercept = [INTERCEPT] if terms is None and not anchor else []
        self.labels = self._matrix.labels if self._matrix else intercept
        self.learned = self._shaped(self._matrix and self._matrix.learned, len(table))

    def build(self, table: pd.DataFrame) -> np.ndarray:
        return self._shaped(self._matrix and self._matrix.build(self._frame(table)), len(table))

    def _shaped(self, matrix: Any, rows: int) -> np.ndarray:
        if matrix is None:
            return np.ones((rows, 1, len(self.labels)))
        return matrix.reshape(rows, len(matrix) // rows, len(self.labels))

    def _frame(self, table: pd.DataFrame) -> pd.DataFrame:
        frame = table[[name for name in self.variables if name not in self._axis]]
        for name, values in self._axis.items():
            frame = frame.iloc[np.repeat(np.arange(len(table)), len(values))]
            frame = frame.assign(**{name: np.tile(values, len(table))})
        return frame


@dataclass(frozen=True)
class Grouping:
    """The groups that some columns make. With no columns there is one."""

    columns: Factor
    keys: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame, columns: Factor) -> Grouping:
        if not columns:
            return cls((), pd.DataFrame(index=[0]))
        sizes = table.groupby(list(columns), observed=True).size()
        return cls(columns, sizes.index.to_frame(index=False))

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    def labels(self) -> list[Any]:
        if len(self.columns) == 1:
            return self.keys[self.columns[0]].tolist()
        return [":".join(map(str, key)) for key in self.keys.itertuples(index=False)]

    def index(self, table: pd.DataFrame) -> np.ndarray:
        if not self.columns:
            return np.zeros(len(table), int)
        own = table[list(self.columns)]
        found = pd.MultiIndex.from_frame(self.keys).get_indexer(pd.MultiIndex.from_frame(own))
        if (found < 0).any():
            unknown = ", ".join(map(str, own[found < 0].iloc[0]))
            raise InputError(f"{self.name} {unknown} was not in the fit, so it has no parameters.")
        return found


@dataclass(frozen=True)
class GroupTerm:
    """(terms | factor) in the formula of `parameter`."""

    parameter: Parameter
    terms: Terms
    groups: Grouping

    @property
    def name(self) -> str:
        return f"{self.parameter.name}|{self.groups.name}"

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.groups.keys), len(self.terms.labels), self.parameter.length or 1

    @property
    def labels(self) -> list[str]:
        return term_labels(self.parameter, self.terms.labels)


def term_labels(parameter: Parameter, columns: list[str]) -> list[str]:
    if parameter.length is None:
        return columns
    prefixes = [""] if columns == [INTERCEPT] else [f"{column}:" for column in columns]
    return [f"{prefix}{k + 1}" for prefix in prefixes for k in range(parameter.length)]
