"""Formulas, through the formulae library, confined to a closed set of transforms."""

from __future__ import annotations

import contextlib
import io
import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, suggest
from sdtjax.tables.limits import MAX_PARAMETERS

_FUNCTIONS = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
_CALLS = ("C", "S", "T", "I", "center", "scale", "poly", "bs", "Sum", "Treatment", *_FUNCTIONS)
_MOST_CHARACTERS, _MOST_PRODUCTS, _LARGEST_DEGREE = 2000, 8, 30
MAX_MATRIX_CELLS = 200_000_000

Factor = tuple[str, ...]  # the columns whose combinations are the groups


@dataclass(frozen=True)
class Formula:
    parameter: str
    text: str
    common: tuple[Any, ...] | None  # formulae's terms; None for an intercept alone
    varying: dict[Factor, tuple[Any, ...] | None]

    @property
    def predictors(self) -> set[str]:
        parts = (self.common, *self.varying.values())
        return {name for terms in parts for name in variables(terms)}

    @property
    def variables(self) -> set[str]:
        return self.predictors.union(*self.varying)


def variables(terms: tuple[Any, ...] | None) -> list[str]:
    names = {name for term in terms or () for name in term.var_names}
    return sorted(names - {"", "Sum", "Treatment"})


def parse(text: str) -> Formula:
    if not isinstance(text, str) or text.count("~") != 1:
        raise InputError(f'{text!r} is not a formula. Write one as "v ~ 0 + C(difficulty)".')
    parameter, right = (side.strip() for side in text.split("~"))
    text = f"{parameter} ~ {right}"
    if right == "1":
        return Formula(parameter, text, None, {})
    from formulae import model_description
    from formulae.parser import Parser
    from formulae.scanner import Scanner

    if len(right) > _MOST_CHARACTERS or right.count("*") > _MOST_PRODUCTS:
        raise InputError(f"The formula for {parameter} is too long, or has too many products.")
    with _explained(text):
        _check(Parser(Scanner(right).scan()).parse())
        description = model_description(right)
        varying: dict[Factor, list[Any]] = {}
        for term in description.group_terms:
            factor = tuple(name for part in term.factor.components for name in part.var_names)
            varying.setdefault(factor, []).append(term.expr)
        groups = {factor: _unless_intercept(terms) for factor, terms in varying.items()}
        return Formula(parameter, text, _unless_intercept(description.common_terms), groups)


def _unless_intercept(terms: list[Any]) -> tuple[Any, ...] | None:
    return None if [term.name for term in terms] == ["Intercept"] else tuple(terms)


def _check(node: Any, largest: float = math.inf, in_power: bool = False) -> None:
    """Refuse calls outside the closed set, and arithmetic that could run without end."""
    from formulae import expr

    children = [each for each in vars(node).values() if hasattr(each, "accept")]
    if isinstance(node, expr.Call):
        name = node.callee.name.lexeme if isinstance(node.callee, expr.Variable) else "this"
        if name not in _CALLS:
            raise ValueError(f"it cannot call {name}(). {suggest(name, _CALLS)}")
        children, largest = node.args, _LARGEST_DEGREE if name in ("poly", "bs") else largest
    elif isinstance(node, expr.Binary) and node.operator.lexeme == "**":
        if in_power:
            raise ValueError("it has a power of a power. Make that a column.")
        _check(node.right, _LARGEST_DEGREE, True)
        children, in_power = [node.left], True
    elif isinstance(node, expr.Literal) and isinstance(node.value, int) and node.value > largest:
        raise ValueError(f"a degree may be at most {_LARGEST_DEGREE}.")
    for child in children:
        _check(child, largest, in_power)


@contextlib.contextmanager
def _explained(text: str) -> Iterator[None]:
    """formulae raises many kinds of error, and prints some: users get one kind."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f'Formula "{text}": {error}') from None


class Matrix:
    """Terms that have learned their levels and scales from one table, and apply to any."""

    def __init__(
        self, text: str, terms: tuple[Any, ...], frame: pd.DataFrame, anchor: bool
    ) -> None:
        """With `anchor`, the terms are coded against an intercept that is then left out."""
        from formulae.environment import Environment
        from formulae.matrices import DesignMatrices
        from formulae.terms import Intercept, Model

        self._text, self._first = text, int(anchor)
        own = [deepcopy(term) for term in terms if not anchor or term.name != "Intercept"]
        model = Model(*[Intercept()] * anchor, *own)
        scope = Environment([_FUNCTIONS])
        frame = _plain(frame)
        with _explained(text):
            model.set_types(frame, scope)
            self._check_size(model.common_terms, len(frame))
            self._common = DesignMatrices(model, frame, scope).common
            learned = self._common.terms.values()
            self.labels = [label for term in learned for label in term.labels][self._first :]
            self.learned = self._finite(self._common.design_matrix, frame)

    def build(self, frame: pd.DataFrame) -> np.ndarray:
        with _explained(self._text):
            return self._finite(self._common.evaluate_new_data(_plain(frame)).design_matrix, frame)

    def _finite(self, matrix: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        matrix = np.asarray(matrix[:, self._first :], float)
        if not np.isfinite(matrix).all():
            row, column = np.argwhere(~np.isfinite(matrix))[0]
            raise ValueError(
                f"{self.labels[column]} is not a finite number in the row with index "
                f"{frame.index[row]}. Change the term, or exclude such rows."
            )
        return matrix

    def _check_size(self, terms: list[Any], rows: int) -> None:
        widths = {
            term.name: math.prod(map(_width, getattr(term, "components", ()))) for term in terms
        }
        widest, total = max(widths, key=widths.__getitem__), sum(widths.values())
        if total > MAX_PARAMETERS or total * rows > MAX_MATRIX_CELLS:
            raise ValueError(
                f"{widest} has {widths[widest]:,} levels over {rows:,} rows, and the limits are "
                f"{MAX_PARAMETERS} parameters and {MAX_MATRIX_CELLS:,} rows times parameters. "
                "Leave out C() for a number. For subjects or items, use by= or (1 | group)."
            )


def _width(component: Any) -> int:
    value = component._intermediate_data
    if component.kind != "categoric":
        return math.prod(np.shape(value)[1:])
    return len(pd.unique(pd.Series(getattr(value, "data", value))))


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns in the dtypes that formulae knows, with no level that does not occur."""

    def plain(column: pd.Series) -> pd.Series:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column.cat.remove_unused_categories()
        column = column.infer_objects()
        # As in R, true and false are the levels of a factor.
        if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
            return column.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
        return column.astype(str)

    return pd.DataFrame({name: plain(frame[name]) for name in frame}, index=frame.index)
