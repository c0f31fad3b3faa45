"""Costly elementwise functions, run and differentiated in blocks that fit in the cache."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def floats(*values: Any) -> tuple[Array, ...]:
    return tuple(jnp.asarray(value, float) for value in values)


def is_zero(value: Any) -> bool:
    """Whether `value` is known, before any computation, to be zero throughout."""
    return value is None or (not isinstance(value, jax.core.Tracer) and not np.any(value))


def unless_zero(value: Any) -> Array | None:
    """`value` as an array, or None for a known zero, whose terms a kernel can then leave out."""
    return None if is_zero(value) else jnp.asarray(value, float)


def value_and_partials(function: Callable[[Any], Array], rows: Any) -> tuple[Array, Any]:
    """Each row's value and its derivatives. Rows are independent, so one backward pass does."""
    value, pull_back = jax.vjp(function, rows)
    return value, pull_back(jnp.ones_like(value))[0]


def rowwise(
    function: Callable[[Any], Array], arguments: Any, cost: int, only: Array | None = None
) -> Array:
    """`function(arguments)`, where `arguments` is a tree of float arrays that broadcast.

    The function gets flat blocks of rows, and may spread each row over `cost` nodes. Derivatives
    are finished block by block too, so memory does not grow with `cost`. With the mask `only`,
    other rows take no time and give 0.
    """
    leaves, tree = jax.tree.flatten(arguments)
    shape = jnp.broadcast_shapes(
        *map(jnp.shape, leaves), jnp.shape(only) if only is not None else ()
    )
    flat = [jnp.broadcast_to(leaf, shape).ravel() for leaf in leaves]
    count = flat[0].size
    if count == 0:
        return jnp.zeros(shape)
    elements = 2**13 if jax.default_backend() == "cpu" else 2**23
    width = max(1, min(count, max(16, 1 << (elements // cost).bit_length())))
    padded = -(-count // width) * width

    def on_leaves(block: list[Array]) -> Array:
        return function(jax.tree.unflatten(tree, block))

    def in_blocks(compute: Callable, flat: list[Array], order: Array) -> Any:
        def one(index: Array) -> Any:
            return compute([leaf.at[index].get(mode="clip") for leaf in flat])

        blocks = order.reshape(-1, width)
        if only is None:
            return jax.tree.map(lambda result: result.ravel()[:count], jax.lax.map(one, blocks))

        def fill(block: Array, results: Any) -> Any:
            index = blocks[block]
            return jax.tree.map(lambda a, b: a.at[index].set(b, mode="drop"), results, one(index))

        empty = jax.tree.map(lambda _: jnp.zeros(count), jax.eval_shape(one, blocks[0]))
        return jax.lax.fori_loop(0, jnp.sum(blocks[:, 0] < count), fill, empty)

    @jax.custom_jvp
    def evaluate(flat: list[Array], order: Array) -> Array:
        return in_blocks(on_leaves, flat, order)

    @evaluate.defjvp
    def _(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
        value, partials = in_blocks(lambda block: value_and_partials(on_leaves, block), *primals)
        return value, sum(map(jnp.multiply, partials, tangents[0]), jnp.zeros(count))

    if only is None:
        order = jnp.arange(padded)
    else:
        order = jnp.flatnonzero(jnp.broadcast_to(only, shape), size=padded, fill_value=count)
    return evaluate(flat, order).reshape(shape)
