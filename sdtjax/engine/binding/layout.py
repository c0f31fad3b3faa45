"""How a vector of coefficients becomes each row's parameters.

The vector comes in three forms. The solver moves a *point*, inside a box. *Coefficients* multiply
the design matrices: natural values where the terms are levels, and else on the link scale. What is
*reported* is the coefficients, with shares of a constant room turned into natural values.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.engine.family import Arrays, Family, Parameter, Params


@dataclass(frozen=True)
class Block:
    """The coefficients of one free parameter: [columns, length], flattened from `offset`."""

    parameter: Parameter
    kind: Literal["constant", "levels", "link"]
    columns: int
    offset: int
    varies: bool = False  # by group

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def length(self) -> int:
        return self.parameter.length or 1

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.columns * self.length)

    @property
    def natural(self) -> bool:
        """Whether its coefficients are natural values."""
        return self.kind != "link"

    def of(self, vector: Any) -> Any:
        return vector[..., self.span].reshape(*vector.shape[:-1], self.columns, self.length)


class Constants(NamedTuple):
    """The numbers that a model holds fixed. As arguments, they cost no compilation."""

    fixed: Arrays  # [length]
    basis: Arrays  # [columns, columns]: makes a link-scale block's columns orthonormal
    unit: Arrays  # [columns]: the point, in that basis, that gives every row the value 1


class Inputs(NamedTuple):
    """All that is known of rows before their responses."""

    given: Arrays
    matrices: Arrays  # [rows, axis, columns], for the blocks that are not constant
    member: Any  # [rows]: which vector of coefficients, under by=
    slopes: tuple[Any, ...] = ()  # [rows, axis, columns], for each group term
    levels: tuple[Any, ...] = ()  # [rows], for each group term


class Values(NamedTuple):
    coefficients: Any  # [members, size]
    effects: tuple[Any, ...] = ()  # [levels, columns, length], for each group term


@dataclass(frozen=True)
class Layout:
    """The form of a model, and so the key of its compilation."""

    family: Family
    blocks: tuple[Block, ...]
    zeros: frozenset[str]  # fixed at 0, which kernels must see before they compile
    varying: tuple[str, ...] = ()  # the parameter of each group term

    @property
    def size(self) -> int:
        return self.blocks[-1].span.stop if self.blocks else 0

    def join(self, part: Callable[[Block], Any], like: Any) -> Any:
        """One vector [..., size] from each block's [..., columns, length]."""
        lead = like.shape[:-1]
        parts = [part(block).reshape(*lead, block.columns * block.length) for block in self.blocks]
        return like.__array_namespace__().concat(parts, axis=-1) if parts else like

    def each(self, value: Callable[[Block], Any]) -> np.ndarray:
        """A vector with each block's `value` in all of its places."""
        return self.join(
            lambda block: np.broadcast_to(value(block), (block.columns, block.length)), np.zeros(0)
        )

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        def bound(side: int, default: float) -> np.ndarray:
            return self.each(
                lambda b: b.parameter.link.search_bounds(b.length)[side] if b.natural else default
            )

        return bound(0, -np.inf), bound(1, np.inf)

    def fixed(self, constants: Constants) -> Arrays:
        """The fixed values, of which the zeros are known even while the code is being compiled."""
        zeros = {name: np.zeros(constants.fixed[name].shape) for name in self.zeros}
        return constants.fixed | zeros

    def coefficients(self, point: Any, constants: Constants) -> Any:
        def part(block: Block) -> Any:
            if block.natural:
                return block.parameter.link.search.to_natural(block.of(point))
            return constants.basis[block.name] @ block.of(point)

        return self.join(part, point)

    def spread_out(self, values: list[Params]) -> Array:
        """[sets, size]: each set of natural values, repeated for all of a block's columns."""

        def part(block: Block) -> Array:
            link, shape = block.parameter.link, (block.columns, block.length)
            plain = link.formula.to_natural(np.full(block.length, -0.7 if link.ordered else 0.0))
            own = [jnp.asarray(each.get(block.name, plain), float) for each in values]
            return jnp.stack([jnp.broadcast_to(each, shape) for each in own])

        return self.join(part, jnp.zeros((len(values), 0)))

    def point_at(self, natural: Any, constants: Constants) -> Any:
        """The point at which every row has, as nearly as it can, the values that are spread out."""

        def part(block: Block) -> Any:
            link, value = block.parameter.link, block.of(natural)
            if block.natural:
                return link.search.from_natural(value)
            return constants.unit[block.name][:, None] * link.formula.from_natural(value)

        return self.join(part, natural)

    def has_constant_room(self, block: Block) -> bool:
        room = block.parameter.room
        changing = {b.name for b in self.blocks if b.kind != "constant" or b.varies}
        return room is not None and block.natural and not changing & set(room.left_by)

    def report(self, coefficients: Any, constants: Constants, undo: bool = False) -> Any:
        """What is reported for `coefficients`, or with `undo` the reverse."""
        free = {block.name: block.of(coefficients) for block in self.blocks}

        def part(block: Block) -> Any:
            room = block.parameter.room
            if room is None or not self.has_constant_room(block):
                return free[block.name]
            size = room.size(*[(constants.fixed | free)[name] for name in room.left_by])
            return free[block.name] * (1 / size if undo else size)

        return self.join(part, coefficients)

    def predictors(self, coefficients: Array, inputs: Inputs, effects: tuple = ()) -> Arrays:
        """Each free parameter's linear predictor [rows, axis, length].

        `coefficients` is one vector, or one for each row.
        """
        rows, linear = len(inputs.member), {}
        for block in self.blocks:
            own = block.of(coefficients)
            if block.natural and block.varies:
                own = block.parameter.link.formula.from_natural(own)
            if block.kind == "constant":
                linear[block.name] = jnp.broadcast_to(own, (rows, 1, block.length))
            else:
                linear[block.name] = _multiply(inputs.matrices[block.name], own)
        terms = zip(self.varying, inputs.slopes, inputs.levels, effects, strict=False)
        for name, slopes, level, effect in terms:
            linear[name] = linear[name] + _multiply(slopes, effect[level])
        return linear

    def parameters(self, predictors: Arrays, constants: Constants, rows: int) -> Params:
        """All parameters on the natural scale, in the shapes that the family takes."""
        values = {}
        for name, value in self.fixed(constants).items():
            xp = np if name in self.zeros else jnp
            values[name] = xp.broadcast_to(value, (rows, 1, len(value)))
        for block in self.blocks:
            values[block.name] = predictors[block.name]
            if block.varies or not block.natural:
                values[block.name] = block.parameter.link.formula.to_natural(values[block.name])
        for block in self.blocks:
            if room := block.parameter.room:
                left = [values[name][:, :1] for name in room.left_by]
                values[block.name] = values[block.name] * room.size(*left)
        shaped = {}
        for each in self.family.parameters():
            value = values[each.name][..., 0] if each.length is None else values[each.name]
            shaped[each.name] = value if each.axis else value[:, 0]
        return shaped

    def row_parameters(self, values: Values, constants: Constants, inputs: Inputs) -> Params:
        members = values.coefficients
        coefficients = members[0] if len(members) == 1 else members[inputs.member]
        predictors = self.predictors(coefficients, inputs, values.effects)
        return self.parameters(predictors, constants, len(inputs.member))


def _multiply(matrix: Array, coefficients: Array) -> Array:
    """[rows, axis, columns] times [columns, length], or times such a matrix for each row."""
    if coefficients.ndim == 2:
        return jnp.einsum("rac,cl->ral", matrix, coefficients)
    return jnp.sum(matrix[..., None] * coefficients[:, None], axis=2)
