"""A model bound to one table: its family's coding, its design matrices and its layout."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from sdtjax.engine.binding.formulas import Factor
from sdtjax.engine.binding.layout import Block, Constants, Inputs, Layout
from sdtjax.engine.binding.rows import Rows, pool, take
from sdtjax.engine.binding.terms import INTERCEPT, Grouping, GroupTerm, Terms, term_labels
from sdtjax.engine.family import Categorical, Family, Named, Parameter
from sdtjax.errors import InputError, check_columns
from sdtjax.tables import exclude, limits, usable
from sdtjax.tables.exclusion import counted_reasons

if TYPE_CHECKING:
    from sdtjax.engine.model import Model


@dataclass(frozen=True)
class Binding:
    model: Model
    data: pd.DataFrame  # every row, with the reasons for exclusion
    table: pd.DataFrame  # the usable rows
    layout: Layout
    constants: Constants
    members: Grouping  # under by=
    terms: dict[str, Terms] = field(default_factory=dict)
    group_terms: tuple[GroupTerm, ...] = ()

    @property
    def family(self) -> Family:
        return self.layout.family

    @property
    def predictors(self) -> list[str]:
        """The columns that decide a row's parameters."""
        return list(dict.fromkeys([*self.members.columns, *self.model.columns()]))

    @cached_property
    def scalars(self) -> set[str]:
        """The parameters that are not vectors."""
        return {each.name for each in self.family.parameters() if each.length is None}

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The parameter, term and scale of each coefficient."""
        rows = [
            (block.name, term, self._scale(block))
            for block in self.layout.blocks
            for term in term_labels(block.parameter, self.terms[block.name].labels)
        ]
        return pd.DataFrame(rows, columns=["parameter", "term", "scale"])

    def _scale(self, block: Block) -> str:
        scale = "natural" if block.natural else block.parameter.link.formula.name
        if block.parameter.room is None or self.layout.has_constant_room(block):
            return scale
        return "share" if block.natural else f"{scale} share"

    def design(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` without its responses."""
        return table.drop(columns=list(self.family.responses), errors="ignore")

    def counts(self, table: pd.DataFrame) -> np.ndarray:
        """How many observations each row stands for."""
        family = self.family
        return family.counts(table) if isinstance(family, Categorical) else np.ones(len(table))

    def screen(self, table: Any, responses: bool) -> pd.DataFrame:
        """New rows, read in this binding's coding, with a reason for each that cannot be used."""
        table = self.family.read(table, self.data) if responses else self.family.read_design(table)
        return _screen(self.family, table if responses else self.design(table), self.predictors)

    def inputs(self, table: pd.DataFrame | None = None) -> Inputs:
        """Of usable new rows, or else of the bound ones."""

        def matrix(terms: Terms) -> np.ndarray:
            return terms.learned if table is None else terms.build(table)

        rows = self.table if table is None else table
        varied = [block.name for block in self.layout.blocks if block.kind != "constant"]
        return Inputs(
            given=self.family.given(rows),
            matrices={name: matrix(self.terms[name]) for name in varied},
            member=self.members.index(rows),
            slopes=tuple(matrix(term.terms) for term in self.group_terms),
            levels=tuple(term.groups.index(rows) for term in self.group_terms),
        )

    def rows(self) -> Rows:
        """The bound data, as the likelihood takes them."""
        family, inputs = self.family, self.inputs()
        response = family.encode(self.table)
        if isinstance(family, Categorical):
            return pool(inputs, response, family.counts(self.table), self.outcomes(inputs))
        return Rows(inputs, response, np.ones(len(self.table)))

    def outcomes(self, inputs: Inputs) -> int:
        """How many outcomes a Categorical family has."""
        # Two rows are the most common shape of a fit, which then finds its kernel already traced.
        two = take(inputs._replace(slopes=(), levels=()), np.zeros(2, int))
        return _probabilities.eval_shape(self.layout, self.constants, two).shape[-1]


def _trace_probabilities(layout: Layout, constants: Constants, inputs: Inputs) -> jax.Array:
    assert isinstance(layout.family, Categorical)
    predictors = layout.predictors(jax.numpy.ones(layout.size), inputs)
    return layout.family.probabilities(layout.parameters(predictors, constants, 2), inputs.given)


_probabilities = jax.jit(_trace_probabilities, static_argnums=0)


def bind(model: Model, table: Any, by: Factor = (), design: Named | None = None) -> Binding:
    """Bind to data or, given `design` (the parameters that come with it), to rows to simulate."""
    family = model.family
    has_data = design is None or is_data(family, table)
    data = family.read(table) if has_data else family.read_design(table)
    if forbidden := set(by) & set(family.responses):
        raise InputError(f"by= cannot use {min(forbidden)}, which is a response.")
    data = _screen(family, data, [*by, *model.columns()])
    table = usable(data)
    family = family.bind(table, {**model.named(), **(design or {})})

    fixed, terms, blocks, group_terms, offset = {}, {}, [], [], 0
    for parameter in family.parameters():
        name, formula = parameter.name, model.formulas.get(parameter.name)
        value = np.zeros(0) if parameter.length == 0 else model.fixed.get(name, parameter.fixed)
        if value is not None and (formula is None or parameter.length == 0):
            fixed[name] = check_value(parameter, value)
            continue
        axis = {parameter.axis: family.axes()[parameter.axis]} if parameter.axis else {}
        text, common, varying = (
            (formula.text, formula.common, formula.varying) if formula else ("", None, {})
        )
        own = terms[name] = Terms(text, common, axis, table, anchor=not parameter.intercept)
        if not own.labels and not varying:
            raise InputError(f'Formula "{text}" leaves {name} no term to estimate.')
        group_terms += [
            GroupTerm(parameter, Terms(text, slopes, axis, table), Grouping.of(table, factor))
            for factor, slopes in varying.items()
        ]
        blocks.append(Block(parameter, _kind(own), len(own.labels), offset, bool(varying)))
        offset = blocks[-1].span.stop
    if offset > limits.MAX_PARAMETERS:
        raise InputError(
            f"The model has {offset:,} parameters, and the limit is {limits.MAX_PARAMETERS}. "
            "For subjects or items, use by= or (1 | group)."
        )

    zeros = frozenset(name for name, value in fixed.items() if not value.any())
    layout = Layout(family, tuple(blocks), zeros, tuple(t.parameter.name for t in group_terms))
    whitened = {b.name: _whiten(terms[b.name].learned) for b in blocks if not b.natural}
    basis, unit = ({name: pair[k] for name, pair in whitened.items()} for k in range(2))
    constants = Constants(fixed, basis, unit)
    members = Grouping.of(data, by)
    return Binding(model, data, table, layout, constants, members, terms, tuple(group_terms))


def is_data(family: Family, table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and family.has_responses(table)


def check_value(parameter: Parameter, value: Any) -> np.ndarray:
    """A natural value of the parameter, as an array [length]."""
    name, length = parameter.name, parameter.length
    array = np.asarray(value, float).ravel()
    if length is not None and array.size == 1 and not parameter.link.ordered:
        array = np.repeat(array, length)
    if array.size != (1 if length is None else length):
        wanted = "one number" if length is None else f"{length} numbers for these ratings"
        raise InputError(f"{name} needs {wanted}, but got {array.size}.")
    if not (np.isfinite(array).all() and parameter.link.allows(array)):
        raise InputError(f"{name} must be {parameter.link.describe()}, but got {array.tolist()}.")
    return array


def _screen(family: Family, table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    check_columns(table, columns)
    gaps = {f"no {name}": table[name].isna() for name in columns}
    for reason, mask in (family.unusable(table) | gaps).items():
        if np.any(mask):
            table = exclude(table, mask, reason)
    if "excluded" in table and len(table) and table["excluded"].notna().all():
        raise InputError(f"Every row is excluded: {', '.join(counted_reasons(table))}.")
    if not len(table):
        raise InputError("The table has no rows.")
    return table


def _kind(terms: Terms) -> Any:
    if terms.labels == [INTERCEPT]:
        return "constant"
    matrix = terms.learned
    one_each = ((matrix == 0) | (matrix == 1)).all() and (matrix.sum(axis=-1) == 1).all()
    return "levels" if one_each and INTERCEPT not in terms.labels else "link"


def _whiten(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis in which the search cannot tell a predictor's units, and the constant 1 in it."""
    flat = matrix.reshape(matrix.shape[0] * matrix.shape[1], -1)
    moments = flat.T @ flat / len(flat)
    size = np.sqrt(np.where(np.diag(moments) > 0, np.diag(moments), 1))
    values, vectors = np.linalg.eigh(moments / np.outer(size, size))
    basis = (vectors / np.sqrt(np.where(values > 1e-12, values, 1))) @ vectors.T / size[:, None]
    return basis, basis.T @ flat.mean(axis=0)
